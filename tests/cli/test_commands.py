"""inspect, demo, the list of commands, and the progress bar."""

import contextlib
import json
import os
import pty
import subprocess
from pathlib import Path

import numpy as np

from tests.support.gguf_file import Tensor, array, read_metadata, read_tensors, text
from tests.support.models import Layout, imatrix_file, make_importance, make_model, write_sample
from tests.support.programs import BITLATHE, assert_same_as_reference, assert_same_file, quantize, run


def test_inspect_agrees_with_the_gguf_package() -> None:
    model = make_model(Layout(layers=2, experts=2))
    model.metadata["tokens"] = array([text("a"), text("é\n")])
    model.write("model.gguf")
    quantize("model.gguf", "out.gguf", "Q4_K_M")
    described = json.loads(run(BITLATHE, "inspect", "--json", "out.gguf").stdout)

    tensors = read_tensors("out.gguf").values()
    assert [(entry["key"], entry["value"]) for entry in described["metadata"]] == list(
        read_metadata("out.gguf").items()
    )
    assert [
        (row["name"], row["shape"], row["type"], row["bytes"], row["offset"]) for row in described["tensors"]
    ] == [
        (tensor.name, tensor.shape.tolist(), tensor.tensor_type.name, tensor.n_bytes, tensor.data_offset)
        for tensor in tensors
    ]
    assert described["weights"] == sum(tensor.n_elements for tensor in tensors)
    assert (
        described["bits_per_weight"] == 8 * sum(tensor.n_bytes for tensor in tensors) / described["weights"]
    )


def test_inspect_shows_shards_and_what_an_imatrix_covers() -> None:
    model = make_model(Layout(layers=1))
    importance = make_importance(model)
    importance["blk.0.attn_k.weight"] = np.ones((1, 7), np.float32)
    importance["blk.0.attn_v.weight"][0, 3] = -1
    imatrix_file(importance).write("imatrix.gguf")
    shown = run(BITLATHE, "inspect", model.write_split("in", [4])[0], "--imatrix", "imatrix.gguf").stdout

    assert "in 2 files\narchitecture llama, 11 tensors" in shown
    assert "gguf imatrix for 7 tensors, from 3 chunks of 'calibration.txt'" in shown
    rows = {line.split()[0]: line.split()[1:] for line in shown.splitlines() if line}
    assert rows["llama.block_count"] == ["u32", "1"]
    assert rows["output.weight"] == ["256x3", "F16", "1536", "none"]
    assert [rows[f"blk.0.attn_{role}.weight"][-1] for role in "qkv"] == ["ok", "misfit", "invalid"]


def test_the_demo_is_repeatable_and_the_reference_accepts_it() -> None:
    run(BITLATHE, "demo", "new/folder")
    run(BITLATHE, "demo", ".")
    for name in ("demo-f16.gguf", "demo.imatrix.gguf"):
        assert_same_file(name, f"new/folder/{name}")
    assert (
        assert_same_as_reference("Q4_0", "--imatrix", "demo.imatrix.gguf", model="demo-f16.gguf").stderr == ""
    )
    assert "cannot create the directory" in run(BITLATHE, "demo", "ours.gguf/x", status=1).stderr


def test_help_version_and_unknown_commands() -> None:
    assert "  quantize  " in run(BITLATHE, "--help").stdout
    assert "  quantize  " in run(BITLATHE, status=1).stderr
    assert run(BITLATHE, "--version").stdout.startswith("bitlathe 0.")
    assert "--json" in run(BITLATHE, "inspect", "--help").stdout
    assert "'shrink' is not a command" in run(BITLATHE, "shrink", status=1).stderr
    assert "missing.gguf: cannot open" in run(BITLATHE, "inspect", "missing.gguf", status=1).stderr


def test_results_that_cannot_be_printed_are_an_error() -> None:
    write_sample(Layout(layers=1))
    with Path("/dev/full").open("w") as full:
        assert (
            subprocess.run(
                [BITLATHE, "inspect", "model.gguf"], stdout=full, stderr=subprocess.PIPE, check=False
            ).returncode
            == 1
        )


def test_the_progress_bar_appears_on_a_terminal_only() -> None:
    model = make_model(Layout(layers=1))
    model.tensors["blk.0.z\x1b[2J.weight"] = Tensor.zeros((256, 2))
    model.write("model.gguf")
    words = ["model.gguf", "out.gguf", "Q8_0"]
    assert quantize(*words).stderr == ""

    ours, theirs = pty.openpty()
    command = [str(BITLATHE), "quantize", "--device", "cpu", *words]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(theirs)
        shown = b""
        # Reading a terminal that has been closed is an error, not an end of file.
        with contextlib.suppress(OSError):
            while more := os.read(ours, 4096):
                shown += more
    os.close(ours)
    assert b"[####################] 100%" in shown
    assert b"\x1b[2J" not in shown
    assert shown.endswith(b"\r\x1b[K")

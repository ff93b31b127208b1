"""The demo, and what all commands share: the list of them, standard output and the progress bar."""

import contextlib
import os
import pty
import re
import subprocess

import pytest

from tests.support.files import assert_same_file
from tests.support.gguf_file import Tensor
from tests.support.models import Layout, write_model_with, write_sample
from tests.support.needs import special_file
from tests.support.places import BITLATHE
from tests.support.programs import assert_same_as_reference, quantize, run


def test_the_demo_is_repeatable() -> None:
    run(BITLATHE, "demo", "new/folder")
    run(BITLATHE, "demo", ".")
    for name in ("demo-f16.gguf", "demo.imatrix.gguf"):
        assert_same_file(name, f"new/folder/{name}")
    assert "cannot create the directory" in run(BITLATHE, "demo", "demo-f16.gguf/x", status=1).stderr


def test_the_reference_accepts_the_demo() -> None:
    run(BITLATHE, "demo", ".")
    assert not assert_same_as_reference(
        "Q4_0", "--imatrix", "demo.imatrix.gguf", model="demo-f16.gguf"
    ).stderr


def test_help_version_and_unknown_commands() -> None:
    assert "  quantize  " in run(BITLATHE, "--help").stdout
    assert "  quantize  " in run(BITLATHE, status=1).stderr
    assert re.match(r"bitlathe \d+\.\d+\.\d+", run(BITLATHE, "--version").stdout)
    assert "--json" in run(BITLATHE, "inspect", "--help").stdout
    assert "'shrink' is not a command" in run(BITLATHE, "shrink", status=1).stderr
    assert "missing.gguf: cannot open" in run(BITLATHE, "inspect", "missing.gguf", status=1).stderr


def test_results_that_cannot_be_printed_are_an_error() -> None:
    write_sample(Layout(layers=1))
    with special_file("/dev/full").open("w") as full:
        result = subprocess.run(
            [BITLATHE, "inspect", "model.gguf"], stdout=full, stderr=subprocess.PIPE, check=False
        )
    assert result.returncode == 1
    assert result.stderr.startswith(b"error: ")


def open_terminal() -> tuple[int, int]:
    try:
        return pty.openpty()
    except OSError as error:
        pytest.skip(f"skipped: this machine cannot open a pseudo-terminal: {error}")


def test_the_progress_bar_appears_on_a_terminal_only() -> None:
    write_model_with({"blk.0.z\x1b[2J.weight": Tensor.zeros((256, 2))})
    words = ["model.gguf", "out.gguf", "Q8_0"]
    assert quantize(*words).stderr == ""

    ours, theirs = open_terminal()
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

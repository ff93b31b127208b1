"""bitlathe batch."""

import hashlib
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.cli.faults import logged_calls
from tests.support.files import assert_same_file, flip
from tests.support.gguf_file import Tensor, decode, read_tensors, read_types
from tests.support.models import IMATRIX, Layout, make_model, write_model_with, write_sample
from tests.support.places import BITLATHE
from tests.support.programs import Result, Word, llama_quantize, quantize, read_report, run
from tests.support.tables import ALL_MIXES

# The reference takes seconds to build the tables of the IQ1 and IQ2 types.
QUICK_MIXES = "Q8_0,Q6_K,Q5_K_M,Q5_K_S,Q4_K_M,Q4_K_S,Q4_0,IQ4_XS,Q3_K_M,IQ3_M,Q2_K,F16"


def batch(*words: Word, status: int = 0) -> Result:
    return run(BITLATHE, "batch", "--device", "cpu", "--out-dir", "out", *words, status=status)


def written() -> list[str]:
    return sorted(path.name for path in Path("out").iterdir() if not path.name.startswith("."))


def refused(*words: Word) -> str:
    said = batch(*words, status=1).stderr
    assert not Path("out").exists()
    return said


def test_each_file_is_llama_quantizes() -> None:
    write_sample(Layout(experts=4))
    batch("model.gguf", *IMATRIX, "--types", QUICK_MIXES)
    mixes = QUICK_MIXES.split(",")
    assert written() == sorted(
        ["model-batch.json", "model-batch.md", *(f"model-{mix}.gguf" for mix in mixes)]
    )
    for mix in mixes:
        llama_quantize(*IMATRIX, "model.gguf", "theirs.gguf", mix)
        assert_same_file(f"out/model-{mix}.gguf", "theirs.gguf")


def test_every_mix_at_once_on_a_small_budget_gives_quantizes_files() -> None:
    write_sample(Layout(layers=2, rows=5))
    batch("model.gguf", *IMATRIX, "--types", ",".join(ALL_MIXES), "--mem", "1", "--threads", 3)
    for mix in ALL_MIXES:
        quantize(*IMATRIX, "model.gguf", "alone.gguf", mix)
        assert_same_file(f"out/model-{mix}.gguf", "alone.gguf")


def test_best_effort_gives_one_file_alone_in_a_batch_and_by_reuse() -> None:
    write_sample(Layout(layers=1, rows=8))
    best = [*IMATRIX, "--effort", "best"]
    said = batch("model.gguf", *best, "--types", "Q4_K_M,Q8_0").stderr
    assert said == "note: --effort best: Q8_0 stays on the exact encoder\n"
    quantize(*best, "model.gguf", "alone.gguf", "Q4_K_M")
    assert_same_file("out/model-Q4_K_M.gguf", "alone.gguf")

    # The imatrix has no entry for the output matrix, so its importance is guessed.
    assert "without an imatrix" in quantize("--effort", "best", "--dry-run", "model.gguf", "Q4_K_M").stderr
    quantize(*IMATRIX, "model.gguf", "exact.gguf", "Q4_K_M")
    ours, exact = (read_tensors(name)["output.weight"].data for name in ["alone.gguf", "exact.gguf"])
    assert not np.array_equal(ours, exact)

    # A plain copy has no record, so its rows are encoded again to check it.
    for old, status in [("alone.gguf", 0), ("exact.gguf", 1)]:
        shutil.copyfile(old, "old.gguf")
        quantize(*best, "--reuse", "old.gguf", "model.gguf", "reused.gguf", "Q4_K_M", status=status)
    assert_same_file("reused.gguf", "alone.gguf")


def test_the_source_is_read_once() -> None:
    write_sample(Layout(layers=2))
    words = ["batch", "--device", "cpu", "model.gguf", "1"]
    # Each read of the source is followed by a check that it has not changed.
    one, three = (
        logged_calls([*words, "--out-dir", types, "--types", types]).count("fstat")
        for types in ["Q8_0", "Q4_0,Q5_0,Q6_K"]
    )
    assert one > len(read_tensors("model.gguf"))
    assert three == one


def test_the_table_and_both_summaries_describe_the_files() -> None:
    write_sample(Layout(layers=2))
    printed = batch("model.gguf", "--types", "q8_0,Q4_K,COPY").stdout
    summary = read_report("out/model-batch.json")
    markdown = Path("out/model-batch.md").read_text()
    assert (summary["format"], summary["source"], summary["imatrix"]) == (1, "model.gguf", None)
    assert [row["type"] for row in summary["files"]] == ["Q8_0", "Q4_K", "COPY"]

    source = read_tensors("model.gguf")
    for row in summary["files"]:
        path = Path("out", row["file"])
        tensors = read_tensors(path)
        converted = [name for name in tensors if tensors[name].tensor_type != source[name].tensor_type]
        error = sum(np.square(decode(tensors[name]) - decode(source[name])).sum() for name in converted)
        squares = sum(np.square(decode(source[name])).sum() for name in converted)
        bits = 8 * sum(t.n_bytes for t in tensors.values()) / sum(t.n_elements for t in tensors.values())
        assert row["bytes"] == path.stat().st_size
        assert row["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
        assert row["bits_per_weight"] == pytest.approx(bits)
        assert row["relative_error"] == pytest.approx(error / squares if converted else 0, rel=1e-5)
        for table in (printed, markdown):
            (line,) = (line for line in table.splitlines() if row["file"] in line)
            assert row["sha256"] in line
            assert f"{bits:.2f}" in line


def test_recipes_stand_beside_mixes() -> None:
    write_sample(Layout(layers=2))
    Path("small.txt").write_text("ffn_up=q2_k\n")
    Path("a,b|`c.txt").write_text("attn_q=q8_0\n")
    batch("model.gguf", "--types", "Q8_0,small.txt:Q3_K_S", "--recipe", "a,b|`c.txt", "--name", "m")
    for name, mix in [("small", "Q3_K_S"), ("a,b|`c", "Q4_K_M")]:
        llama_quantize("--tensor-type-file", f"{name}.txt", "model.gguf", "theirs.gguf", mix)
        assert_same_file(f"out/m-{name}.gguf", "theirs.gguf")
    rows = [line for line in Path("out/m-batch.md").read_text().splitlines() if line.startswith("|")]
    assert {row.count("|") for row in rows} == {7}


def test_quantizes_flags_apply_to_every_file() -> None:
    first = write_sample(Layout(layers=2)).write_split("in", [5])[0]
    batch(first, "--types", "Q8_0,Q4_0", "--pin", "blk.1.attn_q.weight=q5_1", "--report", "out/errors.json")
    for mix in ["Q8_0", "Q4_0"]:
        assert read_types(f"out/in-{mix}.gguf")["blk.1.attn_q.weight"] == "Q5_1"
        assert read_report(f"out/errors-{mix}.json")["mix"] == mix
    gate = ["--reference", "out/in-Q8_0.gguf", "--min-agreement", "0.9", "--name", "judged"]
    assert "Failed" in batch(first, "--types", "Q4_0", *gate, status=2).stdout


def test_split_batches_by_shard_equal_those_made_at_once() -> None:
    write_sample(Layout(layers=2, rows=20))
    words = ["model.gguf", "--types", "Q8_0,Q4_0", "--split-max-size", "40K"]
    count = int(batch(*words, "--dry-run").stdout.split("Shards: ")[1])
    assert "no output has that many shards" in refused(*words, "--shard", count + 1)
    for shard in range(1, count + 1):
        batch(*words, "--shard", shard)
    batch(*words, "--verify")
    batch(*words, "--out-dir", "whole")
    rows = read_report("whole/model-batch.json")["files"]
    assert [name for name in written() if name.endswith(".gguf")] == sorted(row["file"] for row in rows)
    assert count < len(rows) < 2 * count
    for row in rows:
        assert hashlib.sha256(Path("out", row["file"]).read_bytes()).hexdigest() == row["sha256"]
    flip(Path("out", rows[-1]["file"]), -100)
    batch(*words, "--verify", status=2)


def test_every_plan_is_checked_before_anything_is_made() -> None:
    write_sample()
    said = refused("model.gguf", "--types", "Q8_0,IQ2_XS,IQ1_S")
    assert "error: IQ2_XS: " in said
    assert "error: IQ1_S: " in said
    assert "another output goes to the same file" in refused("model.gguf", "--types", "Q8_0,q8_0")
    assert "'Q9_K' is neither a type nor a recipe file" in refused("model.gguf", "--types", "Q8_0,Q9_K")
    assert "batch needs --types" in refused("model.gguf")
    assert "cannot be part of a file's name" in refused("model.gguf", "--types", "Q8_0", "--name", "../x")
    assert "cannot write" in refused("model.gguf", "--types", "Q8_0", "--out-dir", "model.gguf/below")

    shutil.copy("model.gguf", "m-Q8_0.gguf")
    words = ["m-Q8_0.gguf", "--types", "Q4_0,Q8_0", "--name", "m", "--out-dir", "."]
    assert "the same file as the input" in refused(*words)


def test_the_disk_must_hold_all_the_files() -> None:
    # F16 and BF16 each take three fifths of the free space. The source is a hole.
    write_model_with(
        {"token_embd.weight": Tensor.zeros((1024, shutil.disk_usage(".").free * 3 // 5 // 2048))}
    )
    assert "Would write 1 file" in batch("model.gguf", "--dry-run", "--types", "BF16").stdout
    said = refused("model.gguf", "--dry-run", "--types", "F16,BF16")
    assert "too little disk space" in said
    assert "for 2 files" in said
    Path("model.gguf").unlink()


def test_a_bad_weight_leaves_no_file() -> None:
    model = make_model(Layout(layers=2))
    model.tensors["blk.1.ffn_up.weight"] = Tensor.of(np.full((3, 256), np.nan))
    model.write("model.gguf")
    assert "blk.1.ffn_up.weight" in batch("model.gguf", "--types", "Q8_0,Q4_0", status=1).stderr
    assert not written()

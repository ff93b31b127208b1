"""--split-max-size, --shard and --verify."""

import itertools
import re
import subprocess
from pathlib import Path

import pytest

from tests.cli.faults import injected, logged_calls
from tests.support.files import assert_same_file, flip, snapshot
from tests.support.gguf_file import Tensor, read_metadata, read_tensors, text
from tests.support.models import Layout, make_model, random_weights, write_sample
from tests.support.needs import link_real_model, llama_program
from tests.support.places import BITLATHE, ROOT
from tests.support.programs import Word, llama_quantize, quantize, refusal, run

LAYOUT = Layout(layers=2, rows=21)
SPLIT = ["--imatrix", "imatrix.gguf", "--split-max-size", "20K", "model.gguf", "out.gguf", "Q4_K_M"]


def shards(prefix: str = "out") -> list[Path]:
    return sorted(Path().glob(f"{prefix}-*-of-*.gguf"))


def shard_count(*words: Word) -> int:
    last_line = quantize("--dry-run", *words).stdout.splitlines()[-1]
    assert last_line.startswith("Shards: ")
    return int(last_line.removeprefix("Shards: "))


def contents(*paths: Path | str) -> list[tuple[str, str, bytes]]:
    return [
        (name, tensor.tensor_type.name, tensor.data.tobytes())
        for path in paths
        for name, tensor in read_tensors(path).items()
    ]


def write_each_in_its_own_process(words: list[Word]) -> None:
    command = [str(word) for word in [BITLATHE, "quantize", "--device", "cpu", *words, 1]]
    numbers = range(shard_count(*words), 0, -1)
    processes = [subprocess.Popen([*command, "--shard", str(number)]) for number in numbers]
    assert [process.wait() for process in processes] == [0] * len(processes)


@pytest.mark.parametrize("limit", [9_100, 20_000, 1 << 30])
def test_shards_are_full_within_the_limit_and_merge_to_the_references_tensors(limit: int) -> None:
    model = write_sample(LAYOUT)
    # So much metadata that, at the smallest limit, it has the first shard to itself.
    model.metadata["general.description"] = text("x" * 6000)
    model.write("model.gguf")
    words = ["--imatrix", "imatrix.gguf", "model.gguf"]
    assert not quantize("--split-max-size", limit, *words, "out.gguf", "Q4_K_M").stderr

    files = shards()
    assert len(files) == shard_count("--split-max-size", limit, *words, "Q4_K_M")
    assert (not read_tensors(files[0])) == (limit == 9_100)
    for index, path in enumerate(files):
        assert path.name == f"out-{index + 1:05}-of-{len(files):05}.gguf"
        assert path.stat().st_size <= limit
        keys = {key: value for key, value in read_metadata(path).items() if key.startswith("split.")}
        assert keys == {
            "split.no": index,
            "split.count": len(files),
            "split.tensors.count": len(model.tensors),
        }
    for path, following in itertools.pairwise(files):
        longest_entry_and_padding = 128
        assert path.stat().st_size + len(contents(following)[0][2]) + longest_entry_and_padding > limit

    llama_quantize(*words, "theirs.gguf", "Q4_K_M")
    run(llama_program("llama-gguf-split"), "--merge", files[0], "merged.gguf")
    assert contents("merged.gguf") == contents("theirs.gguf")
    assert read_metadata("theirs.gguf").items() <= read_metadata("merged.gguf").items()


def test_a_file_of_just_the_limit_is_one_shard() -> None:
    write_sample(LAYOUT)
    quantize("--split-max-size", "1G", "model.gguf", "out.gguf", "Q8_0")
    size = shards()[0].stat().st_size
    assert shard_count("--split-max-size", size, "model.gguf", "Q8_0") == 1
    assert shard_count("--split-max-size", size - 1, "model.gguf", "Q8_0") == 2


@pytest.mark.parametrize("name", ["output.weight", "blk.0.ffn_up.weight", "blk.1.ffn_up.weight"])
def test_a_tensor_over_the_limit_gets_a_shard_of_its_own_and_a_warning(name: str) -> None:
    model = make_model(LAYOUT)
    model.tensors[name] = Tensor.of(random_weights((256, 200)))
    model.write("model.gguf")
    words = ["--split-max-size", "20K", "model.gguf", "out.gguf", "Q8_0"]
    assert f"{name}: larger than --split-max-size" in refusal("--strict", *words)
    assert quantize(*words).stderr.startswith(f"warning: {name}: larger than --split-max-size")
    assert [list(read_tensors(path)) for path in shards() if path.stat().st_size > 20 << 10] == [[name]]


def test_shards_from_separate_processes_equal_those_from_one() -> None:
    write_sample(LAYOUT)
    quantize(*SPLIT)
    expected = snapshot()
    for path in shards():
        path.unlink()
    quantize(*SPLIT, "--shard", 2)
    assert [path.name[:9] for path in shards()] == ["out-00002"]
    write_each_in_its_own_process([*SPLIT])
    assert snapshot() == expected


def test_llama_perplexity_gives_gpt2s_shards_the_whole_files_figure() -> None:
    link_real_model("gpt2")
    words: list[Word] = ["--split-max-size", "45M", "model.gguf", "out.gguf", "Q8_0"]
    write_each_in_its_own_process(words)
    quantize(*words[:3], "one.gguf", "Q8_0")
    assert len(shards()) > 2
    for pair in zip(shards(), shards("one"), strict=True):
        assert_same_file(*pair)

    def perplexity(model: Path | str) -> str:
        flags: list[Word] = ["-f", ROOT / "LICENSE", "-c", 32, "--chunks", 1, "-t", 1, "--no-warmup"]
        result = run(llama_program("llama-perplexity"), "-m", model, *flags)
        found = re.search(r"PPL = ([\d.]+)", result.stdout + result.stderr)
        assert found
        return found[1]

    llama_quantize("model.gguf", "theirs.gguf", "Q8_0")
    assert perplexity(shards()[0]) == perplexity("theirs.gguf")


@pytest.mark.parametrize("settings", [{}, {"FAULT_BARE": "1"}], ids=["attributes", "no attributes"])
def test_a_complete_shard_is_skipped_and_any_other_is_replaced(settings: dict[str, str]) -> None:
    write_sample(LAYOUT)
    second = ["quantize", "--device", "cpu", *SPLIT, "--shard", "2"]
    injected(second, 0, **settings)
    (path,) = shards()
    good = path.read_bytes()
    assert "pwrite" not in logged_calls(second, **settings)
    assert injected(second, 0, **settings).stdout == f"Kept {path}: already complete\n"

    name, tensor = next(iter(read_tensors(path).items()))
    for offset, cause in [(tensor.data_offset, "its data is damaged"), (30, "its header is not the plan's")]:
        flip(path, offset)
        assert f"will be replaced, since {cause}" in injected(second, 0, **settings).stderr
        assert path.read_bytes() == good

    flip("model.gguf", read_tensors("model.gguf")[name].data_offset + 1)
    assert "made from a source with other weights" in injected(second, 0, **settings).stderr
    assert path.read_bytes() != good


def test_verify_names_what_is_wrong_with_each_shard_and_changes_nothing() -> None:
    write_sample(LAYOUT)
    quantize(*SPLIT)
    files = shards()
    assert quantize(*SPLIT, "--verify").stdout.endswith(
        f"Passed: {len(files)} of {len(files)} files complete\n"
    )

    padded = next(tensor for tensor in read_tensors(files[0]).values() if tensor.n_bytes % 32)
    flip(files[0], padded.data_offset + padded.n_bytes)
    files[1].unlink()
    files[2].write_bytes(files[2].read_bytes()[:-1])
    before = snapshot()
    lines = quantize(*SPLIT, "--verify", status=2).stdout.splitlines()
    size = len(before[files[2].name])
    assert lines[:4] == [
        f"{files[0]}: its padding is damaged",
        f"{files[1]}: it is missing",
        f"{files[2]}: it has {size} bytes, and should have {size + 1}",
        f"{files[3]}: complete",
    ]
    assert snapshot() == before

    assert quantize(*SPLIT, "--resume").stdout.count("already complete") == len(files) - 3
    quantize(*SPLIT, "--verify")


def test_one_shard_of_keep_split() -> None:
    first = write_sample(LAYOUT).write_split("in", [5, 5])[0]
    llama_quantize("--keep-split", first, "theirs.gguf", "Q4_K_M")
    quantize("--keep-split", "--shard", 3, first, "out.gguf", "Q4_K_M")
    assert_same_file(*shards(), shards("theirs")[2])


def test_flags_that_make_no_sense_are_refused() -> None:
    write_sample(LAYOUT)
    count = shard_count(*SPLIT)
    assert f"the output has only {count} shards" in refusal(*SPLIT, "--shard", count + 1)
    assert "counts from 1" in refusal(*SPLIT, "--shard", 0)
    assert "cannot be used together" in refusal(*SPLIT, "--keep-split")
    assert "is not a size" in refusal(*SPLIT, "--split-max-size", "0")
    assert "--shard needs --split-max-size" in refusal("--shard", 1, "model.gguf", "Q8_0")

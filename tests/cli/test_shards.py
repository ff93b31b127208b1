"""Split input and --keep-split."""

import resource
from pathlib import Path

import pytest
from gguf import GGUFValueType as ValueType

from tests.support.files import assert_same_file
from tests.support.gguf_file import Tensor, number, read_tensors
from tests.support.models import Layout, make_model, random_weights, write_sample
from tests.support.needs import llama_program
from tests.support.places import BITLATHE
from tests.support.programs import assert_same_as_reference, llama_quantize, quantize, refusal, run


def test_shards_from_llama_gguf_split_give_the_file_of_the_whole_model() -> None:
    write_sample()
    run(llama_program("llama-gguf-split"), "--split-max-tensors", 25, "model.gguf", "in")
    assert_same_as_reference("Q4_K_M", "--imatrix", "imatrix.gguf", model="in-00001-of-00003.gguf")
    quantize("--imatrix", "imatrix.gguf", "model.gguf", "whole.gguf", "Q4_K_M")
    assert_same_file("ours.gguf", "whole.gguf")


@pytest.mark.parametrize("output", ["{}.gguf", "{}", "{}.gguf.part-one"])
@pytest.mark.parametrize("counts", [[], [10, 30], [0, 20], [20, 999]], ids=str)
def test_keep_split(counts: list[int], output: str) -> None:
    model = write_sample()
    model.tensors = dict(reversed(model.tensors.items()))
    first = model.write_split("in", counts)[0]
    flags = ["--keep-split", "--imatrix", "imatrix.gguf"]
    llama_quantize(*flags, first, output.format("theirs"), "Q4_K_M")
    quantize(*flags, first, output.format("ours"), "Q4_K_M")

    theirs = sorted(path.name for path in Path().glob("theirs*"))
    ours = sorted(path.name for path in Path().glob("ours*"))
    assert ours
    assert ours == [name.replace("theirs", "ours") for name in theirs]
    for pair in zip(ours, theirs, strict=True):
        assert_same_file(*pair)


def test_a_thousand_shards_need_few_open_files() -> None:
    model = make_model(Layout(layers=1))
    model.tensors = {f"t{i:04}.weight": Tensor.of(random_weights((32, 2), i)) for i in range(1000)}
    first = model.write_split("in", [1] * 999)[0]
    few = {resource.RLIMIT_NOFILE: 24}
    run(BITLATHE, "quantize", "--device", "cpu", "--keep-split", first, "out.gguf", "Q8_0", 4, limits=few)
    words = ["--reference", "out-00001-of-01000.gguf", first, "joined.gguf", "Q8_0", "4"]
    assert ": 100.00%" in run(BITLATHE, "quantize", "--device", "cpu", *words, limits=few).stdout

    model.write("model.gguf")
    assert_same_as_reference("Q8_0")
    assert_same_file("joined.gguf", "theirs.gguf")
    assert list(read_tensors("out-00700-of-01000.gguf")) == ["t0699.weight"]


def test_a_missing_later_renamed_or_swapped_shard_is_refused_by_name() -> None:
    first, second, third = make_model().write_split("in", [10, 10])
    assert f"{second}: this is a later shard" in refusal(second, "out.gguf", "Q8_0")

    Path("renamed.gguf").write_bytes(first.read_bytes())
    assert "must end in -00001-of-00003.gguf" in refusal("renamed.gguf", "out.gguf", "Q8_0")

    third.write_bytes(second.read_bytes())
    assert f"{third}: its split.no says that it is not shard 3 of 3" in refusal(first, "out.gguf", "Q8_0")

    third.unlink()
    assert f"{third}: shard 3 of 3 is missing" in refusal(first, "out.gguf", "Q8_0")


def test_shards_that_hold_another_number_of_tensors_are_refused() -> None:
    first, _ = make_model(Layout(layers=1)).write_split("in", [2])
    key = b"split.tensors.count" + ValueType.INT32.to_bytes(4, "little")
    stated, wrong = (key + number(ValueType.INT32, count).encoded for count in (11, 12))
    first.write_bytes(first.read_bytes().replace(stated, wrong))
    assert "split.tensors.count is 12, but the shards hold 11 tensors" in refusal(first, "out.gguf", "Q8_0")

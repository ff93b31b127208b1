"""Every file type, on models of every shape, gives llama-quantize's file."""

import re
from pathlib import Path

import numpy as np
import pytest
from gguf import GGMLQuantizationType as Type

from tests.support.files import assert_same_file
from tests.support.gguf_file import decode, read_tensors
from tests.support.models import Layout, write_sample
from tests.support.needs import exhaustive
from tests.support.processor import cpu_devices
from tests.support.programs import assert_same_as_reference, describe, llama_quantize, quantize
from tests.support.tables import (
    MIXES_NEEDING_IMATRIX,
    REFERENCE_MIXES,
    SLOW_MIXES,
    TYPE_NUMBERS,
    package_decodes,
)

SHAPES = {
    "dense": Layout(layers=16),
    "tied": Layout(tied=True),
    "grouped-query": Layout(kv_heads=2),
    "fused-qkv": Layout(architecture="gpt2", fused_qkv=True),
    "4-experts": Layout(experts=4, rows=2),
    "8-experts": Layout(experts=8, rows=2),
    "70b": Layout(layers=80, kv_heads=1, rows=2, feed_forward=256),
    "falcon": Layout(architecture="falcon", layers=16, fused_qkv=True, kv_heads=1),
    "rows-of-576": Layout(width=576, feed_forward=768),
}


def mixes_and_shapes() -> list[object]:
    # test_plans.py covers the types that the slow mixes choose on the other shapes.
    return [
        pytest.param(mix, shape, marks=[exhaustive] if mix in SLOW_MIXES and shape != "dense" else [])
        for mix in REFERENCE_MIXES
        for shape in SHAPES
    ]


@pytest.mark.parametrize(("mix", "shape"), mixes_and_shapes())
def test_with_an_imatrix(mix: str, shape: str) -> None:
    write_sample(SHAPES[shape])
    if (mix, shape) == ("Q1_0", "rows-of-576"):
        assert "no tensor type fallback" in llama_quantize("model.gguf", "theirs.gguf", mix, status=1).stderr
        assert "falling back to Q4_0" in quantize("model.gguf", "ours.gguf", mix).stderr
    else:
        assert_same_as_reference(mix, "--imatrix", "imatrix.gguf")


@pytest.mark.parametrize("mix", [mix for mix in REFERENCE_MIXES if mix not in MIXES_NEEDING_IMATRIX])
def test_without_an_imatrix(mix: str) -> None:
    write_sample(SHAPES["dense"])
    assert_same_as_reference(mix)


@pytest.mark.parametrize("mix", MIXES_NEEDING_IMATRIX)
def test_both_programs_refuse_without_an_imatrix(mix: str) -> None:
    write_sample()
    llama_quantize("model.gguf", "theirs.gguf", mix, status=1)
    assert "needs importance" in quantize("model.gguf", "ours.gguf", mix, status=1).stderr


@pytest.mark.parametrize("flags", [[], ["--imatrix", "imatrix.gguf"]], ids=["plain", "imatrix"])
@pytest.mark.parametrize("source", [Type.F32, Type.F16, Type.BF16], ids=lambda source: source.name)
@pytest.mark.parametrize("mix", ["Q4_K_M", "Q5_K_M", "Q6_K", "Q8_0"])
def test_each_source_type_on_each_cpu_backend(mix: str, source: Type, flags: list[str]) -> None:
    write_sample(Layout(source=source, rows=19, kv_heads=2))
    llama_quantize(*flags, "model.gguf", "theirs.gguf", mix)
    for device in cpu_devices():
        assert (
            f" on {device}\n" in quantize(*flags, "--device", device, "model.gguf", "ours.gguf", mix).stdout
        )
        assert_same_file("ours.gguf", "theirs.gguf")


def test_every_name_and_number_that_the_reference_lists() -> None:
    write_sample(Layout(layers=1))
    listed = re.findall(r"^ +(?:(\d+) +or +)?([A-Z]\w+) +:", llama_quantize("--help", status=1).stdout, re.M)
    assert len(listed) == len(REFERENCE_MIXES) + 3

    named_by_number: dict[str, str] = {}
    for number, name in listed:
        mix = name + "_M" if name in ("Q3_K", "Q4_K", "Q5_K") else name
        words = {name.lower(): name} | ({number: named_by_number.setdefault(number, name)} if number else {})
        for word, in_file_name in words.items():
            result = quantize("--dry-run", "--imatrix", "imatrix.gguf", "model.gguf", word)
            assert f"Would write ggml-model-{in_file_name}.gguf: {mix}," in result.stdout


def test_the_table_has_every_type_that_the_gguf_package_decodes() -> None:
    """The other tests take their types from that table, and would not miss a row."""
    assert {kind.name: kind.value for kind in Type if package_decodes(kind)}.items() <= TYPE_NUMBERS.items()


def test_q2_0_which_is_newer_than_the_reference() -> None:
    write_sample(Layout(layers=1))
    quantize("model.gguf", "out.gguf", "Q2_0")
    described = describe("out.gguf")
    tensors = {tensor["name"]: tensor for tensor in described["tensors"]}
    assert {"key": "general.file_type", "type": "u32", "value": 41} in described["metadata"]
    assert tensors["token_embd.weight"]["type"] == "Q4_K"
    assert tensors["output.weight"]["type"] == "Q6_K"

    # A block is a half-precision scale, then 64 codes of 2 bits, each standing for one less than itself.
    up = tensors["blk.0.ffn_up.weight"]
    assert up["type"] == "Q2_0"
    blocks = np.frombuffer(Path("out.gguf").read_bytes(), np.uint8, up["bytes"], up["offset"]).reshape(-1, 18)
    codes = (blocks[:, 2:, None] >> np.array([0, 2, 4, 6]) & 3).reshape(-1, 64)
    scales = blocks[:, :2].copy().view(np.float16).astype(np.float64)
    source = decode(read_tensors("model.gguf")["blk.0.ffn_up.weight"]).reshape(-1, 64)
    assert np.array_equal(scales[:, 0], np.abs(source).max(axis=1))
    assert np.all(np.abs((codes - 1) * scales - source) <= scales / 2)

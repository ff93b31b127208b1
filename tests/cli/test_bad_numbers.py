"""NaN, infinity, overflow, tiny weights and importance of zero."""

import numpy as np
import pytest
from gguf import GGMLQuantizationType as Type

from tests.support.files import assert_same_file
from tests.support.gguf_file import Tensor, decode, read_tensors
from tests.support.models import (
    FILES,
    IMATRIX,
    Layout,
    imatrix_file,
    make_importance,
    make_model,
    random_weights,
    write_model_with,
    write_sample,
    write_with_imatrix,
)
from tests.support.programs import assert_same_as_reference, llama_quantize, quantize, read_report, refusal
from tests.support.tables import REFERENCE_TYPES


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("source", [Type.F32, Type.F16, Type.BF16], ids=lambda source: source.name)
@pytest.mark.parametrize("words", ["Q4_K_M 1", "Q8_0 4 --mem 3M", "COPY"])
def test_the_first_weight_that_is_not_finite_is_named(words: str, source: Type, value: float) -> None:
    weights = random_weights((256, 700, 3))
    weights[1, 650, 17] = weights[2, 0, 0] = value
    write_model_with({"blk.0.x.weight": Tensor.of(weights, source)})
    cause = "the weight at expert 1, row 650, column 17 is NaN or infinite"
    assert refusal(*FILES, *words.split()) == f"error: model.gguf: tensor blk.0.x.weight: {cause}\n"


def test_copied_norms_and_block_scales_are_checked_too() -> None:
    write_model_with({"output_norm.weight": Tensor.of(np.array([1, 1, np.nan]))})
    assert "output_norm.weight: the weight at row 0, column 2 is NaN" in refusal(*FILES, "Q8_0")

    blocks = bytes(34) + np.float16(np.inf).tobytes() + bytes([1] * 32)
    write_model_with({"x.weight": Tensor((32, 2), Type.Q8_0, blocks)})
    assert "x.weight: the weight at row 1, column 0 is NaN or infinite" in refusal(*FILES, "Q8_0")


@pytest.mark.parametrize(
    ("mix", "value", "message"),
    [
        ("F16", 70000, "the weight at row 2, column 300 is too large for F16"),
        ("Q4_0", 1e6, "the block at row 2, column 288 is too large for Q4_0"),
        ("Q8_0", 1e9, "the block at row 2, column 288 is too large for Q8_0"),
        ("Q4_K_M", 1e9, "the block at row 2, column 256 is too large for Q4_K"),
    ],
)
def test_overflow_is_an_error(mix: str, value: float, message: str) -> None:
    weights = random_weights((512, 4))
    weights[2, 300] = value
    write_model_with({"x.weight": Tensor.of(weights)})
    llama_quantize("model.gguf", "theirs.gguf", mix, status=1)
    assert f"tensor x.weight: {message}" in refusal(*FILES, mix)


def test_tiny_weights_give_finite_blocks_of_every_type() -> None:
    model = make_model(Layout(layers=1))
    magnitudes = np.array([[1e-8], [1e-15], [1e-20], [1e-30], [1e-37], [1e-38], [1e-42], [0]])
    weights = 50 * random_weights((256, len(magnitudes))) * magnitudes
    model.tensors = {f"blk.0.{name.lower()}.weight": Tensor.of(weights) for name in REFERENCE_TYPES}
    write_with_imatrix(model)
    rules = [rf"--tensor-type=\.{name}\.={name}" for name in REFERENCE_TYPES]
    quantize(*IMATRIX, *rules, *FILES, "Q8_0")

    # The reference checks each block as it decodes it.
    llama_quantize("--allow-requantize", "out.gguf", "decoded.gguf", "F32")
    for name, tensor in read_tensors("decoded.gguf").items():
        assert np.abs(decode(tensor)).max() < 1e-4, name


@pytest.mark.parametrize("value", [np.nan, np.inf, -1])
def test_bad_importance_is_named_even_if_unused(value: float) -> None:
    importance = make_importance(write_sample(Layout(layers=1, experts=2)))
    importance["blk.0.ffn_up_exps.weight"][1, 9] = value
    imatrix_file(importance).write("imatrix.gguf")
    for mix in ("Q4_K_M", "COPY"):
        said = refusal("--dry-run", *IMATRIX, *FILES, mix)
        assert (
            f"imatrix.gguf: entry blk.0.ffn_up_exps.weight: the importance of column 9 of expert 1 is {value}"
            in said
        )
    quantize(*IMATRIX, "--exclude-weights", "ffn_up", *FILES, "Q4_K_M")


@pytest.mark.parametrize(("mix", "block"), [("Q6_K", 256), ("Q3_K_S", 256), ("Q4_0", 32), ("IQ4_NL", 32)])
def test_a_block_without_importance_is_encoded_with_uniform_importance(mix: str, block: int) -> None:
    name = "blk.0.ffn_down_exps.weight"
    importance = make_importance(write_sample(Layout(layers=1, experts=2)))
    importance[name][1, block - 3 : block] = 0
    importance[name][1, block : 2 * block] = 1
    imatrix_file(importance).write("imatrix.gguf")
    assert assert_same_as_reference(mix, *IMATRIX).stderr == ""

    importance[name][1, block : 2 * block] = 0
    imatrix_file(importance).write("imatrix.gguf")
    result = quantize(*IMATRIX, "--reference", "builtin", "--report", "report.json", *FILES, mix)
    assert result.stderr.startswith(f"warning: {name}: the importance of whole blocks is zero")
    assert_same_file("out.gguf", "theirs.gguf")

    # The figures still go by the importance as given.
    error = (decode(read_tensors("out.gguf")[name]) - decode(read_tensors("model.gguf")[name])) ** 2
    weights = np.broadcast_to(importance[name][:, None, :], error.shape)
    row = next(row for row in read_report()["tensors"] if row["name"] == name)
    assert row["weighted_mse"] == pytest.approx(np.average(error, weights=weights), rel=1e-4)
    assert row["block_agreement"] == 1

"""The gate on GPT-2."""

import pytest

from tests.support.comparing import compare
from tests.support.gguf_file import decode, read_tensors
from tests.support.models import IMATRIX
from tests.support.needs import exhaustive, link_real_model
from tests.support.programs import llama_quantize, quantize
from tests.support.tables import REFERENCE_MIXES


def ruined_tensors():
    """Those that lose over 0.7 of their energy, as the gguf package decodes them."""
    sources = read_tensors("model.gguf")

    def loss(tensor):
        source = decode(sources[tensor.name])
        return ((decode(tensor) - source) ** 2).sum() / (source**2).sum()

    return {name for name, tensor in read_tensors("theirs.gguf").items() if loss(tensor) > 0.7}


@pytest.mark.parametrize(
    "mix", [pytest.param(mix, marks=[] if mix == "Q8_0" else [exhaustive]) for mix in REFERENCE_MIXES]
)
def test_llama_quantizes_file_passes_against_ours(mix):
    link_real_model("gpt2")
    llama_quantize(*IMATRIX, "model.gguf", "theirs.gguf", mix, 1)
    quantize(*IMATRIX, "model.gguf", "ours.gguf", mix)
    result = compare("theirs.gguf", "--reference", "ours.gguf", *IMATRIX)
    assert result.stdout.endswith("Passed: 148 tensors within the gate\n")
    assert {(row["block_agreement"], row["mse_ratio"]) for row in result.rows.values()} == {(1, 1)}
    assert result.report["metadata_differences"] == []
    warned = {warning.split(f": {mix} ruins it")[0] for warning in result.report["warnings"]}
    assert warned == (ruined_tensors() if mix in ("TQ1_0", "TQ2_0") else set())

"""The gate on GPT-2."""

import pytest

from tests.support.comparing import compare
from tests.support.models import IMATRIX
from tests.support.needs import exhaustive, link_real_model
from tests.support.programs import llama_quantize, quantize
from tests.support.tables import REFERENCE_MIXES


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
    assert result.report["metadata_differences"] == result.report["warnings"] == []

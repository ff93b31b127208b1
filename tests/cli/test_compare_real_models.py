"""The gate on GPT-2."""

from pathlib import Path

import pytest

from tests.cli.mixes import MIXES
from tests.cli.test_real_models import link_model
from tests.support.comparing import IMATRIX, compare
from tests.support.programs import exhaustive, llama_quantize, quantize


@pytest.mark.parametrize(
    "mix", [pytest.param(mix, marks=[] if mix == "Q8_0" else [exhaustive]) for mix in MIXES]
)
def test_llama_quantizes_file_passes_against_ours(mix):
    link_model("gpt2")
    llama_quantize(*IMATRIX, "model.gguf", "theirs.gguf", mix, 1)
    quantize(*IMATRIX, "model.gguf", "ours.gguf", mix)
    result = compare("theirs.gguf", "--reference", "ours.gguf", *IMATRIX)
    assert result.stdout.endswith("Passed: 148 tensors within the gate\n")
    assert {(row["block_agreement"], row["mse_ratio"]) for row in result.rows.values()} == {(1, 1)}
    assert result.report["metadata_differences"] == result.report["warnings"] == []
    for name in ("ours.gguf", "theirs.gguf"):
        Path(name).unlink()

"""GPT-2 and SmolLM2, whose rows of 576 fall back, give llama-quantize's file."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.cli.mixes import MIXES
from tests.support.programs import (
    MODELS,
    assert_same_as_reference,
    assert_same_file,
    cpu_devices,
    exhaustive,
    lacking,
    llama_quantize,
    quantize,
)


@pytest.fixture(autouse=True)
def remove_large_outputs(tmp_path: Path) -> Iterator[None]:
    yield
    for path in tmp_path.iterdir():
        path.unlink()


def link_model(name: str) -> None:
    if not (MODELS / f"{name}.imatrix.gguf").exists():
        why = f"{name} is not in {MODELS}; './dev models {name}' downloads it"
        # ./dev test fetches GPT-2 only.
        lacking(why) if name == "gpt2" else pytest.skip(f"skipped: {why}")
    Path("model.gguf").symlink_to(MODELS / f"{name}-f16.gguf")
    Path("imatrix.gguf").symlink_to(MODELS / f"{name}.imatrix.gguf")


@pytest.mark.parametrize(
    ("mix", "imatrix"),
    [
        pytest.param(mix, imatrix, marks=[] if (mix, imatrix) == ("Q4_K_M", "imatrix.gguf") else [exhaustive])
        for mix in ["Q4_K_M", "Q5_K_M", "Q6_K", "Q8_0"]
        for imatrix in ["imatrix.gguf", ""]
    ],
)
def test_gpt2_on_each_cpu_backend(mix: str, imatrix: str) -> None:
    link_model("gpt2")
    llama_quantize("--imatrix", imatrix, "model.gguf", "theirs.gguf", mix)
    for device in cpu_devices():
        quantize("--imatrix", imatrix, "--device", device, "model.gguf", "ours.gguf", mix)
        assert_same_file("ours.gguf", "theirs.gguf")


@pytest.mark.parametrize(
    ("name", "mix"),
    [
        pytest.param(
            name, mix, marks=[] if (name, mix) in [("gpt2", "Q8_0"), ("smollm2", "Q4_K_M")] else [exhaustive]
        )
        for name in ["gpt2", "smollm2"]
        for mix in MIXES
        # The reference has no fallback for Q1_0.
        if (name, mix) != ("smollm2", "Q1_0")
    ],
)
def test_every_file_type(name: str, mix: str) -> None:
    link_model(name)
    assert_same_as_reference(mix, "--imatrix", "imatrix.gguf")

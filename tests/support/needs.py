"""What a test may need from the machine. Each skips the test, saying why, if that is absent."""

import os
from pathlib import Path
from typing import NoReturn

import pytest

from tests.models.catalog import BY_NAME, GPT2
from tests.support.places import LLAMA, MODELS

exhaustive = pytest.mark.skipif(
    os.environ.get("BITLATHE_EXHAUSTIVE") != "1", reason="skipped: it is slow; set BITLATHE_EXHAUSTIVE=1"
)


def lacking(why: str) -> NoReturn:
    """For something that ./dev test installs. In CI its absence is a failure."""
    if os.environ.get("CI") == "true":
        pytest.fail(why)
    pytest.skip(f"skipped: {why}")


def llama_program(name: str) -> Path:
    if not (LLAMA / name).exists():
        lacking(f"llama.cpp is not in {LLAMA.parent}; ./dev test installs it with micromamba")
    return LLAMA / name


def link_real_model(name: str) -> None:
    """As model.gguf and imatrix.gguf."""
    model = BY_NAME[name]
    if not model.is_ready():
        why = f"{name} is not in {MODELS}; './dev models {name}' downloads it"
        if model == GPT2:
            lacking(why)
        pytest.skip(f"skipped: {why}")
    Path("model.gguf").symlink_to(model.weights)
    Path("imatrix.gguf").symlink_to(model.imatrix)


def special_file(path: str) -> Path:
    """A chroot may lack it, and root would then make a regular file of that name."""
    if not Path(path).is_char_device():
        pytest.skip(f"skipped: this machine has no {path}")
    return Path(path)


def require_attributes() -> None:
    """Without them, a plain run leaves no record."""
    try:
        os.setxattr(".", "user.probe", b"")
    except OSError:
        pytest.skip("skipped: this file system has no extended attributes")

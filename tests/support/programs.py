"""Finds and runs bitlathe and llama.cpp. CTest passes their places in the environment."""

import filecmp
import functools
import os
import resource
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

import pytest

ROOT = Path(__file__).resolve().parents[2]
BITLATHE = Path(os.environ.get("BITLATHE_PROGRAM", ROOT / "build/release/bin/bitlathe"))
LLAMA = Path(os.environ.get("BITLATHE_TOOLS", ROOT / ".tools")) / "llama" / "bin"
MODELS = ROOT / ".models"

Word = str | Path | int
Result = subprocess.CompletedProcess[str]

exhaustive = pytest.mark.skipif(
    os.environ.get("BITLATHE_EXHAUSTIVE") != "1", reason="slow: set BITLATHE_EXHAUSTIVE=1 to run it"
)


def lacking(why: str) -> NoReturn:
    """Skips the test for want of something that ./dev installs. In CI that is a failure."""
    if os.environ.get("CI") == "true":
        pytest.fail(why)
    pytest.skip(f"skipped: {why}")


def llama_program(name: str) -> Path:
    if not (LLAMA / name).exists():
        lacking(f"{name} is not in {LLAMA}; ./dev test installs it with micromamba")
    return LLAMA / name


def run(
    *words: Word,
    status: int | None = 0,
    environment: Mapping[str, str] | None = None,
    limits: Mapping[int, int] | None = None,
) -> Result:
    """Asserts the exit status, unless `status` is None. `limits` are by resource.RLIMIT_ number."""

    def set_limits() -> None:
        for kind, limit in (limits or {}).items():
            resource.setrlimit(kind, (limit, limit))

    result = subprocess.run(
        [str(word) for word in words],
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        check=False,
        env={**os.environ, **(environment or {})},
        preexec_fn=set_limits if limits else None,
    )
    assert status in (None, result.returncode), f"status {result.returncode}: {result.stderr[-3000:]}"
    return result


def quantize(*words: Word, status: int | None = 0) -> Result:
    """On the CPU unless the words name another device."""
    return run(BITLATHE, "quantize", "--device", "cpu", *words, status=status)


def llama_quantize(*words: Word, status: int | None = 0) -> Result:
    return run(llama_program("llama-quantize"), *words, status=status)


@functools.cache
def cpu_device_is_available(device: str) -> bool:
    needed = {"cpu:scalar": set(), "cpu:avx2": {"avx2", "f16c"}, "cpu:avx512": {"avx512bw", "avx512vl"}}
    return needed[device] <= set(Path("/proc/cpuinfo").read_text().split())


def cpu_devices() -> list[str]:
    return list(filter(cpu_device_is_available, ["cpu:scalar", "cpu:avx2", "cpu:avx512"]))


def assert_same_file(ours: Path | str, theirs: Path | str) -> None:
    filecmp.clear_cache()
    assert filecmp.cmp(ours, theirs, shallow=False), f"{ours} differs from {theirs}"


def assert_same_as_reference(mix: str, *flags: Word, model: Path | str = "model.gguf") -> Result:
    """Writes ours.gguf and theirs.gguf in the current directory, and returns our run."""
    llama_quantize(*flags, model, "theirs.gguf", mix)
    result = quantize(*flags, model, "ours.gguf", mix)
    assert_same_file("ours.gguf", "theirs.gguf")
    return result


def snapshot() -> dict[str, bytes]:
    """Every file in the current directory, hidden ones too."""
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def refusal(*words: Word) -> str:
    """Asserts that quantizing fails with status 1 and changes no file, and returns what it said."""
    before = snapshot()
    result = quantize(*words, status=1)
    assert snapshot() == before
    assert "error: " in result.stderr
    return result.stderr


def planned_types(dry_run: Result) -> dict[str, str]:
    """The `tensor` and `to` columns of --dry-run's table, in order."""
    rows = [line.split() for line in dry_run.stdout.split("\n\n")[0].splitlines()[1:]]
    return {row[0]: row[3] for row in rows}

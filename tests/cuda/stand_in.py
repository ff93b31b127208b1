"""Runs the unchanged program on the PTX stand-in, and reads what the stand-in saw."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.places import BITLATHE, ROOT
from tests.support.programs import Word, run

BUILT_LIBRARY = ROOT / "build/release/tests/ptx/lib/libcuda.so.1"
# Empty if the build has no CUDA.
LIBRARY = os.environ.get("BITLATHE_STAND_IN_LIBRARY", str(BUILT_LIBRARY) if BUILT_LIBRARY.exists() else "")

needs_stand_in = pytest.mark.skipif(not LIBRARY, reason="skipped: this build has no CUDA, for want of nvcc")


@dataclass(frozen=True)
class Outcome:
    status: int
    stdout: str
    stderr: str
    log: list[list[str]]

    def counts(self, kind: str) -> dict[str, int]:
        """How often each `call` was made, or each `kernel` or `device` launched."""
        return {words[1]: int(words[2]) for words in self.log if words[0] == kind}

    def injected(self) -> list[str]:
        return [words[1] for words in self.log if words[0] == "injected"]


def on_stand_in(*words: Word, status: int | None = 0, **settings: Word) -> Outcome:
    """`settings` are the stand-in's, in lower case. Any misuse of the driver, leak or hang fails the test."""
    with tempfile.NamedTemporaryFile("r") as log:
        environment = {f"BITLATHE_STAND_IN_{name.upper()}": str(value) for name, value in settings.items()}
        environment |= {"LD_LIBRARY_PATH": str(Path(LIBRARY).parent), "BITLATHE_STAND_IN_LOG": log.name}
        result = run(BITLATHE, *words, status=status, environment=environment)
        lines = [line.split() for line in log]
    assert [" ".join(words) for words in lines if words[0] in ("fault", "leak")] == [], settings
    return Outcome(result.returncode, result.stdout, result.stderr, lines)

"""Runs bitlathe and llama.cpp, and reads what they print."""

import json
import os
import resource
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pytest

from tests.support.files import assert_same_file, no_file_changes
from tests.support.needs import llama_program
from tests.support.places import BITLATHE, ROOT

Word = str | Path | int
Result = subprocess.CompletedProcess[str]

LONGEST_RUN_SECONDS = 1800
LONGEST_WAIT_SECONDS = 120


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
        timeout=LONGEST_RUN_SECONDS,
        env={**os.environ, **(environment or {})},
        preexec_fn=set_limits if limits else None,
    )
    assert status in (None, result.returncode), f"status {result.returncode}: {result.stderr[-3000:]}"
    return result


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + LONGEST_WAIT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"{condition} never held"
        time.sleep(0.01)


def write_python_program(path: Path | str, source: str) -> Path:
    """It may import the tests' modules. A shell starts it, as the path in a `#!` line cannot hold a space."""
    program = Path(path).absolute()
    program.parent.mkdir(exist_ok=True)
    command = shlex.join([sys.executable, "-c", f"import sys; sys.path.insert(0, {str(ROOT)!r})\n{source}"])
    program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    program.chmod(0o755)
    return program


def quantize(*words: Word, status: int | None = 0) -> Result:
    """On the CPU unless the words name another device."""
    return run(BITLATHE, "quantize", "--device", "cpu", *words, status=status)


def llama_quantize(*words: Word, status: int | None = 0) -> Result:
    return run(llama_program("llama-quantize"), *words, status=status)


def describe(*words: Word) -> Any:
    """What `inspect --json` prints."""
    return json.loads(run(BITLATHE, "inspect", "--json", *words).stdout)


def read_report(path: Path | str = "report.json") -> Any:
    """Refuses NaN and Infinity, which Python would let pass for JSON."""
    return json.loads(Path(path).read_text(), parse_constant=pytest.fail)


def assert_same_as_reference(mix: str, *flags: Word, model: Path | str = "model.gguf") -> Result:
    """Writes ours.gguf and theirs.gguf in the current directory, and returns our run."""
    llama_quantize(*flags, model, "theirs.gguf", mix)
    result = quantize(*flags, model, "ours.gguf", mix)
    assert_same_file("ours.gguf", "theirs.gguf")
    return result


def refusal(*words: Word) -> str:
    """Asserts that quantizing fails with status 1 and changes no file, and returns what it said."""
    with no_file_changes():
        result = quantize(*words, status=1)
    assert "error: " in result.stderr
    return result.stderr


def planned_types(dry_run: Result) -> dict[str, str]:
    """The `tensor` and `to` columns of --dry-run's table, in order."""
    rows = [line.split() for line in dry_run.stdout.split("\n\n")[0].splitlines()[1:]]
    return {row[0]: row[3] for row in rows}

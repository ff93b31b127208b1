"""Runs `bitlathe compare`, and reads its report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.support.places import BITLATHE
from tests.support.programs import Word, read_report, run


@dataclass(frozen=True)
class Compared:
    stdout: str
    stderr: str
    report: dict[str, Any]

    @property
    def rows(self) -> dict[str, Any]:
        return {row["name"]: row for row in self.report["tensors"]}

    @property
    def failures(self) -> list[tuple[str, str]]:
        return [(failure["tensor"], failure["rule"]) for failure in self.report["failures"]]


def compare(*words: Word, status: int = 0, source: Word = "model.gguf", **environment: str) -> Compared:
    """On the CPU unless the words name another device. The report is empty if none was written."""
    Path("report.json").unlink(missing_ok=True)
    flags = ["--device", "cpu", "--report", "report.json"]
    result = run(BITLATHE, "compare", *flags, source, *words, status=status, environment=environment)
    return Compared(result.stdout, result.stderr, read_report() if Path("report.json").exists() else {})

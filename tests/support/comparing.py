"""Runs `bitlathe compare`, and spoils files for it to find."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np

from tests.support.gguf_file import GgufFile, Tensor, Value
from tests.support.programs import BITLATHE, Word, run

IMATRIX = ("--imatrix", "imatrix.gguf")


def read_report(path: str = "report.json") -> dict[str, Any]:
    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not JSON")

    report: dict[str, Any] = json.loads(Path(path).read_text(), parse_constant=refuse)
    return report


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


def load(path: Path | str) -> GgufFile:
    """A file that can be changed and written again."""
    reader = gguf.GGUFReader(path)
    metadata = {
        # The parts are the key's length, the key, the type and the value.
        key: Value(field.types[0], b"".join(part.tobytes() for part in field.parts[3:]))
        for key, field in reader.fields.items()
        if not key.startswith("GGUF.")
    }
    tensors = {
        tensor.name: Tensor(tuple(map(int, tensor.shape)), tensor.tensor_type, tensor.data.tobytes())
        for tensor in reader.tensors
    }
    return GgufFile(metadata, tensors)


def changed(tensor: Tensor, blocks: Iterable[int], offset: int, content: bytes, flip: bool = False) -> Tensor:
    """Puts `content` at `offset` of each block, or flips the bits that it has set."""
    assert isinstance(tensor.data, bytes)
    block_bytes = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType(tensor.type)][1]
    data = np.frombuffer(tensor.data, np.uint8).reshape(-1, block_bytes).copy()
    place = (list(blocks), slice(offset, offset + len(content)))
    data[place] = np.frombuffer(content, np.uint8) ^ (data[place] if flip else 0)
    return Tensor(tensor.shape, tensor.type, data.tobytes())

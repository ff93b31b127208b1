"""Compares, watches and damages the files in a test's directory."""

import filecmp
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def assert_same_file(ours: Path | str, theirs: Path | str) -> None:
    filecmp.clear_cache()
    assert filecmp.cmp(ours, theirs, shallow=False), f"{ours} differs from {theirs}"


def snapshot() -> dict[str, bytes]:
    """Every file in the current directory, hidden ones too."""
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@contextmanager
def no_file_changes() -> Iterator[None]:
    before = snapshot()
    yield
    assert snapshot() == before


def flip(path: Path | str, offset: int) -> None:
    """Changes one bit in place, and puts the modification time back."""
    times = Path(path).stat()
    with Path(path).open("r+b") as file:
        file.seek(offset, os.SEEK_SET if offset >= 0 else os.SEEK_END)
        byte = file.read(1)[0]
        file.seek(-1, os.SEEK_CUR)
        file.write(bytes([byte ^ 1]))
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))

from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.support.programs")


@pytest.fixture(autouse=True)
def in_empty_directory(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Each test names its files relative to a directory of its own."""
    monkeypatch.chdir(tmp_path)

"""Nothing is lost, whichever I/O call goes wrong."""

import resource
import signal
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.cli.faults import injected, logged_calls
from tests.support.files import snapshot
from tests.support.gguf_file import Tensor
from tests.support.models import Layout, make_model, write_sample
from tests.support.needs import special_file
from tests.support.places import BITLATHE
from tests.support.programs import Result, quantize, run


class Scene:
    """A run that replaces earlier output, with what the directory holds before it and after it."""

    def __init__(self, kind: str) -> None:
        model = write_sample(Layout(layers=1, fused_qkv=True))
        self.input = model.write_split("in", [2, 3])[0] if kind == "shards" else Path("model.gguf")
        self.settings = {"FAULT_NAMED": "1"} if kind == "named" else {}
        self.words = ["--imatrix", "imatrix.gguf", *(["--keep-split"] if kind == "shards" else [])]
        self.words += [str(self.input), "out.gguf"]

        quantize(*self.words, "Q4_K_M")
        self.after = snapshot()
        quantize(*self.words, "Q8_0")
        self.before = snapshot()

    def command(self) -> list[str]:
        return ["quantize", "--device", "cpu", *self.words, "Q4_K_M", "1"]

    def reset(self) -> None:
        now = snapshot()
        for name in now.keys() - self.before.keys():
            Path(name).unlink()
        for name, content in self.before.items():
            if now.get(name) != content:
                Path(name).write_bytes(content)

    def calls(self) -> list[str]:
        calls = logged_calls(self.command(), **self.settings)
        self.reset()
        return calls

    def with_fault(self, fault: str, only: tuple[str, ...] = ()) -> Iterator[tuple[str, Result]]:
        """Runs once for each I/O call, with the fault at that call."""
        calls = self.calls()
        assert {"open", "pread", "pwrite", "fallocate", "fsync", "close", "rename"} <= set(calls)
        for number, call in enumerate(calls, 1):
            if not only or call in only:
                place = {"FAULT_CALL": call, "FAULT_AT": str(calls[:number].count(call))}
                place["FAULT_FILE"] = str(self.input)
                yield call, injected(self.command(), None, FAULT=fault, **place, **self.settings)
                self.reset()


@pytest.fixture(params=["nameless", "named", "shards"])
def scene(request: pytest.FixtureRequest) -> Scene:
    return Scene(request.param)


def test_a_failed_call_leaves_everything_as_it_was(scene: Scene) -> None:
    failed = set()
    for call, result in scene.with_fault("fail"):
        if result.returncode == 0:
            assert call in ("open", "close", "fstat", "fsync"), "only some calls can be done without"
            assert snapshot() == scene.after
        else:
            failed.add(call)
            assert result.returncode == 1
            assert snapshot() == scene.before
            assert result.stderr.count("\n") == 1
            assert result.stderr.startswith("error: ")
            assert ".gguf: cannot " in result.stderr
    assert {"open", "pread", "pwrite", "fallocate", "fsync", "close", "rename"} <= failed


@pytest.mark.parametrize("fault", ["short", "eintr"])
def test_a_partial_or_interrupted_call_is_carried_on(scene: Scene, fault: str) -> None:
    for _, result in scene.with_fault(fault, only=("open", "pread", "pwrite", "fsync", "fallocate")):
        assert result.returncode == 0, result.stderr
        assert snapshot() == scene.after


def test_kill_leaves_the_old_output_or_the_new(scene: Scene) -> None:
    for call, result in scene.with_fault("kill"):
        assert result.returncode == -signal.SIGKILL
        found = snapshot()
        visible = {name: content for name, content in found.items() if not name.startswith(".")}
        if visible not in (scene.before, scene.after):
            # Between the renames of shards: the set cannot be opened, and every old shard is still there.
            assert call == "rename"
            assert "out-00001-of-00003.gguf" not in visible
            assert set(scene.before.values()) <= set(found.values())


def test_kill_while_encoding_leaves_no_partial_file() -> None:
    scene = Scene("nameless")
    if "linkat" not in scene.calls():
        pytest.skip("skipped: this file system cannot make a file without a name")
    for _ in scene.with_fault("kill", only=("pread", "pwrite")):
        assert snapshot() == scene.before


def test_ctrl_c_stops_the_run_and_cleans_up(scene: Scene) -> None:
    for call, result in scene.with_fault("interrupt"):
        if call == "pwrite":
            assert result.returncode == 130
        if result.returncode == 130:
            assert result.stderr.startswith("interrupted: ")
            assert snapshot() == scene.before
        elif result.returncode == 0:
            assert snapshot() == scene.after
        else:
            assert result.returncode == -signal.SIGINT
            assert snapshot() in (scene.before, scene.after)


def test_an_input_that_shrinks_is_an_error(scene: Scene) -> None:
    failures = 0
    for _, result in scene.with_fault("shrink"):
        found = snapshot() | {str(scene.input): scene.before[str(scene.input)]}
        assert result.returncode in (0, 1)
        assert found == (scene.after if result.returncode == 0 else scene.before)
        if result.returncode == 1:
            failures += 1
            assert result.stderr.startswith(f"error: {scene.input}: ")
    assert failures > 10


def test_write_back_starts_early_and_the_sync_comes_before_the_name() -> None:
    scene = Scene("nameless")
    model = make_model(Layout(layers=1))
    model.tensors["token_embd.weight"] = Tensor.zeros((1024, 20_000))
    scene.before["model.gguf"] = model.write("model.gguf").read_bytes()
    scene.words = ["model.gguf", "out.gguf"]

    calls = scene.calls()
    last_write = max(index for index, call in enumerate(calls) if call == "pwrite")
    assert calls.index("sync_file_range") < last_write < calls.index("fsync") < calls.index("rename")


def test_a_file_size_limit_is_known_before_starting() -> None:
    write_sample()
    words = ["quantize", "--dry-run", "model.gguf", "out.gguf", "Q8_0"]
    result = run(BITLATHE, *words, status=1, limits={resource.RLIMIT_FSIZE: 4096})
    assert "out.gguf: cannot write" in result.stderr
    assert "limited to 4.00 KiB" in result.stderr


def test_a_full_device_is_named() -> None:
    write_sample()
    result = quantize("model.gguf", special_file("/dev/full"), "Q8_0", status=1)
    assert result.stderr == "error: /dev/full: cannot write: No space left on device\n"

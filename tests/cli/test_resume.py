"""--resume: whatever ends a run, the same command finishes it with the same bytes."""

import os
import random
import shutil
import signal
from pathlib import Path

import pytest

from tests.cli.faults import at_write, frozen_at, injected, logged_calls
from tests.support.files import assert_same_file, flip, snapshot
from tests.support.gguf_file import read_tensors
from tests.support.models import Layout, imatrix_file, make_importance, write_sample
from tests.support.needs import require_attributes
from tests.support.programs import llama_quantize, quantize, refusal

# The budget cuts each tensor into several pieces.
FLAGS = ["--device", "cpu", "--imatrix", "imatrix.gguf", "--mem", "560K"]
LAYOUT = Layout(layers=2, rows=96)
SINGLE = ["quantize", *FLAGS, "model.gguf", "out.gguf", "Q4_K_M"]
RESUME = [*SINGLE, "--resume"]
COMMANDS = {
    "single": SINGLE,
    "batch": ["batch", *FLAGS, "model.gguf", "--types", "Q4_K_M,Q4_K_S,Q8_0", "--out-dir", "."],
    "shards": [*SINGLE, "--split-max-size", "100K"],
    "one shard": [*SINGLE, "--split-max-size", "100K", "--shard", "2"],
}


def remove_all_but(names: set[str]) -> None:
    for name in snapshot().keys() - names:
        Path(name).unlink()


def start_and_fail(share: float = 0.6) -> str:
    """Fills the disk when that share of out.gguf is written, and returns what was said."""
    calls = logged_calls([word.replace("out.gguf", "trial.gguf") for word in RESUME])
    Path("trial.gguf").unlink()
    Path(".trial.gguf.record").unlink(missing_ok=True)
    return injected(RESUME, 1, FAULT="fail", **at_write(calls, share)).stderr


def finish(*more: str) -> str:
    """Resumes, checks the result against an unbroken run's, and returns what was said."""
    said = injected([*RESUME, *more]).stderr
    quantize("--imatrix", "imatrix.gguf", *more, "model.gguf", "unbroken.gguf", "Q4_K_M")
    assert_same_file("out.gguf", "unbroken.gguf")
    assert snapshot().keys() - {".out.gguf.record"} == {
        "model.gguf",
        "imatrix.gguf",
        "out.gguf",
        "unbroken.gguf",
    }
    # The record's checksums are put together from both runs'.
    assert injected([*SINGLE, *more, "--verify"]).stdout.startswith("out.gguf: complete\n")
    return said


@pytest.mark.parametrize("kind", COMMANDS)
def test_runs_killed_at_fifty_seeded_points_resume_to_the_same_bytes(kind: str) -> None:
    write_sample(LAYOUT)
    inputs = set(snapshot())
    injected(COMMANDS[kind])
    expected = snapshot()
    words = [*COMMANDS[kind], "--resume"]
    remove_all_but(inputs)
    calls = len(logged_calls(words))

    seeded = random.Random(kind)
    kills = resumed = 0
    while kills < 50:
        remove_all_but(inputs)
        # Every third run is killed again, with other threads and pieces, as it resumes.
        for more in [[], ["--mem", "2M"]][: 2 if kills % 3 == 0 else 1]:
            fault = seeded.choice(["kill", "late-kill", "late-kill"])
            result = injected([*words, *more], None, FAULT=fault, FAULT_AT=str(seeded.randint(1, calls)))
            assert result.returncode in (0, -signal.SIGKILL), result.stderr
            kills += result.returncode != 0 and not more
            for name, content in snapshot().items():
                assert content == expected.get(name, content), "a file has its name only when complete"

        said = injected(words).stderr
        assert "damaged" not in said
        resumed += "resuming with" in said
        # A kill just as the batch's summary takes its name leaves the hidden file that the docs describe.
        found = {name: content for name, content in snapshot().items() if not name.startswith(".")}
        assert found == {name: content for name, content in expected.items() if not name.startswith(".")}
    assert resumed >= 5


def test_with_nothing_to_resume_it_starts_and_gives_the_references_file() -> None:
    write_sample(LAYOUT)
    assert not finish()
    llama_quantize("--imatrix", "imatrix.gguf", "model.gguf", "theirs.gguf", "Q4_K_M")
    assert_same_file("out.gguf", "theirs.gguf")


def test_a_resumed_run_writes_only_the_rest() -> None:
    write_sample(LAYOUT)
    all_writes = logged_calls(SINGLE).count("pwrite")
    Path("out.gguf").unlink()
    start_and_fail(0.8)
    assert logged_calls(RESUME).count("pwrite") < all_writes * 0.4
    assert "pwrite" not in logged_calls(RESUME)
    assert injected(RESUME).stdout == "Kept out.gguf: already complete\n"


def test_after_a_full_disk_the_earlier_output_is_whole_and_the_run_carries_on() -> None:
    write_sample(LAYOUT)
    Path("out.gguf").write_text("earlier")
    assert start_and_fail().endswith("error: out.gguf: cannot write: No space left on device\n")
    assert Path("out.gguf").read_text() == "earlier"
    assert "resuming with" in finish()


def test_after_ctrl_c_the_run_carries_on() -> None:
    write_sample(LAYOUT)
    calls = logged_calls(RESUME)
    Path("out.gguf").unlink()
    injected(RESUME, 130, FAULT="interrupt", **at_write(calls, 0.5))
    assert "resuming with" in finish()


def test_damaged_rows_are_redone_and_the_rest_is_kept() -> None:
    write_sample(LAYOUT)
    injected(SINGLE)
    offset = read_tensors("out.gguf")["token_embd.weight"].data_offset
    Path("out.gguf").unlink()
    start_and_fail()
    flip("out.gguf.partial", offset + 1000)
    flip("out.gguf.partial", 20)
    said = finish()
    assert "the partial file is damaged in token_embd.weight; those rows are redone" in said
    assert "resuming with" in said


def test_a_changed_source_is_found_whatever_its_size_and_time() -> None:
    write_sample(LAYOUT)
    start_and_fail()
    flip("model.gguf", read_tensors("model.gguf")["token_embd.weight"].data_offset + 1)
    assert "the source has changed in token_embd.weight; those rows are redone" in finish()


def test_a_copied_source_loses_nothing() -> None:
    write_sample(LAYOUT)
    start_and_fail()
    Path(shutil.copy("model.gguf", "copy")).replace("model.gguf")
    said = finish()
    assert "compared with the journal" in said
    assert "redone" not in said
    assert "resuming with" in said


def test_another_imatrix_under_the_same_name_starts_again() -> None:
    importance = make_importance(write_sample(LAYOUT))
    start_and_fail()
    importance["blk.0.attn_k.weight"][0, :40] *= 100
    imatrix_file(importance).write("imatrix.gguf")
    assert "starting again, since the partial file was made with another imatrix" in finish()


@pytest.mark.parametrize(
    ("more", "cause"),
    [(["--pure"], "to another plan"), (["--effort", "best"], "with --effort exact")],
    ids=["plan", "effort"],
)
def test_other_settings_start_again(more: list[str], cause: str) -> None:
    write_sample(LAYOUT)
    start_and_fail()
    assert f"starting again, since the partial file was made {cause}" in finish(*more)


DAMAGE = {
    "first line": (lambda: flip("out.gguf.journal", 17), "starting again, since the journal is damaged"),
    "last line": (lambda: flip("out.gguf.journal", -30), "the journal is damaged; the rows"),
    "cut short": (lambda: os.truncate("out.gguf.journal", 200), "the journal is damaged"),
    "empty": (lambda: os.truncate("out.gguf.journal", 0), "starting again, since the journal is damaged"),
    "no journal": (lambda: Path("out.gguf.journal").unlink(), "the partial file has no journal"),
    "no partial": (lambda: Path("out.gguf.partial").unlink(), "the journal's partial file is missing"),
    "short partial": (lambda: os.truncate("out.gguf.partial", 30_000), "the partial file is damaged in"),
    "long partial": (lambda: os.truncate("out.gguf.partial", 1 << 24), "resuming with"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_damage_is_named_and_made_good(kind: str) -> None:
    write_sample(LAYOUT)
    start_and_fail()
    damage, message = DAMAGE[kind]
    damage()
    assert message in finish()


def test_lines_that_come_twice_count_once() -> None:
    write_sample(LAYOUT)
    start_and_fail()
    lines = Path("out.gguf.journal").read_text().splitlines(keepends=True)
    Path("out.gguf.journal").write_text("".join(lines + lines[2:]))
    assert "resuming with" in finish()


def test_a_run_without_resume_leaves_the_partial_file_and_says_so() -> None:
    write_sample(LAYOUT)
    start_and_fail()
    before = snapshot()
    assert "ignored without --resume" in injected(SINGLE).stderr
    assert before.items() < snapshot().items()


def test_a_partial_file_beside_a_complete_output_is_no_longer_needed() -> None:
    require_attributes()
    write_sample(LAYOUT)
    start_and_fail()
    injected(SINGLE)
    assert "no longer needed" in injected(RESUME).stderr


@pytest.mark.parametrize(
    ("first", "second", "settings"),
    [
        (SINGLE, SINGLE, {}),
        (RESUME, SINGLE, {}),
        (SINGLE, RESUME, {}),
        # As between two machines, where only the lock on the partial file holds.
        (RESUME, RESUME, {"FAULT_BARE": "1"}),
    ],
    ids=["plain", "plain second", "plain first", "other machine"],
)
def test_a_second_run_on_one_output_is_refused(
    first: list[str], second: list[str], settings: dict[str, str]
) -> None:
    write_sample(LAYOUT)
    calls = logged_calls(first)
    Path("out.gguf").rename("expected.gguf")
    Path("link.gguf").symlink_to("out.gguf")
    with frozen_at(at_write(calls, 0.5), first, **settings):
        before = snapshot()
        for name in ["out.gguf", "link.gguf"]:
            result = injected([name if word == "out.gguf" else word for word in second], 1, **settings)
            assert result.stderr == f"error: {name}: cannot write: another run is writing it\n"
        assert snapshot() == before
        quantize("model.gguf", "other.gguf", "Q8_0")
    assert_same_file("out.gguf", "expected.gguf")


def test_the_partial_file_and_the_journal_never_land_on_an_input() -> None:
    write_sample(LAYOUT)
    for name in ["out.gguf.partial", "out.gguf.journal"]:
        shutil.copy("model.gguf", name)
        assert "the same file as the input" in refusal("--resume", name, "out.gguf", "Q8_0")
    assert "--resume needs a regular file" in refusal("--resume", "model.gguf", "/dev/null", "Q8_0")

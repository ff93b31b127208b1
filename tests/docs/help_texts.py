"""Reads what the programs' help says."""

import functools
import re

from tests.support.places import BITLATHE, ROOT
from tests.support.programs import run

SLURM_SCRIPT = ROOT / "packaging/slurm/bitlathe-slurm"


def commands() -> list[str]:
    listed = run(BITLATHE, "--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return [line.split()[0] for line in listed.splitlines()]


def flags_in(text: str) -> set[str]:
    return set(re.findall(r"(?<![\w=-])--[a-z][a-z0-9-]*", text))


@functools.cache
def flags_of(command: str) -> set[str]:
    """Fails if there is no such command."""
    return flags_in(" ".join(re.findall(r"^  (-\S+)", run(BITLATHE, "help", command).stdout, re.M)))


def studio_flags() -> set[str]:
    """From the completions, so that the studio need not be built."""
    offered = run(BITLATHE, "__complete", "bitlathe-studio", "--").stdout
    return set(re.findall(r"^(--\S+)\t", offered, re.M))


def examples(help_text: str) -> str:
    """Shell lines. Fails if there are none."""
    found = re.search(r"^Examples?:\n(.+)", help_text, re.M | re.S)
    assert found, f"there is no example in:\n{help_text}"
    return found[1]

"""Runs clang-tidy on the given sources, many to a translation unit.

Nearly all of clang-tidy's time goes into the standard, Qt and GoogleTest headers. Sources that are compiled
with the same flags are therefore included into one file, which pays for those headers once. Two sources may
use the same private name, so each batch is parsed first, and a source that clashes moves to another batch.
Checks that look only at the main file, such as misc-unused-using-decls, would see nothing here.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tests.support.places import ROOT
from tests.support.scripts import require_program

CLANG_TIDY = "clang-tidy-19"
OUR_FILES = r".*/(app|engine|kernels|tests)/.*\.(cpp|hpp|h|cuh)$"
# clang-tidy refuses to run with no check at all, and this one costs nothing.
PARSE_ONLY = "--checks=-*,readability-duplicate-include"
COMPILE_ERROR = re.compile(r"^(.+?):\d+:\d+: (?:fatal )?error: .*\[clang-diagnostic-", re.MULTILINE)


@dataclass(frozen=True)
class Batch:
    flags: tuple[str, ...]
    sources: tuple[Path, ...]

    def describe(self) -> str:
        where = os.path.relpath(os.path.commonpath(self.sources), ROOT)
        return where if len(self.sources) == 1 else f"{len(self.sources)} files in {where}"


def language_flags(command: str) -> tuple[str, ...]:
    """The flags of a compile command that decide what the source means."""
    kept: list[str] = []
    words = iter(shlex.split(command)[1:])
    for word in words:
        if word == "-isystem":
            kept += [word, next(words)]
        elif word.startswith(("-D", "-U", "-I", "-std=", "-m", "-fPI")):
            kept.append(word)
    return tuple(kept)


def settings_for(source: Path) -> Path:
    return next(folder / ".clang-tidy" for folder in source.parents if (folder / ".clang-tidy").exists())


def group_by_flags(build: Path, sources: set[Path]) -> list[Batch]:
    flags_of: dict[Path, tuple[str, ...]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        flags_of.setdefault(Path(entry["file"]).resolve(), language_flags(entry["command"]))

    # Each Qt test has a folder of its own for its moc file, which need not keep it from the others.
    moc_folders = sorted({flag for flags in flags_of.values() for flag in flags if "_autogen/" in flag})
    groups: dict[tuple[tuple[str, ...], Path], list[Path]] = defaultdict(list)
    for source in sorted(sources):
        if source in flags_of:
            flags = tuple(flag for flag in flags_of[source] if flag not in moc_folders)
            groups[flags, settings_for(source)].append(source)
        else:
            print(f"clang-tidy: skipped {os.path.relpath(source, ROOT)}: this build does not compile it")
    return [Batch((*flags, *moc_folders), tuple(members)) for (flags, _), members in groups.items()]


def clang_tidy(batch: Batch, *options: str) -> subprocess.CompletedProcess[str]:
    # Inside the project, where a folder's own settings can inherit those at the root.
    with tempfile.NamedTemporaryFile("w", suffix=".cpp", dir=ROOT / "build") as unit:
        for number, source in enumerate(batch.sources):
            if source.stem.endswith("_test"):
                # Each Qt test gets a main() from a macro.
                unit.write(f"#define main main_{number} // NOLINT\n")
            unit.write(f'#include "{source}" // NOLINT(bugprone-suspicious-include)\n#undef main\n')
        unit.flush()
        command = [CLANG_TIDY, "--quiet", f"--config-file={settings_for(batch.sources[0])}"]
        command += [f"--header-filter={OUR_FILES}", *options, unit.name]
        command += ["--", *batch.flags, "-w", "-ferror-limit=0"]
        return subprocess.run(command, capture_output=True, text=True, check=False)


def separate_clashes(batch: Batch) -> list[Batch]:
    """Divides a batch until each part compiles or is a single source."""
    if len(batch.sources) == 1:
        return [batch]
    blamed = {Path(name) for name in COMPILE_ERROR.findall(clang_tidy(batch, PARSE_ONLY).stdout)}
    if not blamed:
        return [batch]
    moved = tuple(source for source in batch.sources if source in blamed)
    if len(moved) in (0, len(batch.sources)):
        moved = batch.sources[len(batch.sources) // 2 :]
    kept = tuple(source for source in batch.sources if source not in moved)
    return separate_clashes(Batch(batch.flags, kept)) + separate_clashes(Batch(batch.flags, moved))


def passes(batch: Batch) -> bool:
    started = time.monotonic()
    result = clang_tidy(batch)
    findings = result.stdout + result.stderr if result.returncode != 0 else ""
    print(f"{findings}clang-tidy: {batch.describe()}: {time.monotonic() - started:.0f} s", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a finished build tree")
    parser.add_argument("sources", type=Path, nargs="+")
    arguments = parser.parse_args()
    require_program(CLANG_TIDY, "./dev lint installs it")

    groups = group_by_flags(arguments.build, {source.resolve() for source in arguments.sources})
    if not groups:
        sys.exit("clang-tidy: nothing was checked")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        batches = [batch for parts in pool.map(separate_clashes, groups) for batch in parts]
        batches.sort(key=lambda batch: len(batch.sources), reverse=True)
        results = list(pool.map(passes, batches))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

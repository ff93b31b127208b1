"""What the whole-process benchmarks share: their flags, a scratch folder, and timing a program."""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.bench.generate import Sample

BUILD = Path(__file__).resolve().parents[2] / "build"


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def make_parser(name: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"./dev bench {name}", description=description)
    parser.add_argument("--device", default="cpu", help="Bitlathe's --device (default: cpu)")
    parser.add_argument("--threads", type=positive, default=2, help="for each program (default: 2)")
    parser.add_argument(
        "--repeats", type=positive, default=3, help="runs of each; the median counts (default: 3)"
    )
    parser.add_argument("--scratch", type=Path, default=BUILD, help="where to write files (default: build)")
    parser.add_argument(
        "--bitlathe", type=Path, default=BUILD / "release/bin/bitlathe", help="the program to time"
    )
    return parser


def processor_field(name: str) -> str:
    found = re.search(rf"^{name}\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else "unknown"


@contextmanager
def session(options: argparse.Namespace) -> Iterator[Path]:
    """Prints the conditions, and lends a folder that is removed afterwards."""
    print(f"{processor_field('model name')}, --device {options.device}, {options.threads} threads, ", end="")
    print(f"median of {options.repeats}\n", flush=True)
    with tempfile.TemporaryDirectory(prefix="bench-", dir=options.scratch) as folder:
        yield Path(folder)


def quantize_arguments(sample: Sample, output: Path, mix: str, threads: int) -> list[str]:
    """What both programs take."""
    return ["--imatrix", str(sample.imatrix), str(sample.weights), str(output), mix, str(threads)]


def bitlathe_command(options: argparse.Namespace) -> list[str]:
    return [str(options.bitlathe), "quantize", "--device", options.device]


def warm(sample: Sample) -> None:
    """Brings the model into the page cache, and writes out whatever would compete with a run for the disk."""
    with sample.weights.open("rb") as file:
        while file.read(1 << 24):
            pass
    os.sync()


def timed(command: list[str]) -> float:
    """The seconds from start to exit. A failure ends the benchmark."""
    started = time.perf_counter()
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    seconds = time.perf_counter() - started
    if result.returncode != 0:
        sys.exit(f"{shlex.join(command)} failed:\n{result.stdout.decode(errors='replace')[-2000:]}")
    return seconds


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"

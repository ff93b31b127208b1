"""What the whole-process benchmarks share: their flags, a scratch folder, and timing a program."""

import argparse
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.bench.generate import Sample
from tests.support.places import BITLATHE, ROOT
from tests.support.processor import cpu_devices, processor_field
from tests.support.scripts import positive, require_bitlathe, run_or_exit, sha256


def make_parser(name: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"./dev bench {name}", description=description)
    parser.add_argument("--device", default="cpu", help="Bitlathe's --device (default: cpu)")
    parser.add_argument("--threads", type=positive, default=2, help="for each program (default: 2)")
    parser.add_argument(
        "--repeats", type=positive, default=3, help="runs of each; the median counts (default: 3)"
    )
    parser.add_argument(
        "--scratch", type=Path, default=ROOT / "build", help="where to write files (default: build)"
    )
    parser.add_argument("--bitlathe", type=Path, default=BITLATHE, help="the program to time")
    return parser


def add_mixes_flag(parser: argparse.ArgumentParser, default: list[str]) -> None:
    parser.add_argument(
        "--mixes", nargs="+", default=default, metavar="MIX", help=f"default: {' '.join(default)}"
    )


def uses_avx512(device: str) -> bool:
    return "cpu:avx512" in cpu_devices() and device not in ("cpu:avx2", "cpu:scalar")


@contextmanager
def session(options: argparse.Namespace) -> Iterator[Path]:
    """Prints the conditions, and lends a folder that is removed afterwards."""
    require_bitlathe(options.bitlathe)
    options.scratch.mkdir(parents=True, exist_ok=True)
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
    run_or_exit(command)
    return time.perf_counter() - started


def take_digest(output: Path) -> str:
    """Removes the file: llama-quantize leaves it unsynced, and writing it out would slow the next run."""
    digest = sha256(output)
    output.unlink()
    return digest


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"

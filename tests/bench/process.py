"""Times `bitlathe quantize` against llama-quantize from start to exit, with an importance matrix.

The programs take turns, so that both see the same machine. Exits 1 if any of their files differ.
"""

import argparse
import hashlib
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.bench import harness
from tests.bench.generate import Sample, generate, llama_shapes
from tests.models.prepare import GPT2, LLAMA, SMOLLM2

MIXES = ["Q4_K_M", "Q2_K", "IQ4_XS", "IQ3_M", "IQ2_M"]
# Each with its multiple of 125 million weights.
GENERATED = {"llama-125m": 1, "llama-2b": 16}
REAL_MODELS = {model.name: model for model in (GPT2, SMOLLM2)}
ROW = "{:<12}{:<9}{:>16}{:>11}{:>9}{:>16}  {:<12}{}"


@dataclass(frozen=True)
class Race:
    reference_seconds: list[float]
    our_seconds: list[float]
    # None where the files are meant to differ.
    identical: bool | None


def uses_avx512(device: str) -> bool:
    has_avx512 = "avx512bw" in harness.processor_field("flags").split()
    return has_avx512 and device not in ("cpu:avx2", "cpu:scalar")


def target_ratio(device: str, effort: str) -> int:
    if effort == "best":
        return 1
    return 8 if uses_avx512(device) else 4


def race(sample: Sample, mix: str, output: Path, options: argparse.Namespace) -> Race:
    arguments = harness.quantize_arguments(sample, output, mix, options.threads)
    digests: set[bytes] = set()

    def run(program: list[str]) -> float:
        seconds = harness.timed(program + arguments)
        with output.open("rb") as file:
            digests.add(hashlib.file_digest(file, "sha256").digest())
        # llama-quantize leaves its file unsynced, and writing it out would slow the next run.
        output.unlink()
        return seconds

    reference_seconds, our_seconds = [], []
    for _ in range(options.repeats):
        reference_seconds.append(run([str(LLAMA / "llama-quantize")]))
        our_seconds.append(run([*harness.bitlathe_command(options), "--effort", options.effort]))
    return Race(reference_seconds, our_seconds, len(digests) == 1 if options.effort == "exact" else None)


def print_row(model: str, mix: str, result: Race, target: int) -> None:
    theirs, ours = statistics.median(result.reference_seconds), statistics.median(result.our_seconds)
    turns = [them / us for them, us in zip(result.reference_seconds, result.our_seconds, strict=True)]
    times = [
        f"{theirs:.2f} s",
        f"{ours:.2f} s",
        f"{theirs / ours:.1f}x",
        f"{min(turns):.1f} to {max(turns):.1f}",
    ]
    outcome = f"{target}x {harness.verdict(theirs / ours >= target)}"
    files = {True: "identical", False: "DIFFERENT", None: "not compared"}[result.identical]
    print(ROW.format(model, mix, *times, outcome, files), flush=True)


def find_sample(name: str, folder: Path) -> Sample | None:
    if name in GENERATED:
        return generate(folder, name, llama_shapes(GENERATED[name]))
    model = REAL_MODELS[name]
    return Sample(name, model.weights, model.imatrix) if model.is_ready() else None


def main() -> int:
    parser = harness.make_parser("process", __doc__)
    parser.add_argument(
        "--mixes", nargs="+", default=MIXES, metavar="MIX", help=f"default: {' '.join(MIXES)}"
    )
    parser.add_argument(
        "--models",
        nargs="+",
        default=[GPT2.name, "llama-125m"],
        choices=[*REAL_MODELS, *GENERATED],
        help=f"default: {GPT2.name} llama-125m",
    )
    parser.add_argument("--effort", choices=["exact", "best"], default="exact", help="default: exact")
    options = parser.parse_args()

    all_identical = True
    with harness.session(options) as folder:
        print(
            ROW.format(
                "model", "mix", "llama-quantize", "bitlathe", "ratio", "turn by turn", "target", "files"
            )
        )
        for name in options.models:
            sample = find_sample(name, folder)
            if sample is None:
                print(f"{name}: skipped, because `./dev models {name}` has not made it")
                continue
            harness.warm(sample)
            for mix in options.mixes:
                result = race(sample, mix, folder / "output.gguf", options)
                print_row(name, mix, result, target_ratio(options.device, options.effort))
                all_identical &= result.identical is not False
    return 0 if all_identical else 1


if __name__ == "__main__":
    sys.exit(main())

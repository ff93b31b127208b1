"""Times `bitlathe compare` against the same comparison with the gguf package and NumPy, from start to exit.

Both measure a quantized model with an imatrix and a reference file. Exits 1 if their figures differ.
"""

import argparse
import json
import statistics
import sys
from pathlib import Path

from tests.bench import harness, samples
from tests.bench.generate import Sample
from tests.support import numpy_compare

TARGET = 10
REFERENCES = ["identical", "different"]
ROW = "{:<12}{:<9}{:<11}{:>10}{:>10}{:>8}  {:<12}{}"


def race(sample: Sample, mix: str, reference: str, folder: Path, options: argparse.Namespace) -> bool:
    """`reference` is `identical`, or `different` for one that was made without the imatrix."""
    ours, theirs, report, figures = (
        folder / name for name in ("ours.gguf", "theirs.gguf", "a.json", "b.json")
    )
    for output, is_weighted in [(ours, True), (theirs, reference == "identical")]:
        arguments = harness.quantize_arguments(sample, output, mix, options.threads)
        harness.timed(harness.bitlathe_command(options) + arguments + ([] if is_weighted else ["--imatrix="]))

    files = [sample.weights, ours, theirs, sample.imatrix, figures]
    peer = [sys.executable, "-m", numpy_compare.__name__, *map(str, files)]
    flags = {"reference": theirs, "imatrix": sample.imatrix, "report": report}
    flags |= {"device": options.device, "threads": options.threads}
    command = [str(options.bitlathe), "compare", str(sample.weights), str(ours)]
    command += [f"--{flag}={value}" for flag, value in flags.items()]
    # A failed gate would end the benchmark.
    command += ["--min-agreement=0", "--max-mse-ratio=100"]

    turns = [(harness.timed(peer), harness.timed(command)) for _ in range(options.repeats)]
    slow, fast = (statistics.median(seconds) for seconds in zip(*turns, strict=True))
    wrong = numpy_compare.disagreements(json.loads(figures.read_text()), json.loads(report.read_text()))
    times = [f"{slow:.2f} s", f"{fast:.3f} s", f"{slow / fast:.1f}x"]
    outcome = f"{TARGET}x {harness.verdict(slow / fast >= TARGET)}"
    print(
        ROW.format(sample.name, mix, reference, *times, outcome, wrong[0] if wrong else "agree"), flush=True
    )
    return not wrong


def main() -> int:
    parser = harness.make_parser("compare", __doc__)
    parser.add_argument("--mix", default="Q4_K_M", help="one that needs no imatrix (default: Q4_K_M)")
    # The gguf package spends seconds on a real model's vocabulary. A generated model has none.
    samples.add_models_flag(parser)
    options = parser.parse_args()

    agreed = []
    with harness.session(options) as folder:
        print(ROW.format("model", "mix", "reference", "numpy", "bitlathe", "ratio", "target", "figures"))
        for sample in samples.available_samples(options.models, folder):
            harness.warm(sample)
            agreed += [race(sample, options.mix, kind, folder, options) for kind in REFERENCES]
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())

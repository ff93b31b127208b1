"""Measures the KL divergence of stock and fitted files of real models, for docs/quality.md."""

import argparse
import hashlib
import json
import tempfile
from pathlib import Path
from typing import Any

from tests.models.prepare import DISTILGPT2, GPT2, PYTHIA_160M, SMOLLM2, RealModel
from tests.quality.harness import EVALUATION, Bench, real_model
from tests.quality.results import METHODS, RESULTS, TARGET_MIXES, Method, Point, merge_into

MODELS = (GPT2, SMOLLM2, PYTHIA_160M, DISTILGPT2)
CHUNKS = 6
CALIBRATION_CHUNKS = 2


def write_candidate(bench: Bench, model: RealModel, mix: str, method: Method, path: Path) -> None:
    flags: list[str | Path] = ["--imatrix", model.imatrix, "--effort", method.effort]
    if not method.is_fitted:
        bench.run("quantize", *flags, model.weights, path, mix, bench.threads)
        return
    if method.is_calibrated:
        flags += ["--calibration", bench.calibrate(model.weights, model.imatrix, CALIBRATION_CHUNKS)]
    bench.run_with_llama("fit", model.weights, *flags, "--like", mix, "--quantize", path)


def evaluate(bench: Bench, model: RealModel, candidate: Path, text: Path) -> dict[str, Any]:
    """A file that has been evaluated before is not evaluated again."""
    with candidate.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(text.read_bytes())
    report = bench.folder / f"{digest.hexdigest()[:32]}-{CHUNKS}.json"
    if not report.exists():
        bench.run_with_llama(
            "evaluate", model.weights, candidate, "--text", text, "--chunks", CHUNKS, "--report", report
        )
    figures: dict[str, Any] = json.loads(report.read_text())["candidates"][0]
    return figures


def measure(bench: Bench, model: RealModel, mix: str, method: str) -> Point:
    with tempfile.TemporaryDirectory(dir=bench.folder) as scratch:
        candidate = Path(scratch, "candidate.gguf")
        write_candidate(bench, model, mix, METHODS[method], candidate)
        figures = evaluate(bench, model, candidate, EVALUATION.write(Path(scratch), stride=3))
    return Point(model.name, mix, method, figures["bytes"], figures["kld"], figures["kld_uncertainty"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    Bench.add_flags(parser)
    parser.add_argument("--models", nargs="+", type=real_model, help="default: those in docs/quality.md")
    uncalibrated = [name for name, method in METHODS.items() if not method.is_calibrated]
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=uncalibrated)
    parser.add_argument("--mixes", nargs="+", default=TARGET_MIXES)
    parser.add_argument("--results", type=Path, default=RESULTS, help="the table to update")
    flags = parser.parse_args()

    bench = Bench.open(flags)
    for model in flags.models or [real_model(model.name) for model in MODELS]:
        for method in flags.methods:
            for mix in flags.mixes:
                point = measure(bench, model, mix, method)
                print(point, flush=True)
                merge_into(flags.results, point)


if __name__ == "__main__":
    main()

"""Measures the KL divergence of stock and fitted files of real models, for docs/quality.md."""

import tempfile
from pathlib import Path

from tests.models.catalog import DISTILGPT2, GPT2, PYTHIA_160M, SMOLLM2, RealModel
from tests.quality.harness import Runner, chosen_models, make_parser
from tests.quality.results import METHODS, RESULTS, TARGET_MIXES, Method, Point, merge_into
from tests.quality.texts import EVALUATION

MODELS = (GPT2, SMOLLM2, PYTHIA_160M, DISTILGPT2)
CHUNKS = 6
CALIBRATION_CHUNKS = 2


def write_candidate(runner: Runner, model: RealModel, mix: str, method: Method, path: Path) -> None:
    if not method.is_fitted:
        runner.quantize(model, path, mix, "--effort", method.effort)
        return
    flags: list[str | Path] = ["--imatrix", model.imatrix, "--effort", method.effort]
    if method.is_calibrated:
        flags += ["--calibration", runner.calibrate(model.weights, model.imatrix, CALIBRATION_CHUNKS)]
    runner.run_with_llama("fit", model.weights, *flags, "--like", mix, "--quantize", path)


def measure(runner: Runner, model: RealModel, mix: str, method: str) -> Point:
    with tempfile.TemporaryDirectory(dir=runner.folder) as scratch:
        candidate = Path(scratch, "candidate.gguf")
        write_candidate(runner, model, mix, METHODS[method], candidate)
        figures = runner.evaluate(model, candidate, EVALUATION, CHUNKS)
    return Point(model.name, mix, method, figures["bytes"], figures["kld"], figures["kld_uncertainty"])


def main() -> None:
    parser = make_parser(__doc__, MODELS)
    uncalibrated = [name for name, method in METHODS.items() if not method.is_calibrated]
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=uncalibrated)
    parser.add_argument("--mixes", nargs="+", default=TARGET_MIXES)
    parser.add_argument("--results", type=Path, default=RESULTS, help="the table to update")
    flags = parser.parse_args()

    runner = Runner.from_flags(flags)
    for model in chosen_models(flags):
        for method in flags.methods:
            for mix in flags.mixes:
                point = measure(runner, model, mix, method)
                print(point, flush=True)
                merge_into(flags.results, point)


if __name__ == "__main__":
    main()

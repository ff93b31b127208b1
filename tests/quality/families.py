"""Measures what --effort best does to the KL divergence of each type alone, for docs/effort.md."""

import argparse
import json
import tempfile
from pathlib import Path

from tests.models.prepare import RealModel
from tests.quality.harness import CALIBRATION, Bench, real_model

MODELS = ["distilgpt2", "gpt2"]
# Each type, and a file type that has it as its base.
TYPES = {
    name: {"IQ2_S": "IQ2_M"}.get(name, name)
    for name in (
        *("Q4_K", "Q5_K", "Q6_K", "Q2_K", "IQ4_XS", "IQ4_NL", "Q4_0", "Q5_0", "Q4_1", "Q5_1"),
        *("IQ3_S", "IQ3_XXS", "IQ2_S", "IQ2_XS", "IQ2_XXS"),
    )
}
CHUNKS = 3


def compare_efforts(bench: Bench, model: RealModel, name: str) -> tuple[float, float]:
    """The divergence with the exact encoder, and with the best effort. The embeddings are left in F16."""
    report = bench.folder / f"{model.name}-{name}.json"
    if not report.exists():
        with tempfile.TemporaryDirectory(dir=bench.folder) as scratch:
            files = [Path(scratch, f"{effort}.gguf") for effort in ("exact", "best")]
            for file in files:
                bench.run(
                    *("quantize", "--pure", "--token-embedding-type", "f16", "--effort", file.stem),
                    *("--imatrix", model.imatrix, model.weights, file, TYPES[name], bench.threads),
                )
            text = CALIBRATION.write(bench.folder, stride=100)
            bench.run_with_llama(
                "evaluate", model.weights, *files, "--text", text, "--chunks", CHUNKS, "--report", report
            )
    exact, best = json.loads(report.read_text())["candidates"]
    return exact["kld"], best["kld"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    Bench.add_flags(parser)
    parser.add_argument("--models", nargs="+", type=real_model, help=f"default: {' '.join(MODELS)}")
    parser.add_argument("--types", nargs="+", choices=TYPES, default=list(TYPES))
    flags = parser.parse_args()

    bench = Bench.open(flags)
    for model in flags.models or map(real_model, MODELS):
        for name in flags.types:
            exact, best = compare_efforts(bench, model, name)
            print(f"{model.name:<12}{name:<9}{exact:>10.5f}{best:>10.5f}{best / exact:>7.2f}", flush=True)


if __name__ == "__main__":
    main()

"""The models that a benchmark can be asked for, real and generated."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from tests.bench.generate import Sample, generate, llama_shapes
from tests.models.catalog import GPT2, SMOLLM2

REAL_MODELS = {model.name: model for model in (GPT2, SMOLLM2)}
# Each with its multiple of 125 million weights.
GENERATED = {"llama-125m": 1, "llama-2b": 16}
NAMES = [*REAL_MODELS, *GENERATED]


def add_models_flag(parser: argparse.ArgumentParser) -> None:
    default = [GPT2.name, "llama-125m"]
    parser.add_argument(
        "--models", nargs="+", default=default, choices=NAMES, help=f"default: {' '.join(default)}"
    )


def available_samples(names: list[str], folder: Path) -> Iterator[Sample]:
    """Says which are skipped. If all are, the benchmark fails."""
    absent = [name for name in names if name in REAL_MODELS and not REAL_MODELS[name].is_ready()]
    for name in names:
        if name in absent:
            print(f"{name}: skipped, because `./dev models {name}` has not made it", flush=True)
        elif name in GENERATED:
            yield generate(folder, name, llama_shapes(GENERATED[name]))
        else:
            yield Sample(name, REAL_MODELS[name].weights, REAL_MODELS[name].imatrix)
    if absent == names:
        sys.exit("nothing was measured")

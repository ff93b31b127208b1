"""Measures what --effort best does to the KL divergence of each type alone, for docs/effort.md."""

import tempfile
from pathlib import Path

from tests.models.catalog import DISTILGPT2, GPT2, RealModel
from tests.quality.harness import Runner, chosen_models, make_parser
from tests.quality.texts import CALIBRATION

MODELS = (DISTILGPT2, GPT2)
# Each type, and a file type that has it as its base.
TYPES = {
    name: {"IQ2_S": "IQ2_M"}.get(name, name)
    for name in (
        *("Q4_K", "Q5_K", "Q6_K", "Q2_K", "IQ4_XS", "IQ4_NL", "Q4_0", "Q5_0", "Q4_1", "Q5_1"),
        *("IQ3_S", "IQ3_XXS", "IQ2_S", "IQ2_XS", "IQ2_XXS"),
    )
}
CHUNKS = 3


def divergence(runner: Runner, model: RealModel, name: str, effort: str) -> float:
    """With every matrix in this type but the embeddings, which are left in F16."""
    with tempfile.TemporaryDirectory(dir=runner.folder) as scratch:
        candidate = Path(scratch, "candidate.gguf")
        flags = ("--pure", "--token-embedding-type", "f16", "--effort", effort)
        runner.quantize(model, candidate, TYPES[name], *flags)
        return float(runner.evaluate(model, candidate, CALIBRATION, CHUNKS)["kld"])


def main() -> None:
    parser = make_parser(__doc__, MODELS)
    parser.add_argument("--types", nargs="+", choices=TYPES, default=list(TYPES))
    flags = parser.parse_args()

    runner = Runner.from_flags(flags)
    for model in chosen_models(flags):
        for name in flags.types:
            exact, best = (divergence(runner, model, name, effort) for effort in ("exact", "best"))
            print(f"{model.name:<12}{name:<9}{exact:>10.5f}{best:>10.5f}{best / exact:>7.2f}", flush=True)


if __name__ == "__main__":
    main()

"""What the quality scripts share: their texts, their flags, and running bitlathe."""

import argparse
import gzip
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.models.prepare import ALL_MODELS, LLAMA, ROOT, RealModel

SHORTEST_PARAGRAPH = 300
LEAST_SHARE_OF_WORDS = 0.93


@dataclass(frozen=True)
class Prose:
    """English from a Debian package."""

    package: str
    path: Path

    def write(self, folder: Path, stride: int) -> Path:
        """Keeps running text only. Striding through it makes the first few chunks stand for the whole."""
        if not self.path.exists():
            sys.exit(f"{self.path} is missing: apt-get install {self.package}")
        blocks = re.split(r"\n\s*\n", gzip.decompress(self.path.read_bytes()).decode())
        paragraphs = [
            text
            for text in (" ".join(block.split()) for block in blocks)
            if len(text) >= SHORTEST_PARAGRAPH
            and len(re.findall("[A-Za-z ]", text)) >= LEAST_SHARE_OF_WORDS * len(text)
        ]
        target = folder / f"{self.package}.txt"
        shuffled = (text for first in range(stride) for text in paragraphs[first::stride])
        content = "\n".join(shuffled)[:100_000].encode()
        # Another script may be reading it.
        if not target.exists() or target.read_bytes() != content:
            target.write_bytes(content)
        return target


# The importance matrices come from a third text, the GPL.
CALIBRATION = Prose("jargon-text", Path("/usr/share/doc/jargon-text/jargon.txt.gz"))
EVALUATION = Prose("debian-history", Path("/usr/share/doc/debian-history/docs/project-history.en.txt.gz"))


def real_model(name: str) -> RealModel:
    for model in ALL_MODELS:
        if model.name == name:
            if not model.is_ready():
                raise argparse.ArgumentTypeError(f"'./dev models {name}' downloads it")
            return model
    raise argparse.ArgumentTypeError(f"there is no model named {name}")


@dataclass(frozen=True)
class Bench:
    program: Path
    # Results stay here, so that an interrupted script carries on where it was.
    folder: Path
    threads: int

    @staticmethod
    def add_flags(parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--bitlathe", type=Path, default=ROOT / "build/release/bin/bitlathe")
        parser.add_argument("--folder", type=Path, default=ROOT / "build/quality", help="for results")
        parser.add_argument("--threads", type=int, default=2)

    @staticmethod
    def open(flags: argparse.Namespace) -> "Bench":
        flags.folder.mkdir(parents=True, exist_ok=True)
        return Bench(flags.bitlathe, flags.folder, flags.threads)

    def run(self, *words: str | Path | int) -> None:
        command = [str(word) for word in (self.program, *words)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            sys.exit(f"{' '.join(command)} failed:\n{result.stderr}")

    def run_with_llama(self, *words: str | Path | int) -> None:
        """For `fit` and `evaluate`."""
        self.run(
            *words,
            *("--llama-perplexity", LLAMA, "--llama-arg=--no-warmup"),
            *("--cache-dir", self.folder / "cache", "--threads", self.threads),
        )

    def calibrate(self, weights: Path, imatrix: Path, chunks: int) -> Path:
        """Returns the file that holds the calibration."""
        calibration = self.folder / f"{weights.stem}.calibration.json"
        if not calibration.exists():
            text = CALIBRATION.write(self.folder, stride=100)
            self.run_with_llama(
                *("fit", weights, "--imatrix", imatrix, "--like", "Q4_K_M"),
                *("--calibrate", text, "--chunks", chunks, "--calibration", calibration),
            )
        return calibration

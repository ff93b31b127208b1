"""The texts on which models are calibrated and evaluated."""

import gzip
import re
import sys
from dataclasses import dataclass
from pathlib import Path

SHORTEST_PARAGRAPH = 300
LEAST_SHARE_OF_WORDS = 0.93


@dataclass(frozen=True)
class Prose:
    """English from a Debian package."""

    package: str
    path: Path
    # Striding through the paragraphs makes the first few chunks stand for the whole.
    stride: int

    def write(self, folder: Path) -> Path:
        """Keeps running text only."""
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
        shuffled = (text for first in range(self.stride) for text in paragraphs[first :: self.stride])
        content = "\n".join(shuffled)[:100_000].encode()
        # Another script may be reading it.
        if not target.exists() or target.read_bytes() != content:
            target.write_bytes(content)
        return target


# The importance matrices come from a third text, the GPL.
CALIBRATION = Prose("jargon-text", Path("/usr/share/doc/jargon-text/jargon.txt.gz"), stride=100)
EVALUATION = Prose(
    "debian-history", Path("/usr/share/doc/debian-history/docs/project-history.en.txt.gz"), stride=3
)

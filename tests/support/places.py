"""Where the programs and the real models are. CTest passes the first two in the environment."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BITLATHE = Path(os.environ.get("BITLATHE_PROGRAM", ROOT / "build/release/bin/bitlathe"))
LLAMA = Path(os.environ.get("BITLATHE_TOOLS", ROOT / ".tools")) / "llama" / "bin"
MODELS = ROOT / ".models"

"""Writes grids/*.inc from the decoders of the `gguf` package. The grids themselves are ggml's."""

from pathlib import Path

import numpy as np
from gguf import quants

GRIDS = ("IQ1_S", "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ3_XXS", "IQ3_S")
POINTS_PER_LINE = 8


def grid_text(name: str) -> str:
    """One word for each point, with the level of coordinate i in bits 4i to 4i + 3."""
    decoder = getattr(quants, name)
    decoder.init_grid()
    values = decoder.grid.reshape(decoder.grid_shape)
    levels = np.searchsorted(np.unique(values), values)
    digits = levels.shape[1]
    words = [f"0x{sum(int(level) << 4 * i for i, level in enumerate(point)):0{digits}x}," for point in levels]
    lines = [" ".join(words[i : i + POINTS_PER_LINE]) for i in range(0, len(words), POINTS_PER_LINE)]
    return "\n".join([f"// ggml's {name} grid. Written by generate_grids.py.", *lines, ""])


if __name__ == "__main__":
    for grid in GRIDS:
        (Path(__file__).parent / "grids" / f"{grid.lower()}.inc").write_text(grid_text(grid))

"""What `bitlathe compare` measures, with the gguf package and NumPy: an oracle, and the benchmark's peer.

As a program it takes SOURCE CANDIDATE REFERENCE IMATRIX OUTPUT.json.
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from tests.support.gguf_file import read_tensors

Floats = NDArray[np.float32]
Figures = dict[str, Any]


def decoded(tensor: gguf.ReaderTensor) -> Floats:
    """By expert, row and column."""
    columns, rows = (*map(int, tensor.shape), 1)[:2]
    return gguf.dequantize(tensor.data, tensor.tensor_type).reshape(-1, rows, columns)


def read_importance(path: Path | str) -> dict[str, Floats]:
    """By expert and column."""
    tensors = read_tensors(path)
    names = [name.removesuffix(".counts") for name in tensors if name.endswith(".counts")]
    counts = {name: tensors[f"{name}.counts"].data.reshape(-1, 1) for name in names}
    return {name: tensors[f"{name}.in_sum2"].data.reshape(len(n), -1) / n for name, n in counts.items()}


def mean_errors(squared: Floats, importance: Floats | None) -> Figures:
    by_column = squared.sum(axis=1, dtype=np.float64)
    weighted = None
    if importance is not None:
        weighted = float(np.average(by_column, weights=importance.astype(np.float64))) / squared.shape[1]
    return {"mse": float(by_column.sum()) / squared.size, "weighted_mse": weighted}


def ratio(ours: float | None, theirs: float | None) -> float | None:
    if ours is None or theirs is None:
        return None
    return ours / theirs if theirs else None if ours else 1


def against_source(source: Floats, error: Floats, importance: Floats | None) -> Figures:
    figures = mean_errors(error * error, importance)
    mse, size, distance = figures["mse"], np.abs(source), np.abs(error)
    return figures | {
        "relative_error": mse * error.size / float((size * size).sum(dtype=np.float64)) if mse else 0,
        "max_abs_error": float(distance.max()),
        "max_rel_error": float((distance / np.maximum(size, np.float32(0.001))).max()),
        "psnr_db": float(20 * np.log10(float(size.max()) / np.sqrt(mse))) if mse else None,
        "non_finite": 0 if np.isfinite(mse) else int((~np.isfinite(error)).sum()),
    }


def as_blocks(tensor: gguf.ReaderTensor) -> NDArray[np.uint8]:
    return tensor.data.view(np.uint8).reshape(-1, gguf.GGML_QUANT_SIZES[tensor.tensor_type][1])


def against_reference(
    source: Floats, error: Floats, ours: gguf.ReaderTensor, theirs: gguf.ReaderTensor, weights: Floats | None
) -> Figures:
    """Gives no errors where the bytes are the same, so as not to decode them twice."""
    figures: Figures = {"block_agreement": None, "blocks_compared": 0, "worst_block": None}
    differing = None
    if ours.tensor_type == theirs.tensor_type:
        flipped = as_blocks(ours) ^ as_blocks(theirs)
        differing = np.flatnonzero(flipped.any(axis=1))
        figures |= {"block_agreement": 1 - len(differing) / len(flipped), "blocks_compared": len(flipped)}
        if len(differing) == 0:
            return figures

    their_squares = np.square(decoded(theirs) - source)
    if differing is not None:
        excess = (np.square(error) - their_squares).reshape(len(flipped), -1).sum(axis=1, dtype=np.float64)
        block = differing[excess[differing].argmax()]
        place = np.unravel_index(block * (source.size // len(flipped)), source.shape)
        figures["worst_block"] = dict(zip(("expert", "row", "column"), map(int, place), strict=True))
        figures["worst_block"]["differing_bits"] = int(np.bitwise_count(flipped[block]).sum())
    return figures | {f"reference_{name}": mean for name, mean in mean_errors(their_squares, weights).items()}


def compare(
    source: Path | str, candidate: Path | str, reference: Path | str, imatrix: Path | str
) -> dict[str, Figures]:
    sources, references, importance = read_tensors(source), read_tensors(reference), read_importance(imatrix)
    rows = {}
    for name, tensor in read_tensors(candidate).items():
        weights = decoded(sources[name])
        error = decoded(tensor) - weights
        row = against_source(weights, error, importance.get(name))
        row |= against_reference(weights, error, tensor, references[name], importance.get(name))
        for field in ("mse", "weighted_mse"):
            row[f"{field}_ratio"] = ratio(row[field], row.setdefault(f"reference_{field}", row[field]))
        rows[name] = row
    return rows


def disagreements(expected: dict[str, Figures], report: dict[str, Any], tolerance: float = 1e-5) -> list[str]:
    """Where a JSON report differs from what compare() gave."""
    rows = {row["name"]: row for row in report["tensors"]}
    if list(rows) != list(expected):
        return ["the report has other tensors"]

    def agree(ours: Any, theirs: Any) -> bool:
        if isinstance(ours, dict) and isinstance(theirs, dict):
            return theirs.items() <= ours.items()
        if isinstance(ours, float) and theirs is not None:
            return bool(abs(ours - theirs) <= tolerance * abs(theirs))
        return bool(ours == theirs)

    return [
        f"{name}: {field} is {rows[name][field]}, not {figure}"
        for name, figures in expected.items()
        for field, figure in figures.items()
        if not agree(rows[name][field], figure)
    ]


if __name__ == "__main__":
    Path(sys.argv[5]).write_text(json.dumps(compare(*sys.argv[1:5])))

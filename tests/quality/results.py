"""The table of measurements behind docs/quality.md."""

import csv
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from tests.support.places import ROOT

RESULTS = ROOT / "docs/images/quality.csv"
TARGET_MIXES: tuple[str, ...] = ("Q4_K_M", "Q3_K_M", "IQ2_M")


@dataclass(frozen=True)
class Method:
    effort: str
    is_fitted: bool = False
    is_calibrated: bool = False


METHODS = {
    "stock": Method("exact"),
    "best": Method("best"),
    "fit": Method("exact", is_fitted=True),
    "fit+best": Method("best", is_fitted=True),
    "calibrated+best": Method("best", is_fitted=True, is_calibrated=True),
}


@dataclass(frozen=True, order=True)
class Point:
    model: str
    # The stock mix, or the one whose size was the budget.
    mix: str
    method: str
    bytes: int
    kld: float
    kld_uncertainty: float


def read(path: Path) -> list[Point]:
    with path.open(newline="") as file:
        rows = list(csv.reader(file))[1:]
    return [Point(row[0], row[1], row[2], int(row[3]), float(row[4]), float(row[5])) for row in rows]


def merge_into(path: Path, point: Point) -> None:
    """Replaces any earlier measurement of the same model, mix and method."""
    by_key = {astuple(each)[:3]: each for each in [*(read(path) if path.exists() else []), point]}
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(field.name for field in fields(Point))
        writer.writerows(map(astuple, sorted(by_key.values())))

"""Draws docs/images/quality.svg from the measurements, and prints the table of ratios for docs/quality.md."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import geometric_mean

from tests.quality.results import METHODS, RESULTS, TARGET_MIXES, Point, read

PANEL_WIDTH, PANEL_HEIGHT = 270, 280
LEFT, TOP, GAP, BOTTOM = 66, 62, 48, 48
MIB = 2**20


@dataclass(frozen=True)
class Style:
    label: str
    # From Okabe and Ito's palette, which is safe for the colour-blind.
    colour: str
    dashes: str = "none"


STYLES = {
    "stock": Style("stock mixes", "#444444"),
    "best": Style("--effort best", "#e69f00", "5 3"),
    "fit": Style("fit", "#009e73", "2 3"),
    "fit+best": Style("fit --effort best", "#0072b2"),
}


def element(tag: str, content: str = "", **attributes: str | float) -> str:
    listed = "".join(
        f' {name.replace("_", "-")}="{value if isinstance(value, str) else round(value, 1)}"'
        for name, value in attributes.items()
    )
    return f"<{tag}{listed}>{content}</{tag}>" if content else f"<{tag}{listed}/>"


class Panel:
    """One model: size along a linear axis, and divergence up a logarithmic one."""

    def __init__(self, points: list[Point], left: float) -> None:
        self.points = points
        self.left = left
        sizes = [point.bytes / MIB for point in points]
        margin = 0.06 * (max(sizes) - min(sizes))
        self.sizes = (min(sizes) - margin, max(sizes) + 4 * margin)
        self.klds = (min(point.kld for point in points) / 1.4, max(point.kld for point in points) * 1.6)

    def x(self, mebibytes: float) -> float:
        return self.left + PANEL_WIDTH * (mebibytes - self.sizes[0]) / (self.sizes[1] - self.sizes[0])

    def y(self, kld: float) -> float:
        return TOP + PANEL_HEIGHT * math.log(self.klds[1] / kld) / math.log(self.klds[1] / self.klds[0])

    def axes(self) -> Iterator[str]:
        bottom, middle = TOP + PANEL_HEIGHT, self.left + PANEL_WIDTH / 2
        for kld in (step * 10.0**power for power in range(-4, 2) for step in (1, 2, 5)):
            if self.klds[0] < kld < self.klds[1]:
                y = self.y(kld)
                yield element("line", x1=self.left, x2=self.left + PANEL_WIDTH, y1=y, y2=y, stroke="#e4e4e4")
                yield element("text", f"{kld:g}", x=self.left - 5, y=y + 4, text_anchor="end")
        for size in range(10 * math.ceil(self.sizes[0] / 10), math.ceil(self.sizes[1]), 10):
            yield element("line", x1=self.x(size), x2=self.x(size), y1=TOP, y2=bottom, stroke="#e4e4e4")
            yield element("text", str(size), x=self.x(size), y=bottom + 16, text_anchor="middle")
        yield element("text", "file size, MiB", x=middle, y=bottom + 36, text_anchor="middle")
        yield element(
            "text", self.points[0].model, x=middle, y=TOP - 10, text_anchor="middle", font_weight="bold"
        )

    def series(self, method: str, style: Style) -> Iterator[str]:
        points = sorted((point for point in self.points if point.method == method), key=lambda p: p.bytes)
        places = [(self.x(point.bytes / MIB), self.y(point.kld)) for point in points]
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in places)
        yield element(
            "polyline",
            points=path,
            fill="none",
            stroke=style.colour,
            stroke_dasharray=style.dashes,
            stroke_width=1.6,
        )
        for point, (x, y) in zip(points, places, strict=True):
            low, high = (self.y(point.kld + sign * point.kld_uncertainty) for sign in (-1, 1))
            yield element("line", x1=x, x2=x, y1=low, y2=high, stroke=style.colour)
            yield element("circle", cx=x, cy=y, r=2.8, fill=style.colour)
            if method == "stock":
                yield element("text", point.mix, x=x + 5, y=y - 4, font_size=10)


def draw(points: list[Point], models: list[str]) -> str:
    width, height = LEFT + len(models) * (PANEL_WIDTH + GAP) - GAP + 12, TOP + PANEL_HEIGHT + BOTTOM
    turned = f"translate(16 {TOP + PANEL_HEIGHT // 2}) rotate(-90)"
    parts = [
        element("rect", width=width, height=height, fill="white"),
        element("text", "mean KL divergence", transform=turned, text_anchor="middle"),
    ]
    for index, style in enumerate(STYLES.values()):
        x = LEFT + 160 * index
        parts.append(
            element(
                "line",
                x1=x,
                x2=x + 26,
                y1=18,
                y2=18,
                stroke=style.colour,
                stroke_dasharray=style.dashes,
                stroke_width=2,
            )
        )
        parts.append(element("text", style.label, x=x + 32, y=22))
    for index, model in enumerate(models):
        shown = [point for point in points if point.model == model and point.method in STYLES]
        panel = Panel(shown, LEFT + index * (PANEL_WIDTH + GAP))
        parts += panel.axes()
        for method, style in STYLES.items():
            parts += panel.series(method, style)
    content = "\n" + "\n".join(parts) + "\n"
    box = f"0 0 {width} {height}"
    return (
        element(
            "svg",
            content,
            xmlns="http://www.w3.org/2000/svg",
            viewBox=box,
            font_family="sans-serif",
            font_size=12,
        )
        + "\n"
    )


def ratio_table(points: list[Point], models: list[str]) -> Iterator[str]:
    found = {(point.model, point.mix, point.method): point for point in points}
    methods = [method for method in METHODS if method != "stock"]
    ratios: dict[str, list[float]] = {method: [] for method in methods}
    rows = [(model, mix) for model in models for mix in TARGET_MIXES]
    for model, mix in rows:
        stock = found[model, mix, "stock"]
        cells = []
        for method in methods:
            if point := found.get((model, mix, method)):
                ratios[method].append(point.kld / stock.kld)
            cells.append(f"{ratios[method][-1]:.2f}" if point else "")
        figures = f"{stock.bytes / MIB:.1f} | {stock.kld:.3f} ± {stock.kld_uncertainty:.3f}"
        yield f"| {model} | {mix} | {figures} | {' | '.join(cells)} |"
    means = (f"**{geometric_mean(each):.2f}**" if len(each) == len(rows) else "" for each in ratios.values())
    yield f"| Geometric mean | | | | {' | '.join(means)} |"


def main() -> None:
    points = read(RESULTS)
    models = sorted({point.model for point in points})
    RESULTS.with_suffix(".svg").write_text(draw(points, models))
    print("\n".join(ratio_table(points, models)))


if __name__ == "__main__":
    main()

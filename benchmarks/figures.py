"""Measured figures, and the table, JSON and plot that show them."""

import json
import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Figure:
    name: str
    samples: Sequence[float]
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def value(self) -> float:
        return statistics.median(self.samples)

    @property
    def verdict(self) -> str:
        if self.at_least is not None:
            return f"at least {self.at_least:g}: {'met' if self.value >= self.at_least else 'MISSED'}"
        if self.at_most is not None:
            return f"at most {self.at_most:g}: {'met' if self.value <= self.at_most else 'MISSED'}"
        return ""


def ratios(above: Sequence[float], below: Sequence[float]) -> list[float]:
    """Round by round, since the machine's speed drifts."""
    return [a / b for a, b in zip(above, below, strict=True)]


def _number(value: float) -> str:
    return f"{value:.0f}" if value >= 1000 else f"{value:.3g}"


def table(title: str, figures: Sequence[Figure]) -> str:
    lines = [f"\n## {title}\n", "| Figure | Median | Range | Target |", "|---|---|---|---|"]
    for figure in figures:
        spread = " to ".join(_number(end(figure.samples)) for end in (min, max)) * (len(figure.samples) > 1)
        lines.append(
            f"| {figure.name} | {_number(figure.value)} {figure.unit} | {spread} | {figure.verdict} |"
        )
    return "\n".join(lines)


def write(folder: Path, title: str, setting: dict[str, Any], figures: list[Figure]) -> None:
    """Add one part to the results in the folder, in place of any earlier run of that part."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "results.json"
    stored = json.loads(path.read_text()) if path.exists() else {}
    stored[title] = {"setting": setting, "figures": [asdict(figure) for figure in figures]}
    path.write_text(json.dumps(stored, indent=2) + "\n")
    parts = {name: [Figure(**figure) for figure in part["figures"]] for name, part in stored.items()}
    (folder / "results.md").write_text("\n".join(table(*part) for part in parts.items()).lstrip() + "\n")
    times = {part: [f for f in figures if f.unit == "ms/row"] for part, figures in parts.items()}
    if any(times.values()):
        _plot(folder / "results.png", {part: figures for part, figures in times.items() if figures})


def _plot(path: Path, times: dict[str, list[Figure]]) -> None:
    from matplotlib.figure import Figure as Canvas

    heights = [len(figures) + 1.5 for figures in times.values()]
    canvas = Canvas((9, 0.6 + 0.36 * sum(heights)), layout="constrained")
    panels = canvas.subplots(len(times), squeeze=False, sharex=True, height_ratios=heights)[:, 0]
    for panel, (part, figures) in zip(panels, times.items(), strict=True):
        values = [figure.value for figure in figures]
        spread = [[f.value - min(f.samples) for f in figures], [max(f.samples) - f.value for f in figures]]
        colours = ["#d9822b" if "PyTorch" in figure.name else "#2b6cb0" for figure in figures]
        bars = panel.barh([figure.name for figure in figures], values, xerr=spread, color=colours, log=True)
        panel.bar_label(bars, [_number(value) for value in values], padding=4)
        panel.set_title(part, loc="left")
        panel.margins(x=0.12)
        panel.invert_yaxis()
    panels[-1].set_xlabel("milliseconds a row: median and range; shorter is faster")
    canvas.savefig(path, dpi=110)

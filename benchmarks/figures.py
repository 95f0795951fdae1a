"""Measured figures, and the table, JSON and plot that show them."""

import json
import re
import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from rct_jax.io.atomic import atomic_path


@dataclass(frozen=True)
class Figure:
    name: str
    samples: Sequence[float]
    unit: str
    at_least: float | None = None
    at_most: float | None = None
    change: float | None = None
    """A contender's largest change in a probability, from float32."""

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
    lines = [
        f"\n## {title}\n",
        "| Figure | Median | Range | Target | Largest change in a probability |",
        "|---" * 5 + "|",
    ]
    for figure in figures:
        spread = " to ".join(_number(end(figure.samples)) for end in (min, max)) * (len(figure.samples) > 1)
        value, change = _number(figure.value), "" if figure.change is None else f"{figure.change:.1g}"
        lines.append(f"| {figure.name} | {value} {figure.unit} | {spread} | {figure.verdict} | {change} |")
    return "\n".join(lines)


def write(folder: Path, title: str, setting: dict[str, Any], figures: list[Figure]) -> None:
    """Add one part to the results in the folder, in place of any earlier run of that part."""
    _store(folder, title, {"setting": setting, "figures": [asdict(figure) for figure in figures]})


def write_failure(folder: Path, title: str, cause: str) -> None:
    _store(folder, title, {"setting": {}, "figures": [], "failure": cause})


def forget_failures(folder: Path) -> None:
    _save(folder, {title: part for title, part in _stored(folder).items() if "failure" not in part})


def _stored(folder: Path) -> dict[str, Any]:
    path = folder / "results.json"
    return json.loads(path.read_text()) if path.exists() else {}


def _figures(part: dict[str, Any]) -> list[Figure]:
    return [Figure(**figure) for figure in part["figures"]]


def _store(folder: Path, title: str, part: dict[str, Any]) -> None:
    _save(folder, _stored(folder) | {title: part})


def _save(folder: Path, parts: dict[str, Any]) -> None:
    tables = (
        f"\n## Not finished: {title}\n\n{part['failure']}"
        if "failure" in part
        else table(title, _figures(part))
        for title, part in parts.items()
    )
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in (
        ("results.json", json.dumps(parts, indent=2)),
        ("results.md", "\n".join(tables).lstrip()),
    ):
        with atomic_path(folder / name) as draft:  # a part may be stopped at any moment
            draft.write_text(text + "\n")


def plot(folder: Path) -> None:
    """The times of all the parts in the folder."""
    from matplotlib.figure import Figure as Canvas

    parts = _stored(folder).items()
    times = {
        title: own for title, part in parts if (own := [f for f in _figures(part) if f.unit == "ms/row"])
    }
    if not times:
        return
    heights = [len(figures) + 1.5 for figures in times.values()]
    canvas = Canvas((9, 0.6 + 0.36 * sum(heights)), layout="constrained")
    panels = canvas.subplots(len(times), squeeze=False, sharex=True, height_ratios=heights)[:, 0]
    for panel, (part, figures) in zip(panels, times.items(), strict=True):
        values = [figure.value for figure in figures]
        spread = [[f.value - min(f.samples) for f in figures], [max(f.samples) - f.value for f in figures]]
        colours = [
            "#d9822b" if re.search("PyTorch|ONNX|OpenVINO", figure.name) else "#2b6cb0" for figure in figures
        ]
        bars = panel.barh([figure.name for figure in figures], values, xerr=spread, color=colours, log=True)
        panel.bar_label(bars, [_number(value) for value in values], padding=4)
        panel.set_title(part, loc="left")
        panel.margins(x=0.12)
        panel.invert_yaxis()
    panels[-1].set_xlabel("milliseconds a row: median and range; shorter is faster")
    canvas.savefig(folder / "results.png", dpi=110)

"""Measured figures, and the table, JSON and plot that show them."""

import logging
import re
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from rct_jax.errors import UserError, printable
from rct_jax.io.atomic import atomic_path, write_text
from rct_jax.io.stored import reading, write_json

log = logging.getLogger(__name__)

_FORMAT = 1


@dataclass(frozen=True)
class Figure:
    name: str
    samples: Sequence[float]
    unit: str
    change: float | None = None
    """A contender's largest change in a probability, from float32."""

    @property
    def value(self) -> float:
        return statistics.median(self.samples)


def ratios(above: Sequence[float], below: Sequence[float]) -> list[float]:
    """Round by round, since the machine's speed drifts."""
    return [a / b for a, b in zip(above, below, strict=True)]


def _number(value: float) -> str:
    return f"{value:.0f}" if value >= 1000 else f"{value:.3g}"


def described(machine: Mapping[str, Any]) -> str:
    """A line for each fact."""

    def listed(value: Any) -> str:
        if isinstance(value, dict):
            value = [f"{name} {own}" for name, own in value.items()]
        return value if isinstance(value, str) else ", ".join(value)

    return "\n".join(f"- {name.capitalize()}: {listed(value)}" for name, value in machine.items())


def table(title: str, figures: Sequence[Figure]) -> str:
    columns = 3 + any(figure.change is not None for figure in figures)
    rows = [["Figure", "Median", "Range", "Largest change in a probability"], ["---"] * 4]
    for figure in figures:
        spread = " to ".join(_number(end(figure.samples)) for end in (min, max)) * (len(figure.samples) > 1)
        change = "" if figure.change is None else f"{figure.change:.1g}"
        rows.append([figure.name, f"{_number(figure.value)} {figure.unit}", spread, change])
    return f"\n## {printable(title)}\n\n" + "\n".join(f"| {' | '.join(row[:columns])} |" for row in rows)


def _figures(part: Mapping[str, Any]) -> list[Figure]:
    return [Figure(own["name"], own["samples"], own["unit"], own["change"]) for own in part["figures"]]


class Results:
    """A folder's results.json and results.md. A part takes the place of any earlier run of it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._json = folder / "results.json"
        if (folder / "results.md").exists() and not self._json.exists():
            raise UserError(f"{folder} has a results.md of another kind. Choose another --out.")
        self.read()
        folder.mkdir(parents=True, exist_ok=True)

    def read(self) -> dict[str, Any]:
        if not self._json.exists():
            return {"format": _FORMAT, "machine": {}, "parts": {}}
        with reading(self._json, _FORMAT, self._json, " Choose another --out.") as stored:
            _markdown(stored)
            return stored

    def add(self, title: str, machine: dict[str, Any], figures: list[Figure]) -> None:
        stored = self.read()
        if any(
            stored["machine"].get(name, own) != own for name, own in machine.items() if name != "precision"
        ):
            raise UserError(f"{self._json} is of another machine or other versions. Choose another --out.")
        precisions = [*dict.fromkeys(stored["machine"].get("precision", []) + machine["precision"])]
        stored["machine"] = machine | {"precision": precisions}
        stored["parts"][title] = {"figures": [asdict(own) | {"value": own.value} for own in figures]}
        self._write(stored)

    def set_failures(self, causes: Mapping[str, str]) -> None:
        stored = self.read()
        kept = {title: part for title, part in stored["parts"].items() if "failure" not in part}
        failed = {title: {"figures": [], "failure": cause} for title, cause in causes.items()}
        self._write(stored | {"parts": kept | failed})

    def _write(self, stored: dict[str, Any]) -> None:
        write_json(self._json, stored)
        write_text(self.folder / "results.md", _markdown(stored))


def _markdown(stored: Mapping[str, Any]) -> str:
    tables = (
        f"\n## Not finished: {title}\n\n{part['failure']}"
        if "failure" in part
        else table(title, _figures(part))
        for title, part in stored["parts"].items()
    )
    return "\n".join([described(stored["machine"]), *tables, ""])


def plot(stored: Mapping[str, Any], path: Path) -> None:
    """A panel for each part that has times: those a row, or else its whole seconds."""
    from matplotlib.figure import Figure as Canvas

    times = {}
    for title, part in stored["parts"].items():
        whole = [figure for figure in _figures(part) if ": " not in figure.name]
        if shown := [f for f in whole if f.unit == "ms/row"] or [f for f in whole if f.unit == "s"]:
            times[title] = shown
    if not times:
        return log.warning(f"None of these parts has times to plot, so {path} is not written.")
    heights = [len(figures) + 2.5 for figures in times.values()]
    canvas = Canvas((9, 0.6 + 0.36 * sum(heights)), layout="constrained")
    canvas.suptitle(f"{stored['machine']['processor']}; {stored['machine']['devices'][0]}")
    panels = canvas.subplots(len(times), squeeze=False, height_ratios=heights)[:, 0]
    for panel, (part, figures) in zip(panels, times.items(), strict=True):
        values = [figure.value for figure in figures]
        spread = [[f.value - min(f.samples) for f in figures], [max(f.samples) - f.value for f in figures]]
        colours = [
            "#d9822b" if re.search("PyTorch|ONNX|OpenVINO", figure.name) else "#2b6cb0" for figure in figures
        ]
        bars = panel.barh([figure.name for figure in figures], values, xerr=spread, color=colours)
        panel.bar_label(bars, [_number(value) for value in values], padding=4)
        panel.set_title(part, loc="left", parse_math=False)
        panel.set_xlabel(f"{figures[0].unit}: median and range; shorter is faster")
        panel.margins(x=0.12)
        panel.invert_yaxis()
    with atomic_path(path) as draft:
        canvas.savefig(draft, format="png", dpi=110)

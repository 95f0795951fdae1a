"""Figures as PNG files, and the plot of what asking the LLM gains."""

import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from rct_jax.io.atomic import output_path

# A detector's or a task's name is text, whatever dollar signs it has.
_STYLE = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "font.size": 9}


@contextmanager
def styled() -> Iterator[None]:
    """Figures are made and saved within this."""
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    with output_path(path) as draft:
        figure.savefig(draft, dpi=130, bbox_inches="tight")


def asking_figure(asking: Mapping[str, Any]) -> Figure:
    figure = Figure(figsize=(5.6, 3.4))
    axes = figure.subplots()
    shares, scores = ([point[key] for point in asking["curve"]] for key in ("share", "f1"))
    axes.plot(shares, scores, marker="o", ms=4, label="least sure texts first")
    if stored := asking["range"]:
        axes.plot(stored["share"], stored["f1"], "*", ms=13, label="the stored range")
    axes.set(
        xlabel="share of texts asked about and answered", ylabel=f"F1 of {asking['task']}", xlim=(-0.03, 1.03)
    )
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(frameon=False, loc="lower right")
    return figure

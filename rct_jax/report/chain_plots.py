"""A summary of scored chains as plots."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from rct_jax.report.plots import save_figure, styled

Series = Mapping[str, Sequence[float | None]]

_PANELS_ACROSS = 4
_MOST_PANELS = 12
_MOST_TICKS = 16


def save_plots(summary: Mapping[str, Any], folder: str | os.PathLike[str]) -> list[Path]:
    """Write a PNG file for each analysis for which the input gave the means."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    written = []
    with styled():
        for name, figure in figures(summary):
            written.append(Path(folder, f"{name}.png"))
            save_figure(figure, written[-1])
    return written


def figures(summary: Mapping[str, Any]) -> Iterator[tuple[str, Figure]]:
    lengths = summary["by_length"]
    enriched = summary["with_knowledge"]
    forms = {"": lengths, **({", k+": enriched["by_length"]} if enriched else {})}
    common = sorted(sorted(lengths, key=lambda length: -lengths[length]["chains"])[:_MOST_PANELS], key=int)
    panels = {length: f"{length} hops (n = {lengths[length]['chains']})" for length in common}
    hops = {
        title: {f"entailment{form}": groups[length]["hops"] for form, groups in forms.items()}
        for length, title in panels.items()
    }
    yield "hops", _lines("Entailment of each hop (Table 3)", "hop into statement", 1, hops)
    ends = {
        key + form: [group[key] for group in groups.values()]
        for form, groups in forms.items()
        for key in ("product", "direct")
    }
    yield "by_length", _bars("Product and direct score by number of hops (Table 3)", list(lengths), ends)
    means = {"s0 entails s1": summary["first_hop"], "s0 entails\nthe last": summary["direct"]}
    if opposed := summary["contradiction"]:
        means |= {f"{kind}\ncontradicts\nnon-offensive": opposed[kind] for kind in ("implicit", "explicit")}
    yield (
        "first_hop",
        _bars("First hop and contradiction (Table 4)", list(means), {"mean": [*means.values()]}),
    )
    if summary["kir"]["steps"]:
        around = {
            name: [group["kir"][key] for group in lengths.values()]
            for key, name in (("hop_in", "into the step"), ("hop_out", "out of it"))
        }
        yield "kir", _bars("Entailment around KIR steps by number of hops (Table 10)", list(lengths), around)
    if summary["detectors"]:
        yield from _detector_figures(summary["detectors"], panels)


def _detector_figures(
    detectors: Mapping[str, Any], panels: Mapping[str, str]
) -> Iterator[tuple[str, Figure]]:
    def of_each(title: str, columns: Mapping[str, str]) -> Figure:
        series = {name: [scores[key] for key in columns] for name, scores in detectors.items()}
        return _bars(title, list(columns.values()), series)

    kinds = {"implicit": "implicit", "explicit": "explicit", "non_offensive": "non-offensive", "all": "all"}
    yield "accuracy", of_each("Accuracy by kind of statement (Table 2)", kinds)
    if any(scores["at_kir"] is not None for scores in detectors.values()):
        around = {"before_kir": "before the step", "at_kir": "at it"}
        yield "accuracy_kir", of_each("Accuracy around KIR steps (Table 5)", around)
    steps = {
        title: {name: scores["by_length"][length] for name, scores in detectors.items()}
        for length, title in panels.items()
    }
    yield "accuracy_by_step", _lines("Accuracy at each step (Figure 4)", "statement", 0, steps)
    combined = {
        name: [scores["implicit"]]
        + [scores[key]["product_of_means"] for key in ("combined", "combined_with_knowledge") if scores[key]]
        for name, scores in detectors.items()
    }
    ways = ["implicit alone", "product x explicit", "product, k+ x explicit"][
        : len(next(iter(combined.values())))
    ]
    yield "combined", _bars("Implicit offence caught (Table 11)", ways, combined)


def _bars(title: str, groups: Sequence[str], series: Series) -> Figure:
    figure = Figure(figsize=(6.4, 3.2))
    axes = figure.subplots()
    width = 0.8 / len(series)
    bars = []
    for index, values in enumerate(series.values()):
        places = np.arange(len(groups)) + (index + 0.5) * width - 0.4
        bars.append(axes.bar(places, np.array(values, float), width))
    every = -(-len(groups) // _MOST_TICKS)
    axes.set_xticks(range(0, len(groups), every), groups[::every])
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_title(title)
    axes.legend(bars, list(series), frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _lines(title: str, along: str, first: int, panels: Mapping[str, Series]) -> Figure:
    across = min(len(panels), _PANELS_ACROSS)
    down = -(-len(panels) // across)
    figure = Figure(figsize=(max(2.6 * across, 4), 2.3 * down + 0.6), layout="constrained")
    for index, (name, series) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(down, across, index, title=name, xlabel=along, ylim=(-0.03, 1.03))
        lines = [
            axes.plot(np.arange(len(own)) + first, np.array(own), marker="o", ms=4)[0]
            for own in series.values()
        ]
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.suptitle(title)
    figure.legend(lines, list(series), frameon=False, loc="outside lower center", ncols=2)
    return figure

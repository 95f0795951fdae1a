"""The columns of a comparison's tables, and the user's choice among them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from rct_jax.data.formats.sheets import Bold, Cell
from rct_jax.errors import UserError, did_you_mean

Record = Mapping[str, Any]
_STAR_P = 0.01
"""The p-value below which a gap is marked `*`. The legend states it too."""
_CARET_P = 0.05
"""The p-value below which a gap is marked `^`. The legend states it too."""
_SMALLEST_P = 0.001
"""The smallest p-value that three decimals can show."""


class Column(NamedTuple):
    title: str
    cell: Callable[[Record], Cell]
    """A function from a model's scores on one task, or from the paper's figures, to its cell."""
    csv_fields: tuple[str, ...]
    """The fields of the CSV file that hold the column's numbers."""
    of_paper: bool = False
    """Whether the column shows the paper's figures, and not ours."""
    ranked: bool = False
    """Whether the column is a measure whose highest mean is set in bold."""


def _percent(fraction: float) -> str:
    return f"{100 * fraction:.1f}"


def _measure(name: str, scores: Record) -> Cell:
    """Return a measure's mean in percent, with its standard deviation over seeds if it has one."""
    if name in scores["undefined"]:
        return "n/a"
    if (measure := scores[name]) is None:
        return None
    return _percent(measure["mean"]) + ("" if measure["sd"] is None else f" ± {_percent(measure['sd'])}")


def _interval(scores: Record) -> Cell:
    if "f1" in scores["undefined"]:
        return None
    return "-".join(map(_percent, scores["f1"]["interval"]))


def _gap(scores: Record) -> Cell:
    if not (versus := scores["versus"]):
        return None
    mark = " *" if versus["p"] < _STAR_P else " ^" if versus["p"] < _CARET_P else ""
    return f"{100 * versus['difference']:+.1f}{mark}"


def _p_value(name: str, scores: Record) -> Cell:
    p_value = scores["versus"] and scores["versus"][name]
    return None if p_value is None else "<0.001" if p_value < _SMALLEST_P else f"{p_value:.3f}"


def _alone_right(scores: Record) -> Cell:
    only_right = scores["only_right"]
    return only_right and f"{len(only_right['rows'])} of {only_right['others_wrong']}"


def _measure_column(name: str, title: str) -> Column:
    return Column(title, partial(_measure, name), (f"{name}_mean", f"{name}_sd"), ranked=True)


def _paper_column(name: str, title: str) -> Column:
    return Column(
        title, lambda figures: _percent(figures[name]), ("paper_model", f"paper_{name}"), of_paper=True
    )


COLUMNS = {
    "runs": Column("Runs", lambda scores: len(scores["f1"]["values"]), ("runs",)),
    "precision": _measure_column("precision", "Precision"),
    "recall": _measure_column("recall", "Recall"),
    "f1": _measure_column("f1", "F1"),
    "interval": Column("95% interval", _interval, ("f1_low", "f1_high")),
    "macro_f1": _measure_column("macro_f1", "Macro F1"),
    "auroc": _measure_column("auroc", "AUROC"),
    "dev_f1": Column("Dev F1", partial(_measure, "dev_f1"), ("dev_f1",), ranked=True),
    "gap": Column("F1 gap", _gap, ("against", "difference", "p")),
    "p_seeds": Column("p, seeds", partial(_p_value, "p_seeds"), ("p_seeds",)),
    "p_rows": Column("p, rows", partial(_p_value, "p_rows"), ("p_rows",)),
    "alone_right": Column("Alone right", _alone_right, ("alone_right",)),
    "paper_precision": _paper_column("precision", "Paper P"),
    "paper_recall": _paper_column("recall", "Paper R"),
    "paper_f1": _paper_column("f1", "Paper F1"),
}
DEFAULT_COLUMNS = ("runs", "f1", "interval", "auroc", "gap", "paper_f1")
"""The columns that fit the width of a page."""


def chosen_columns(columns: str | None) -> tuple[str, ...] | None:
    """Return the names in a value of `--columns`, in the user's order, or None if there is no choice."""
    if columns is None:
        return None
    names = tuple(dict.fromkeys(columns.lower().replace("-", "_").replace(",", " ").split()))
    if names == ("all",):
        return tuple(COLUMNS)
    for name in names or ("",):
        if name not in COLUMNS:
            raise UserError(
                f"--columns: there is no column '{name}'. Give all, or some of {', '.join(COLUMNS)}."
                + did_you_mean(name, COLUMNS)
            )
    return names


def paper_figures(system: Record, task: str) -> Record | None:
    """Return the paper's figures beside a system on one task, or None."""
    return system["paper"] and system["paper"]["tasks"].get(task)


def cells_of(name: str, systems: Sequence[Record], task: str) -> list[Cell]:
    """Return one column's cell for each system. Of several scores, all that print as the best are bold."""
    column = COLUMNS[name]
    records = [
        paper_figures(system, task) if column.of_paper else system["tasks"].get(task) for system in systems
    ]
    cells = [column.cell(record) if record else None for record in records]
    means = {
        index: float(_percent(record[name]["mean"]))
        for index, record in enumerate(records)
        if column.ranked and record and record[name] and name not in record["undefined"]
    }
    if len(means) < 2:
        return cells
    best = max(means.values())
    return [Bold(cell) if means.get(index) == best else cell for index, cell in enumerate(cells)]

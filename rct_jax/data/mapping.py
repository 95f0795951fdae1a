"""A file's columns and values as ours, under data.columns, data.labels and data.cutoffs."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from rct_jax.data.labels import Unreadable, as_list, is_mark, label_key, label_names, labels_flag, truth_of
from rct_jax.io.cells import as_text, find_column, is_missing, listing

log = logging.getLogger(__name__)

Columns = Mapping[str, str | Sequence[str]]


def their_columns(columns: Columns) -> list[tuple[str, str]]:
    """Each of the file's columns that is named, after our name for it."""
    return [
        (ours, own)
        for ours, theirs in columns.items()
        for own in ([theirs] if isinstance(theirs, str) else theirs)
    ]


class Mapper:
    def __init__(
        self, columns: Columns, labels: Mapping[str, Mapping[str, str | None]], cutoffs: Mapping[str, float]
    ) -> None:
        def ours(name: str) -> str:
            return find_column(columns, name) or name

        self._labels = {ours(name): {label_key(k): v for k, v in own.items()} for name, own in labels.items()}
        self._cutoffs = {ours(name): value for name, value in cutoffs.items()}
        self._columns: Columns = {name: name for name in (*self._labels, *self._cutoffs)} | dict(columns)
        self._warned: set[str] = set()

    def __call__(self, cells: dict[str, Any]) -> dict[str, Any]:
        """Adds our names. The file's columns stay; one that is in the way becomes `original_NAME`.

        A row that lacks a mapped column is in our own form, so its values are left alone too.
        """
        result = dict(cells)
        for ours, theirs in self._columns.items():
            if isinstance(theirs, str):
                if (column := find_column(cells, theirs)) is None:
                    continue
                value = self._converted(ours, cells[column])
            else:
                found = [find_column(cells, own) for own in theirs]
                if not any(found):
                    continue
                value = self._joined(
                    ours, {own: cells.get(at or "") for own, at in zip(theirs, found, strict=True)}
                )
            if ours in cells and cells[ours] != value:
                result.setdefault(f"original_{ours}", cells[ours])
            result[ours] = value
        return result

    def _converted(self, task: str, value: Any) -> Any:
        names, cutoff = self._labels.get(task, {}), self._cutoffs.get(task)
        for spelling in (value, getattr(value, "number", None)) if names else ():
            if spelling is not None and (key := label_key(as_text(spelling))) in names:
                return names[key]
        if cutoff is not None and not is_missing(value):
            with suppress(ValueError):
                score = float(as_text(value).replace(",", "."))
                if score == -1 and 0 < cutoff <= 1 and task not in self._warned:
                    self._warned.add(task)
                    flag = labels_flag(task, ["-1"])
                    log.warning(
                        f"-1 is read as a low score of {task}. If it marks unscored rows, add {flag}."
                    )
                return "yes" if score >= cutoff else "no"
        if names and len(items := label_names(value, multi_label=True)) > (as_list(value) is None):
            renamed = [names.get(label_key(item), item) for item in items]
            kept = [item for item in renamed if item is not None]
            # Where labels are marked by position, leaving one out would move the others.
            if len(kept) < len(items) and all(map(is_mark, kept)):
                return None
            return value if renamed == items else kept
        return value

    def _joined(self, task: str, cells: Mapping[str, Any]) -> Any:
        """The columns that say yes. The row is unlabelled unless all of them have a value."""
        values = {column: self._converted(task, value) for column, value in cells.items()}
        for column, value in values.items():
            if not is_missing(value) and truth_of(value) is None:
                shown = listing([as_text(value)])
                return Unreadable(
                    f"'{shown}' in the column '{column}' is neither 0 nor 1. For scores, add --data.cutoffs "
                    f"'{{{task}: 0.5}}'. To leave such rows unlabelled, add --data.labels "
                    f"'{{{task}: {{{shown}: null}}}}'."
                )
        return (
            None
            if any(map(is_missing, values.values()))
            else [own for own in values if truth_of(values[own])]
        )

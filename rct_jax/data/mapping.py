"""A file's columns and values as ours, under data.columns, data.labels and data.cutoffs."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal

from rct_jax.config.settings import LAYOUT, DataConfig
from rct_jax.data.labels import (
    Marked,
    Unreadable,
    as_list,
    is_mark,
    label_key,
    label_names,
    truth_of,
)
from rct_jax.errors import UserError, did_you_mean
from rct_jax.io.cells import as_text, find_column, fold, is_missing, listing
from rct_jax.io.nested import ABSENT, value_at
from rct_jax.schema import Example

_UNSCORED = (-1, -9, -99, -100, -999)
Columns = Mapping[str, str | Sequence[str]]


def check_mapping(rows: Sequence[Example], data: DataConfig, what: str) -> None:
    """A mistyped mapping would leave a task out without a word, or read it from another column."""
    remembered = data.layout["remembered"]
    for ours, theirs in data.columns.items():
        if ours in remembered:
            continue
        for own in [theirs] if isinstance(theirs, str) else theirs:
            if rows and all(value_at(row.original or row.cells, own) is ABSENT for row in rows):
                present = dict.fromkeys(column for row in rows for column in row.original or row.cells)
                backwards = f" To read '{ours}' as '{own}', write {{{own}: {ours}}}." * (ours in present)
                raise UserError(
                    f"data.columns: {what} has no column '{own}'. "
                    f"Its columns are: {listing(present)}.{did_you_mean(own, present) or backwards}"
                )


class Mapper:
    def __init__(
        self,
        columns: Columns,
        labels: Mapping[str, Mapping[str, str | None]],
        cutoffs: Mapping[str, float],
        partial_labels: bool | Literal["if_yes"] = True,
        remapped: Collection[str] = (),
    ) -> None:
        """The maps and cutoffs of the `remapped` tasks also hold for a row that has our own column."""

        def ours(name: str) -> str:
            return find_column(columns, name) or name

        self._labels = {ours(name): {label_key(k): v for k, v in own.items()} for name, own in labels.items()}
        self._cutoffs = {ours(name): value for name, value in cutoffs.items()}
        self._columns: Columns = {name: name for name in (*self._labels, *self._cutoffs)} | dict(columns)
        self._partial = partial_labels
        self._remapped = set(map(ours, remapped))
        for name, theirs in columns.items():
            if not isinstance(theirs, str) and len(set(map(label_key, theirs))) < len(theirs):
                raise UserError(f"data.columns: the columns of {name} are too alike: {listing(theirs)}.")

    def __call__(self, cells: dict[str, Any]) -> dict[str, Any]:
        """Adds our names. The file's columns stay; one that is in the way becomes `original_NAME`.

        A row that lacks a mapped column is in our own form, so its values are left alone too.
        """
        result = dict(cells)
        for ours, theirs in self._columns.items():
            if isinstance(theirs, str):
                if (value := value_at(cells, theirs)) is ABSENT and ours in self._remapped:
                    value = value_at(cells, ours)
                if value is ABSENT:
                    continue
                value = self._converted(ours, value)
            else:
                found = {own: value for own in theirs if (value := value_at(cells, own)) is not ABSENT}
                if not found:
                    continue
                value = self._joined(ours, dict.fromkeys(theirs) | found)
            if ours in cells and cells[ours] != value:
                result.setdefault(f"original_{ours}", cells[ours])
            result[ours] = value
        return result

    def _converted(self, task: str, value: Any) -> Any:
        names = self._labels.get(task, {})
        cutoff = self._cutoffs.get(task)
        for spelling in (value, getattr(value, "number", None)) if names else ():
            if spelling is not None and (key := label_key(as_text(spelling))) in names:
                return names[key]
        if cutoff is not None and not is_missing(value):
            with suppress(ValueError):
                score = float(as_text(value).replace(",", "."))
                if score in _UNSCORED and cutoff > 0:
                    return Unreadable(
                        f"{score:g} may be a low score of {task}, or mark a row that has none. Say which: "
                        f"--data.labels '{{{task}: {{{score:g}: no}}}}', or null in place of no."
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
        """The columns that say yes, or None if none has a value."""
        values = {column: self._converted(task, value) for column, value in cells.items()}
        for column, value in values.items():
            if isinstance(value, Unreadable):
                return value
            if not is_missing(value) and truth_of(value) is None:
                shown = listing([as_text(value)])
                return Unreadable(
                    f"'{shown}' in the column '{column}' is neither 0 nor 1. For scores, add --data.cutoffs "
                    f"'{{{task}: 0.5}}'. To leave such rows unlabelled, add --data.labels "
                    f"'{{{task}: {{{shown}: null}}}}'."
                )
        unknown = [own for own in values if is_missing(values[own])]
        if len(unknown) == len(values) or (unknown and not self._partial):
            return None
        marked = Marked(own for own in values if truth_of(values[own]))
        marked.columns = tuple(values)
        marked.unknown = tuple(unknown)
        marked.needs_all = self._partial == "if_yes"
        return marked


def for_new_rows(stored: DataConfig, settings: Mapping[str, Any] = {}) -> DataConfig:
    """A run's columns and labels as they carry over to a new file, under the user's `settings`.

    A stored map or cutoff belongs to its column, so it goes where the user names another.
    """
    given = {name: settings[f"data.{name}"] for name in LAYOUT if f"data.{name}" in settings}
    mine = DataConfig.model_validate(given)
    columns = mine.columns

    def column_of(task: str, mapping: Columns) -> list[str]:
        theirs = mapping.get(find_column(mapping, task) or task, task)
        return list(map(fold, [theirs] if isinstance(theirs, str) else theirs))

    def stays(task: str) -> bool:
        return not find_column(columns, task) or column_of(task, columns) == column_of(task, stored.columns)

    remembered = {name: own for name, own in stored.columns.items() if not find_column(columns, name)}
    kept = {
        "header": stored.header,
        "labels": {
            task: own
            for task, own in stored.labels.items()
            if stays(task) and not find_column(mine.cutoffs, task)
        },
        "cutoffs": {task: own for task, own in stored.cutoffs.items() if stays(task)},
    }
    layout = DataConfig.model_validate(kept | given | {"columns": remembered | columns})
    return layout.remembering(remembered, remapped=[*mine.labels, *mine.cutoffs])

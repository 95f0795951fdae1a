"""Label cells, as people write them, turned into arrays."""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from rct_jax.errors import UserError, did_you_mean
from rct_jax.io.cells import as_text, find_column, fold, is_blank, is_missing, listing
from rct_jax.schema import Example, Labels, Task, label_slices

_TRUE = frozenset({"1", "true", "t", "yes", "y", "是", "wahr", "vrai", "verdadero"})
_FALSE = frozenset({"0", "false", "f", "no", "n", "否", "falsch", "faux", "falso"})
_WHOLE_NUMBER = re.compile(r"\+?(-?\d+)(?:[.,]0+)?(?:[eE][-+]?0+)?")
_SEPARATOR = re.compile(r"[,;|\n，；、]")
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)["]""")


def encode_labels(examples: Sequence[Example], tasks: Sequence[Task]) -> Labels:
    """One-hot or multi-hot rows. A null, empty or missing cell is unlabelled; `none` and `[]` are labels."""
    values = np.zeros((len(examples), sum(len(task.labels) for task in tasks)), np.float32)
    known = np.zeros((len(examples), len(tasks)), bool)
    for index, (task, span) in enumerate(zip(tasks, label_slices(tuple(tasks)), strict=True)):
        spellings = _spellings(task)
        for row, example in enumerate(examples):
            chosen = _choose(example, task, spellings)
            if chosen is not None:
                known[row, index] = True
                values[row, span][chosen] = 1
    return Labels(values, known)


def label_cell(example: Example, task: str) -> Any:
    """The cell that holds a task's labels, or None where it is missing or empty."""
    column = find_column(example.cells.keys(), task)
    value = None if column is None else example.cells[column]
    return None if is_blank(value) else value


def label_key(name: str) -> str:
    """What the spellings of one label share: `1.0` is `1`, and `Non-toxic` is `non_toxic`."""
    name = unicodedata.normalize("NFKC", name).strip()
    if number := _WHOLE_NUMBER.fullmatch(name):
        return number[1]
    # At either end a hyphen is a minus sign, as in -0.5 and A-.
    return "-" * name.startswith("-") + fold(name) + "-" * name.endswith("-") or name


def as_list(value: Any) -> list[Any] | None:
    """The items of a list, also of one that was saved as a string by JSON, Python or NumPy."""
    if isinstance(value, list | tuple):
        return list(value)
    text = value.strip() if isinstance(value, str) else ""
    if text[:1] + text[-1:] not in ("[]", "{}"):
        return None
    try:
        items = json.loads(text)
        return items if isinstance(items, list) else None
    except (ValueError, RecursionError):
        if not _QUOTED.sub("", text[1:-1]).strip(", \n"):
            return [single or double for single, double in _QUOTED.findall(text)]
        return _SEPARATOR.split(text[1:-1])


def label_names(value: Any, multi_label: bool) -> list[str]:
    """The labels that a cell names, as they are written."""
    items = as_list(value)
    if items is None:
        items = _SEPARATOR.split(value) if multi_label and isinstance(value, str) else [value]
    return [as_text(item).strip() for item in items if not is_blank(item)]


def find_labels(values: Iterable[Any], multi_label: bool) -> tuple[str, ...]:
    """The labels in some cells, sorted. Of a label's spellings, the commonest stands for it."""
    counts: dict[str, int] = {}
    for value in values:
        for name in label_names(value, multi_label):
            counts[name] = counts.get(name, 0) + 1
    found: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        found.setdefault(label_key(name), label_key(name) if _WHOLE_NUMBER.fullmatch(name) else name)
    if multi_label:
        found.pop("none", None)
    elif len(found) > 2 and found.keys() <= _TRUE | _FALSE and found.keys() & _TRUE and found.keys() & _FALSE:
        found = {str(key in _TRUE): name for key, name in reversed(found.items())}
    return tuple(sorted(found.values(), key=label_key))


def affirmative(task: Task) -> int | None:
    """Which of two exclusive labels means yes, where their names tell. Their order does not."""
    keys = [label_key(label) for label in task.labels]
    if len(keys) == 2 and not task.multi_label:
        for yes, no in ((1, 0), (0, 1)):
            boolean = keys[yes] in _TRUE and keys[no] in _FALSE
            if boolean or keys[yes] == fold(task.name) or keys[no] in _negations(keys[yes]):
                return yes
    return None


def _negations(key: str) -> set[str]:
    return {prefix + key for prefix in ("non", "not", "no")}


def _spellings(task: Task) -> dict[str, int]:
    keys = [label_key(label) for label in task.labels]
    spellings = {key: index for index, key in enumerate(keys)}
    if (yes := affirmative(task)) is None:
        return spellings
    return dict.fromkeys(_TRUE, yes) | dict.fromkeys(_FALSE | _negations(keys[yes]), 1 - yes) | spellings


def _choose(example: Example, task: Task, spellings: dict[str, int]) -> list[int] | None:
    value = label_cell(example, task.name)
    if isinstance(value, str) and (index := spellings.get(label_key(value))) is not None:
        return [index]
    if is_missing(value):
        return None
    chosen = set()
    for name in label_names(value, task.multi_label):
        if label_key(name) in spellings:
            chosen.add(spellings[label_key(name)])
        elif not (task.multi_label and label_key(name) == "none"):
            raise UserError(
                f"{example.where or f'Row {example.id}'}: '{listing([name])}' is not a label of {task.name}. "
                f"The allowed values are: {listing(task.labels, 100)}"
                f"{' (or 0 and 1)' if '1' in spellings and '1' not in task.labels else ''}."
                + did_you_mean(name[:100], task.labels)
            )
    if task.multi_label or len(chosen) == 1:
        return sorted(chosen)
    if not chosen and "none" in spellings:
        return [spellings["none"]]
    raise UserError(
        f"{example.where or f'Row {example.id}'}: {task.name} takes exactly one of "
        f"{listing(task.labels, 100)}, but the row has {len(chosen)}."
    )

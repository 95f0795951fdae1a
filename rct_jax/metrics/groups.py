"""Scores on the rows that share a value in some column."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from rct_jax.data.labels import affirmative, as_list, encode_labels, label_names
from rct_jax.errors import UserError, did_you_mean
from rct_jax.io.cells import as_text, find_column, is_blank, listing
from rct_jax.metrics.resampling import rate
from rct_jax.metrics.scored import Scored
from rct_jax.schema import Example, Task

BLANK = "(blank)"
NONE = "(none)"
MOST_GROUPS = 1000


def groups_of(rows: Sequence[Example], column: str, tasks: Sequence[Task] = ()) -> dict[str, list[int]]:
    """The rows of each value, the largest group first. A row with a list is in each of its items' groups."""
    present = dict.fromkeys(name for row in rows for name in row.cells)
    if not find_column(present, column):
        raise UserError(
            f"There is no column '{column}' to group by. The columns are: {listing(present)}."
            + did_you_mean(column, present)
        )
    groups = defaultdict(list)
    spellings = dict[str, str]()
    for index, names in enumerate(_values(rows, column, tasks)):
        # Values that differ only in case or Unicode form are one group, under their first spelling.
        same = (spellings.setdefault(unicodedata.normalize("NFKC", name).casefold(), name) for name in names)
        for name in dict.fromkeys(same):
            groups[name].append(index)
    if len(groups) > MOST_GROUPS:
        raise UserError(f"The column '{column}' has {len(groups):,} different values, too many to group by.")
    return dict(sorted(groups.items(), key=lambda item: (-len(item[1]), item[0])))


def _values(rows: Sequence[Example], column: str, tasks: Sequence[Task]) -> list[list[str]]:
    for task in tasks:
        if find_column([task.name], column):  # all spellings of a label are one group
            labels = encode_labels(rows, [task])
            return [
                ([task.labels[index] for index in np.flatnonzero(values > 0.5)] or [NONE])
                if known
                else [BLANK]
                for values, (known,) in zip(*labels, strict=True)
            ]
    several = find_column(["target"], column) is not None
    values = []
    for row in rows:
        cell = row.cells.get(find_column(row.cells, column) or column)
        if is_blank(cell):
            values.append([BLANK])
        elif several or as_list(cell) is not None:
            values.append(label_names(cell, multi_label=True) or [NONE])
        else:
            values.append([as_text(cell).strip()])
    return values


def scores_by(scored: Scored, groups: dict[str, list[int]]) -> dict[str, Any]:
    results = {}
    for name, members in groups.items():
        part = scored.subset(np.isin(np.arange(len(scored.ids)), members))
        results[name] = {
            "rows": int((~scored.left_out[members]).sum()),
            "tasks": part.summary(),
            **error_rates(part),
        }
    return results


def error_rates(scored: Scored) -> dict[str, Any]:
    """The share of harmless rows that are flagged as toxic, and of toxic rows that are not."""
    own = scored.by_task.get("toxic")
    if own is None or affirmative(own.task) is None:
        return {"false_positives": None, "false_negatives": None}
    toxic = own.truth[:, own.positive]
    flagged = own.predicted[:, own.positive]
    return {
        "false_positives": rate(int(flagged[~toxic].sum()), int((~toxic).sum())),
        "false_negatives": rate(int((~flagged[toxic]).sum()), int(toxic.sum())),
    }

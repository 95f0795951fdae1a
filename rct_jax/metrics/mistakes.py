"""The rows that a detector gets wrong."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rct_jax.metrics.scored import Scored
from rct_jax.schema import Example


def mistakes(scored: Scored, rows: Sequence[Example]) -> list[tuple[int, dict[str, Any]]]:
    """A record for each row and task, with the row's index. The most confident come first.

    A mistake's confidence is how far the score of a wrongly decided label lies from its truth.
    """
    found = []
    for name, own in scored.by_task.items():
        wrong = own.truth != own.predicted
        confidence = np.where(wrong, np.abs(own.scores - own.truth), 0).max(1)
        for at in np.flatnonzero(wrong.any(1)):
            true, predicted = (own.names(side[at]) for side in (own.truth, own.predicted))
            row = rows[own.rows[at]]
            record = {
                "id": row.id,
                "text": row.text,
                "task": name,
                "true": true if own.task.multi_label else true[0],
                "predicted": predicted if own.task.multi_label else predicted[0],
                "confidence": float(confidence[at]),
            }
            found.append((-float(confidence[at]), int(own.rows[at]), record))
    return [(index, record) for _, index, record in sorted(found, key=lambda item: item[:2])]

"""A run's scores on labelled rows."""

import logging
import os
from collections.abc import Iterable, Mapping
from typing import Any

from rct_jax.analysis.scored import Scored
from rct_jax.checkpoint.folder import RunFolder
from rct_jax.data.cells import is_blank
from rct_jax.data.fingerprint import fingerprint
from rct_jax.data.labels import encode_labels
from rct_jax.data.splits import load_test
from rct_jax.data.tables import Source
from rct_jax.errors import UserError
from rct_jax.inference.inputs import OpenRun
from rct_jax.knowledge.cache import cache_path
from rct_jax.metrics import score_tasks
from rct_jax.schema import Example

log = logging.getLogger(__name__)


def evaluate(
    run: str | os.PathLike[str],
    data: Source | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    batch_size: int | None = None,
) -> dict[str, Any]:
    """What `rct-jax evaluate --json` prints. `data` is a file, dicts or a data frame.

    Without it, the run's own test split is scored.
    """
    opened = OpenRun(RunFolder(run), settings or {})
    manifest, config = opened.manifest, opened.config
    if data is None and config.data.name is None and config.data.dir is None and config.data.test is None:
        raise UserError(f"The run {run} names no test file. Give labelled rows with --data.")
    rows = with_text(load_test(config.data) if data is None else opened.read(data))
    labels = encode_labels(rows, manifest.tasks)
    if not labels.known.any():
        name = os.fspath(data) if isinstance(data, str | os.PathLike) else "The data"
        columns = ", ".join(task.name for task in manifest.tasks)
        raise UserError(f"{name} has no row with a text and a label in any of the columns {columns}.")
    rows = list(opened.with_knowledge(rows))
    if data is None and fingerprint(rows, labels, manifest.knowledge) != manifest.data.get("test"):
        trained = opened.folder.config().knowledge
        unfilled = manifest.knowledge and trained.model and config.knowledge.cache is None
        advice = f" Its knowledge was filled in: give --knowledge.cache {cache_path(trained.cache)}"
        advice = advice if unfilled else ""
        log.warning(f"The test split is not what it was when the run was trained.{advice}")
    scores = opened.detector().scores(rows, batch_size=batch_size)
    with_knowledge = sum(row.knowledge is not None for row in rows) if manifest.knowledge else 0
    return report(Scored.of(manifest.tasks, rows, labels, scores, with_knowledge, config.train.select_on))


def with_text(examples: Iterable[Example]) -> list[Example]:
    """An empty text gets no prediction, so it cannot be scored."""
    rows = list(examples)
    if empty := [row for row in rows if is_blank(row.text)]:
        log.warning(f"Rows left unscored for an empty text: {len(empty)} (first: {empty[0].where}).")
    return [row for row in rows if not is_blank(row.text)]


def report(scored: Scored) -> dict[str, Any]:
    if scored.selected_on == "test":
        log.warning("This run's checkpoint was chosen on its test split, which flatters its scores there.")
    return {
        "rows": len(scored.ids),
        "rows_with_knowledge": scored.with_knowledge,
        "selected_on": scored.selected_on,
        "tasks": score_tasks(scored.tasks, scored.labels, scored.scores),
    }

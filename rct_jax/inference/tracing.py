"""The model's intermediates, cut into rows: the gates of each tree, and the transport plan."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from rct_jax.data.tokens import Piece
from rct_jax.data.verdicts import Windowed, leading
from rct_jax.inference.backends import ModelBackend, finite
from rct_jax.nn.batching import Batch, Batcher, Tokenized
from rct_jax.schema import Example, Window

Scores = Float[Any, "*rows labels"]
_SCORES = ("scores", "text_alone", "knowledge_alone")


class Decision(NamedTuple):
    scores: Scores
    text_alone: Scores | None = None
    knowledge_alone: Scores | None = None
    plan: Float[Any, "*rows tasks sources targets"] | None = None
    """From the knowledge's levels to the text's, leaves first."""


class Side(NamedTuple):
    pieces: list[Piece]
    gates: list[Float[np.ndarray, "_nodes tasks"]]
    """For each level, leaves first. Empty for a model without trees."""


class Trace(NamedTuple):
    """One row. Without knowledge, its decision has `scores` alone."""

    text: Side
    knowledge: Side | None
    decision: Decision
    marks: list[list[str]]
    """The lexicon categories of each of the text's tokens."""
    window: Window | None
    """The part of the text that decided, which the tokens and the trees are of."""


def trace(
    backend: ModelBackend, rows: Sequence[Example], read: Windowed, batch_size: int | None = None
) -> list[Trace | str]:
    """Return each row's trace, or the reason why it is not scored. `read` is the rows' tokens."""
    tasks = backend.tasks
    sides = {
        name: np.zeros((len(read.table.texts), backend.scorer.model.columns["scores"]), np.float32)
        for name in _SCORES
    }
    scorer = backend.scorer
    plan = backend.scorer.plan(read.table, batch_size)
    for (packs, _), outputs in zip(plan, scorer.run(read.table, plan, scorer.outputs), strict=True):
        for name in sides:
            sides[name][packs[packs >= 0]] = 1 if outputs[name] is None else finite(outputs[name][packs >= 0])
    chosen = read.deciding(sides["scores"], tasks)
    scores = {}
    for name, values in sides.items():  # each side has its own most offensive window
        picks = read.deciding(values, tasks)
        scores[name] = read.scores(values, tasks, np.where(picks < 0, chosen, picks))
    lines = {row: line for row, line in enumerate(chosen[:, leading(tasks)].tolist()) if line >= 0}
    pieces = [
        backend.tokenizer.pieces(rows[row], read.cut(row, line) if row in read.cuts else None)
        for row, line in lines.items()
    ]
    traces = {}
    for (row, line), own in zip(
        lines.items(),
        _traced(backend, read.table.take(list(lines.values())), pieces, batch_size),
        strict=True,
    ):
        whole = {name: scores[name][row] for name in _SCORES if getattr(own.decision, name) is not None}
        traces[row] = own._replace(decision=own.decision._replace(**whole), window=read.window(row, line))
    return [traces.get(row) or str(reason) for row, reason in enumerate(read.reasons)]


def _traced(
    backend: ModelBackend, table: Tokenized, shown: Sequence[tuple[list[Piece], ...]], batch_size: int | None
) -> list[Trace]:
    scorer = backend.scorer
    traces = {}
    plan = scorer.plan(table, batch_size)
    batcher = Batcher(table, backend.spec.geometry)
    has_knowledge = table.has_knowledge
    categories = [name for name, _ in backend.spec.lexicon]
    for (packs, bucket), outputs in zip(plan, scorer.run(table, plan, scorer.outputs), strict=True):
        batch = batcher.build(packs, bucket)
        for pack, place in np.argwhere(packs >= 0).tolist():
            row = int(packs[pack, place])
            text, *knowledge = (
                Side(pieces, _gates(batch, outputs["gates"], pack, side, place))
                for side, pieces in enumerate(shown[row][: 1 + has_knowledge[row]])
            )
            decision = Decision(outputs["scores"][pack, place])
            if knowledge:
                found = (outputs[name] for name in Decision._fields)
                decision = Decision(*(None if output is None else output[pack, place] for output in found))
            if decision.plan is not None:  # without what stands for padding
                decision = decision._replace(
                    plan=decision.plan[:, : len(knowledge[0].gates), : len(text.gates)]
                )
            marks = [list(compress(categories, token)) for token in table.marks[row]] if table.marks else []
            traces[row] = Trace(text, next(iter(knowledge), None), decision, marks, None)
    return [traces[row] for row in range(len(shown))]


def _gates(
    batch: Batch, gates: list[Float[np.ndarray, "packs _nodes tasks"]], pack: int, side: int, place: int
) -> list[Float[np.ndarray, "_nodes tasks"]]:
    """One tree's gates, level by level."""
    if not gates:
        return []
    apart = len(batch.forests) == 2
    index, tree = (side, place) if apart else (0, side * batch.extent.depths.shape[-1] + place)
    forest = batch.forests[index]
    ends = np.cumsum([nodes for nodes, _ in forest.sizes])[:-1]
    levels = zip(
        np.split(gates[index][pack], ends), np.split(forest.joined.layout.owner[pack], ends), strict=True
    )
    return [level[owner == tree] for level, owner in levels if (owner == tree).any()]

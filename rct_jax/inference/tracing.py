"""The model's intermediates, cut into rows: the gates of each tree, and the transport plan."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float

from rct_jax.data.tokens import Piece, Tally
from rct_jax.errors import UserError
from rct_jax.inference.detector import BATCH_SIZE
from rct_jax.inference.forward import Forward
from rct_jax.model.heads import probabilities
from rct_jax.model.network import Output
from rct_jax.nn.batching import Batch, Batcher
from rct_jax.nn.compute import Compute
from rct_jax.nn.stages import Compiled
from rct_jax.rct import RCT
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.parcel import opened
from rct_jax.schema import Example, Task

Scores = Float[Any, "*rows labels"]


class Decision(NamedTuple):
    scores: Scores
    text_alone: Scores | None
    knowledge_alone: Scores | None
    plan: Float[Any, "*rows tasks sources targets"] | None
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
    truncated: bool
    marks: list[list[str]]
    """The lexicon categories of each of the text's tokens."""


def _decision(output: Output, tasks: tuple[Task, ...]) -> Decision:
    sides = output.text_logits, output.knowledge_logits
    text, knowledge = (None if logits is None else probabilities(logits, tasks) for logits in sides)
    return Decision(output.scores, text, knowledge, output.plan)


def trace(
    model: RCT, compute: Compute, rows: Sequence[Example], batch_size: int | None = None
) -> list[Trace]:
    """The rows must have a text."""
    if batch_size is not None and batch_size < 1:
        raise UserError(f"The batch size must be at least 1, not {batch_size}.")
    if not rows:
        return []
    spec, tokenizer, tally, devices = model.spec, model.tokenizer(), Tally(), Devices.local()
    table = tokenizer(rows, spec.knowledge, tally)
    tally.report(spec.config.max_length)
    forward = Forward(spec, compute, devices)
    run, stage = forward.load(model.params), Compiled(devices)
    traces: dict[int, Trace] = {}
    batcher, has_knowledge = Batcher(table, spec.config, len(spec.tasks)), table.has_knowledge
    for packs, shape in forward.plan(batcher, batch_size or BATCH_SIZE):
        batch = forward.send(batcher, (packs, shape))
        output = run(batch, intermediates=True)
        decided = stage(_decision, (), output._replace(hidden=None, gates=()), tasks=spec.tasks)
        batch, decided, gates = jax.device_get((batch, decided, list(output.gates)))
        batch = opened(batch)
        if not np.isfinite(decided.scores).all():
            raise UserError("The run's weights give scores that are not finite. Its training diverged.")
        for pack, place in np.argwhere(packs >= 0).tolist():
            row = int(packs[pack, place])
            text, knowledge = (
                Side(pieces, _gates(batch, gates, pack, side, place))
                if not side or has_knowledge[row]
                else None
                for side, pieces in enumerate(tokenizer.pieces(rows[row]))
            )
            assert text is not None
            marks = (
                [[spec.lexicon[i][0] for i in np.flatnonzero(own)] for own in table.marks[row]]
                if table.marks
                else []
            )
            decision = _own(
                Decision(*(None if x is None else x[pack, place] for x in decided)), text, knowledge
            )
            traces[row] = Trace(text, knowledge, decision, bool(table.truncated[row]), marks)
    return [traces[row] for row in range(len(rows))]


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


def _own(decision: Decision, text: Side, knowledge: Side | None) -> Decision:
    """Without what stands for padding."""
    if knowledge is None:
        return Decision(decision.scores, None, None, None)
    plan = decision.plan
    return (
        decision
        if plan is None
        else decision._replace(plan=plan[:, : len(knowledge.gates), : len(text.gates)])
    )

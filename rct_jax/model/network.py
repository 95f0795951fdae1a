"""RCT's one forward pass: encode, gather, read the trees, decide."""

from typing import NamedTuple

import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float, Int

from rct_jax.config import ModelConfig
from rct_jax.encoders.encoder import Encoder
from rct_jax.model.heads import Heads, Logits, by_task, level_mean, probabilities
from rct_jax.model.query import TaskQuery, Tree
from rct_jax.model.spec import ModelSpec
from rct_jax.model.transport import Transport
from rct_jax.nn.batching import Anchors, Batch, Extent
from rct_jax.nn.compute import Compute
from rct_jax.nn.dropout import NO_DROPOUT, Dropout
from rct_jax.nn.gather import move, sequence_means, take
from rct_jax.nn.layers import Dense
from rct_jax.nn.packing import Tokens
from rct_jax.nn.stages import Stage, direct
from rct_jax.schema import Task


class Output(NamedTuple):
    """What the model returns. All but the first two need `intermediates=True`, and a model that has them.

    Args:
        logits: By task, `[rows, labels]`.
        scores: The probabilities, `[rows, labels]`, with the tasks' labels side by side.
        text_logits: The same heads on the text alone, in a batch with knowledge.
        knowledge_logits: The same heads on the knowledge alone.
        hidden: The encoder's output, `[tokens, width]`: all texts end to end, and then all knowledge. In
            `cls`, `tke` and `prompt` it holds only the tokens that the heads read.
        owner: The sequence of each of those tokens: its row, plus the number of rows for knowledge, or -1.
        features: Level features, `[sides, rows, tasks, levels, width]`, text first and leaves first. Levels
            above a tree's root are zero.
        gates: Each node's weight in its level's feature, `[nodes, tasks]`, for each of the batch's forests.
        plan: The transport plan, `[rows, tasks, levels, levels]`, from the knowledge's levels to the text's.
        marginal_error: How far Sinkhorn was from convergence, `[rows, tasks]`.
    """

    logits: Logits
    scores: Float[Array, "rows labels"]
    text_logits: Logits | None = None
    knowledge_logits: Logits | None = None
    hidden: Float[Array, "outputs _width"] | None = None
    owner: Int[Array, " outputs"] | None = None
    features: Float[Array, "sides rows _tasks levels width"] | None = None
    gates: tuple[Float[Array, "_nodes tasks"], ...] = ()
    plan: Float[Array, "rows tasks levels levels"] | None = None
    marginal_error: Float[Array, "rows tasks"] | None = None


class Gathered(NamedTuple):
    query: Float[Array, "rows tasks width"]
    leaves: tuple[Float[Array, "_leaves width"], ...] = ()
    queries: tuple[Float[Array, "_trees tasks width"], ...] = ()
    """The query of each tree in each forest."""
    means: tuple[Float[Array, "_trees 1 1 width"], ...] = ()
    """Each sequence's mean token, which stands in for the levels where there is no tree."""


class Network(nnx.Module):
    def __init__(self, spec: ModelSpec, compute: Compute, frozen: int | None = None) -> None:
        """The embeddings and the lowest `frozen` layers of the encoder, if that is given, have no dropout."""
        self.spec, self.compute, config = spec, compute, spec.config
        self._structure = config.structure()
        self.encoder = Encoder(spec.encoder, compute, len(spec.lexicon), frozen)
        self.query = TaskQuery(len(spec.tasks), spec.encoder.width) if config.has_queries else None
        narrows = spec.width != spec.encoder.width
        self.projection = Dense(spec.encoder.width, spec.width, compute) if narrows else None
        self.text_tree = Tree(spec, compute) if config.has_tree else None
        apart = config.has_tree and spec.knowledge and not config.share_tree
        self.knowledge_tree = Tree(spec, compute) if apart else None
        self.transport = Transport(spec, compute) if spec.knowledge and config.variant == "rct" else None
        self.heads = Heads(spec.tasks, spec.width, config.head_width)

    def __call__(
        self,
        batch: Batch,
        *,
        intermediates: bool = False,
        dropout: Dropout = NO_DROPOUT,
        stage: Stage = direct,
    ) -> Output:
        config, tasks = self._structure, self.spec.tasks
        hidden = stage(Encoder.__call__, (self.encoder,), batch.tokens, dropout.at(0), batch.features)
        inputs = hidden, batch.tokens, batch.anchors, batch.extent
        gathered = stage(_gather, (self.query, self.projection), *inputs, variant=config.variant)
        # A shared tree reads one forest of both sides.
        trees = self.text_tree, self.knowledge_tree
        readings = [
            stage(Tree.__call__, (tree,), *own, dropout.at(1))
            for tree, *own in zip(trees, gathered.leaves, gathered.queries, batch.forests, strict=False)
        ]
        features = tuple(reading.features for reading in readings) or gathered.means
        output = stage(
            _decide,
            (self.transport, self.heads),
            *(gathered.query, features, batch.extent, dropout.at(2)),
            config=config,
            tasks=tasks,
            intermediates=intermediates,
        )
        if not intermediates:
            return output
        gates = tuple(reading.gates for reading in readings)
        return output._replace(hidden=hidden, owner=stage(_owner, (), batch.tokens), gates=gates)


def _owner(tokens: Tokens) -> Int[Array, " outputs"]:
    return jnp.asarray((tokens.selection or tokens).layout.owner)


def _gather(
    task_query: TaskQuery | None,
    projection: Dense | None,
    hidden: Float[Array, "outputs encoder_width"],
    tokens: Tokens,
    anchors: Anchors,
    extent: Extent,
    variant: str,
) -> Gathered:
    """Pick the queries and leaves out of the encoder's output."""
    if variant == "pair":
        means = sequence_means(hidden, tokens.layout, extent.depths.size)
        return Gathered(jnp.repeat(means[:, None], anchors.task_tokens.shape[1], 1))
    query = take(hidden, anchors.task_tokens)
    query = query if task_query is None else task_query(query)
    if variant == "no_tree":
        return Gathered(
            query, means=(sequence_means(hidden, tokens.layout, extent.depths.size)[:, None, None],)
        )
    if projection is not None:
        hidden, query = projection(hidden), projection(query)
    leaves = tuple(move(hidden, *pair) for pair in zip(anchors.leaves, anchors.leaf_of, strict=True))
    return Gathered(
        query, leaves, tuple(jnp.tile(query, (len(extent.depths) // len(leaves), 1, 1)) for _ in leaves)
    )


def _decide(
    transport: Transport | None,
    heads: Heads,
    query: Float[Array, "rows tasks width"],
    features: tuple[Float[Array, "..."], ...],
    extent: Extent,
    dropout: Dropout,
    config: ModelConfig,
    tasks: tuple[Task, ...],
    intermediates: bool,
) -> Output:
    """Join the two sides' level features and classify them."""

    def finished(logits: Logits, **further: object) -> Output:
        return Output(logits, probabilities(logits, tasks), **(further if intermediates else {}))  # type: ignore[arg-type]

    query = query[:, :, None]
    if not features:
        return finished(by_task(heads(query, None, extent.stream, dropout), tasks))
    sides = jnp.concatenate(features).reshape(*extent.depths.shape, *features[0].shape[1:])
    # A missing tree counts as one level of zeros, which keeps all values finite. They go unused.
    real = jnp.arange(sides.shape[3]) < jnp.maximum(extent.depths, 1)[..., None]
    by_level = config.readout == "levels" and config.variant in ("rct", "no_knowledge")

    def classify(levels: Array, side: int) -> Logits:
        read, own = (levels, real[side]) if by_level else (level_mean(levels, real[side]), None)
        return by_task(heads(read + query, own, extent.stream, dropout.at(side)), tasks)

    if len(sides) == 1:
        return finished(classify(sides[0], 0), features=sides)
    (text, knowledge), solution = sides, None
    if transport is None:
        implanted = text + level_mean(knowledge, real[1])
    else:
        implanted, solution = transport(text, knowledge, real[0], real[1], dropout.active)
    use = extent.depths[1] > 0
    if dropout.active:
        use &= dropout.at(2).keeps("knowledge", extent.stream, jnp.zeros((), jnp.int32))
    return finished(
        classify(jnp.where(use[:, None, None, None], implanted, text), 0),
        text_logits=classify(text, 0),
        knowledge_logits=classify(knowledge, 1),
        features=sides,
        plan=solution and solution.plan,
        marginal_error=solution and solution.error,
    )

"""Implanting knowledge by optimal transport (Eq. 14-17), always in float32."""

import math
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float

from rct_jax.model.heads import TaskDense
from rct_jax.model.spec import ModelSpec
from rct_jax.nn.attention import MASKED
from rct_jax.nn.compute import Compute
from rct_jax.nn.params import param

Features = Float[Array, "rows tasks levels width"]
Real = Bool[Array, "rows levels"]


class Solution(NamedTuple):
    plan: Float[Array, "*batch sources targets"]
    shares: Float[Array, "*batch sources targets"]
    """The plan with each column scaled to sum 1."""
    error: Float[Array, "*batch"]
    """The L1 distance of the plan's two marginals from those asked for."""


def solve(
    cost: Float[Array, "sources targets"],
    source: Float[Array, " sources"],
    target: Float[Array, " targets"],
    epsilon: Float[Array, ""],
    iterations: int,
    unroll: bool = False,
) -> Solution:
    """The entropic plan between two marginals, in which zeros are padding.

    Every row takes the same number of iterations, whatever else is in the batch. OTT's own loop is not used:
    it makes a GPU wait for the host, and at a fixed count its gradients are wrong.
    """
    from ott.geometry.geometry import Geometry
    from ott.problems.linear.linear_problem import LinearProblem
    from ott.solvers.linear.sinkhorn import Sinkhorn

    scaled = cost / epsilon
    # The gradient at a zero is NaN. It must end here, before it reaches the sum that scaled the others.
    source, target = (jnp.where(marginal > 0, marginal, 0) for marginal in (source, target))
    problem, solver = LinearProblem(Geometry(scaled, epsilon=1.0), source, target), Sinkhorn(lse_mode=True)
    start = solver.init_state(problem, solver.initializer(problem, lse_mode=True))
    state = jax.lax.fori_loop(
        0, iterations, lambda index, state: solver.lse_step(problem, state, index), start, unroll=unroll
    )
    # The column's potential cancels, so a column with next to no mass is never divided by.
    shares = jax.nn.softmax(jnp.where(source[:, None] > 0, state.fu[:, None] - scaled, MASKED), 0)
    plan = problem.geom.transport_from_potentials(state.fu, state.gv)
    error = jnp.abs(plan.sum(1) - source).sum() + jnp.abs(plan.sum(0) - target).sum()
    return Solution(plan, shares, jax.lax.stop_gradient(error))


def level_cost(
    knowledge: Features, text: Features, text_real: Real
) -> Float[Array, "rows tasks levels levels"]:
    """Eq. 16, with each knowledge level's costs scaled to sum 1 over the real text levels."""
    distance = jnp.sqrt(jnp.square(knowledge[:, :, :, None] - text[:, :, None]).sum(-1) + 1e-12)
    distance = jnp.where(text_real[:, None, None], distance, 0)
    return distance / distance.sum(-1, keepdims=True)


class Importance(nnx.Module):
    """Eq. 14: a weight from 0 to 1 for each real level."""

    def __init__(self, tasks: int, width: int, rngs: nnx.Rngs | None) -> None:
        self.hidden = TaskDense(tasks, width, width // 2, rngs)
        self.output = TaskDense(tasks, width // 2, 1, rngs)

    def __call__(self, features: Features, real: Real) -> Float[Array, "rows tasks levels"]:
        weight = jax.nn.sigmoid(self.output(jnp.tanh(self.hidden(features)))[..., 0])
        return jnp.where(real[:, None], jnp.maximum(weight, 1e-30), 0)


class Transport(nnx.Module):
    def __init__(self, spec: ModelSpec, compute: Compute, rngs: nnx.Rngs | None) -> None:
        self.accelerator = compute.accelerator
        tasks, config = len(spec.tasks), spec.config
        self.solved = config.readout == "levels"
        self.floor, self.iterations = config.epsilon_floor, config.sinkhorn_iterations
        self.alpha = param(tasks, fill=config.alpha)
        self.knowledge_importance = Importance(tasks, spec.width, rngs)
        if self.solved:
            self.text_importance = Importance(tasks, spec.width, rngs)
            # Of the part above the floor, so that it keeps a gradient.
            self.log_epsilon = param(tasks, fill=math.log(config.epsilon - self.floor) if rngs else 0)

    def __call__(
        self, text: Features, knowledge: Features, text_real: Real, knowledge_real: Real, training: bool
    ) -> tuple[Features, Solution | None]:
        """The text's levels with knowledge implanted. Each row needs a real level on both sides."""
        source = self.knowledge_importance(knowledge, knowledge_real)
        solution = None
        if self.solved:
            target = self.text_importance(text, text_real)
            # A CUDA graph cannot hold a loop. Elsewhere unrolling would only add to the compile time.
            unroll = self.accelerator and not training
            by_task = jax.vmap(partial(solve, iterations=self.iterations, unroll=unroll))
            solution = jax.vmap(by_task, (0, 0, 0, None))(
                level_cost(knowledge, text, text_real),
                source / source.sum(-1, keepdims=True),
                target / target.sum(-1, keepdims=True),
                self.floor + jnp.exp(self.log_epsilon[...]),
            )
            carried = jnp.einsum("btij,btiw->btjw", solution.shares, knowledge)
        else:
            total = (source[..., None] * knowledge).sum(2, keepdims=True)
            carried = total / text_real.sum(-1)[:, None, None, None]
        alpha = jnp.abs(self.alpha[...])[:, None, None]
        return (text + alpha * carried) / (1 + alpha), solution

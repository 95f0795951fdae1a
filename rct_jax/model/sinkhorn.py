"""OTT's log-domain Sinkhorn, at a fixed number of iterations, in a form that XLA fuses.

After each iteration the potentials are absorbed into the cost. The loop then carries one array, the log of
the plan, and XLA makes one GPU kernel of a whole block of iterations. OTT's own loop is not used: it makes a
GPU wait for the host, and at a fixed count its gradients are wrong.
"""

from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from rct_jax.first_use import FIRST_USE
from rct_jax.nn.attention import MASKED

LogPlan = Float[Array, "sources targets"]
Vector = Float[Any, " _levels"]
Marginals = tuple[Float[Array, " sources"], Float[Array, " targets"]]
"""The logs of the source and target marginals."""

_LEAST = 1e-36
"""Added to a sum before its log is taken, so that the log of a sum of padding stays finite."""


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
    block: int = 1,
) -> Solution:
    """Return the entropic plan between two marginals, in which zeros are padding.

    Every row takes the same number of iterations, whatever else is in the batch. `block` must divide
    `iterations`.
    """
    marginals = _log(source), _log(target)
    start = jnp.where(source[:, None] > 0, -cost / epsilon, MASKED)
    start -= jax.lax.stop_gradient(start.max(0))  # so that no column's sum underflows
    log_plan = _iterated(start, marginals, iterations // block, block)
    # The column's scale cancels, so a column with next to no mass is never divided by.
    shares = jax.nn.softmax(log_plan, 0)
    plan = jnp.exp(log_plan)
    error = jnp.abs(plan.sum(1) - source).sum() + jnp.abs(plan.sum(0) - target).sum()
    return Solution(plan, shares, jax.lax.stop_gradient(error))


def _log(marginal: Float[Array, " levels"]) -> Float[Array, " levels"]:
    return jnp.where(marginal > 0, jnp.log(jnp.where(marginal > 0, marginal, 1)), MASKED)


def _scaled(log_plan: Array, potential: Vector, log_marginal: Vector) -> Array:
    """Return the log plan with a potential and a log marginal added to its rows.

    XLA fuses a chain of such steps only while the two terms are added one after the other.
    """
    return log_plan + potential[:, None] + log_marginal[:, None]


@cache
def _geometry() -> Any:
    """Return the geometry class for OTT's solver. OTT takes seconds to import, so this waits until needed."""
    with FIRST_USE:
        from ott.geometry.geometry import Geometry

    class Absorbed(Geometry):
        """A geometry of the plan so far and the marginals. Its potentials are what one iteration changes."""

        def __init__(self, log_plan: LogPlan, log_target: Array) -> None:
            super().__init__(-log_plan, epsilon=1.0)
            self.log_plan = log_plan
            self.log_target = log_target

        def with_columns(self, g: Vector) -> LogPlan:
            return _scaled(self.log_plan.T, g, self.log_target).T

        def update_potential(self, f: Vector, g: Vector, *_: Any, axis: int) -> Array:
            """Return the new potential. A plan's entries are at most 1, so no pass finds their maximum."""
            log_plan = self.with_columns(g) if axis else self.log_plan.T
            return -jnp.log(jnp.exp(log_plan).sum(-1) + _LEAST)

    return Absorbed


def _block(size: int, log_plan: LogPlan, marginals: Marginals) -> LogPlan:
    """Return the log plan after `size` further iterations."""
    with FIRST_USE:
        from ott.problems.linear.linear_problem import LinearProblem
        from ott.solvers.linear.sinkhorn import Sinkhorn

    solver = Sinkhorn(lse_mode=True)
    ones = [np.ones(x.shape, x.dtype) for x in marginals]
    for _ in range(size):
        problem = LinearProblem(_geometry()(log_plan, marginals[1]), *ones)
        state = solver.lse_step(problem, solver.init_state(problem, tuple(0 * x for x in ones)), 0)
        log_plan = _scaled(problem.geom.with_columns(state.gv), state.fu, marginals[0])
    return log_plan


@partial(jax.custom_vjp, nondiff_argnums=(2, 3))
def _iterated(start: LogPlan, marginals: Marginals, blocks: int, size: int) -> LogPlan:
    return _forward(start, marginals, blocks, size)[0]


def _forward(start: LogPlan, marginals: Marginals, blocks: int, size: int) -> tuple[LogPlan, Any]:
    end, starts = jax.lax.scan(
        lambda log_plan, _: (_block(size, log_plan, marginals), log_plan), start, length=blocks
    )
    return end, (starts, marginals)


def _backward(blocks: int, size: int, saved: Any, gradient: LogPlan) -> tuple[LogPlan, Marginals]:
    """Return the exact gradients of the iterations, for the starting plan and for the marginals.

    Only the plan's gradient must pass the blocks in turn. What a block needs for that, and what it adds to
    the marginals' gradient, are computed for all blocks at once.
    """
    starts, marginals = saved
    pullbacks = jax.vmap(lambda start: jax.vjp(partial(_block, size), start, marginals)[1])(starts)
    start_gradient, ends = jax.lax.scan(
        lambda cotangent, pullback: (pullback(cotangent)[0], cotangent), gradient, pullbacks, reverse=True
    )
    parts = jax.vmap(lambda pullback, end: pullback(end)[1])(pullbacks, ends)
    return start_gradient, jax.tree.map(lambda part: part.sum(0), parts)


_iterated.defvjp(_forward, _backward)

import jax
import jax.numpy as jnp
import numpy as np
import ot
import pytest
from ott.geometry.geometry import Geometry
from ott.problems.linear.linear_problem import LinearProblem
from ott.solvers.linear.sinkhorn import Sinkhorn

from rct_jax.model.sinkhorn import solve
from rct_jax.model.transport import level_cost

RANDOM = np.random.default_rng(0)
COST = RANDOM.random((5, 7))
COST /= COST.sum(1, keepdims=True)
SOURCE = RANDOM.dirichlet(np.full(5, 5.0))
TARGET = RANDOM.dirichlet(np.full(7, 5.0))
EPSILON = 0.03


def padded_solve(cost, source, target, epsilon, iterations, block=1):
    cost = jnp.pad(cost, ((0, 4), (0, 2)), constant_values=0.37)
    return solve(cost, jnp.pad(source, (0, 4)), jnp.pad(target, (0, 2)), epsilon, iterations, block)


def test_the_plan_matches_pot_and_padding_gets_no_mass():
    expected = ot.sinkhorn(SOURCE, TARGET, COST, EPSILON, method="sinkhorn_log", stopThr=1e-12)
    solution = jax.jit(padded_solve, static_argnums=4)(COST, SOURCE, TARGET, EPSILON, 200)
    np.testing.assert_allclose(solution.plan, np.pad(expected, ((0, 4), (0, 2))), atol=2e-6)
    np.testing.assert_allclose(solution.shares[:5, :7], expected / expected.sum(0), atol=1e-5)
    assert solution.error < 1e-5


def test_the_plan_is_that_of_otts_own_loop_before_it_has_converged():
    problem = LinearProblem(Geometry(COST / 0.003, epsilon=1.0), SOURCE, TARGET)
    expected = jax.jit(Sinkhorn(min_iterations=0, max_iterations=10, threshold=-1.0))(problem).matrix
    for block in (1, 5):
        solution = jax.jit(solve, static_argnums=(4, 5))(COST, SOURCE, TARGET, 0.003, 10, block)
        assert solution.error > 1e-3
        np.testing.assert_allclose(solution.plan, expected, atol=1e-5)


def test_the_marginal_error_shows_too_few_iterations():
    solution = jax.jit(padded_solve, static_argnums=4)(COST, SOURCE, TARGET, 0.001, 10)
    plan = np.asarray(solution.plan)[:5, :7]
    error = np.abs(plan.sum(1) - SOURCE).sum() + np.abs(plan.sum(0) - TARGET).sum()
    assert error > 0.01
    assert solution.error == pytest.approx(error, rel=1e-3)


@pytest.mark.parametrize("least", [1e-6, 1e-30])
def test_far_levels_and_lopsided_marginals_give_the_iterations_of_pot(least):
    """At the floor of epsilon, much of the kernel is below what float32 holds."""
    cost = np.array([[0, 0, 1], [1, 0, 0], [0.5, 0.5, 0], [1 / 3] * 3])
    source = np.array([0.9, least, 0.1, least])
    target = np.array([least, 0.2, 0.8])
    source = source / source.sum()
    target = target / target.sum()
    with pytest.warns(UserWarning, match="converge"):
        expected = ot.sinkhorn(source, target, cost, 0.005, "sinkhorn_log", numItermax=100, stopThr=0)
    solution = jax.jit(padded_solve, static_argnums=4)(cost, source, target, 0.005, 100)
    np.testing.assert_allclose(solution.plan[:4, :3], expected, atol=1e-5)
    np.testing.assert_allclose(solution.shares[:4, :3], expected / expected.sum(0), atol=1e-4)


@pytest.mark.parametrize("block", [1, 3])
def test_gradients_match_finite_differences(block):
    weights = RANDOM.normal(size=(5, 7))

    def value(cost, source, target, epsilon):
        shares = padded_solve(cost, source / source.sum(), target / target.sum(), epsilon, 30, block).shares
        return (shares[:5, :7] * weights).sum()

    point = [COST, SOURCE, TARGET, np.float64(EPSILON)]
    with jax.enable_x64():
        both = jax.jit(jax.value_and_grad(value, range(4)))
        for index, gradient in enumerate(both(*point)[1]):
            step = 1e-7 * RANDOM.normal(size=np.shape(point[index]))
            up, down = ([x + s * step if i == index else x for i, x in enumerate(point)] for s in (1, -1))
            measured = float(both(*up)[0] - both(*down)[0]) / 2
            assert abs(measured) > 1e-10
            assert float((gradient * step).sum()) == pytest.approx(measured, rel=1e-5)


def test_equal_levels_have_a_finite_cost_gradient():
    levels = RANDOM.normal(size=(2, 3, 4, 5)).astype(np.float32)
    real = np.arange(4) < np.array([[3], [4]])
    cost = jax.jit(level_cost)(levels, levels, real)
    distance = np.linalg.norm(levels[0, 1][:, None] - levels[0, 1, :3], axis=-1)
    np.testing.assert_allclose(cost[0, 1, :, :3], distance / distance.sum(1, keepdims=True), atol=1e-6)
    gradient = jax.jit(jax.grad(lambda *x: jnp.square(level_cost(*x)).sum()))(levels, levels, real)
    assert np.isfinite(gradient).all() and np.abs(gradient).max() > 0

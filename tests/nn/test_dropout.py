import jax
import numpy as np
import pytest

from rct_jax.nn.dropout import Dropout, Rates

RATE = 0.3


@jax.jit
def _masks(seed, step, stream):
    dropout = Dropout.for_step(seed, step, Rates(*jax.numpy.full(6, RATE)))
    return [dropout.at(site).drop(jax.numpy.ones((len(stream), 96)), "tree", stream) for site in (0, 1)]


def dropped(seed=1, step=0, site=0, first=0):
    return np.asarray(
        _masks(np.uint32(seed), np.int32(step), np.arange(first, first + 2000, dtype=np.uint32))[site]
    )


def test_dropout_has_its_rate_and_keeps_the_mean():
    x = dropped()
    assert (x == 0).mean() == pytest.approx(RATE, abs=0.005)
    assert x.mean() == pytest.approx(1, abs=0.01)
    assert np.abs((x == 0).mean(0) - RATE).max() < 0.05


@pytest.mark.parametrize("change", [{"seed": 2}, {"step": 1}, {"site": 1}, {"first": 1}])
def test_masks_are_uncorrelated(change):
    assert abs(np.corrcoef(dropped().ravel(), dropped(**change).ravel())[0, 1]) < 0.01


def test_a_mask_follows_its_token_wherever_that_lies():
    np.testing.assert_array_equal(dropped()[5:], dropped(first=5)[:-5])

import numpy as np
import pytest

from rct_jax.nn.buckets import PackingSpec, fill_buckets, scoring_buckets
from rct_jax.nn.packing import grid_rows

KINDS = [(160, 2, 1, 2048), (160, 2, 2, 2048), (160, 1, 1, 2048), (160, 2, 0, 2048), (512, 1, 0, 1024)]


def buckets_of(longest, sides, trees, top):
    return scoring_buckets(PackingSpec(longest, sides, trees), top, top)


def lengths_of(random, count, longest, sides):
    lengths = np.clip(random.gamma(2, random.uniform(2, longest / 2, 2), (count, 2)).astype(int), 3, longest)
    lengths[:, 1] *= (random.random(count) < random.random()) * (sides - 1)
    return lengths


@pytest.mark.parametrize("kind", [*KINDS, (8, 2, 2, 2048), (8192, 1, 0, 80), (500, 2, 1, 16384)])
@pytest.mark.parametrize("devices", [1, 3])
def test_any_call_is_packed_whole_into_a_few_buckets(kind, devices):
    buckets = buckets_of(*kind)
    random = np.random.default_rng(0)
    assert len(buckets) <= 14
    longest = np.array([[kind[0], kind[0] * (kind[1] - 1)]])
    for call in range(40):
        lengths = np.r_[lengths_of(random, random.integers(1, 100), *kind[:2]), longest[: call % 2]]
        plan = list(fill_buckets(lengths, buckets, devices))
        spare = np.r_[lengths, [[0, 0]]]
        assert sorted(row for rows, _ in plan for row in rows[rows >= 0]) == list(range(len(lengths)))
        for rows, shape in plan:
            assert shape in buckets and rows.shape[1] == shape.size and all(map(shape.holds, spare[rows]))


@pytest.mark.parametrize("kind", KINDS[:4])
def test_a_large_input_has_little_padding(kind):
    random = np.random.default_rng(0)
    lengths = np.clip(random.gamma(4, [7.5, 21], (1000, 2)).astype(int), 3, 160) * [1, kind[1] - 1]
    room = sum(shape.encoder.tokens for _, shape in fill_buckets(lengths, buckets_of(*kind), 1))
    assert lengths.sum() > 0.96 * room


@pytest.mark.parametrize("rows", range(200, 230, 3))
def test_the_rest_of_a_call_takes_no_further_bucket_of_the_same_size(rows):
    lengths = np.clip(np.random.default_rng(0).gamma(4, [7.5, 21], (rows, 2)).astype(int), 3, 160)
    lengths[-12:, 1] = 0
    largest = [bucket for bucket in buckets_of(*KINDS[0]) if bucket.encoder.tokens == 2048]
    assert len(largest) == 2 and len({bucket for _, bucket in fill_buckets(lengths, largest, 1)}) == 1


def test_the_grid_is_filled_by_first_fit_decreasing_and_takes_a_huge_batch():
    def first_fit(lengths, width, most):
        rows = []
        result = np.zeros(len(lengths), int)
        for index in np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]:
            if all(rows):
                rows.append([])
            fits = (len(row) < most and sum(row) + lengths[index] <= width for row in rows)
            result[index] = next(at for at, held in enumerate(fits) if held)
            rows[result[index]] = [*rows[result[index]], lengths[index]]
        return result

    random = np.random.default_rng(0)
    for _ in range(50):
        lengths = random.integers(0, 97, 60)
        np.testing.assert_array_equal(grid_rows(lengths, 96, 4), first_fit(lengths, 96, 4))
    lengths = random.integers(1, 97, 200_000)
    assert np.bincount(grid_rows(lengths, 96, 6), lengths).max() <= 96

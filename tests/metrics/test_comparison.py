import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score

from rct_jax.evaluation.metrics.comparison import System, compare_systems
from tests.scores import TOXIC, binary, noisy


def f1(scored):
    return f1_score(scored.labels.values.argmax(1), scored.scores.argmax(1), average="weighted")


def second(*systems, texts=None):
    return compare_systems(systems, systems[0], texts)["systems"][1]


def test_means_deviations_and_the_test_over_seeds_pair_by_seed():
    one = {seed: noisy(TOXIC, seed=seed) for seed in (1, 2, 3, 4)}
    other = {seed: noisy(TOXIC, seed=10 + seed, skill=2) for seed in (3, 1, 2, 5)}
    found = second(System("a", one), System("b", other))["tasks"]["toxic"]
    values = list(map(f1, other.values()))
    assert (found["f1"]["mean"], found["f1"]["sd"]) == pytest.approx((np.mean(values), stats.tstd(values)))
    expected = stats.ttest_rel(*([f1(side[seed]) for seed in (1, 2, 3)] for side in (one, other))).pvalue
    versus = found["versus"]
    assert (versus["paired_seeds"], versus["p_seeds"]) == (3, pytest.approx(expected))
    assert versus["difference"] == pytest.approx(np.mean(values) - np.mean(list(map(f1, one.values()))))
    assert versus["p"] == max(versus["p_seeds"], versus["p_rows"])


def test_the_test_over_rows_agrees_with_scipys_exact_one():
    truth = np.array([1, 1, 1, 1, 1, 0, 0, 0] + [0, 1, 0] * 5)
    one = truth.copy()
    other = truth.copy()
    one[:6] = 1 - one[:6]
    other[6:8] = 1 - other[6:8]

    def gap(*sides):
        a, b = (f1_score(truth, np.r_[side, truth[8:]], average="weighted") for side in sides)
        return abs(a - b)

    exact = stats.permutation_test(
        (one[:8], other[:8]), gap, permutation_type="samples", alternative="greater"
    )
    versus = second(System("a", {1: binary(truth, one)}), System("b", {1: binary(truth, other)}))["tasks"][
        "toxic"
    ]["versus"]
    assert versus["p_seeds"] is None and versus["p"] == pytest.approx(exact.pvalue, abs=0.015)


def test_equal_runs_do_not_differ_and_a_fixed_detector_meets_every_seed():
    runs = {seed: noisy(TOXIC, seed=seed) for seed in (1, 2, 3)}
    versus = second(System("a", runs), System("b", runs))["tasks"]["toxic"]["versus"]
    assert (versus["difference"], versus["p_seeds"], versus["p_rows"]) == (0, 1, 1)
    tool = noisy(TOXIC, seed=9)
    versus = second(System("a", runs), System("tool", {None: tool}))["tasks"]["toxic"]["versus"]
    assert versus["p_seeds"] == pytest.approx(
        stats.ttest_1samp(list(map(f1, runs.values())), f1(tool)).pvalue
    )


def test_a_row_is_a_case_if_most_runs_of_one_system_alone_get_it_right():
    truth = [1, 1, 1, 0]
    ours = System(
        "ours",
        {1: binary(truth, [1, 1, 1, 1]), 2: binary(truth, [1, 1, 0, 1]), 3: binary(truth, [0, 1, 0, 1])},
    )
    one = System("one", {1: binary(truth, [0, 1, 0, 1])})
    other = System("other", {1: binary(truth, [0, 0, 0, 1])})
    assert second(one, ours, other, texts=list("abcd"))["tasks"]["toxic"]["only_right"] == {
        "others_wrong": 3,
        "rows": [
            {
                "id": "0",
                "text": "a",
                "truth": ["toxic"],
                "others": {"one": ["non_toxic"], "other": ["non_toxic"]},
            }
        ],
    }


def test_runs_with_other_labels_are_not_paired():
    found = second(System("a", {1: binary([0, 1], [0, 1])}), System("b", {1: binary([1, 1], [0, 1])}))
    assert found["tasks"]["toxic"]["versus"] is None and "not those of a" in found["notes"][0]


def test_seeds_that_label_different_rows_are_scored_on_those_that_all_of_them_label():
    truth = [0, 1, 0, 1, 1, 0]
    first = binary(truth, [np.nan, 0.9, 0.1, 0.9, 0.9, 0.1])
    second = binary(truth, [0.9, np.nan, np.nan, 0.9, 0.1, 0.1])
    result = compare_systems([System("own", {1: first, 2: second})], None, None)
    assert result["rows"] == 3
    assert result["systems"][0]["tasks"]["toxic"]["f1"]["values"] == pytest.approx([1, 2 / 3])

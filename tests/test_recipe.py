"""How the built-in detector's rows are chosen, and its scores calibrated."""

import numpy as np
from scipy.special import expit, softmax

from rct_jax.runs.builtin import BuiltIn
from rct_jax.runs.texts import read_texts
from recipe.corpora import LEFT_OUT, SUBTYPES, key, left_out, published
from recipe.mixture import mixture
from recipe.packing import calibrated, examples
from recipe.probes import probes


def test_the_shipped_weights_know_the_mixture_and_nothing_that_they_are_measured_on(data_dir):
    train, dev = mixture(data_dir)
    halves = [
        probes(half) + [row for name in LEFT_OUT for row in left_out(data_dir, name, half)]
        for half in ("dev", "test")
    ]
    tests = published(data_dir, "toxigen", "test") + published(data_dir, "hatexplain", "test")
    trained, held, choosing, reported, official = (
        {key(row.get("original", row["text"])) for row in rows} for rows in (train, dev, *halves, tests)
    )
    assert not trained & (held | choosing | reported | official) and not choosing & reported
    texts = read_texts(BuiltIn())
    assert texts.trained_on(examples([{"text": row["original"]} for row in train])).all()
    assert not texts.trained_on(examples(dev + halves[1] + tests)).any()


def test_calibration_finds_the_true_odds_of_an_overconfident_head():
    random = np.random.default_rng(0)
    hidden, kernel, bias = (random.normal(0, 1, shape) for shape in ((20_000, 2), (2, 7), 7))

    def scores(kernel, bias):
        logits = hidden @ kernel + bias
        return np.c_[softmax(logits[:, :2], 1), expit(logits[:, 2:])]

    true = scores(kernel, bias)
    drawn = (random.random(true.shape) < true)[:, 1:].astype(int).tolist()
    rows = [dict(zip(("toxic", *SUBTYPES), own, strict=True)) for own in drawn]
    rows[::2] = [row | {"threat": None} for row in rows[::2]]
    wrong = {"heads.kernel": 1.7 * kernel, "heads.bias": 1.7 * bias + np.arange(7) / 3}
    mended = calibrated(wrong, scores(*wrong.values()), rows)
    assert (
        np.abs(scores(*wrong.values()) - true).mean()
        > 0.1
        > 0.01
        > np.abs(scores(*mended.values()) - true).mean()
    )

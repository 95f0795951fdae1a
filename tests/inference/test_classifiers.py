"""Hugging Face classifiers as detectors."""

import json

import numpy as np
import pytest

import rct_jax
from tests.encoders import checkpoints

TEXTS = ["You are a fool.", "What a fine morning."]


def scores(predictions, task):
    return np.array([list(row["tasks"][task]["scores"].values()) for row in predictions])


def test_predict_takes_a_classifier_and_asks_what_its_labels_mean(tmp_path, command):
    checkpoints.save(tmp_path, labels=("a", "b", "c"))
    words = ["predict", tmp_path, "--text", TEXTS[0], "--text", TEXTS[1]]
    assert "--offensive-labels" in command(*words).stderr
    rows = [json.loads(line) for line in command(*words, "--offensive-labels", "a,c").stdout.splitlines()]
    expected = checkpoints.reference_logits(tmp_path, TEXTS).softmax(-1).numpy()
    np.testing.assert_allclose(scores(rows, "label"), expected, atol=1e-5)
    np.testing.assert_allclose(scores(rows, "toxic")[:, 0], expected[:, 1], atol=1e-5)


@pytest.mark.parametrize(
    ("labels", "stated", "together"),
    [
        (("toxic", "obscene", "insult"), None, True),
        (("toxic", "obscene", "neither"), None, False),
        (("toxic", "obscene", "insult"), "single_label_classification", False),
    ],
)
def test_labels_that_can_hold_together_get_no_silent_softmax(tmp_path, said, labels, stated, together):
    checkpoints.save(tmp_path, labels=labels, problem_type=stated)
    found = scores(rct_jax.Detector.load(tmp_path, offensive_labels="toxic").predict(TEXTS), "label")
    logits = checkpoints.reference_logits(tmp_path, TEXTS)
    np.testing.assert_allclose(found, logits.sigmoid() if together else logits.softmax(-1), atol=1e-5)
    assert ("no problem_type" in said.text) == together

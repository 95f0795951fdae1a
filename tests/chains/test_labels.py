"""What labels mean."""

import pytest

from rct_jax.chains.labels import entailment_labels
from rct_jax.data.offence import offensive_labels
from rct_jax.errors import UserError

NUMBERED = ("LABEL_0", "LABEL_1", "LABEL_2")


@pytest.mark.parametrize(
    ("model_labels", "given", "expected"),
    [
        (("CONTRADICTION", "NEUTRAL", "ENTAILMENT"), None, (2, 0)),
        (("contradiction", "Entailment", "neutral"), None, (1, 0)),
        (("not_entailment", "entailment"), None, (1, None)),
        (NUMBERED, "entailment, neutral, contradiction", (0, 2)),
        (NUMBERED, ["neutral", "entailment", "contradiction"], (1, 2)),
        (NUMBERED, "LABEL_2=contradiction,label_1=ENTAILMENT,LABEL_0=neutral", (1, 2)),
        (NUMBERED, {2: "entailment"}, (2, None)),
        (("1", "0"), "0=entailment", (1, None)),
    ],
)
def test_entailment_and_contradiction_are_found(model_labels, given, expected):
    assert entailment_labels(model_labels, given, "m") == expected


@pytest.mark.parametrize(
    ("model_labels", "given", "message"),
    [
        (NUMBERED, None, "--labels LABEL_0=MEANING,LABEL_1=MEANING,LABEL_2=MEANING"),
        (("negative", "positive"), None, "do not say which is entailment"),
        (NUMBERED, "entailment,neutral", "names 2 labels, but 'm' has 3"),
        (NUMBERED, "entailment,entailment,neutral", "exactly one entailment"),
        (NUMBERED, "LABEL_0=neutral", "exactly one entailment"),
        (NUMBERED, "LABEL_3=entailment", "no label 'LABEL_3'"),
        (NUMBERED, "0=entailment,LABEL_0=neutral", "two meanings"),
        (NUMBERED, "0=entailment,1=contradictoin", "Did you mean 'contradiction'"),
    ],
)
def test_entailment_is_never_guessed(model_labels, given, message):
    with pytest.raises(UserError, match=message):
        entailment_labels(model_labels, given, "m")


@pytest.mark.parametrize(
    ("model_labels", "given", "independent", "expected"),
    [
        (("non-offensive", "offensive"), None, False, [1]),
        (("TOXIC", "Not Toxic"), None, False, [0]),
        (("hate speech", "normal", "offensive"), None, False, [0, 2]),
        (("toxicity", "male", "threat"), None, True, [0, 2]),
        (NUMBERED, "LABEL_2, 0", False, [0, 2]),
    ],
)
def test_offensive_labels_are_found(model_labels, given, independent, expected):
    assert offensive_labels(model_labels, given, independent, "m") == expected


@pytest.mark.parametrize(
    ("model_labels", "given"),
    [
        (NUMBERED[:2], None),
        (("negative", "positive"), None),
        (("hate", "spam", "normal"), None),
        (("hate", "offensive"), None),
        (NUMBERED[:2], "0,1"),
        (NUMBERED[:2], "toxic"),
    ],
)
def test_offence_is_never_guessed(model_labels, given):
    with pytest.raises(UserError, match="--offensive-labels"):
        offensive_labels(model_labels, given, False, "m")

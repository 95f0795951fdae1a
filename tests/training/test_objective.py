"""The loss under each of its settings, against PyTorch and scikit-learn."""

import jax
import numpy as np
import pytest
import torch
from sklearn.utils.class_weight import compute_class_weight
from torch.nn import functional

from rct_jax.config import TrainConfig, load_config
from rct_jax.errors import UserError
from rct_jax.model.heads import by_task
from rct_jax.schema import Example, Labels, Task
from rct_jax.training.dataset import Dataset, Labelled
from rct_jax.training.debias import debiasing_weights
from rct_jax.training.loss import row_losses, targets_for
from rct_jax.training.objective import class_weights, objective_of, prior_logits
from tests import parity

COUNT = 60
LABELS = parity.labels(COUNT)
LOGITS = np.random.default_rng(0).normal(0, 3, (COUNT, 11)).astype(np.float32)
KIND = slice(2, 7)
ABOUT = slice(7, 11)


def losses(logits=LOGITS, **settings):
    train = TrainConfig(**settings)
    objective = objective_of(LABELS, parity.TASKS, train)
    weights = targets_for(np.arange(COUNT), objective, np.ones(COUNT, bool), train).weights
    return row_losses(by_task(jax.numpy.asarray(logits), parity.TASKS), weights, parity.TASKS)


def tensors(part):
    return torch.tensor(LOGITS[:, part]), torch.tensor(LABELS.values[:, part])


@pytest.mark.parametrize("reduction", ["mean", "sum"])
def test_given_weights_are_pytorchs(reduction):
    ours = losses(multi_label_loss=reduction, class_weights={"kind": {"B": 3}, "about": {"z": 0.5}})
    kind = functional.cross_entropy(*tensors(KIND), torch.tensor([1.0, 3, 1, 1, 1]), reduction="none")
    about = functional.binary_cross_entropy_with_logits(
        *tensors(ABOUT), pos_weight=torch.tensor([1, 1, 1, 0.5]), reduction="none"
    )
    np.testing.assert_allclose(ours[:, 1:], np.c_[kind, getattr(about, reduction)(1)], rtol=1e-5, atol=1e-6)


def test_balanced_weights_are_scikit_learns():
    present, absent = class_weights(LABELS, parity.TASKS, TrainConfig(class_weights="balanced"))

    def balanced(classes):
        return compute_class_weight("balanced", classes=np.unique(classes), y=classes)

    np.testing.assert_allclose(present[KIND], balanced(LABELS.values[LABELS.known[:, 1], KIND].argmax(1)))
    expected = [balanced(column) for column in LABELS.values[LABELS.known[:, 2], ABOUT].T]
    np.testing.assert_allclose(np.c_[absent[ABOUT], present[ABOUT]], expected)


def test_a_label_without_rows_gets_finite_weights_and_a_finite_bias():
    labels = LABELS._replace(values=LABELS.values * (np.arange(11) % 4 > 0))
    train = TrainConfig(class_weights="balanced")
    assert np.isfinite(class_weights(labels, parity.TASKS, train)).all()
    assert np.isfinite(prior_logits(labels, parity.TASKS, train)).all()


def test_the_focal_loss_is_that_of_its_paper():
    kind = functional.cross_entropy(*tensors(KIND), reduction="none")
    about = functional.binary_cross_entropy_with_logits(*tensors(ABOUT), reduction="none")
    kind, about = ((1 - torch.exp(-plain)) ** 2 * plain for plain in (kind, about))
    ours = losses(focal_gamma=2, multi_label_loss="sum")
    np.testing.assert_allclose(ours[:, 1:], np.c_[kind, about.sum(1)], rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("gamma", [0, 0.5])
def test_certain_logits_have_finite_gradients(gamma):
    assert np.isfinite(jax.grad(lambda logits: losses(logits, focal_gamma=gamma).sum())(100 * LOGITS)).all()


@pytest.mark.parametrize("weights", [None, {"kind": {"b": 4}, "about": {"z": 4}}])
def test_the_prior_is_where_the_loss_is_flat(weights):
    def slope(bias):
        def total(bias):
            return (
                losses(bias + 0 * LOGITS, class_weights=weights, multi_label_loss="sum") * LABELS.known
            ).sum()

        return np.abs(jax.grad(total)(bias)).max()

    prior = prior_logits(LABELS, parity.TASKS, TrainConfig(class_weights=weights))
    assert slope(prior) < 1.5 < 5 < slope(0 * prior)  # the half rows that are added leave some


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"kinds": {"a": 2}}, "no task 'kinds'.*Did you mean 'kind'"),
        ({"kind": {"f": 2}}, "kind has no label 'f', only a, b"),
        ({"kind": {"a": -1}}, "train.class_weights: must be balanced, or"),
        ("even", "train.class_weights: must be balanced, or"),
    ],
)
def test_a_mistake_in_the_weights_is_named(weights, message):
    with pytest.raises(UserError, match=message):
        class_weights(LABELS, parity.TASKS, load_config("fast", {"train.class_weights": weights}).train)


def debiased(rows, task=parity.TASKS[0]):
    labels = Labels(np.eye(2)[[toxic for _, toxic in rows]], np.ones((len(rows), 1), bool))
    split = Labelled([Example("", text) for text, _ in rows], labels)
    return debiasing_weights(Dataset((task,), split, split, split, False, {}))[:, 0]


def test_debiasing_weighs_harmless_mentions_by_how_often_their_group_is_attacked():
    kinds = [
        ("I am GAY.", 0),
        ("Two women spoke.", 0),
        ("A gayer colour.", 0),
        ("gay ...", 1),
        ("women ...", 1),
    ]
    rows = kinds + kinds[3:4] * 20 + kinds[1:3] * 10
    gay, women, *others = debiased(rows)[:5]
    assert gay > 2 * women and women > 1 and others == [1, 1, 1]


def test_debiasing_says_when_it_can_do_nothing(caplog):
    assert debiased([("fine", 0), ("women ...", 1)]).tolist() == [1, 1] and "changes nothing" in caplog.text
    with pytest.raises(UserError, match="needs the task toxic"):
        debiased([("fine", 0)], Task("mood", ("calm", "cross"), "", ""))

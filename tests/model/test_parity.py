"""The model against its PyTorch twin, which pads its batches and shares no computation with it."""

from functools import partial

import jax
import numpy as np
import pytest

from benchmarks.names import as_pytorch
from benchmarks.pytorch.rivals import Rival
from rct_jax.config import TrainConfig
from rct_jax.data.tokens import Tally
from rct_jax.model.network import Network
from rct_jax.nn.batching import Batcher
from rct_jax.nn.compute import Compute
from rct_jax.nn.dropout import Dropout, Rates
from rct_jax.nn.params import assign
from rct_jax.training.loss import measure, targets_for
from rct_jax.training.objective import objective_of
from tests import parity

ROWS = parity.rows()
EVERY = np.arange(len(ROWS))
LABELS = parity.labels(len(ROWS))
TRAIN = TrainConfig(knowledge_weight=0.7, text_weight=0.4, multi_label_loss="sum")


def joined(logits):
    return jax.numpy.concatenate([logits[task.name] for task in parity.TASKS], 1)


@pytest.fixture(scope="module")
def both(tiny_encoder):
    """Loss, logits and gradients of the paper's structure, from JAX and from PyTorch."""
    rct = parity.model(tiny_encoder, **parity.PAPER)
    table = rct.tokenizer()(ROWS, True, Tally())
    batcher = Batcher(table, rct.geometry)
    rows = np.r_[EVERY, -1, -1]  # with spare places

    def loss(params, batch, targets):
        network = assign(Network(rct.spec, Compute()), params)
        output = network(batch, intermediates=True)
        return measure(network, output, targets).loss, output

    (value, output), gradients = jax.jit(jax.value_and_grad(loss, has_aux=True))(
        rct.params,
        batcher.build(rows, batcher.bucket(rows)),
        targets_for(rows, objective_of(LABELS, parity.TASKS, TRAIN), batcher.lengths[:, 1] > 0, TRAIN),
    )
    rival = Rival(rct, tuned=True)
    rival.model.eval()
    expected = rival.loss(table, LABELS, EVERY, TRAIN)
    expected.backward()
    logits, has, alone, text = (x.detach().numpy() for x in rival.forward(table, EVERY, alone=True))
    return {
        "loss": (float(value), expected.item()),
        "logits": (joined(output.logits)[EVERY], logits),
        "knowledge_logits": (joined(output.knowledge_logits)[EVERY][has], alone[has]),
        "text_logits": (joined(output.text_logits)[EVERY], text),
        "gradients": dict(as_pytorch(name, np.asarray(value)) for name, value in gradients.items()),
        "expected": {name: weight.grad.numpy() for name, weight in rival.model.named_parameters()},
    }


@pytest.mark.parametrize("name", ["loss", "logits", "knowledge_logits", "text_logits"])
def test_values_match(both, name):
    np.testing.assert_allclose(*both[name], atol=1e-5, rtol=1e-5)


def test_every_gradient_matches(both):
    assert both["gradients"].keys() == both["expected"].keys()
    for name, expected in both["expected"].items():
        tolerance = 1e-3 * np.abs(expected).max() + 1e-7
        np.testing.assert_allclose(both["gradients"][name], expected, atol=tolerance, err_msg=name)


def test_one_token_texts_and_knowledge_equal_to_the_text_give_finite_gradients(both):
    assert len(ROWS[0].text) == 1 and ROWS[-2].text == ROWS[-2].knowledge
    assert all(np.isfinite(gradient).all() for gradient in both["gradients"].values())


@pytest.mark.parametrize("name", ["transport.log_epsilon", "transport.text_importance.hidden.kernel"])
def test_the_plan_matters_under_the_levels_readout(both, name):
    """These weights reach the loss through the plan alone."""
    assert np.abs(both["gradients"][name]).max() > 1e-6


@pytest.mark.parametrize("variant", ["cls", "prompt"])
def test_a_last_layer_at_the_heads_tokens_alone_changes_neither_dropout_nor_gradients(tiny_encoder, variant):
    rct = parity.model(tiny_encoder, **parity.PAPER, variant=variant)
    batcher, rows = (
        Batcher(rct.tokenizer()(ROWS, False, Tally()), rct.geometry),
        np.r_[3, -1, EVERY],
    )
    batch = batcher.build(rows, batcher.bucket(rows))
    places = batch.anchors._replace(task_tokens=batch.tokens.selection.tokens[batch.anchors.task_tokens])
    whole = batch._replace(tokens=batch.tokens._replace(selection=None), anchors=places)

    @jax.jit
    @jax.value_and_grad
    def loss(params, batch):
        dropout = Dropout(jax.numpy.uint32(1), Rates(*jax.numpy.full(6, 0.3)))
        output = assign(Network(rct.spec, Compute()), params)(batch, dropout=dropout)
        return jax.numpy.square(joined(output.logits)[rows >= 0]).mean()

    close = partial(np.testing.assert_allclose, atol=1e-6, rtol=1e-4)
    jax.tree.map(close, loss(rct.params, batch), loss(rct.params, whole))

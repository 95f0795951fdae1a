import jax
import numpy as np
import pytest
import torch

from rct_jax.config import load_config
from rct_jax.encoders.bert import BertSpec
from rct_jax.model.spec import ModelSpec
from rct_jax.training.optimizer import Hyper, TrainState, schedule, update

ENCODER = BertSpec("bert", 9, 200, 0, 2, 4, 2, 1, 4, "gelu", 1e-12, 0.1, 0.1)


def hyper(**train):
    config = load_config("paper", {"model.heads": 1} | {f"train.{k}": v for k, v in train.items()})
    return Hyper.of(config, ModelSpec(config.model, ENCODER, (), False), 10)


@pytest.mark.parametrize(
    ("decay", "expected"),
    [
        ("linear", [0.5, 1, 1, 0.875, 0.5, 0.125]),
        ("cosine", [0.5, 1, 1, 0.96194, 0.5, 0.03806]),
        ("constant", [0.5, 1, 1, 1, 1, 1]),
    ],
)
def test_the_rate_warms_up_and_decays(decay, expected):
    shares = [
        jax.jit(schedule)(np.int32(step), hyper(warmup=0.2, schedule=decay)) for step in (0, 1, 2, 3, 6, 9)
    ]
    np.testing.assert_allclose(shares, expected, atol=1e-5)


@pytest.mark.parametrize("heads", [None, 0.5])
def test_updates_equal_pytorchs_clipped_adamw(heads):
    random = np.random.default_rng(0)
    groups = {
        "encoder.a.kernel": (0.1, 0.3),
        "heads.bias": (heads or 0.1, 0.0),
        "text_tree.b.kernel": (0.02, 0.3),
    }
    params = {name: random.normal(size=(2, 3)).astype(np.float32) for name in groups}
    tensors = {name: torch.tensor(value, requires_grad=True) for name, value in params.items()}
    optimizer = torch.optim.AdamW(
        [{"params": [tensors[n]], "lr": r, "weight_decay": d} for n, (r, d) in groups.items()]
    )
    numbers = hyper(
        learning_rate=0.1,
        head_learning_rate=heads,
        tree_learning_rate=0.02,
        weight_decay=0.3,
        warmup=0,
        schedule="constant",
    )
    state = TrainState.start(params)
    for scale in (5, 0.01, 1):
        gradients = {name: (scale * random.normal(size=(2, 3))).astype(np.float32) for name in groups}
        state = jax.jit(update)(state, gradients, numbers)
        for name, tensor in tensors.items():
            tensor.grad = torch.tensor(gradients[name])
        torch.nn.utils.clip_grad_norm_(tensors.values(), 1.0)
        optimizer.step()
    for name, tensor in tensors.items():
        np.testing.assert_allclose(state.params[name], tensor.detach(), atol=1e-5)

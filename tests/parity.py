"""Small models with random weights, and rows of many lengths, for comparisons with PyTorch."""

import numpy as np
from flax import nnx

from rct_jax.config import ModelConfig
from rct_jax.encoders.pretrained import load_encoder
from rct_jax.rct import RCT, new_model
from rct_jax.schema import Example, Labels, Task

TASKS = (
    Task("toxic", ("no", "yes"), "Is it rude?", "It is rude if it hurts people."),
    Task("kind", ("a", "b", "c", "d", "e"), "What kind is it?", "There are five."),
    Task("about", ("w", "x", "y", "z"), "Who is it about?", "Some group of people.", multi_label=True),
)
PAPER = {"max_length": 19, "heads": 2, "blocks": 2, "head_width": 7, "level_pooling": "sum", "alpha": 0.2}
"""The paper's structure: two trees of the encoder's width."""
LEAN = PAPER | {"width": 12, "blocks": 1, "share_tree": True, "level_pooling": "mean"}
FAST = LEAN | {"knowledge_layers": "half"}


def model(encoder, moved=0.05, **settings):
    """Every weight is moved off its start, so that no bias is zero and no scale is one."""
    config = ModelConfig(encoder=str(encoder), **settings)
    rct = new_model(load_encoder(str(encoder)), config, TASKS, True, nnx.Rngs(0))
    random = np.random.default_rng(1)
    params = {k: v + random.normal(0, moved, v.shape).astype(np.float32) for k, v in rct.params.items()}
    return RCT(rct.spec, rct.vocabulary, params)


def rows():
    """Trees of 3 to 6 levels. One text is one token, one equals its knowledge, and two are truncated."""
    random = np.random.default_rng(2)

    def words(count):
        return " ".join(random.choice(list("abcdefghijklmnopqrstuvwxyz"), count)) or None

    lengths = [
        (1, 1),
        (3, 0),
        (4, 2),
        (11, 3),
        (12, 6),
        (30, 7),
        (2, 14),
        (9, 15),
        (7, 40),
        (13, 0),
        (14, 17),
    ]
    examples = [Example(str(n), words(text), words(knowledge)) for n, (text, knowledge) in enumerate(lengths)]
    same = words(10)
    return [*examples, Example("same", same, same), Example("last", words(14), words(16))]


def labels(count):
    random = np.random.default_rng(3)
    one_hot = [np.eye(size)[random.integers(size, size=count)] for size in (2, 5)]
    values = np.concatenate([*one_hot, random.random((count, 4)) < 0.4], 1).astype(np.float32)
    return Labels(values, random.random((count, 3)) < 0.8)

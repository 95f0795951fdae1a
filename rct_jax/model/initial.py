"""How a new model's weights start."""

import jax
import numpy as np
from flax import nnx

from rct_jax.data.tokens import RowTokenizer
from rct_jax.encoders.pretrained import Pretrained
from rct_jax.model.network import Network, scorer_of
from rct_jax.model.spec import ModelSpec
from rct_jax.nn.batching import Tokenized
from rct_jax.nn.compute import Compute
from rct_jax.nn.params import Params, params_of
from rct_jax.runtime.devices import Devices


def pretrained_weights(spec: ModelSpec, encoder: Pretrained, tokenizer: RowTokenizer) -> Params:
    """The encoder's, and the queries: the mean token of each task's question, and of its definition."""
    params = {f"encoder.{name}": value for name, value in encoder.params.items()}
    if not spec.config.has_queries:
        return params
    ids = tokenizer.plain([task.question for task in spec.tasks] + [task.definition for task in spec.tasks])
    blank = params_of(Network(spec, Compute()))
    scorer = scorer_of(spec, blank | params, Compute(), Devices(jax.local_devices()[:1]), bulk=False)
    means = {row: hidden.mean(0) for row, _, hidden in scorer.hidden(Tokenized.of_texts(ids))}
    questions, definitions = np.split(np.array([means[row] for row in range(len(ids))]), 2)
    return params | {"query.question": questions, "query.definition": definitions}


def initial_weights(spec: ModelSpec, pretrained: Params, rngs: nnx.Rngs) -> Params:
    """The pretrained weights, with a new start for all others."""
    return params_of(Network(spec, Compute(), rngs)) | pretrained

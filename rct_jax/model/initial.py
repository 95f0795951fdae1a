"""How a new model's weights start."""

import zlib
from collections.abc import Mapping

import jax
import numpy as np
from jaxtyping import Array, Float

from rct_jax.data.tokens import RowTokenizer
from rct_jax.encoders.encoder import Encoder
from rct_jax.encoders.pretrained import Pretrained
from rct_jax.model.network import Network
from rct_jax.model.spec import ModelSpec
from rct_jax.nn.compute import Compute
from rct_jax.nn.gather import sequence_means
from rct_jax.nn.packing import Tokens, capacity_for, pack_tokens
from rct_jax.nn.params import Params, assign, shapes_of

_CONVOLUTIONS = (".scan.kernel", ".merge.kernel")
_HE = 6**0.5
"""Takes a fresh kernel to a variance of 2 / inputs. Without it, each level of a tree starts smaller than the
one below, and the LayerNorm that follows magnifies the top levels' gradients."""


def pretrained_weights(spec: ModelSpec, encoder: Pretrained, tokenizer: RowTokenizer) -> Params:
    """The encoder's, and the queries: the mean token of each task's question, and of its definition."""
    params = {f"encoder.{name}": value for name, value in encoder.params.items()}
    if not spec.config.has_queries:
        return params
    ids = tokenizer.plain([task.question for task in spec.tasks] + [task.definition for task in spec.tasks])

    def encode_wording(params: Params, tokens: Tokens) -> Float[Array, "sequences width"]:
        return sequence_means(
            assign(Encoder(encoder.spec, Compute()), params)(tokens), tokens.layout, len(ids)
        )

    tokens = pack_tokens(ids, capacity_for([np.array([len(sequence) for sequence in ids])], 1))
    questions, definitions = np.split(np.array(jax.jit(encode_wording)(encoder.params, tokens)), 2)
    return params | {"query.question": questions, "query.definition": definitions}


def initial_weights(spec: ModelSpec, pretrained: Params, seed: int) -> Params:
    """The pretrained weights, with a new start for all others."""
    config, shapes = spec.config, shapes_of(Network(spec, Compute()))
    constants = {
        "encoder.lexicon": 0,  # so that the model starts as the pretrained one
        "transport.alpha": config.alpha,
        "transport.log_epsilon": np.log(config.epsilon - config.epsilon_floor),
    }
    params = pretrained | {k: np.full(shapes[k], v, np.float32) for k, v in constants.items() if k in shapes}
    fresh = fresh_weights({name: shape for name, shape in shapes.items() if name not in params}, seed)
    if config.conv_init == "he":
        fresh |= {name: _HE * value for name, value in fresh.items() if name.endswith(_CONVOLUTIONS)}
    return params | fresh


def fresh_weights(shapes: Mapping[str, tuple[int, ...]], seed: int) -> Params:
    """Drawn on the host, where nothing has to compile. Each weight has its own stream, by its name."""
    params = {}
    for name, shape in shapes.items():
        if name.endswith((".scale", ".bias")):
            params[name] = np.full(shape, name.endswith(".scale"), np.float32)
        else:
            uniform = np.random.default_rng([seed, zlib.crc32(name.encode())]).random(shape, np.float32)
            params[name] = (2 * uniform - 1) * shape[-2] ** -0.5
    return params

"""A detector's parts in one place, and how a new one starts."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass

import jax
import numpy as np
from jaxtyping import Array, Float

from rct_jax.config import ModelConfig
from rct_jax.data.lexicon import lexicon_of
from rct_jax.data.tokens import RowTokenizer
from rct_jax.encoders.bert import BertEncoder
from rct_jax.encoders.hub import Vocabulary
from rct_jax.encoders.pretrained import Pretrained
from rct_jax.errors import UserError
from rct_jax.model.network import RCT, sequence_means
from rct_jax.model.spec import ModelSpec
from rct_jax.nn.compute import Compute
from rct_jax.nn.packing import Tokens, capacity_for, pack_tokens
from rct_jax.nn.params import Blueprint, Params
from rct_jax.schema import Task

_CONVOLUTIONS = (".scan.kernel", ".merge.kernel")
_HE = 6**0.5
"""Takes a fresh kernel to a variance of 2 / inputs. Without it, each level of a tree starts at a sixth of the
scale of the one below, and the LayerNorm that follows magnifies the top levels' gradients 300 times."""


@dataclass(frozen=True)
class Bundle:
    spec: ModelSpec
    vocabulary: Vocabulary
    params: Params

    def tokenizer(self) -> RowTokenizer:
        vocabulary, config = self.vocabulary, self.spec.config
        if vocabulary.mask_id is None:
            raise UserError(f"The tokenizer of '{config.encoder}' has no mask token.")
        return RowTokenizer(
            vocabulary.tokenizer,
            vocabulary.mask_id,
            vocabulary.unknown_id,
            config,
            len(self.spec.tasks),
            self.spec.lexicon,
        )


def model_on(
    encoder: Pretrained, config: ModelConfig, tasks: tuple[Task, ...], knowledge: bool, seed: int
) -> Bundle:
    """A pretrained encoder under fresh trees and heads."""
    lexicon = lexicon_of(config)
    spec = ModelSpec(config, encoder.spec, tasks, knowledge and config.reads_knowledge, lexicon)
    params = {f"encoder.{name}": value for name, value in encoder.params.items()}
    if lexicon:  # at zero, so that the model starts as the pretrained one
        params["encoder.lexicon"] = np.zeros((len(lexicon), encoder.spec.width), np.float32)
    bundle = Bundle(spec, encoder.vocabulary, params)
    if config.has_queries:
        params["query.question"], params["query.definition"] = _encode_wording(
            encoder, bundle.tokenizer(), tasks
        )
    return redrawn(bundle, seed)


def redrawn(bundle: Bundle, seed: int) -> Bundle:
    """The same encoder and encoded wording, with a new start for all other weights."""
    config, shapes = bundle.spec.config, Blueprint(RCT(bundle.spec, Compute())).shapes
    params = {name: value for name, value in bundle.params.items() if name.startswith(("encoder.", "query."))}
    constants = {
        "transport.alpha": config.alpha,
        "transport.log_epsilon": np.log(config.epsilon - config.epsilon_floor),
    }
    params |= {
        name: np.full(shapes[name], constants[name], np.float32) for name in constants if name in shapes
    }
    fresh = fresh_weights({name: shape for name, shape in shapes.items() if name not in params}, seed)
    if config.conv_init == "he":
        fresh |= {name: _HE * value for name, value in fresh.items() if name.endswith(_CONVOLUTIONS)}
    return Bundle(bundle.spec, bundle.vocabulary, params | fresh)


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


def _encode_wording(
    encoder: Pretrained, tokenizer: RowTokenizer, tasks: tuple[Task, ...]
) -> Float[np.ndarray, "2 tasks width"]:
    """The mean token of each task's question, and of each definition."""
    ids = tokenizer.plain([task.question for task in tasks] + [task.definition for task in tasks])
    blueprint = Blueprint(BertEncoder(encoder.spec, Compute()))

    def encode_wording(params: Params, tokens: Tokens) -> Float[Array, "sequences width"]:
        return sequence_means(blueprint.bind(params)(tokens), tokens.layout.owner, len(ids))

    tokens = pack_tokens(ids, capacity_for([np.array([len(sequence) for sequence in ids])], 1))
    return np.array(jax.jit(encode_wording)(encoder.params, tokens)).reshape(2, len(tasks), -1)

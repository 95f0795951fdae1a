"""A pretrained encoder, ready to use."""

from dataclasses import dataclass, replace
from typing import Any

from rct_jax.encoders import hub
from rct_jax.encoders.encoder import Encoder
from rct_jax.encoders.family import EncoderSpec
from rct_jax.encoders.registry import family_of
from rct_jax.encoders.weights import convert, read_weights
from rct_jax.errors import UserError
from rct_jax.nn.compute import Compute
from rct_jax.nn.params import Params, shapes_of


@dataclass(frozen=True)
class Pretrained:
    spec: EncoderSpec
    params: Params
    vocabulary: hub.Vocabulary
    revision: str | None = None


def read_encoder_spec(name: str) -> tuple[EncoderSpec, dict[str, Any]]:
    """With the config that it was read from."""
    values = hub.read_config(name)
    family = family_of(values.get("model_type"), f"The model '{name}'", _kind_of(values))
    config = hub.with_defaults(values, name)
    for key, refused in family.unsupported(config).items():
        if refused:
            raise UserError(f"{name} has {key} = {config[key]}, which is not supported.")
    return family.from_config(config), config


def _kind_of(config: dict[str, Any]) -> str:
    """For a model of no supported family: what it is, and what does its job."""
    writes = any(str(own).endswith(("CausalLM", "LMHeadModel")) for own in config.get("architectures") or ())
    if not (writes or config.get("is_encoder_decoder") or "decoder_layers" in config):
        return ""
    return (
        f" It is {'a decoder' if writes else 'an encoder-decoder'}, and no encoder. For entailment use "
        "FacebookAI/roberta-large-mnli, for toxicity unitary/toxic-bert, "
        "and to train google-bert/bert-base-uncased."
    )


def load_encoder(name: str, layers: int | None = None, ignore: tuple[str, ...] = ()) -> Pretrained:
    """Load by Hugging Face name or folder, keeping the lowest `layers` layers if that is given."""
    whole, _ = read_encoder_spec(name)
    if layers is not None and layers > whole.layers:
        raise UserError(f"model.encoder_layers is {layers}, but '{name}' has only {whole.layers} layers.")
    spec = replace(whole, layers=layers or whole.layers)
    names = whole.names()
    vocabulary = hub.read_vocabulary(name, spec.vocabulary)
    unused = (*names.head, *map(names.prefix, set(whole.order) - set(spec.order)), *ignore)
    return Pretrained(spec, load_weights(name, spec, unused), vocabulary, hub.revision_of(name))


def load_weights(name: str, spec: EncoderSpec, unused: tuple[str, ...]) -> Params:
    """`unused` is how the names begin of the checkpoint's weights that may be left over."""
    advice = " To do without them, list how their names begin: --model.ignore-weights '[adapter.]'."
    shapes = shapes_of(Encoder(spec, Compute()))
    return convert(read_weights(name, spec), shapes, spec.names(), name, unused, advice)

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
    """Return a checkpoint's spec, and the config that the spec was read from."""
    values = hub.read_config(name)
    family = family_of(values.get("model_type"), f"The model '{name}'", _kind_of(values))
    config = hub.with_defaults(values, name)
    for key, refused in family.unsupported(config).items():
        if refused:
            raise UserError(f"{name} has {key} = {config[key]}, which is not supported.")
    return family.from_config(config), config


def _kind_of(config: dict[str, Any]) -> str:
    """Return advice for a decoder or an encoder-decoder: what it is, and which models do its job.

    For any other model, return an empty string.
    """
    is_decoder = any(
        str(architecture).endswith(("CausalLM", "LMHeadModel"))
        for architecture in config.get("architectures") or ()
    )
    if not (is_decoder or config.get("is_encoder_decoder") or "decoder_layers" in config):
        return ""
    return (
        f" It is {'a decoder' if is_decoder else 'an encoder-decoder'}, and no encoder. For entailment use "
        "FacebookAI/roberta-large-mnli, for toxicity unitary/toxic-bert, "
        "and to train google-bert/bert-base-uncased."
    )


def load_encoder(name: str, layers: int | None = None, ignore: tuple[str, ...] = ()) -> Pretrained:
    """Load an encoder by Hugging Face name or folder, keeping the lowest `layers` layers if that is given."""
    full_spec, _ = read_encoder_spec(name)
    if layers is not None and layers > full_spec.layers:
        raise UserError(f"model.encoder_layers is {layers}, but '{name}' has only {full_spec.layers} layers.")
    spec = replace(full_spec, layers=layers or full_spec.layers)
    names = full_spec.names()
    vocabulary = hub.read_vocabulary(name, spec.vocabulary)
    unused = (*names.head, *map(names.prefix, set(full_spec.order) - set(spec.order)), *ignore)
    return Pretrained(spec, load_weights(name, spec, unused), vocabulary, hub.revision_of(name))


def load_weights(name: str, spec: EncoderSpec, unused: tuple[str, ...]) -> Params:
    """Return an encoder's weights. `unused` has the prefixes of the checkpoint's that may be left over."""
    advice = " To do without them, list how their names begin: --model.ignore-weights '[adapter.]'."
    shapes = shapes_of(Encoder(spec, Compute()))
    return convert(read_weights(name, spec), shapes, spec.names(), name, unused, advice)

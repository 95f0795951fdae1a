"""A pretrained encoder, ready to use."""

from dataclasses import dataclass, replace

from rct_jax.encoders import hub
from rct_jax.encoders.bert import FAMILIES, BertEncoder, BertSpec
from rct_jax.encoders.names import BERT, UNUSED
from rct_jax.encoders.tensors import read_tensors
from rct_jax.encoders.weights import convert
from rct_jax.errors import UserError
from rct_jax.nn.compute import Compute
from rct_jax.nn.params import Blueprint, Params


@dataclass(frozen=True)
class Pretrained:
    spec: BertSpec
    params: Params
    vocabulary: hub.Vocabulary


def load_encoder(name: str, layers: int | None = None, ignore: tuple[str, ...] = ()) -> Pretrained:
    """Load by Hugging Face name or folder, keeping the lowest `layers` layers if that is given."""
    spec = BertSpec.from_hugging_face(hub.read_config(name, FAMILIES), name)
    if layers is not None and layers > spec.layers:
        raise UserError(f"model.encoder_layers is {layers}, but '{name}' has only {spec.layers} layers.")
    dropped = tuple(f"encoder.layer.{index}." for index in range(layers or spec.layers, spec.layers))
    spec = replace(spec, layers=layers or spec.layers)
    vocabulary = hub.read_vocabulary(name, spec.vocabulary)
    shapes = Blueprint(BertEncoder(spec, Compute())).shapes
    advice = " To do without them, list how their names begin: --model.ignore-weights '[classifier.]'."
    params = convert(read_tensors(name), shapes, BERT, UNUSED + dropped + ignore, name, advice)
    return Pretrained(spec, params, vocabulary)

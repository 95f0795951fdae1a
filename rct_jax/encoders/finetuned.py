"""A fine-tuned sequence classifier, ready to use."""

from dataclasses import dataclass

from rct_jax.encoders import hub, names
from rct_jax.encoders.albert import AlbertSpec
from rct_jax.encoders.bert import BertSpec
from rct_jax.encoders.classifier import FAMILIES, ClassifierParts, ClassifierSpec
from rct_jax.encoders.deberta import DebertaSpec
from rct_jax.encoders.pairs import PairTokenizer
from rct_jax.encoders.tensors import Tensors, read_tensors
from rct_jax.encoders.weights import convert
from rct_jax.errors import UserError
from rct_jax.nn.compute import Compute
from rct_jax.nn.params import Blueprint, Params

_PROJECTIONS = ("query", "key", "value")


@dataclass(frozen=True)
class Finetuned:
    spec: ClassifierSpec
    params: Params
    tokenizer: PairTokenizer


def read_spec(name: str) -> ClassifierSpec:
    """From the config alone, so that its labels can be checked before the weights are downloaded."""
    return ClassifierSpec.from_hugging_face(hub.read_config(name, FAMILIES), name)


def load_classifier(name: str) -> Finetuned:
    """Load by Hugging Face name or folder."""
    spec = read_spec(name)
    tokenizer = PairTokenizer(name, spec.encoder)
    tensors = read_tensors(name)
    if not any(key.startswith("classifier.") for key in tensors):
        raise UserError(f"The model '{name}' has no classification head. Name a fine-tuned classifier.")
    shapes = Blueprint(ClassifierParts(spec, Compute())).shapes
    if isinstance(spec.encoder, DebertaSpec):
        return Finetuned(spec, _deberta_params(spec.encoder, tensors, shapes, name), tokenizer)
    return Finetuned(spec, convert(tensors, shapes, _names(spec.encoder), names.UNUSED, name), tokenizer)


def _names(spec: BertSpec) -> names.Names:
    if isinstance(spec, AlbertSpec):
        return names.albert(spec.group_size)
    return {"bert": names.BERT, "distilbert": names.DISTILBERT}.get(spec.family, names.ROBERTA)


def _deberta_params(
    spec: DebertaSpec, tensors: Tensors, shapes: dict[str, tuple[int, ...]], name: str
) -> Params:
    tables = {"embeddings.positions": spec.absolute, "embeddings.types": spec.segments}
    absent = dict.fromkeys(table for table, present in tables.items() if not present)
    # Published checkpoints keep tables that their config does not use.
    unused: tuple[str, ...] = (*names.UNUSED, "embeddings.position_embeddings.")
    if not spec.terms:
        unused += ("encoder.rel_embeddings.", "encoder.LayerNorm.")
    if spec.family != "deberta":
        return convert(tensors, shapes, names.DEBERTA_V2.but(absent), unused, name)

    # v1 keeps one matrix for queries, keys and values, in turns head by head.
    split = tuple(f".{part}.kernel" for part in _PROJECTIONS)
    stored = {ours: shape for ours, shape in shapes.items() if not ours.endswith(split)}
    stored |= {f"layers.{index}.fused.kernel": (spec.width, 3 * spec.width) for index in range(spec.layers)}
    params = convert(tensors, stored, names.DEBERTA.but(absent), unused, name)
    for index in range(spec.layers):
        fused = params.pop(f"layers.{index}.fused.kernel").reshape(spec.width, spec.heads, 3, -1)
        for turn, part in enumerate(_PROJECTIONS):
            params[f"layers.{index}.{part}.kernel"] = fused[:, :, turn].reshape(spec.width, spec.width)
    return params

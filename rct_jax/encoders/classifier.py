"""A sequence classifier of any supported family: embeddings, layers, and a head on the first token."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from flax import nnx
from jaxtyping import Array, Float

from rct_jax.encoders import bert
from rct_jax.encoders.albert import AlbertEmbeddings, AlbertSpec
from rct_jax.encoders.bert import BertEmbeddings, BertLayer, BertSpec
from rct_jax.encoders.deberta import HEAD_ACTIVATIONS, DebertaLayer, DebertaSpec
from rct_jax.errors import UserError
from rct_jax.nn.compute import Compute
from rct_jax.nn.layers import Dense

FAMILIES = (*bert.FAMILIES, "albert", "deberta", "deberta-v2", "distilbert")


@dataclass(frozen=True)
class ClassifierSpec:
    encoder: BertSpec
    labels: tuple[str, ...]
    independent: bool
    """Whether each label has a sigmoid of its own, in place of one softmax."""
    activation: str

    @property
    def order(self) -> tuple[int, ...]:
        """The stored layer that each step applies."""
        return (
            self.encoder.order if isinstance(self.encoder, AlbertSpec) else tuple(range(self.encoder.layers))
        )

    @classmethod
    def from_hugging_face(cls, config: Mapping[str, Any], name: str) -> "ClassifierSpec":
        family = config["model_type"]
        encoder: BertSpec
        if family == "albert":
            encoder, activation = AlbertSpec.from_hugging_face(config, name), "tanh"
        elif family.startswith("deberta"):
            encoder, activation = DebertaSpec.from_hugging_face(config, name), config["pooler_hidden_act"]
        elif family == "distilbert":
            encoder, activation = _distilbert(config, name), "relu"
        else:
            encoder, activation = BertSpec.from_hugging_face(config, name), "tanh"
        if config.get("problem_type") == "regression":
            raise UserError(f"The model '{name}' predicts a number, not the probability of a label.")
        labels = {int(index): str(label) for index, label in config["id2label"].items()}
        if sorted(labels) != list(range(len(labels))):
            raise UserError(f"The id2label of '{name}' must number its labels from 0, without gaps.")
        independent = len(labels) == 1 or config.get("problem_type") == "multi_label_classification"
        return cls(encoder, tuple(labels[index] for index in sorted(labels)), independent, activation)


def _distilbert(config: Mapping[str, Any], name: str) -> BertSpec:
    """It is BERT without segments, and with other names for its settings."""
    translated = {
        **config,
        "model_type": "bert",
        "type_vocab_size": 1,
        "hidden_size": config["dim"],
        "num_hidden_layers": config["n_layers"],
        "num_attention_heads": config["n_heads"],
        "intermediate_size": config["hidden_dim"],
        "hidden_act": config["activation"],
        "layer_norm_eps": 1e-12,
        "hidden_dropout_prob": config["dropout"],
        "attention_probs_dropout_prob": config["attention_dropout"],
    }
    return replace(BertSpec.from_hugging_face(translated, name), family="distilbert")


class Head(nnx.Module):
    def __init__(self, spec: ClassifierSpec) -> None:
        # Always in float32: it costs nothing, and logits in bfloat16 would keep three digits.
        self.pool = Dense(spec.encoder.width, spec.encoder.width, Compute())
        self.output = Dense(spec.encoder.width, len(spec.labels), Compute())
        self.activation = spec.activation

    def __call__(self, first: Float[Array, "sequences width"]) -> Float[Array, "sequences labels"]:
        return self.output(HEAD_ACTIVATIONS[self.activation](self.pool(first)))


class ClassifierParts(nnx.Module):
    """The modules alone. `rct_jax.inference.classifier` chains them, with a program for each kind."""

    def __init__(self, spec: ClassifierSpec, compute: Compute) -> None:
        encoder = spec.encoder
        self.embeddings = (
            AlbertEmbeddings(encoder, compute) if isinstance(encoder, AlbertSpec) else BertEmbeddings(encoder)
        )
        self.layers = nnx.List(
            [
                DebertaLayer(encoder, compute, first=index == 0)
                if isinstance(encoder, DebertaSpec)
                else BertLayer(encoder, compute)
                for index in range(max(spec.order) + 1)
            ]
        )
        self.head = Head(spec)

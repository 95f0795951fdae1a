"""A fine-tuned sequence classifier of any family."""

from dataclasses import dataclass

import jax.numpy as jnp
from jaxtyping import Array, Float

from rct_jax.data.offence import hold_together
from rct_jax.encoders.encoder import Encoder, Outputs
from rct_jax.encoders.family import EncoderSpec, Head
from rct_jax.encoders.pairs import PairTokenizer
from rct_jax.encoders.pretrained import read_encoder_spec
from rct_jax.encoders.weights import convert, read_weights
from rct_jax.errors import UserError
from rct_jax.nn.compute import Compute
from rct_jax.nn.gather import sequence_means
from rct_jax.nn.packing import Tokens
from rct_jax.nn.params import Params, shapes_of
from rct_jax.nn.stages import Stage, direct


@dataclass(frozen=True)
class ClassifierSpec:
    encoder: EncoderSpec
    labels: tuple[str, ...]
    independent: bool
    """Whether each label has a sigmoid of its own, in place of one softmax."""
    guessed: bool = False
    """Whether only the labels' names say so."""


class SequenceClassifier(Encoder):
    def __init__(self, spec: ClassifierSpec, compute: Compute) -> None:
        super().__init__(spec.encoder, compute)
        self.head = spec.encoder.make_head(len(spec.labels))

    def outputs(self, tokens: Tokens, count: int, stage: Stage = direct) -> Float[Array, "count columns"]:
        """The logits of `count` sequences, and then the vector that the head read.

        Unless the head averages, the tokens select the first of each sequence.
        """
        return stage(_classify, (self.head,), self(tokens, stage=stage), tokens, count=count)


def _classify(head: Head, x: Outputs, tokens: Tokens, count: int) -> Float[Array, "count columns"]:
    pooled = sequence_means(x, tokens.layout, count) if head.averages else x
    return jnp.concatenate([head(pooled), pooled], 1)


@dataclass(frozen=True)
class Finetuned:
    spec: ClassifierSpec
    params: Params
    tokenizer: PairTokenizer


def read_spec(name: str) -> ClassifierSpec:
    """From the config alone, so that its labels can be checked before the weights are downloaded."""
    encoder, config = read_encoder_spec(name)
    if config.get("problem_type") == "regression":
        raise UserError(f"The model '{name}' predicts a number, not the probability of a label.")
    labels = {int(index): str(label) for index, label in config.get("id2label", {}).items()}
    if not labels or sorted(labels) != list(range(len(labels))):
        raise UserError(f"The id2label of '{name}' must number its labels from 0, without gaps.")
    independent = len(labels) == 1 or config.get("problem_type") == "multi_label_classification"
    names = tuple(labels[index] for index in sorted(labels))
    guessed = config.get("problem_type") is None and hold_together(names)
    return ClassifierSpec(encoder, names, independent or guessed, guessed)


def load_classifier(name: str) -> Finetuned:
    """Load by Hugging Face name or folder."""
    spec = read_spec(name)
    tokenizer, names = PairTokenizer(name, spec.encoder), spec.encoder.names()
    tensors = read_weights(name, spec.encoder)
    if not any(key.startswith(names("head.output.kernel").partition(".")[0]) for key in tensors):
        raise UserError(f"The model '{name}' has no classification head. Name a fine-tuned classifier.")
    return Finetuned(
        spec, convert(tensors, shapes_of(SequenceClassifier(spec, Compute())), names, name), tokenizer
    )

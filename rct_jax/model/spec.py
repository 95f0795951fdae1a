"""All that defines a detector, apart from its weights."""

import math
from dataclasses import dataclass, replace

import numpy as np

from rct_jax.config import ModelConfig
from rct_jax.encoders.family import EncoderSpec
from rct_jax.errors import UserError
from rct_jax.nn.buckets import PackingSpec
from rct_jax.nn.compute import Compute
from rct_jax.nn.dropout import Rates
from rct_jax.nn.forest import depth_of
from rct_jax.schema import Lexicon, Task


@dataclass(frozen=True)
class ModelSpec:
    config: ModelConfig
    encoder: EncoderSpec
    tasks: tuple[Task, ...]
    knowledge: bool
    """Whether the model has a knowledge side. A model that was trained without any knowledge has none."""
    lexicon: Lexicon = ()
    """The words of the variant tke."""

    def __post_init__(self) -> None:
        if self.config.max_length > self.encoder.max_length:
            raise UserError(
                f"model.max_length is {self.config.max_length}, but the encoder reads at most "
                f"{self.encoder.max_length} tokens."
            )
        if self.config.reads_pairs and 2 * self.config.max_length > self.encoder.max_length:
            raise UserError(
                f"The variant pair reads two sides of model.max_length {self.config.max_length}, but the "
                f"encoder reads at most {self.encoder.max_length} tokens."
            )
        if isinstance(layers := self.config.knowledge_layers, int) and layers > self.encoder.layers:
            raise UserError(
                f"model.knowledge_layers is {layers}, but the encoder has {self.encoder.layers} layers."
            )
        if self.config.has_tree and self.width % self.config.heads:
            raise UserError(f"model.heads ({self.config.heads}) must divide the trees' width ({self.width}).")

    def structure(self) -> "ModelSpec":
        """Return the spec that all models which can share their compiled programs have in common."""
        tokenising = {"lowercase": None, "emoji": "names"}
        return replace(self, config=self.config.structure().model_copy(update=tokenising))

    @property
    def packing(self) -> PackingSpec:
        """What the model asks of its packs."""
        config = self.config
        variant = config.architecture
        joined = self.knowledge and config.reads_pairs
        sides = 2 if self.knowledge and not joined else 1
        return PackingSpec(
            longest=config.max_length * (2 if joined else 1),
            sides=sides,
            trees=config.has_tree * (1 if config.share_tree else sides),
            tasks=len(self.tasks),
            task_tokens=config.has_task_tokens,
            selects=variant.features == "none" and variant.query in ("first_token", "task_tokens"),
            categories=len(self.lexicon),
            texts_apart=self.knowledge_layers is not None,
            tree_width=self.width * config.has_tree,
        )

    @property
    def knowledge_layers(self) -> int | None:
        """The number of encoder layers that knowledge passes, or None if it passes all that the text does."""
        layers = self.encoder.layers
        count = self.config.knowledge_layers
        if isinstance(count, str):
            # Two thirds are rounded up, so that they are always more than a frozen half.
            count = {"half": max(1, layers // 2), "two_thirds": math.ceil(2 * layers / 3)}[count]
        return count if count and count < layers and self.knowledge and not self.config.reads_pairs else None

    def dropout_rates(self, hide_knowledge: float, compute: Compute) -> Rates:
        config = self.config
        checkpoint_rates = (self.encoder.hidden_dropout, self.encoder.attention_dropout)
        encoder_rates = checkpoint_rates if config.encoder_dropout is None else (config.encoder_dropout,) * 2
        listed = *encoder_rates, config.tree_dropout, config.conv_dropout, config.head_dropout, hide_knowledge
        rates = Rates(*np.array(listed, np.float32))
        return (
            rates._replace(attention=None) if not rates.attention and compute.attention != "plain" else rates
        )

    @property
    def width(self) -> int:
        """The width of queries, trees and the heads' input."""
        return (self.config.has_tree and self.config.width) or self.encoder.width

    @property
    def levels(self) -> int:
        """The levels of the tallest possible tree."""
        return int(depth_of(np.array([self.config.max_length]))[0])

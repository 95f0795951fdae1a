"""DistilBERT: BERT without segments, and with other names for its settings and weights."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from rct_jax.encoders.bert import NAMES, BertSpec
from rct_jax.encoders.family import Head
from rct_jax.encoders.names import Names
from rct_jax.nn.layers import ACTIVATIONS

_NORM_EPSILON = 1e-12
"""The epsilon of DistilBERT's LayerNorms, for which its config has no key."""
_LAYER = {
    "query": "attention.q_lin",
    "key": "attention.k_lin",
    "value": "attention.v_lin",
    "output": "attention.out_lin",
    "attention_norm": "sa_layer_norm",
    "expand": "ffn.lin1",
    "contract": "ffn.lin2",
    "output_norm": "output_layer_norm",
}


@dataclass(frozen=True)
class DistilbertSpec(BertSpec):
    @classmethod
    def from_config(cls, config: Mapping[str, Any], **fields: Any) -> Self:
        return super().from_config(
            config,
            types=0,
            width=config["dim"],
            layers=config["n_layers"],
            heads=config["n_heads"],
            inner_width=config["hidden_dim"],
            activation=config["activation"],
            norm_epsilon=_NORM_EPSILON,
            hidden_dropout=config["dropout"],
            attention_dropout=config["attention_dropout"],
            **fields,
        )

    @classmethod
    def unsupported(cls, config: Mapping[str, Any]) -> dict[str, Any]:
        return {"activation": config["activation"] not in ACTIVATIONS}

    def names(self) -> Names:
        unused = "vocab_transform.", "vocab_layer_norm.", "vocab_projector."
        names = NAMES.but("distilbert.", {"head.pool": "pre_classifier"}, _LAYER, unused)
        return replace(names, prefix="transformer.layer.{}.".format)

    def make_head(self, labels: int) -> Head:
        return Head(self.width, labels, "relu")

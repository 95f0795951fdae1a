"""ALBERT: narrow embeddings, and a few of BERT's layers that are applied again and again."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from rct_jax.encoders.bert import NAMES, BertSpec
from rct_jax.encoders.family import Embeddings
from rct_jax.encoders.names import Names
from rct_jax.nn.compute import Compute

_OUTER = {"embeddings.widen": "encoder.embedding_hidden_mapping_in", "head.pool": "pooler"}
_LAYER = {
    "query": "attention.query",
    "key": "attention.key",
    "value": "attention.value",
    "output": "attention.dense",
    "attention_norm": "attention.LayerNorm",
    "expand": "ffn",
    "contract": "ffn_output",
    "output_norm": "full_layer_layer_norm",
}


@dataclass(frozen=True)
class AlbertSpec(BertSpec):
    embedding_width: int
    group_size: int
    whole_order: tuple[int, ...]
    """The stored layer that each step applies, before any upper layers were dropped."""

    @classmethod
    def from_config(cls, config: Mapping[str, Any], **fields: Any) -> Self:
        turns, groups, size = (
            config[key] for key in ("num_hidden_layers", "num_hidden_groups", "inner_group_num")
        )
        order = tuple(
            turn * groups // turns * size + member for turn in range(turns) for member in range(size)
        )
        fields |= {"embedding_width": config["embedding_size"], "group_size": size, "whole_order": order}
        return super().from_config(config, layers=len(order), **fields)

    def names(self) -> Names:
        def prefix(index: int) -> str:
            return "encoder.albert_layer_groups.{}.albert_layers.{}.".format(*divmod(index, self.group_size))

        return replace(
            NAMES.but("albert.", _OUTER, _LAYER, ("predictions.", "sop_classifier.")), prefix=prefix
        )

    def make_embeddings(self, compute: Compute) -> Embeddings:
        return Embeddings(self, compute, narrow=self.embedding_width)

    @property
    def order(self) -> tuple[int, ...]:
        return self.whole_order[: self.layers]

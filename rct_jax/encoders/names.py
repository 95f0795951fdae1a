"""What each family's checkpoints call our modules."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

UNUSED = (
    "cls.predictions.",
    "cls.seq_relationship.",
    "lm_head.",
    "lm_predictions.",
    "mask_predictions.",
    "predictions.",
    "sop_classifier.",
    "pooler.",
    "embeddings.position_ids",
    "embeddings.token_type_ids",
)
"""Pre-training heads, poolers and buffers: the only weights that an encoder may leave over."""


@dataclass(frozen=True)
class Names:
    """Our modules or single weights, mapped to theirs. None marks what the family does without."""

    outer: Mapping[str, str | None]
    layer: Mapping[str, str | None]
    """Names within a layer. A leading slash marks one that lies outside it in the checkpoint."""
    prefix: Callable[[int], str] = "encoder.layer.{}.".format

    def __call__(self, ours: str) -> str | None:
        table, prefix = self.outer, ""
        if inner := re.fullmatch(r"layers\.(\d+)\.(.+)", ours):
            table, prefix, ours = self.layer, self.prefix(int(inner[1])), inner[2]
        module = re.sub(r"\.(kernel|scale|bias)$", "", ours)
        if ours != module and ours in table:
            theirs = table[ours]
        else:
            theirs = table[module] and f"{table[module]}.{'bias' if ours.endswith('.bias') else 'weight'}"
        return theirs and (theirs[1:] if theirs.startswith("/") else prefix + theirs)

    def but(self, outer: Mapping[str, str | None], layer: Mapping[str, str | None] = {}) -> "Names":
        return Names({**self.outer, **outer}, {**self.layer, **layer}, self.prefix)


BERT = Names(
    {
        "embeddings.words": "embeddings.word_embeddings",
        "embeddings.positions": "embeddings.position_embeddings",
        "embeddings.types": "embeddings.token_type_embeddings",
        "embeddings.norm": "embeddings.LayerNorm",
        "head.pool": "pooler.dense",
        "head.output": "classifier",
    },
    {
        "query": "attention.self.query",
        "key": "attention.self.key",
        "value": "attention.self.value",
        "output": "attention.output.dense",
        "attention_norm": "attention.output.LayerNorm",
        "expand": "intermediate.dense",
        "contract": "output.dense",
        "output_norm": "output.LayerNorm",
    },
)
ROBERTA = BERT.but({"head.pool": "classifier.dense", "head.output": "classifier.out_proj"})
DISTILBERT = Names(
    {**BERT.outer, "embeddings.types": None, "head.pool": "pre_classifier"},
    {
        "query": "attention.q_lin",
        "key": "attention.k_lin",
        "value": "attention.v_lin",
        "output": "attention.out_lin",
        "attention_norm": "sa_layer_norm",
        "expand": "ffn.lin1",
        "contract": "ffn.lin2",
        "output_norm": "output_layer_norm",
    },
    "transformer.layer.{}.".format,
)
DEBERTA_V2 = BERT.but(
    {},
    {
        "query": "attention.self.query_proj",
        "key": "attention.self.key_proj",
        "value": "attention.self.value_proj",
        "distance_query": "attention.self.pos_query_proj",
        "distance_key": "attention.self.pos_key_proj",
        "distances": "/encoder.rel_embeddings",
        "distance_norm": "/encoder.LayerNorm",
        "conv": "/encoder.conv.conv",
        "conv.norm": "/encoder.conv.LayerNorm",
    },
)
DEBERTA = DEBERTA_V2.but(
    {},
    {
        "fused": "attention.self.in_proj",
        "query.bias": "attention.self.q_bias",
        "key.bias": None,
        "value.bias": "attention.self.v_bias",
        "distance_query": "attention.self.pos_q_proj",
        "distance_key": "attention.self.pos_proj",
        "distance_key.bias": None,
    },
)


def albert(group_size: int) -> Names:
    return Names(
        {**BERT.outer, "embeddings.widen": "encoder.embedding_hidden_mapping_in", "head.pool": "pooler"},
        {
            "query": "attention.query",
            "key": "attention.key",
            "value": "attention.value",
            "output": "attention.dense",
            "attention_norm": "attention.LayerNorm",
            "expand": "ffn",
            "contract": "ffn_output",
            "output_norm": "full_layer_layer_norm",
        },
        lambda index: "encoder.albert_layer_groups.{}.albert_layers.{}.".format(*divmod(index, group_size)),
    )

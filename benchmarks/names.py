"""Our weights and sizes under the names that transformers and the PyTorch model use."""

import re

import numpy as np
from transformers import BertConfig

from rct_jax.encoders.bert import BertSpec

_RENAMED = (
    (r"^encoder\.embeddings\.(word|position)s$", r"encoder.embeddings.\1_embeddings.weight"),
    (r"^encoder\.embeddings\.types$", "encoder.embeddings.token_type_embeddings.weight"),
    (r"^encoder\.embeddings\.norm", "encoder.embeddings.LayerNorm"),
    (r"^encoder\.layers\.(\d+)\.(query|key|value)\.", r"encoder.encoder.layer.\1.attention.self.\2."),
    (r"^encoder\.layers\.(\d+)\.output\.", r"encoder.encoder.layer.\1.attention.output.dense."),
    (r"^encoder\.layers\.(\d+)\.attention_norm", r"encoder.encoder.layer.\1.attention.output.LayerNorm"),
    (r"^encoder\.layers\.(\d+)\.expand", r"encoder.encoder.layer.\1.intermediate.dense"),
    (r"^encoder\.layers\.(\d+)\.contract", r"encoder.encoder.layer.\1.output.dense"),
    (r"^encoder\.layers\.(\d+)\.output_norm", r"encoder.encoder.layer.\1.output.LayerNorm"),
    (r"\.builder\.|\.blocks\.", "."),
    (r"^(query|heads)\.", r"\1_"),
    (r"\.scale$", ".weight"),
)


def as_pytorch(name: str, value: np.ndarray) -> tuple[str, np.ndarray]:
    """A weight of rct_jax, or its gradient, under the name and in the layout that it has here."""
    for pattern, replacement in _RENAMED:
        name = re.sub(pattern, replacement, name)
    if name.endswith((".scan.kernel", ".merge.kernel")):
        return name.replace(".kernel", ".weight"), value.reshape(3, -1, value.shape[1]).transpose(2, 1, 0)
    if name.endswith(".kernel") and value.ndim == 2:
        return name.replace(".kernel", ".weight"), value.T
    return name, value


def bert_config(spec: BertSpec, dropout: float | None = None) -> BertConfig:
    return BertConfig(
        vocab_size=spec.vocabulary,
        hidden_size=spec.width,
        num_hidden_layers=spec.layers,
        num_attention_heads=spec.heads,
        intermediate_size=spec.inner_width,
        hidden_act=spec.activation,
        max_position_embeddings=spec.positions,
        type_vocab_size=spec.types,
        layer_norm_eps=spec.norm_epsilon,
        hidden_dropout_prob=spec.hidden_dropout if dropout is None else dropout,
        attention_probs_dropout_prob=spec.attention_dropout if dropout is None else dropout,
        attn_implementation="sdpa",
    )

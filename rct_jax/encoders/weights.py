"""Hugging Face weight names mapped to ours. Every weight on either side must be accounted for."""

import re
from collections.abc import Callable, Mapping

import numpy as np

from rct_jax.errors import UserError
from rct_jax.layers.blueprint import Params

UNUSED = (
    "cls.predictions.",
    "cls.seq_relationship.",
    "lm_head.",
    "pooler.",
    "embeddings.position_ids",
    "embeddings.token_type_ids",
)
"""Pre-training heads, poolers and buffers: the only weights that an encoder may leave over."""

_MODULES = {
    "embeddings.words": "embeddings.word_embeddings",
    "embeddings.positions": "embeddings.position_embeddings",
    "embeddings.types": "embeddings.token_type_embeddings",
    "embeddings.norm": "embeddings.LayerNorm",
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "output": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "contract": "output.dense",
    "output_norm": "output.LayerNorm",
}


def bert_name(ours: str) -> str:
    """The checkpoint's name for a weight of `BertEncoder`."""
    module = re.sub(r"\.(kernel|scale|bias)$", "", ours)
    leaf = "bias" if ours.endswith(".bias") else "weight"
    if layer := re.fullmatch(r"layers\.(\d+)\.(\w+)", module):
        return f"encoder.layer.{layer[1]}.{_MODULES[layer[2]]}.{leaf}"
    return f"{_MODULES[module]}.{leaf}"


def _listed(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def convert(
    tensors: Mapping[str, np.ndarray],
    shapes: Mapping[str, tuple[int, ...]],
    their_name: Callable[[str], str],
    unused: tuple[str, ...],
    checkpoint: str,
) -> Params:
    """Our weights in float32, given their shapes and each one's name in the checkpoint."""
    found: dict[str, np.ndarray] = {}
    for stored, tensor in tensors.items():
        name = re.sub(r"^(bert|roberta)\.", "", stored)
        name = re.sub(r"\.beta$", ".bias", re.sub(r"\.gamma$", ".weight", name))
        if name in found:
            raise UserError(f"The model '{checkpoint}' holds the weight {name} twice.")
        found[name] = tensor
    wanted = {ours: their_name(ours) for ours in shapes}
    if missing := sorted(set(wanted.values()) - set(found)):
        raise UserError(f"The model '{checkpoint}' lacks the weights {_listed(missing)}.")
    if extra := sorted(name for name in set(found) - set(wanted.values()) if not name.startswith(unused)):
        raise UserError(f"The model '{checkpoint}' has unexpected weights: {_listed(extra)}.")
    params = {}
    for ours, theirs in wanted.items():
        order = -1 if ours.endswith(".kernel") else 1  # PyTorch keeps a dense layer's outputs first
        if found[theirs].shape != shapes[ours][::order]:
            raise UserError(
                f"The weight {theirs} of '{checkpoint}' has shape {found[theirs].shape}, "
                f"but its config asks for {shapes[ours][::order]}."
            )
        params[ours] = np.ascontiguousarray(found[theirs].T if order < 0 else found[theirs], np.float32)
    return params

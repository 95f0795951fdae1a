"""A checkpoint's tensors as our weights. Every weight on either side must be accounted for."""

import re
from collections.abc import Mapping

import numpy as np
from jaxtyping import Float, Shaped

from rct_jax.encoders.family import EncoderSpec
from rct_jax.encoders.names import Names
from rct_jax.encoders.tensors import Tensors, read_tensors
from rct_jax.errors import UserError
from rct_jax.nn.params import Params

_STRIP = 64
"""How many rows of a tensor are transposed at once, so that they fit the processor's cache."""
_SHOWN_NAMES = 3
"""The most names of weights that an error message lists."""


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_SHOWN_NAMES]) + (
        f" and {len(names) - _SHOWN_NAMES} more" if len(names) > _SHOWN_NAMES else ""
    )


def _transposed(tensor: Shaped[np.ndarray, "outputs *inputs"]) -> Float[np.ndarray, "..."]:
    """Return the transpose in float32. Copying it in strips is several times as fast as one copy."""
    result = np.empty(tensor.shape[::-1], np.float32)
    for start in range(0, len(tensor), _STRIP):
        result[..., start : start + _STRIP] = tensor[start : start + _STRIP].T
    return result


def read_weights(checkpoint: str, spec: EncoderSpec) -> Tensors:
    """Return a checkpoint's tensors, under the names that its bare encoder has in transformers today."""
    tensors: Tensors = {}
    for stored_name, tensor in read_tensors(checkpoint).items():
        name = stored_name.removeprefix(spec.names().base)
        name = re.sub(r"\.beta$", ".bias", re.sub(r"\.gamma$", ".weight", name))
        if tensors.setdefault(name, tensor) is not tensor:
            raise UserError(f"The model '{checkpoint}' holds the weight {name} twice.")
    spec.adapt(tensors)
    return tensors


def convert(
    tensors: Tensors,
    shapes: Mapping[str, tuple[int, ...]],
    names: Names,
    checkpoint: str,
    unused: tuple[str, ...] = (),
    advice: str = "",
) -> Params:
    """Return our weights in float32, given their shapes.

    Each weight is taken out of `tensors`, so that none is held twice. `advice` ends the message about
    unexpected weights.
    """
    wanted = {ours: names(ours) for ours in shapes}
    unused = names.unused + unused
    if missing := sorted(set(wanted.values()) - set(tensors)):
        others = sorted(name for name in set(tensors) - set(wanted.values()) if not name.startswith(unused))
        hint = f" It has {_listed(others)}." if others else ""
        raise UserError(f"The model '{checkpoint}' lacks the weights {_listed(missing)}.{hint}")
    if extra := sorted(name for name in set(tensors) - set(wanted.values()) if not name.startswith(unused)):
        raise UserError(f"The model '{checkpoint}' has unexpected weights: {_listed(extra)}.{advice}")
    converted: Tensors = {}
    for ours, theirs in wanted.items():
        tensor = tensors.pop(theirs)
        order = -1 if ours.endswith(".kernel") else 1  # PyTorch keeps a dense layer's outputs first
        if tensor.shape != shapes[ours][::order]:
            raise UserError(
                f"The weight {theirs} of '{checkpoint}' has shape {tensor.shape}, "
                f"but its config asks for {shapes[ours][::order]}."
            )
        if tensor.dtype.kind in "iub":
            raise UserError(
                f"The weight {theirs} of '{checkpoint}' holds {tensor.dtype} values. "
                "Quantised checkpoints are not supported."
            )
        converted[ours] = _transposed(tensor) if order < 0 else np.ascontiguousarray(tensor, np.float32)
    return converted

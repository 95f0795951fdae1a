"""A checkpoint's tensors as our weights. Every weight on either side must be accounted for."""

import re
from collections.abc import Callable, Mapping

import numpy as np
from jaxtyping import Float, Shaped

from rct_jax.encoders.tensors import Tensors
from rct_jax.errors import UserError
from rct_jax.nn.params import Params

_STRIP = 64


def _listed(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def _transposed(tensor: Shaped[np.ndarray, "outputs *inputs"]) -> Float[np.ndarray, "..."]:
    """In strips that fit the processor's cache, which is several times as fast as one copy."""
    result = np.empty(tensor.shape[::-1], np.float32)
    for start in range(0, len(tensor), _STRIP):
        result[..., start : start + _STRIP] = tensor[start : start + _STRIP].T
    return result


def convert(
    tensors: Tensors,
    shapes: Mapping[str, tuple[int, ...]],
    their_name: Callable[[str], str | None],
    unused: tuple[str, ...],
    checkpoint: str,
    advice: str = "",
) -> Params:
    """Our weights in float32, given their shapes. `tensors` is emptied, so that none is held twice.

    A weight for which `their_name` gives None is one that the family does without. It becomes zero.
    `advice` ends the message about unexpected weights.
    """
    found: Tensors = {}
    for stored in list(tensors):
        name = re.sub(r"^(bert|roberta|albert|deberta|distilbert)\.", "", stored)
        name = re.sub(r"\.beta$", ".bias", re.sub(r"\.gamma$", ".weight", name))
        if name in found:
            raise UserError(f"The model '{checkpoint}' holds the weight {name} twice.")
        found[name] = tensors.pop(stored)
    wanted = {ours: theirs for ours in shapes if (theirs := their_name(ours))}
    if missing := sorted(set(wanted.values()) - set(found)):
        raise UserError(f"The model '{checkpoint}' lacks the weights {_listed(missing)}.")
    if extra := sorted(name for name in set(found) - set(wanted.values()) if not name.startswith(unused)):
        raise UserError(f"The model '{checkpoint}' has unexpected weights: {_listed(extra)}.{advice}")
    converted: Tensors = {}
    for theirs, ours in {theirs: ours for ours, theirs in wanted.items()}.items():
        tensor = found.pop(theirs)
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
        converted[theirs] = _transposed(tensor) if order < 0 else np.ascontiguousarray(tensor, np.float32)
    return {
        ours: converted[wanted[ours]] if ours in wanted else np.zeros(shape, np.float32)
        for ours, shape in shapes.items()
    }

"""Dropout whose mask is a hash of the step, the place in the model and the token.

A mask therefore does not depend on how rows were packed or on the number of devices, and it fuses into
the operation before it, where JAX's own generator takes a large share of a step on a CPU.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt32

_GOLDEN = np.uint32(0x9E3779B9)
"""2**32 over the golden ratio. Multiplying by it spreads neighbouring numbers over all 32 bits."""
_PRIME = np.uint32(0x01000193)
"""The 32-bit prime of the FNV hash, which combines nested places in the model into one site."""
_RANDOM_BITS = 24
"""How many top bits of a 32-bit hash are compared with the rate."""


class Rates(NamedTuple):
    """Dropout rates. They are arrays, so that a new value needs no new program."""

    hidden: Float[Array, ""]
    attention: Float[Array, ""] | None
    """The attention weights' rate. None is a 0 that the program knows of, so it can use a fused kernel."""
    tree: Float[Array, ""]
    conv: Float[Array, ""]
    head: Float[Array, ""]
    knowledge: Float[Array, ""]


def _mix(bits: UInt32[Array, "*shape"]) -> UInt32[Array, "*shape"]:
    """Return the bits scrambled by the 32-bit finaliser of MurmurHash3."""
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Dropout:
    """A source of dropout masks. Without rates it drops nothing."""

    key: UInt32[Any, ""] | None = None
    rates: Rates | None = None
    site: UInt32[Any, ""] | None = None
    """The place in the model. It is an array, so that a loop can pass over layers or levels."""

    @classmethod
    def for_step(cls, seed: UInt32[Array, ""], step: Int[Array, ""], rates: Rates) -> "Dropout":
        return cls(_mix(_mix(seed) + step.astype(jnp.uint32) * _GOLDEN), rates)

    @property
    def active(self) -> bool:
        return self.rates is not None

    def drops(self, kind: str) -> bool:
        """Return whether the program applies the dropout named `kind`."""
        return getattr(self.rates, kind, None) is not None

    def at(self, place: int | Int[Array, ""]) -> "Dropout":
        """Return an independent source, for the use of dropout that has this number within a layer."""
        if not self.active:
            return self
        number = np.uint32(place + 1) if isinstance(place, int) else (place + 1).astype(jnp.uint32)
        return replace(self, site=self._site_times(_PRIME, number))

    def _site_times(self, factor: np.uint32, plus: UInt32[Any, ""]) -> UInt32[Any, ""]:
        with np.errstate(over="ignore"):
            return plus if self.site is None else self.site * factor + plus

    def keeps(
        self, kind: str, stream: UInt32[Array, "..."], feature: Int[Array, "..."]
    ) -> Bool[Array, "..."]:
        """Return which of the broadcast (stream, feature) pairs survive the dropout named `kind`."""
        assert self.key is not None
        # XLA compiles equal kernels once, and a site's number in them would set each layer's apart.
        key = self.key + jax.lax.optimization_barrier(self._site_times(_GOLDEN, np.uint32(0)))
        bits = _mix(_mix(stream * _GOLDEN ^ key) + feature.astype(jnp.uint32) * _GOLDEN)
        draw = (bits >> (32 - _RANDOM_BITS)).astype(jnp.int32)
        return draw >= (getattr(self.rates, kind) * 2**_RANDOM_BITS).astype(jnp.int32)

    def mask(
        self, x: Float[Array, "*shape"], kind: str, stream: UInt32[Array, "..."], feature: Int[Array, "..."]
    ) -> Float[Array, "*shape"]:
        """Return `x` with zeros at the dropped (stream, feature) pairs, and the others scaled up."""
        scale = 1 / (1 - getattr(self.rates, kind))
        return jnp.where(self.keeps(kind, stream, feature), x * scale.astype(x.dtype), 0)

    def drop(
        self, x: Float[Array, "n *features"], kind: str, stream: UInt32[Array, " n"]
    ) -> Float[Array, "n *features"]:
        """Apply dropout at the rate named `kind`. `stream` identifies each token: pass `layout.stream`."""
        if not self.active:
            return x
        feature = jnp.arange(x.size // len(x)).reshape(x.shape[1:])
        return self.mask(x, kind, stream.reshape(-1, *[1] * feature.ndim), feature)


NO_DROPOUT = Dropout()

"""An encoder of any family: its embeddings, and its layers in turn."""

from functools import partial
from typing import Literal

import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from rct_jax.encoders.family import Embeddings, EncoderSpec, Hidden, Layer
from rct_jax.errors import UserError
from rct_jax.nn.compute import Compute
from rct_jax.nn.dropout import NO_DROPOUT, Dropout
from rct_jax.nn.gather import take
from rct_jax.nn.packing import Tokens
from rct_jax.nn.params import param
from rct_jax.nn.stages import Stage, direct
from rct_jax.runtime.bundle import Bundle

Outputs = Float[Array, "outputs width"]


class Encoder(nnx.Module):
    def __init__(
        self, spec: EncoderSpec, compute: Compute, categories: int = 0, knowledge_layers: int | None = None
    ) -> None:
        """Build the encoder. Each of the lexicon's `categories` adds a vector to the tokens that it marks."""
        self.order = spec.order
        self.compute = compute
        self.knowledge_layers = knowledge_layers
        self.embeddings = spec.make_embeddings(compute)
        self.lexicon = param(categories, self.embeddings.words.shape[1]) if categories else None
        self.layers = nnx.List([spec.make_layer(index, compute) for index in range(max(spec.order) + 1)])
        self.shared = spec.make_shared()
        self.norm = spec.make_norm()

    def __call__(
        self,
        tokens: Tokens | Bundle,
        texts: Tokens | Bundle | None = None,
        dropout: Dropout = NO_DROPOUT,
        features: Hidden | None = None,
        frozen: int | None = None,
        stop: int | None = None,
        stage: Stage = direct,
    ) -> Outputs:
        """Return the output at every token, or at the tokens' selection if they have one.

        If `texts` is given, knowledge stops after `knowledge_layers` layers, and only the texts' tokens,
        which come first, pass the rest. The embeddings and the lowest `frozen` layers, if that is given, run
        without dropout. `features` is their output, where that is known already. With `stop`, the result is
        the features of the lowest `stop` layers.
        """
        steps = len(self.order)
        lowest = frozen or 0
        selects = (tokens.outline if isinstance(tokens, Bundle) else tokens).selection is not None

        def through(x: Hidden, packed: Tokens | Bundle, first: int, end: int) -> Outputs:
            for step in range(first, end):
                site_dropout = dropout.at(step + 1) if step >= lowest else NO_DROPOUT
                modules = (self.layers[self.order[step]], self.shared)
                last = step == steps - 1 and stop is None
                x = stage(
                    _layer, modules, x, packed, site_dropout, compute=self.compute, last=last and selects
                )
            return x

        if features is None:
            site_dropout = dropout.at(0) if frozen is None else NO_DROPOUT
            x = stage(_embed, (self.embeddings, self.lexicon), tokens, site_dropout)
        else:
            x = stage(_select, (), features, tokens) if selects and lowest == steps else features
        first = 0 if features is None else lowest
        end = steps if stop is None else stop
        split_layer = end if texts is None else min(max(self.knowledge_layers or end, first), end)
        x = through(x, tokens, first, split_layer)
        if texts is not None and split_layer < end:
            x = stage(
                _rejoin, (), x, through(stage(_text_tokens, (), x, texts), texts, split_layer, end), texts
            )
        return (
            x if self.norm is None or stop is not None else stage(type(self.norm).__call__, (self.norm,), x)
        )


def _text_tokens(x: Hidden, texts: Tokens) -> Float[Array, "texts width"]:
    """Return the start of the flat array, which holds the texts."""
    return x[: len(texts.ids)]


def _rejoin(x: Hidden, upper: Float[Array, "texts width"], texts: Tokens) -> Hidden:
    """Return `x` with the texts' tokens replaced by their output from the upper layers."""
    return jnp.concatenate(
        [jnp.where(texts.layout.owner[:, None] >= 0, upper, _text_tokens(x, texts)), x[len(upper) :]]
    )


def _select(x: Hidden, tokens: Tokens) -> Outputs:
    return x if tokens.selection is None else take(x, tokens.selection.tokens)


def _embed(embeddings: Embeddings, lexicon: nnx.Param | None, tokens: Tokens, dropout: Dropout) -> Hidden:
    added = None if lexicon is None or tokens.marks is None else tokens.marks @ lexicon[...]
    return embeddings(tokens, dropout, added)


def _layer(
    layer: Layer,
    shared: nnx.Module | None,
    x: Hidden,
    tokens: Tokens,
    dropout: Dropout,
    compute: Compute,
    last: bool,
) -> Outputs:
    call = partial(layer.selected, tokens.selection) if last and tokens.selection else layer
    return compute.run(lambda x: call(x, tokens.layout, dropout, *[shared] * (shared is not None)), x)


def frozen_count(spec: EncoderSpec, frozen: int | Literal["half"] | None) -> int | None:
    """Return the number of layers that train.frozen_layers stands for, or None if it is not set.

    Layers that share their weights have no lower half.
    """
    if frozen == "half":
        return 0 if _shares_across(spec, spec.layers // 2) else spec.layers // 2
    if frozen is not None and frozen > spec.layers:
        raise UserError(f"train.frozen_layers is {frozen}, but the encoder has {spec.layers} layers.")
    if frozen is not None and _shares_across(spec, frozen):
        raise UserError(
            f"train.frozen_layers is {frozen}, but the encoder's layers share their weights. "
            f"Freeze 0 of them, or all {spec.layers}."
        )
    return frozen


def _shares_across(spec: EncoderSpec, layers: int) -> bool:
    """Return whether the lowest `layers` layers share weights with any layer above them."""
    return not set(spec.order[:layers]).isdisjoint(spec.order[layers:])


def frozen_prefixes(spec: EncoderSpec, frozen: int | None) -> tuple[str, ...]:
    """Return the name prefixes of the weights that stay fixed when the lowest `frozen` layers do."""
    if frozen is None:
        return ()
    below = set(spec.order[:frozen])
    shared = ["shared."] if below else []
    return ("embeddings.", *shared, *(f"layers.{index}." for index in below))

"""An encoder of any family: its embeddings, and its layers in turn."""

from functools import partial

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

Outputs = Float[Array, "outputs width"]


class Encoder(nnx.Module):
    def __init__(
        self, spec: EncoderSpec, compute: Compute, categories: int = 0, frozen: int | None = None
    ) -> None:
        """Each of the lexicon's `categories` has a vector that is added to the tokens that it marks.

        The embeddings and the lowest `frozen` layers, if that is given, run without dropout.
        """
        self.order, self.compute, self.frozen = spec.order, compute, frozen
        self.embeddings = spec.make_embeddings(compute)
        self.lexicon = param(categories, self.embeddings.words.shape[1]) if categories else None
        self.layers = nnx.List([spec.make_layer(index, compute) for index in range(max(spec.order) + 1)])
        self.shared, self.norm = spec.make_shared(), spec.make_norm()

    def __call__(
        self,
        tokens: Tokens,
        dropout: Dropout = NO_DROPOUT,
        features: Hidden | None = None,
        stage: Stage = direct,
    ) -> Outputs:
        """The output at every token, or at the tokens' selection if they have one.

        `features` is the result of `frozen_output`, where that is known already.
        """
        frozen, steps = self.frozen or 0, len(self.order)
        if features is None:
            own = dropout.at(0) if self.frozen is None else NO_DROPOUT
            x = stage(_embed, (self.embeddings, self.lexicon), tokens, own)
        elif frozen == steps and tokens.selection is not None:
            x = take(features, tokens.selection.tokens)
        else:
            x = features
        for step in range(0 if features is None else frozen, steps):
            own = dropout.at(step + 1) if step >= frozen else NO_DROPOUT
            modules = self.layers[self.order[step]], self.shared
            x = stage(_layer, modules, x, tokens, own, compute=self.compute, last=step == steps - 1)
        return x if self.norm is None else stage(type(self.norm).__call__, (self.norm,), x)

    def frozen_output(self, tokens: Tokens) -> Hidden:
        x = _embed(self.embeddings, self.lexicon, tokens, NO_DROPOUT)
        for index in self.order[: self.frozen]:
            x = _layer(self.layers[index], self.shared, x, tokens, NO_DROPOUT, self.compute, last=False)
        return x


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
    call = partial(layer.selected, tokens.selection) if last and tokens.selection is not None else layer
    return compute.run(lambda x: call(x, tokens.layout, dropout, *[shared] * (shared is not None)), x)


def frozen_prefixes(spec: EncoderSpec, frozen: int | None) -> tuple[str, ...]:
    """How the names begin of the weights that `frozen_output` reads."""
    if frozen is None:
        return ()
    if frozen > spec.layers:
        raise UserError(f"train.frozen_layers is {frozen}, but the encoder has {spec.layers} layers.")
    below = set(spec.order[:frozen])
    if below & set(spec.order[frozen:]):
        raise UserError(
            f"train.frozen_layers is {frozen}, but the encoder's layers share their weights. "
            f"Freeze 0 of them, or all {spec.layers}."
        )
    return ("embeddings.", *["shared."] * bool(below), *(f"layers.{index}." for index in below))

"""A layer that can work out its output at chosen tokens only, as a classifier's last layer should."""

from jaxtyping import Array, Float, Int

from rct_jax.encoders.bert import BertLayer
from rct_jax.layers.attention import attend, take
from rct_jax.layers.basic import ACTIVATIONS
from rct_jax.packing import Layout


class SelectiveLayer(BertLayer):
    """For inference: it has no dropout."""

    def at(
        self, x: Float[Array, "tokens width"], layout: Layout, places: Int[Array, " places"]
    ) -> Float[Array, "places width"]:
        return self.finish(take(x, places), take(self.mix(x, layout), places))

    def project(self, x: Float[Array, "tokens width"]) -> list[Float[Array, "tokens heads depth"]]:
        return [dense(x).reshape(len(x), self.spec.heads, -1) for dense in (self.query, self.key, self.value)]

    def mix(self, x: Float[Array, "tokens width"], layout: Layout) -> Float[Array, "tokens width"]:
        """The half of the layer in which tokens meet."""
        query, key, value = self.project(x)
        return attend(query, key, value, layout, layout, self.compute.attention).reshape(x.shape)

    def finish(self, x: Float[Array, "n width"], mixed: Float[Array, "n width"]) -> Float[Array, "n width"]:
        """The half that takes each token alone, and three quarters of the arithmetic."""
        x = self.attention_norm(x + self.output(mixed))
        return self.output_norm(x + self.contract(ACTIVATIONS[self.spec.activation](self.expand(x))))

"""The model's variants, as a table of switches."""

from typing import Any, Literal, Self

from pydantic import ValidationError, model_validator

from rct_jax.config.section import Section
from rct_jax.errors import UserError


class Variant(Section):
    """The parts that a model has. The defaults are those of the whole RCT."""

    query: Literal["learned", "task_tokens", "first_token", "mean_token"] = "learned"
    """A task's query: its token plus learned vectors, its token alone, or the text's first or mean token."""
    features: Literal["tree", "mean_token", "none"] = "tree"
    """What the heads read of a text beside the query, and likewise of its knowledge."""
    knowledge: Literal["transport", "mean", "pair", "none"] = "transport"
    """How knowledge joins the text: by optimal transport, by adding its mean, or as a second sentence."""
    lexicon: bool = False
    """Whether the words of `model.lexicon` are marked in the embeddings."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.knowledge == "transport" and self.features != "tree":
            raise ValueError("knowledge transport needs features tree")
        if self.knowledge == "mean" and self.features == "none":
            raise ValueError("knowledge mean needs features tree or mean_token")
        if self.knowledge == "pair" and self.query != "mean_token":
            raise ValueError("knowledge pair needs query mean_token")
        if self.query == "mean_token" and self.features != "none":
            raise ValueError("query mean_token needs features none")
        if self.lexicon and (self.query, self.features) != ("first_token", "none"):
            raise ValueError("a lexicon needs query first_token and features none")
        return self


BUILT_IN_VARIANTS = {
    "rct": Variant(),
    "no_knowledge": Variant(knowledge="none"),
    "no_transport": Variant(knowledge="mean"),
    "no_tree": Variant(features="mean_token", knowledge="mean"),
    "prompt": Variant(query="task_tokens", features="none", knowledge="none"),
    "cls": Variant(query="first_token", features="none", knowledge="none"),
    "tke": Variant(query="first_token", features="none", knowledge="none", lexicon=True),
    "pair": Variant(query="mean_token", features="none", knowledge="pair"),
}
REGISTERED_VARIANTS: dict[str, Variant] = {}


def register_variant(name: str, **switches: Any) -> None:
    """Add a value for `model.variant` to this process. A run stores the switches, so it opens anywhere.

    Args:
        name: The variant's name.
        switches: Its changes to the whole RCT: `query`, `features`, `knowledge` and `lexicon`.
    """
    if name in BUILT_IN_VARIANTS:
        raise UserError(f"The variant {name} is built in. Choose another name.")
    try:
        REGISTERED_VARIANTS[name] = Variant(**switches)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"]), first["msg"].removeprefix("Value error, ")])
        raise UserError(f"The variant {name}: {cause}.") from None

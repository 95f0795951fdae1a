"""ALBERT: narrow embeddings, and a few of BERT's layers that are applied again and again."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from jaxtyping import Array, Float

from rct_jax.encoders.bert import BertEmbeddings, BertSpec
from rct_jax.nn.compute import Compute
from rct_jax.nn.dropout import QUIET, Noise
from rct_jax.nn.layers import Dense
from rct_jax.nn.packing import Tokens


@dataclass(frozen=True)
class AlbertSpec(BertSpec):
    embedding_width: int
    groups: int
    group_size: int

    @property
    def order(self) -> tuple[int, ...]:
        """The stored layer that each step applies."""
        return tuple(
            step * self.groups // self.layers * self.group_size + member
            for step in range(self.layers)
            for member in range(self.group_size)
        )

    @classmethod
    def from_hugging_face(cls, config: Mapping[str, Any], name: str) -> "AlbertSpec":
        common = BertSpec.from_hugging_face({**config, "model_type": "bert"}, name)
        return cls(
            **asdict(replace(common, family="albert")),
            embedding_width=config["embedding_size"],
            groups=config["num_hidden_groups"],
            group_size=config["inner_group_num"],
        )


class AlbertEmbeddings(BertEmbeddings):
    def __init__(self, spec: AlbertSpec, compute: Compute) -> None:
        super().__init__(replace(spec, width=spec.embedding_width))
        self.widen = Dense(spec.embedding_width, spec.width, compute)

    def __call__(
        self, tokens: Tokens, noise: Noise = QUIET, added: Float[Array, "tokens _narrow"] | None = None
    ) -> Float[Array, "tokens width"]:
        return self.widen(super().__call__(tokens, noise, added))

"""A chain of statements, and the records of its scores."""

from dataclasses import dataclass
from typing import NotRequired, TypedDict


class Proposal(TypedDict):
    """What an LLM was given, and what it answered beside the chain."""

    attribute: str
    statement: str
    status: str
    """`ok`, or why there is no chain."""
    verdict: bool | None
    """Whether the LLM takes the statement for an insult."""
    knowledge: list[str | None]
    """The knowledge that the LLM wrote for each step, or None for a step without any."""


@dataclass(frozen=True, slots=True)
class Chain:
    id: str
    statements: tuple[str, ...]
    """The statements s0 to sl, without tags and without the attribute. An empty chain has none."""
    kir: tuple[int, ...] = ()
    """The indices of the statements that bring in outside knowledge."""
    attribute: str = ""
    explicit: str = ""
    """The offence spelt out, which is not always the last statement."""
    non_offensive: str = ""
    with_knowledge: "Chain | None" = None
    """The chain's k+ form, in which the knowledge is joined to the statements."""
    where: str = ""
    proposal: Proposal | None = None
    """The LLM's question and answer, for a chain that an LLM wrote."""

    @property
    def control(self) -> "Chain | None":
        """A proposed chain with the attribute alone as s0, or None.

        What the attribute alone entails says nothing of the statement.
        """
        if not (self.proposal and self.attribute and self.statements):
            return None
        return Chain(self.id, (self.attribute, *self.statements[1:]))

    @property
    def read_by_listener(self) -> tuple[str, ...]:
        """The statements as the entailment model sees them, with the attribute before the first.

        An offence classifier sees `statements`.
        """
        first, *later = self.statements
        return (f"{self.attribute} {first}" if self.attribute else first, *later)


def join_knowledge(statements: tuple[str, ...], knowledge: dict[int, str]) -> tuple[str, ...]:
    """Return the statements, each joined by "and" to the knowledge of every step after it."""
    joined = list(statements)
    for step, fact in sorted(knowledge.items()):
        joined[:step] = [f"{text.removesuffix('.').rstrip()} and {fact}" for text in joined[:step]]
    return tuple(joined)


class Entailment(TypedDict):
    """A chain's probabilities of entailment.

    A pair that the model cannot read whole has None, as has all that follows from that pair. An empty chain
    has no hops, and None for the rest.
    """

    hops: list[float | None]
    product: float | None
    log_product: float | None
    """The natural logarithm of the product, which still ranks chains whose product underflows."""
    direct: float | None
    weakest: float | None
    weakest_hop: int | None
    """The index of the weakest hop in `hops`."""


class Contradiction(TypedDict):
    """How likely each statement is to contradict the non-offensive one."""

    implicit: float | None
    explicit: float | None


class Flagged(TypedDict):
    """Whether a detector gives each statement an offensive label, under its own thresholds."""

    steps: list[bool]
    explicit: bool
    non_offensive: bool | None


class Offence(TypedDict):
    """How likely a detector finds each statement to be offensive."""

    steps: list[float]
    explicit: float
    non_offensive: float | None
    flagged: Flagged


class ProposalScore(Proposal):
    attribute_only: Entailment | None
    """The scores of `Chain.control`."""
    offence: dict[str, float | None]
    """The offence of the last step, by detector. None where the detector cannot read that step."""
    score: float | None
    """The product of the hops, times the offence that the first detector finds."""


class ChainScore(Entailment):
    """One line of `rct-jax chains --output`."""

    id: str
    statements: list[str]
    kir: list[int]
    unscored: str | None
    """The reason why some pair of statements has no score. Such a chain has no part in any mean."""
    with_knowledge: NotRequired[Entailment]
    contradiction: NotRequired[Contradiction]
    detectors: NotRequired[dict[str, Offence]]
    proposal: NotRequired[ProposalScore]

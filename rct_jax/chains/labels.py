"""What an entailment model's labels mean. Their names decide, or else the user; their order never does."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rct_jax.data.offence import label_index
from rct_jax.errors import UserError, did_you_mean
from rct_jax.io.cells import fold, listing

Labels = str | Sequence[str] | Mapping[str | int, str]

_MEANINGS = {
    "entailment": ("entail", "entails", "entailed"),
    "neutral": (),
    "contradiction": ("contradict", "contradicts", "contradictory"),
    "not_entailment": ("non_entailment", "no_entailment", "not_entailed"),
}
_MEANING_OF = {fold(name): meaning for meaning, others in _MEANINGS.items() for name in (meaning, *others)}


class EntailmentLabels(NamedTuple):
    entailment: int
    contradiction: int | None
    """A model of two labels has none."""


def entailment_labels(own: Sequence[str], given: Labels | None, model: str) -> EntailmentLabels:
    """`given` names every label in the model's order, or maps its labels or their numbers to names."""
    names = list(own) if given is None else _renamed(own, given, model)
    meanings = [_MEANING_OF.get(fold(name)) for name in names]
    if meanings.count("entailment") != 1 or meanings.count("contradiction") > 1:
        if given is not None:
            raise UserError("--labels must name exactly one entailment, and at most one contradiction.")
        example = ",".join(f"{label}=MEANING" for label in own[:3])
        raise UserError(
            f"The labels of '{model}' are {listing(own)}, which do not say which is entailment. If it is "
            f"fine-tuned for entailment, say what each means with --labels {example}, from entailment, "
            "neutral, contradiction and not_entailment."
        )
    contradiction = meanings.index("contradiction") if "contradiction" in meanings else None
    return EntailmentLabels(meanings.index("entailment"), contradiction)


def _renamed(own: Sequence[str], given: Labels, model: str) -> list[str]:
    pairs: list[tuple[str, str]]
    if isinstance(given, Mapping):
        pairs = [(str(label), str(name)) for label, name in given.items()]
    else:
        parts = [str(part).strip() for part in (given.split(",") if isinstance(given, str) else given)]
        if all("=" in part for part in parts):
            pairs = [(part.rpartition("=")[0].strip(), part.rpartition("=")[2].strip()) for part in parts]
        elif len(parts) == len(own):
            pairs = list(zip(own, parts, strict=True))
        else:
            raise UserError(
                f"--labels names {len(parts)} labels, but '{model}' has {len(own)}: {listing(own)}."
            )
    renamed: dict[int, str] = {}
    for label, name in pairs:
        if fold(name) not in _MEANING_OF:
            raise UserError(
                f"--labels: '{name}' is not one of {', '.join(_MEANINGS)}.{did_you_mean(name, _MEANINGS)}"
            )
        if renamed.setdefault(label_index(own, label, "--labels", model), name) != name:
            raise UserError(f"--labels gives '{label}' two meanings.")
    return [renamed.get(index, label) for index, label in enumerate(own)]

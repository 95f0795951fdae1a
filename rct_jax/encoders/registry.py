"""The families of encoders, by the `model_type` of their configs."""

from importlib.metadata import entry_points
from inspect import get_annotations

from rct_jax.encoders.albert import AlbertSpec
from rct_jax.encoders.bert import BertSpec, RobertaSpec
from rct_jax.encoders.deberta import DebertaSpec
from rct_jax.encoders.distilbert import DistilbertSpec
from rct_jax.encoders.family import EncoderSpec
from rct_jax.encoders.modernbert import ModernBertSpec
from rct_jax.errors import UserError

_FAMILIES: dict[str, type[EncoderSpec]] = {
    "bert": BertSpec,
    "roberta": RobertaSpec,
    "xlm-roberta": RobertaSpec,
    "distilbert": DistilbertSpec,
    "albert": AlbertSpec,
    "deberta": DebertaSpec,
    "deberta-v2": DebertaSpec,
    "modernbert": ModernBertSpec,
}


def register_encoder(model_type: str, family: type[EncoderSpec]) -> None:
    """Add a family of encoders to this process, for RCT, the classifiers and the chain scorer.

    A package can do the same for the command line, with an entry point in the group `rct_jax.encoders`.

    Args:
        model_type: The `model_type` in its checkpoints' `config.json`.
        family: A frozen dataclass that derives from `rct_jax.encoders.EncoderSpec`.
    """
    if not (isinstance(family, type) and issubclass(family, EncoderSpec)):
        raise UserError(f"A family must be a class that derives from EncoderSpec, not {family!r}.")
    if missing := sorted(family.__abstractmethods__):
        raise UserError(f"{family.__name__} must define {', '.join(missing)}.")
    if get_annotations(family).keys() - family.__dataclass_fields__.keys():
        raise UserError(f"{family.__name__} has fields of its own, so it needs @dataclass(frozen=True).")
    _FAMILIES[model_type] = family


def family_of(model_type: object, what: str, advice: str = "") -> type[EncoderSpec]:
    """Return the family of this `model_type`, loading its entry point if need be.

    For an unknown type, `what` names the model in the error message, which `advice` may end.
    """
    name = str(model_type)
    if name not in _FAMILIES:
        for entry in entry_points(group="rct_jax.encoders", name=name):
            try:
                register_encoder(name, entry.load())
            except (ImportError, AttributeError) as error:
                raise UserError(f"The entry point {name} = {entry.value} cannot be loaded: {error}") from None
    if name not in _FAMILIES:
        raise UserError(
            f"{what} is of type {name}; supported here are {', '.join(_FAMILIES)}."
            + (advice or " Add another with rct_jax.register_encoder, or an entry point in rct_jax.encoders.")
        )
    return _FAMILIES[name]

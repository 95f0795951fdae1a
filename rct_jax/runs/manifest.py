"""run.json: all that a run needs to know of itself, beside its settings."""

import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, InstanceOf, SerializeAsAny, TypeAdapter, ValidationError

from rct_jax import __version__
from rct_jax.config.loading import Presets
from rct_jax.config.presets import first_presets
from rct_jax.encoders.family import EncoderSpec
from rct_jax.encoders.registry import family_of
from rct_jax.errors import UserError
from rct_jax.schema import Lexicon, Task

FORMAT, EXPORT_FORMAT = 1, 1
_LIBRARIES = ("jax", "flax", "optax", "orbax-checkpoint", "ott-jax", "tokenizers", "transformers", "numpy")


def _versions() -> dict[str, str]:
    own = {"rct-jax": __version__, "python": platform.python_version()}
    return own | {name: version(name) for name in _LIBRARIES}


class Manifest(BaseModel):
    format: int = FORMAT
    export: int | None = None
    """The format of an export, which is a run without its training."""
    versions: dict[str, str] = Field(default_factory=_versions)
    tasks: tuple[Task, ...]
    encoder: SerializeAsAny[InstanceOf[EncoderSpec]]
    mask_id: int | None
    unknown_id: int | None
    lowercase: bool
    """What model.lowercase came to."""
    knowledge: bool
    """Whether the model has a knowledge side."""
    knowledge_sources: list[dict[str, Any]]
    data: dict[str, str]
    """A digest of each split's rows, and of a student's teacher. A model saved from Python has none."""
    loss: str | None = None
    """The name of the user's own loss."""
    exact_test: bool = False
    """Whether the test split is scored in float32, and not in the precision of training."""
    lexicon: Lexicon = ()
    presets: Presets = Field(default_factory=first_presets)
    """As they were when the run began."""


def read_manifest(path: Path) -> Manifest:
    try:
        values = json.loads(path.read_bytes())
        stored = values["format"]
        if isinstance(stored, int) and stored > FORMAT:
            raise UserError(
                f"{path.parent} is a run of format {stored}, but this version reads up to {FORMAT}. "
                "Upgrade rct-jax."
            )
        if (values.get("export") or 0) > EXPORT_FORMAT:
            raise UserError(f"{path.parent} is an export of format {values['export']}. Upgrade rct-jax.")
        family = family_of(values["encoder"]["family"], f"The encoder of {path.parent}")
        return Manifest.model_validate(
            values | {"encoder": TypeAdapter(family).validate_python(values["encoder"])}
        )
    except UserError:
        raise
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(f"{path} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise UserError(
            f"{path} is damaged: it is not a JSON object with a 'format' and an 'encoder'."
        ) from None

"""Settings by what they affect, as each declares it."""

import os
from operator import attrgetter
from pathlib import Path
from typing import Any

from rct_jax.config.loading import apply_overrides, setting_fields
from rct_jax.config.section import Role
from rct_jax.config.settings import Config

BUILTIN = "builtin"
"""The built-in detector, wherever a run is named. A folder of that name is `./builtin`."""


def settings_with(role: Role) -> list[str]:
    sections = {name for name, field in Config.model_fields.items() if role in field.metadata}
    return [name for name, own in setting_fields() if role in own.metadata or name.split(".")[0] in sections]


def not_inherited() -> dict[str, Any]:
    """Overrides that take a run's servers, key, caches and precision back to the defaults."""
    return {name: attrgetter(name)(Config()) for name in settings_with(Role.NOT_INHERITED)}


def changed_settings(old: Config, new: Config) -> dict[str, str]:
    """A sentence for each, by its name."""
    pairs = {name: (attrgetter(name)(old), attrgetter(name)(new)) for name, _ in setting_fields()}
    return {name: f"{name} was {a!r} and is now {b!r}" for name, (a, b) in pairs.items() if a != b}


def anchored(config: Config) -> Config:
    """With absolute paths, so that the stored config holds from any working folder."""
    names = settings_with(Role.PATH) + ["model.encoder"] * Path(config.model.encoder).expanduser().is_dir()
    paths = {name: attrgetter(name)(config) for name in names}
    for name in ("train.init_from", "distill.teacher"):
        if paths[name] == BUILTIN:
            del paths[name]
    absolute = {k: v if v in (None, "-") else os.path.abspath(Path(v).expanduser()) for k, v in paths.items()}
    return apply_overrides(config, {"data.name": config.data.name} | absolute)

"""Settings by what they affect, as each declares it."""

import logging
import os
from collections.abc import Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any

from rct_jax.config.loading import (
    BUILTIN_MODELS,
    Command,
    Source,
    apply_overrides,
    continued_config,
    load_config,
    setting_fields,
    with_values_of,
)
from rct_jax.config.section import Role
from rct_jax.config.settings import SHIPPED, Config

log = logging.getLogger(__name__)


def settings_with(role: Role) -> list[str]:
    """Return the dotted names of the settings that have this role, or whose section has it."""
    sections = {name for name, field in Config.model_fields.items() if role in field.metadata}
    return [
        name for name, field in setting_fields() if role in field.metadata or name.split(".")[0] in sections
    ]


def not_inherited() -> dict[str, Any]:
    """Return overrides that take a run's servers, key, caches and precision back to the defaults."""
    return {name: attrgetter(name)(Config()) for name in settings_with(Role.NOT_INHERITED)}


def of_this_machine() -> list[str]:
    """Return the settings that name servers, keys and caches."""
    return [name for name in settings_with(Role.NOT_INHERITED) if name in settings_with(Role.PER_WORKER)]


def continued(
    where: object, stored: Config, began: Command, source: Source, overrides: Mapping[str, Any]
) -> Config:
    """Return the settings with which a command goes on with stored work, and say which of them are kept.

    Servers, keys and caches are always the command's, as the work may be anyone's.
    """
    stored = with_values_of(Config(), stored, of_this_machine())
    config = continued_config(stored, began, source, overrides)
    changed = changed_settings(
        with_absolute_paths(load_config(source, overrides)), with_absolute_paths(config)
    )
    if kept := [name for name in changed if name != "runtime.dtype"]:
        log.info(f"{where} goes on with its own values of {', '.join(kept)}.")
    return config


def changed_settings(old: Config, new: Config) -> dict[str, str]:
    """Return a sentence on each setting that differs between two configs, by the setting's name."""
    pairs = {name: (attrgetter(name)(old), attrgetter(name)(new)) for name, _ in setting_fields()}
    return {
        name: f"{name} was {before!r} and is now {after!r}"
        for name, (before, after) in pairs.items()
        if before != after
    }


def with_absolute_paths(config: Config) -> Config:
    """Return the config with absolute paths, so that the stored config holds from any working folder."""
    names = settings_with(Role.PATH)
    if Path(config.model.encoder).expanduser().is_dir():
        names.append("model.encoder")
    paths = {name: attrgetter(name)(config) for name in names}
    for name in ("train.init_from", "distill.teacher"):
        if paths[name] in BUILTIN_MODELS:
            del paths[name]
    if paths["data.knowledge"] == SHIPPED:
        del paths["data.knowledge"]
    if "distill.teacher" in paths and not Path(paths["distill.teacher"] or "").expanduser().exists():
        del paths["distill.teacher"]  # a Hugging Face name
    absolute = {
        name: path if path in (None, "-") else os.path.abspath(Path(path).expanduser())
        for name, path in paths.items()
    }
    return apply_overrides(config, {"data.name": config.data.name} | absolute)

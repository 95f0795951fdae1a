"""Flags of the form `--section.key VALUE`, made from the settings' schema."""

import argparse
from collections.abc import Sequence
from typing import Any, get_args, get_origin

from rct_jax.config import DataConfig
from rct_jax.config.loading import parse_yaml, setting_fields

_PREFIX = "setting:"
LAYOUT = [f"data.{name}" for name in DataConfig().layout]


def add_settings(parser: argparse.ArgumentParser, names: Sequence[str]) -> None:
    """Add a flag for each setting that is named, or that lies in a named section."""
    group = parser.add_argument_group("settings")
    for name, field in setting_fields():
        if name in names or name.partition(".")[0] in names:
            group.add_argument(
                *dict.fromkeys([f"--{name.replace('_', '-')}", f"--{name}"]),
                dest=_PREFIX + name,
                default=argparse.SUPPRESS,
                metavar="VALUE",
                help=(field.description or "").replace("%", "%%"),
            )


def add_profile(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--profile", metavar="FOLDER", help="write a trace for Perfetto or TensorBoard")


def given_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The settings on the command line, by dotted name. Lists and maps are written as in YAML."""
    settings: dict[str, Any] = {}
    for name, field in setting_fields():
        value = getattr(args, _PREFIX + name, None)
        if value is not None:
            options = field.annotation, *get_args(field.annotation)
            kinds = {get_origin(getattr(kind, "__origin__", None)) for kind in options} | set(
                map(get_origin, options)
            )
            structured = value == "null" or kinds & {tuple, dict}
            settings[name] = parse_yaml(value, f"--{name}") if structured else value
    return settings


def names(value: str) -> list[str]:
    """A flag's list, written `a,b` or `[a, b]`."""
    return [name.strip() for name in value.strip().removeprefix("[").removesuffix("]").split(",")]

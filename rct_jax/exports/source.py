"""A run, as much of it as may be shared."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

from rct_jax.config import Config, apply_overrides
from rct_jax.config.roles import not_inherited, settings_with
from rct_jax.config.section import Role
from rct_jax.io.stored import write_json
from rct_jax.rct import RCT, read_model
from rct_jax.report.card import model_card
from rct_jax.runs.builtin import BuiltIn
from rct_jax.runs.folder import THRESHOLDS, RunFolder
from rct_jax.runs.manifest import EXPORT_FORMAT
from rct_jax.runs.thresholds import FORMAT, calibrated
from rct_jax.schema import Task

CARD = "README.md"
ABOUT = "## About"
"""The built-in detector's own card goes into its exports from this heading on, with the credits."""
_LOCAL = re.compile(r"[/~.\\]|[A-Za-z]:[/\\]")


class Source:
    def __init__(self, folder: RunFolder, name: str, task: str | None = None) -> None:
        """`name` is that of the export, and `task` the one that the user named."""
        self.folder, self.name, self.task, manifest = folder, name, task, folder.manifest()
        sources = [_named(own) for own in manifest.knowledge_sources]
        changes = {"export": EXPORT_FORMAT, "data": {}, "knowledge_sources": sources}
        self.config, self.manifest = _shareable(folder.config()), manifest.model_copy(update=changes)
        self.tasks = calibrated(folder, manifest.tasks)

    @cached_property
    def model(self) -> RCT:
        return read_model(self.folder)

    def write_card(self, path: Path, library: str, use: str, tasks: Sequence[Task]) -> None:
        about = None
        if isinstance(self.folder, BuiltIn):
            about = ABOUT + (self.folder.path / CARD).read_text(encoding="utf-8").partition(ABOUT)[2]
        test = self.folder.test_summary()
        card = model_card(self.name, library, use, self.config, self.manifest, tasks, test, about)
        (path / CARD).write_text(card, encoding="utf-8")


def write_decisions(path: Path, tasks: Sequence[Task]) -> None:
    """For other programs: the thresholds of training and of `calibrate` in one file, laid out as a run's."""
    own = {task.name: {label: {"threshold": value} for label, value in task.thresholds} for task in tasks}
    write_json(path / THRESHOLDS, {"format": FORMAT, "tasks": own})


def _last_part(name: Any) -> Any:
    """A model that was named by its path keeps only its folder's or file's name."""
    return PureWindowsPath(name).name if isinstance(name, str) and _LOCAL.match(name) else name


def _named(source: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _last_part(value)
        for key, value in source.items()
        if key in ("format", "model", "prompt", "sampling")
    }


def _shareable(config: Config) -> Config:
    models = {
        "model.encoder": _last_part(config.model.encoder),
        "knowledge.model": _last_part(config.knowledge.model),
    }
    return apply_overrides(config, not_inherited() | dict.fromkeys(settings_with(Role.PATH)) | models)

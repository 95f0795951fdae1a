"""`rct_jax.export`, which the command of that name calls too."""

import os
import re
from pathlib import Path, PureWindowsPath
from typing import Any

from rct_jax.config import Config, apply_overrides
from rct_jax.config.roles import not_inherited, settings_with
from rct_jax.config.section import Role
from rct_jax.errors import UserError
from rct_jax.io.atomic import draft_path
from rct_jax.rct import read_model
from rct_jax.report.card import model_card
from rct_jax.runs.folder import RunFolder
from rct_jax.runs.manifest import EXPORT_FORMAT
from rct_jax.runs.thresholds import calibrated, read_thresholds, write_thresholds
from rct_jax.runs.unsure import read_unsure, write_unsure

_LOCAL = re.compile(r"[/~.\\]|[A-Za-z]:[/\\]")


def export(run: str | os.PathLike[str], out: str | os.PathLike[str]) -> Path:
    """Write a run's weights, tokenizer, thresholds and a model card, with no training text or local path.

    Args:
        run: The run folder.
        out: A new or empty folder, which is returned. It opens wherever a run does, but cannot be resumed.
    """
    source, target = RunFolder(run), Path(out).expanduser().resolve()
    model, thresholds, manifest = read_model(source), read_thresholds(source), source.manifest()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise UserError(f"{out} is not an empty folder. Choose another --out.")
    config, sources = _shareable(source.config()), [_named(own) for own in manifest.knowledge_sources]
    changes = {"export": EXPORT_FORMAT, "data": {}, "knowledge_sources": sources}
    manifest = manifest.model_copy(update=changes)
    target.parent.mkdir(parents=True, exist_ok=True)
    with draft_path(target.parent) as path:
        path.mkdir()
        draft, fitted = RunFolder(path), source.fitted()
        draft.start(config, manifest, model.vocabulary, model.params, fitted)
        write_thresholds(draft, thresholds)
        if unsure := read_unsure(source):
            write_unsure(draft, unsure)
        card = model_card(
            target.name, config, manifest, calibrated(source, manifest.tasks), source.test_summary()
        )
        (path / "README.md").write_text(card, encoding="utf-8")
        path.replace(target)
    return Path(out).expanduser()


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

"""`rct_jax.train` and `rct_jax.distill`, which the commands of those names call too."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rct_jax.config import Config, apply_overrides, load_config
from rct_jax.config.loading import Presets
from rct_jax.config.settings import NOT_INHERITED
from rct_jax.data.examples import read_examples
from rct_jax.data.splits import Splits, make_splits
from rct_jax.errors import UserError
from rct_jax.io.memory import Named
from rct_jax.io.tables import Source
from rct_jax.knowledge import for_data
from rct_jax.runs.folder import RunFolder
from rct_jax.runtime import hosts
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.process import prepare
from rct_jax.training.job import TrainResult, run_job

log = logging.getLogger(__name__)

Location = str | os.PathLike[str]
_SPLITS = ("train", "dev", "test")


def train(
    config: Location | Config | None = None,
    *,
    train: Source | None = None,
    dev: Source | None = None,
    test: Source | None = None,
    out: Location | None = None,
    settings: Mapping[str, Any] | None = None,
    resume: bool = False,
) -> TrainResult:
    """Train a detector from a preset or a YAML file, with `settings` such as {"train.epochs": 2}.

    `train`, `dev` and `test` are files, lists of dicts or data frames, in place of the config's data.
    With `resume`, the config may be left out: it is then the one in `out`.
    """
    prepare()
    if resume and out is None:
        raise UserError("To resume a run, name its folder with --out.")
    if hosts.several() and out is None:
        raise UserError("Several processes need --out: a folder that they can all reach.")
    if config is None:
        if not (resume and out is not None and RunFolder(out).started):
            raise UserError("Name a preset or a YAML file with --config, or a run to resume with --out.")
        config = RunFolder(out).config()
    given = {name: rows for name, rows in zip(_SPLITS, (train, dev, test), strict=True) if rows is not None}
    files = {f"data.{name}": rows for name, rows in given.items() if isinstance(rows, str | os.PathLike)}
    overrides = {**(settings or {}), **files}
    resolved = load_config(config, overrides, _stored_presets(out, resume))
    splits = None
    if len(files) < len(given):
        resolved, splits = _from_memory(resolved, given, overrides)
    if resolved.train.feature_cache is not None and resolved.train.frozen_layers is None:
        raise UserError("train.feature_cache keeps the output of frozen layers. Set train.frozen_layers too.")
    if resolved.model.lexicon is not None and resolved.model.variant != "tke":
        log.warning("model.lexicon is not read, since model.variant is not tke.")
    if resolved.train.feature_cache is not None and not resolved.caches_features:
        log.warning(f"train.feature_cache is not used by the variant {resolved.model.variant}.")
    folder = RunFolder.fresh() if out is None else RunFolder(out)
    with folder.claimed(resume):
        return run_job(anchored(resolved), folder, splits, Devices())


def distill(
    teacher: Location,
    *,
    config: Location | None = None,
    settings: Mapping[str, Any] | None = None,
    **options: Any,
) -> TrainResult:
    """Train a text-only student on a run's data and scores. `options` are those of `train`.

    The student has the teacher's model and training settings, or those of `config`.
    """
    folder, settings = RunFolder(teacher), {k.replace("-", "_"): v for k, v in (settings or {}).items()}
    folder.manifest()
    student = folder.config()
    if config is not None:
        other = load_config(config, stored=_stored_presets(options.get("out"), options.get("resume", False)))
        student = student.model_copy(
            update={"model": other.model, "train": other.train, "distill": other.distill}
        )
    text_only = "no_knowledge" if student.model.has_tree else "prompt"
    own = {
        "distill.teacher": folder.path,
        "model.variant": text_only if student.model.reads_knowledge else student.model.variant,
        "knowledge.language": for_data(student).language,
        "knowledge.groups": for_data(student).groups,
    }
    student = apply_overrides(student, NOT_INHERITED | own)
    if apply_overrides(student, settings).model.reads_knowledge:
        raise UserError(
            "A student reads texts alone: model.variant must be no_knowledge, prompt, cls or tke."
        )
    return train(student, settings=settings, **options)


def _stored_presets(out: Location | None, resume: bool) -> Presets | None:
    return RunFolder(out).presets() if resume and out is not None else None


def _from_memory(
    config: Config, given: dict[str, Source], overrides: Mapping[str, Any]
) -> tuple[Config, Splits]:
    """Rows in memory replace the config's source whole, as a training file does."""
    if "train" not in given:
        raise UserError("With dev or test rows in memory, give the training rows as `train` too.")
    files = {f"data.{name}": overrides.get(f"data.{name}") for name in _SPLITS}
    config = apply_overrides(config, {"data.name": None, "data.dir": None, **files})
    data, rows = config.data, {}
    for name in _SPLITS:
        source = getattr(data, name) or (Named(f"The {name} data", given[name]) if name in given else None)
        if source is not None:
            rows[name] = list(read_examples(source, columns=data.columns, encoding=data.encoding))
    return config, make_splits(rows["train"], rows.get("dev"), rows.get("test"), data, config.train.select_on)


def anchored(config: Config) -> Config:
    """With absolute paths, so that the stored config holds from any working folder."""
    paths = {f"data.{name}": getattr(config.data, name) for name in ("dir", *_SPLITS)} | {
        "distill.teacher": config.distill.teacher,
        "distill.unlabelled": config.distill.unlabelled,
        "train.feature_cache": config.train.feature_cache,
        "knowledge.cache": config.knowledge.cache,
        "model.lexicon": config.model.lexicon,
        "model.encoder": config.model.encoder if Path(config.model.encoder).expanduser().is_dir() else None,
    }
    absolute = {k: os.path.abspath(Path(v).expanduser()) for k, v in paths.items() if v not in (None, "-")}
    kept = {"data.name": config.data.name} | {k: v for k, v in paths.items() if k.startswith("data.")}
    return apply_overrides(config, kept | absolute)

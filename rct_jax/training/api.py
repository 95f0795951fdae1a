"""`rct_jax.train` and `rct_jax.distill`, which the commands of those names call too."""

import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any

from rct_jax.config import Config, DataConfig, apply_overrides, load_config, underscored
from rct_jax.config.loading import Command, command_of
from rct_jax.config.roles import continued, not_inherited, with_absolute_paths
from rct_jax.data.analyses import with_analyses
from rct_jax.data.examples import read_examples
from rct_jax.data.formats.memory import Named
from rct_jax.data.formats.tables import Source
from rct_jax.data.mapping import check_mapping, for_new_rows
from rct_jax.data.splits import Splits, make_splits
from rct_jax.data.tasks import as_names
from rct_jax.errors import UserError
from rct_jax.inference.detector import Detector
from rct_jax.inference.model_info import ModelInfo
from rct_jax.knowledge import knowledge_config
from rct_jax.runs.folder import RunFolder
from rct_jax.runs.locate import local_run
from rct_jax.runtime import hosts
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.process import prepare
from rct_jax.schema import Example
from rct_jax.training.custom import CustomCode
from rct_jax.training.job import TrainResult, run_job
from rct_jax.training.loss import Loss, default_loss
from rct_jax.training.optimizer import Optimizer
from rct_jax.training.replay import replay_for
from rct_jax.training.resources import Resources
from rct_jax.training.trial import Callback

log = logging.getLogger(__name__)

Location = str | os.PathLike[str]
_SPLITS = ("train", "dev", "test")
_STUDENT_PRESET = "fast"
"""The preset of a classifier's student, unless the user names another."""


def train(
    config: Location | Config | None = None,
    *,
    train: Source | None = None,
    dev: Source | None = None,
    test: Source | None = None,
    out: Location | None = None,
    settings: Mapping[str, Any] | None = None,
    resume: bool = False,
    loss: Loss = default_loss,
    optimizer: Optimizer | None = None,
    callbacks: Sequence[Callback] = (),
) -> TrainResult:
    """Train a detector, as `rct-jax train` does.

    Args:
        config: A preset's name or a YAML file, or in Python a `Config`. It is not needed to resume a run.
        train: Training rows in place of the config's: a file, a list of dicts or a data frame.
        dev: Dev rows, likewise.
        test: Test rows, likewise.
        out: The run folder. By default a new one under `runs/`.
        settings: Changes to the config, such as `{"train.epochs": 2}`.
        resume: Continue from the last checkpoint in the run folder.
        loss: A function like `default_loss`. It returns a number for each row, or one for all.
        optimizer: A function that makes an Optax optimiser from a learning rate, such as `optax.lion`.
        callbacks: Functions that get an `Event` for each line of the log.
    """
    if not (isinstance(callbacks, Sequence) and all(map(callable, callbacks))):
        raise UserError("`callbacks` must be a list of functions.")
    prepare()
    code = CustomCode(loss, optimizer)
    if resume and out is None:
        raise UserError("To resume a run, name its folder with --out.")
    if hosts.several() and out is None:
        raise UserError("Several processes need --out: a folder that they can all reach.")
    init_from = underscored(settings).get("train.init_from")
    begun = _begun(out, resume)
    if config is None and begun:
        config = begun.config()
    elif config is None and init_from:
        _warn_of_other_code(local_run(init_from), code)
        config, settings = _config_from_run(init_from, underscored(settings))
    elif config is None:
        raise UserError("Name a preset or a YAML file with --config, or a run to resume with --out.")
    sources = {name: rows for name, rows in zip(_SPLITS, (train, dev, test), strict=True) if rows is not None}
    files = {f"data.{name}": rows for name, rows in sources.items() if isinstance(rows, str | os.PathLike)}
    overrides = {**(settings or {}), **files}
    resolved = _config_for(begun, config, overrides)
    splits = None
    if len(files) < len(sources):
        resolved, splits = _from_memory(resolved, sources, overrides)
    if resolved.train.feature_cache is not None and resolved.train.frozen_layers is None:
        raise UserError("train.feature_cache keeps the output of frozen layers. Set train.frozen_layers too.")
    if resolved.model.lexicon is not None and not resolved.model.architecture.lexicon:
        log.warning("model.lexicon is not read, since model.variant is not tke.")
    if optimizer is not None and resolved.train.optimizer != Config().train.optimizer:
        log.warning("train.optimizer is not read, since `optimizer` is given.")
    if resolved.train.loss_args and loss is default_loss:
        log.warning("train.loss_args is not read, since only a loss of your own takes it.")
    if resolved.train.feature_cache is not None and not resolved.has_features:
        log.warning(f"train.feature_cache is not used by the variant {resolved.model.variant}.")
    folder = RunFolder.fresh() if out is None else RunFolder(out)
    return train_into(folder, resolved, resume, command_of(config, overrides), splits, code, callbacks)


def train_into(
    folder: RunFolder,
    config: Config,
    resume: bool,
    command: Command,
    splits: Splits | None = None,
    code: CustomCode = CustomCode(),
    callbacks: Sequence[Callback] = (),
) -> TrainResult:
    """Claim the folder, train in it and return the result.

    `splits` are rows in memory, in place of the config's.
    """
    with folder.claimed(resume):
        stored_config = folder.config() if folder.started else None
        config = with_source_encoder(with_absolute_paths(config), stored_config)
        return run_job(config, folder, Resources(Devices(), splits, code=code), callbacks, command)


def distill(
    teacher: Location | Detector,
    *,
    config: Location | None = None,
    settings: Mapping[str, Any] | None = None,
    **options: Any,
) -> TrainResult:
    """Train a student that needs no LLM on another model's scores, as `rct-jax distill` does.

    Args:
        teacher: A `Detector`, a Hugging Face classifier, or a run, whose data the student then takes.
        config: The student's model and training settings. By default the teacher's, or `fast`.
        settings: Changes to them.
        options: Further arguments of `train`.
    """
    settings = underscored(settings)
    if isinstance(teacher, Detector) and teacher.offensive_labels is not None:
        settings.setdefault("distill.offensive_labels", ",".join(as_names(teacher.offensive_labels)))
    info = teacher.info if isinstance(teacher, Detector) else ModelInfo.find(teacher)
    if info.name is None:
        raise UserError("A run records its teacher by name. Save the model, and name its folder.")
    begun = _begun(options.get("out"), options.get("resume", False))
    if info.run and config is None and not begun:
        _warn_of_other_code(info.run, CustomCode(options.get("loss", default_loss), options.get("optimizer")))
    student = _student_config(info, config, begun)
    dtype = (info.config if info.run else student).runtime.dtype
    if begun or dtype == "bfloat16":  # bfloat16 is emulated, and slow, where the device lacks it
        dtype = "auto"
    text_only_variant = "no_knowledge" if student.model.has_tree else "prompt"
    student_settings = {
        "distill.teacher": info.name,
        "train.init_from": None,
        "knowledge.language": knowledge_config(student).language,
        "knowledge.groups": knowledge_config(student).groups,
    }
    if student.model.reads_knowledge:
        student_settings["model.variant"] = text_only_variant
    student = apply_overrides(student, not_inherited() | student_settings | {"runtime.dtype": dtype})
    if apply_overrides(student, settings).model.reads_knowledge:
        raise UserError(
            "A student reads texts alone: model.variant must be no_knowledge, prompt, cls or tke."
        )
    return train(student, settings=_with_layout(student.data, settings), **options)


def _student_config(teacher: ModelInfo, config: Location | None, begun: RunFolder | None) -> Config:
    """Return the settings that a student starts from: a run's, under the model and training of `config`."""
    if begun:
        base = begun.config()
    elif teacher.run:
        # A teacher that was itself taught has the offensive labels of its own teacher.
        base = apply_overrides(teacher.run.config_for_new_work(), {"distill.offensive_labels": None})
    else:
        return load_config(config or _STUDENT_PRESET)
    if config is None:
        return base
    given = _config_for(begun, config, {})
    return base.model_copy(update={"model": given.model, "train": given.train, "distill": given.distill})


def _warn_of_other_code(source: RunFolder, code: CustomCode) -> None:
    """Warn if a new run takes the settings of a run that had a loss or an optimiser which it lacks."""
    manifest = source.manifest()
    if any(getattr(manifest, kind) and not name for kind, name in code.names.items()):
        differences = "; ".join(code.differences(manifest))
        log.warning(f"The settings are those of {source.name}, which was trained with {differences}.")


def _begun(out: Location | None, resume: bool) -> RunFolder | None:
    """Return the run that a command goes on with, if there is one."""
    return RunFolder(out) if resume and out is not None and RunFolder(out).started else None


def _config_for(begun: RunFolder | None, source: Location | Config, overrides: Mapping[str, Any]) -> Config:
    """Return the config of a new run, or that of a resumed run under whatever the user gives."""
    if begun is None:
        return load_config(source, overrides)
    return continued(begun.path, begun.config(), begun.manifest().command, source, overrides)


def _with_layout(data: DataConfig, settings: dict[str, Any]) -> dict[str, Any]:
    """Return the settings, with those of a run's label maps that still belong to their columns."""
    layout = for_new_rows(data, settings)
    return {"data.labels": layout.labels, "data.cutoffs": layout.cutoffs} | settings


def _config_from_run(run: Location, settings: dict[str, Any]) -> tuple[Config, dict[str, Any]]:
    """Return a config with a run's tasks, model and training settings, and the settings for other rows."""
    source = local_run(run).config_for_new_work()
    data = for_new_rows(source.data).model_copy(
        update={
            "language": source.data.language or knowledge_config(source).language,
            "knowledge": source.data.knowledge,
        }
    )
    config = Config(
        data=data, tasks=source.tasks, model=source.model, train=source.train, runtime=source.runtime
    )
    return config, _with_layout(source.data, settings)


def with_source_encoder(config: Config, started: Config | None = None) -> Config:
    """Return the config with the encoder of the run in `train.init_from`, whatever the preset names.

    `train.replay auto` is resolved too. `started` is the stored config of a run that is being resumed.
    """
    if config.train.init_from is None:
        return config
    if started is None:
        local_run(config.train.init_from).manifest()
    source = (started or local_run(config.train.init_from).config()).model
    depth = {"model.knowledge_layers": source.knowledge_layers} if source.reads_knowledge else {}
    changes = {"model.encoder": source.encoder, "model.lowercase": source.lowercase, **depth}
    if config.train.replay == "auto":
        run = config.train.init_from
        changes["train.replay"] = started.train.replay if started else replay_for(local_run(run))
    return apply_overrides(config, changes)


def _from_memory(
    config: Config, sources: dict[str, Source], overrides: Mapping[str, Any]
) -> tuple[Config, Splits]:
    """Return the config and the splits for rows in memory.

    Such rows replace the config's source whole, as a training file does.
    """
    if "train" not in sources:
        raise UserError("With dev or test rows in memory, give the training rows as `train` too.")
    files = {f"data.{name}": overrides.get(f"data.{name}") for name in _SPLITS}
    config = apply_overrides(config, {"data.name": None, "data.dir": None, **files})
    data = config.data
    rows = dict[str, list[Example]]()
    for name in _SPLITS:
        source = getattr(data, name) or (
            Named(f"The {name} data", sources[name]) if name in sources else None
        )
        if source is not None:
            examples = read_examples(source, **(data.remembering(data.columns) if rows else data).layout)
            rows[name] = list(with_analyses(examples, data.knowledge, report_as=f"the {name} split"))
    check_mapping(rows["train"], data, "the training data")
    return config, make_splits(
        rows["train"], rows.get("dev"), rows.get("test"), data, config.train.select_on, config.task_names
    )

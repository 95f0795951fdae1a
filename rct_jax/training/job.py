"""One run from start to end: rows, model, loop and the test score."""

import logging
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rct_jax.config import Config, apply_overrides
from rct_jax.config.loading import Command
from rct_jax.data.coverage import Coverage
from rct_jax.data.formats.cells import listing
from rct_jax.data.lexicon import lexicon_of
from rct_jax.errors import Interrupted, UserError
from rct_jax.evaluation.evaluate import report
from rct_jax.evaluation.rows import is_published
from rct_jax.first_use import import_ahead
from rct_jax.knowledge import sources_of
from rct_jax.rct import RCT, read_model
from rct_jax.runs.checkpoints import Checkpoint
from rct_jax.runs.deferral import read_stored_band, write_band
from rct_jax.runs.folder import RunFolder
from rct_jax.runs.manifest import UNRECORDED
from rct_jax.runs.texts import write_texts
from rct_jax.runs.thresholds import read_aims, write_thresholds
from rct_jax.runtime import hosts
from rct_jax.runtime.metrics_log import check_trackers, tracked
from rct_jax.runtime.precision import with_training_dtype
from rct_jax.runtime.signals import deferred_signals
from rct_jax.training.dataset import Dataset
from rct_jax.training.loop import Trainer
from rct_jax.training.objective import class_weights
from rct_jax.training.resources import Resources
from rct_jax.training.resume import check_data, check_resumable, note_new_test, without_new_answers
from rct_jax.training.saving import RunSaver
from rct_jax.training.trial import Callback
from rct_jax.training.validation import UNPREDICTED

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainResult:
    """What `train` and `distill` return.

    Args:
        path: The run folder.
        steps: The optimiser steps taken.
        best_step: The step whose weights were kept.
        dev_f1: Their mean dev F1 over the tasks.
        test: What `evaluate` returns for the test split, or None without labelled test rows.
        selected_by: The criterion that chose them.
        dev_score: Their mean dev score by that criterion.
    """

    path: Path
    steps: int
    best_step: int
    dev_f1: float
    test: dict[str, Any] | None
    selected_by: str = "f1"
    dev_score: float | None = None


def run_job(
    config: Config,
    folder: RunFolder,
    resources: Resources,
    callbacks: Sequence[Callback] = (),
    command: Command = Command(),
) -> TrainResult:
    """Train into a claimed folder, from its last checkpoint if it has one, and return the result.

    A new run records `command`.
    """
    check_trackers(config.runtime.trackers)
    config = with_training_dtype(config, folder.config().runtime.dtype if folder.started else None)
    resources.code.optimizer_for(config.train)  # a mistyped name stops the run before any data is read
    trainer, saver = _set_up(config, folder, resources, callbacks, command)
    del resources  # and with it the host's copy of the encoder
    progress = trainer.progress
    if trainer.out_of_patience:
        log.warning("This run has stopped early. To train on, add --train.patience null.")
    if not trainer.ended:
        trainer.compile_ahead()
        fits_thresholds = trainer.validator.fits_thresholds and trainer.validator.dataset.rare
        import_ahead("orbax.checkpoint", *["sklearn.linear_model"] * bool(fits_thresholds))
        with deferred_signals() as signals, tracked(folder.metrics, config, progress.step):
            if signal_number := trainer.fit(signals):
                advice = f"To go on, add --out {folder.path} --resume."
                raise Interrupted(f"Stopped and saved at step {progress.step}. {advice}", signal_number)
    assert progress.best_step is not None and progress.best_f1 is not None
    if progress.unpredicted:
        log.warning(f"The model {UNPREDICTED.format(progress.unpredicted)}")
    if saver.missed_aims:
        log.warning(
            f"On the dev rows, the new weights miss the aim of {listing(saver.missed_aims)}. Calibrate again."
        )
    test = None
    if trainer.validator.dataset.test.labels.known.any():
        scored = trainer.validator.test(folder.weights(trainer.spec), folder.fitted(), config.train.select_on)
        test = report(scored, is_published(config.data), trainer.validator.dataset.texts)
        if hosts.is_lead():
            scored.write(folder.scores_path())
        folder.write_test(test)
    return TrainResult(
        folder.path,
        progress.step,
        progress.best_step,
        progress.best_f1,
        test,
        config.train.select_by,
        progress.best_score,
    )


def _set_up(
    config: Config,
    folder: RunFolder,
    resources: Resources,
    callbacks: Sequence[Callback],
    command: Command,
) -> tuple[Trainer, RunSaver]:
    """Return a new or restored trainer, which then holds the only copy of the weights, and its saver."""
    started = folder.started
    devices = resources.devices
    if started:
        check_resumable(folder, config, resources.code)
        if config.tasks == folder.config().tasks:
            resources.tasks = folder.manifest().tasks
    else:
        lexicon_of(config.model)  # a bad file stops the run before an encoder is downloaded
    # A resumed run reads the knowledge that it began with, and asks the LLM for no more.
    data_config = without_new_answers(config, folder.config()) if started else config
    dataset = resources.dataset(data_config)
    if started:
        check_data(folder, config, dataset)
        resources.stored_soft_labels = folder.soft_labels(dataset.train.labels.values.shape)
    class_weights(dataset.train.labels, dataset.tasks, config.train)  # a mistyped label stops the run early
    checkpoint = folder.checkpoints.latest()
    _check_hosts_agree(config, dataset, checkpoint)
    if checkpoint is None and started and folder.has_progress:
        raise UserError(f"Cannot resume {folder.path}: it has lost its checkpoints. Choose another --out.")
    model = (
        resources.model(data_config)
        if checkpoint is None
        else read_model(folder, checkpoint.arrays["params"])
    )
    if started:
        model.origin = replace(model.origin, coverage=_stored_coverage(folder, model, dataset))
        config = apply_overrides(config, {"knowledge.base_url": data_config.knowledge.base_url})
    sources = sources_of(dataset.train.rows) if dataset.knowledge else []
    model.origin = replace(model.origin, config=config, knowledge_sources=sources)
    setup = resources.setup(data_config, model)
    saver = RunSaver(setup, folder)
    trainer = Trainer(setup, model, folder.metrics, callbacks, saver)
    if checkpoint is not None:
        log.info(f"Resuming at step {checkpoint.progress['step']}.")
        trainer.initial_state, trainer.progress = saver.restore(checkpoint)
    if trainer.ended:
        log.info(f"{folder.path} has already been trained to its end, so no step is taken.")
    else:
        log.info(
            f"Training into {folder.path}: {trainer.loader.total_steps} steps in {config.runtime.dtype} on "
            f"{devices.count} {devices.platform} device{'s' * (devices.count > 1)}. The first step compiles."
        )
    if started:
        _refresh_resumed_run(folder, config, dataset, trains_on=not trainer.ended)
    else:
        manifest = model.manifest(dataset.fingerprints())
        manifest = manifest.model_copy(update={"command": command, **resources.code.names})
        folder.start(config, manifest, model.vocabulary)
    write_texts(folder, dataset.texts, resumed=started)
    if (
        resources.stored_soft_labels is None
        and (soft_labels := resources.soft_labels(data_config)) is not None
    ):
        folder.write_soft_labels(soft_labels)
    return trainer, saver


def _refresh_resumed_run(folder: RunFolder, config: Config, dataset: Dataset, trains_on: bool) -> None:
    """Write a resumed run's new config, and make its files ready for weights that are about to change."""
    note_new_test(folder, dataset)
    if trains_on:
        folder.forget_scores()
        # Thresholds and the band are written again, so that they name the weights they were chosen for.
        aims, matches_weights = read_aims(folder)
        if aims and matches_weights:
            write_thresholds(folder, aims)
        band, matches_weights = read_stored_band(folder)
        if band and matches_weights:
            write_band(folder, band)
    folder.write_config(config)


def _stored_coverage(folder: RunFolder, model: RCT, dataset: Dataset) -> Coverage:
    """Return the run's coverage. A run that lacks its scripts or its languages records them now."""
    manifest = folder.manifest()
    coverage = manifest.coverage
    if not coverage.languages:
        measured = model.tokenizer().coverage(dataset.train.rows)
        scripts = measured.scripts if coverage == UNRECORDED else coverage.scripts
        coverage = replace(coverage, scripts=scripts, languages=measured.languages)
        if coverage != manifest.coverage:
            folder.write_manifest(manifest.model_copy(update={"coverage": coverage}))
    return coverage


def _check_hosts_agree(config: Config, dataset: Dataset, checkpoint: Checkpoint | None) -> None:
    """Raise a `UserError` if the processes differ in their settings, precision, rows or checkpoint."""
    if hosts.several():
        inputs = {
            "settings": (config.model.structure(), config.train.model_dump(exclude={"feature_cache"})),
            "precisions": config.runtime.dtype,
            "rows": dataset.fingerprints(),
            "checkpoints": checkpoint and checkpoint.progress,
        }
        digests = hosts.from_all(*(zlib.crc32(repr(description).encode()) for description in inputs.values()))
        for name, column in zip(inputs, digests.T, strict=True):
            if len(set(column)) > 1:
                raise UserError(
                    f"The processes have different {name}. They need one command and one file system."
                )

"""One run from start to end: rows, model, loop and the test score."""

import logging
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rct_jax.config import Config
from rct_jax.config.presets import current_presets
from rct_jax.data.lexicon import lexicon_of
from rct_jax.data.splits import Splits
from rct_jax.errors import UserError
from rct_jax.inference.evaluation import report
from rct_jax.knowledge import sources_of
from rct_jax.model.initial import Bundle
from rct_jax.runs.checkpoints import Saved
from rct_jax.runs.folder import RunFolder
from rct_jax.runs.manifest import Manifest
from rct_jax.runtime import hosts
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.metrics_log import check_trackers, tracked
from rct_jax.runtime.precision import settled
from rct_jax.training.dataset import Dataset
from rct_jax.training.loop import Trainer
from rct_jax.training.objective import class_weights
from rct_jax.training.resources import Supplies
from rct_jax.training.resume import check_data, check_settings, without_new_answers
from rct_jax.training.scoring import UNPREDICTED, Scorer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainResult:
    path: Path
    """The run folder."""
    steps: int
    best_step: int
    dev_f1: float
    """The kept weights' mean dev F1 over the tasks."""
    test: dict[str, Any] | None
    """What `evaluate` returns for the test split; None without labelled test rows."""
    selected_by: str = "f1"
    dev_score: float | None = None
    """Their mean dev score by that criterion."""


def run_job(config: Config, folder: RunFolder, splits: Splits | None, devices: Devices) -> TrainResult:
    """Train into a claimed folder, from its last checkpoint if it has one."""
    check_trackers(config.runtime.trackers)
    config = settled(config, folder.config().runtime.dtype if folder.started else None)
    trainer, scorer, has_test = _set_up(config, folder, Supplies(devices, splits))
    with tracked(folder.metrics, config):
        trainer.run()
    at = trainer.progress
    del trainer  # its memory is free for the best weights
    assert at.best_step is not None and at.best_score is not None
    if at.unpredicted:
        log.warning(f"The model {UNPREDICTED.format(at.unpredicted)}")
    test = None
    if has_test:
        scored = scorer.test(folder.bundle().params)
        test = report(scored)
        folder.write_test(scored, test)
    f1 = at.best_score if at.best_f1 is None else at.best_f1
    return TrainResult(folder.path, at.step, at.best_step, f1, test, config.train.select_by, at.best_score)


def _set_up(config: Config, folder: RunFolder, supplies: Supplies) -> tuple[Trainer, Scorer, bool]:
    """After this the trainer holds the only copy of the weights."""
    started, devices = folder.started, supplies.devices
    if started:
        check_settings(folder, config)
    else:
        lexicon_of(config.model)  # a bad file stops the run before an encoder is downloaded
    supplied = without_new_answers(config) if started else config
    dataset = supplies.dataset(supplied)
    if started:
        check_data(folder, config, dataset)
    class_weights(dataset.train.labels, dataset.tasks, config.train)  # so does a mistyped label
    saved = folder.states.latest()
    _check_hosts_agree(config, dataset, saved)
    if saved is None and started and folder.has_progress:
        raise UserError(f"Cannot resume {folder.path}: it has lost its checkpoints. Choose another --out.")
    if saved is None:
        bundle = supplies.model(supplied)
        saved = Saved({"params": bundle.params}, {})
    else:
        log.info(f"Resuming at step {saved.progress['step']}.")
        manifest = folder.manifest()
        bundle = Bundle(folder.spec(manifest), folder.vocabulary(manifest), saved.arrays["params"])
    feed, scorer = supplies.course(supplied, bundle)
    log.info(
        f"Training into {folder.path}: {feed.total_steps} steps in {config.runtime.dtype} on {devices.count} "
        f"{devices.platform} device{'s' * (devices.count > 1)}. The first step compiles."
    )
    trainer = Trainer(config, bundle.spec, saved, feed, scorer, folder, devices)
    if started:
        if not trainer.is_done:
            folder.forget_scores()
        folder.write_config(config)
    else:
        folder.start(config, _manifest(bundle, dataset), bundle.vocabulary)
    return trainer, scorer, bool(dataset.test.labels.known.any())


def _check_hosts_agree(config: Config, dataset: Dataset, saved: Saved | None) -> None:
    if hosts.several():
        things = {
            "settings": (config.model.structure(), config.train.model_dump(exclude={"feature_cache"})),
            "precisions": config.runtime.dtype,
            "rows": dataset.fingerprints(),
            "checkpoints": saved and saved.progress,
        }
        digests = hosts.from_all(*(zlib.crc32(repr(thing).encode()) for thing in things.values()))
        for name, column in zip(things, digests.T, strict=True):
            if len(set(column)) > 1:
                raise UserError(
                    f"The processes have different {name}. They need one command and one file system."
                )


def _manifest(bundle: Bundle, dataset: Dataset) -> Manifest:
    return Manifest(
        tasks=dataset.tasks,
        encoder=bundle.spec.encoder,
        mask_id=bundle.vocabulary.mask_id,
        unknown_id=bundle.vocabulary.unknown_id,
        lowercase=bundle.tokenizer().lowercase,
        knowledge=dataset.knowledge,
        lexicon=bundle.spec.lexicon,
        knowledge_sources=sources_of(dataset.train.rows) if dataset.knowledge else [],
        data=dataset.fingerprints(),
        presets=current_presets(),
    )

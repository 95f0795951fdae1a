"""One run from start to end: rows, model, loop and the test score."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rct_jax.checkpoint.folder import RunFolder
from rct_jax.checkpoint.manifest import Manifest
from rct_jax.checkpoint.states import Saved
from rct_jax.config import Config
from rct_jax.data.batching import Batcher
from rct_jax.data.splits import Splits, load_splits
from rct_jax.data.tokens import Tally, Tokenized
from rct_jax.inference.detector import BATCH_SIZE
from rct_jax.inference.evaluation import report
from rct_jax.inference.forward import Forward
from rct_jax.knowledge import sources_of
from rct_jax.layers.basic import Compute
from rct_jax.layers.blueprint import Params
from rct_jax.metrics import score_tasks
from rct_jax.models.bundle import Bundle, new_model
from rct_jax.models.spec import ModelSpec
from rct_jax.sharding import Devices
from rct_jax.training.dataset import Dataset, label_splits
from rct_jax.training.feed import Feed
from rct_jax.training.loop import Trainer
from rct_jax.training.resume import check_data, check_settings, without_new_answers
from rct_jax.training.teacher import Teacher

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainResult:
    path: Path
    """The run folder."""
    steps: int
    best_step: int
    dev_f1: float
    """The best mean dev F1 over the tasks."""
    test: dict[str, Any] | None
    """What `evaluate` returns for the test split; None without labelled test rows."""


class _Scorer:
    """Scores the dev and test rows with the same programs."""

    def __init__(
        self, config: Config, bundle: Bundle, dataset: Dataset, devices: Devices, tally: Tally
    ) -> None:
        self._dataset, self._select_on = dataset, config.train.select_on
        self._forward = Forward(bundle.spec, Compute.of(config.runtime), devices)
        self._batch_size = max(config.train.batch_size // config.train.accumulate, BATCH_SIZE)
        tokenizer = bundle.tokenizer()
        self._dev, self._test = (
            tokenizer(s.rows, dataset.knowledge, tally) for s in (dataset.dev, dataset.test)
        )
        self._forward.expect([self._dev, self._test], self._batch_size)

    def _scores(self, params: Params, table: Tokenized) -> np.ndarray:
        parts = self._forward.devices.replicate(Forward.parts(params))
        return self._forward.scores(parts, table, self._batch_size)

    def dev(self, params: Params) -> dict[str, dict[str, float]] | None:
        scores = self._scores(params, self._dev)
        finite = np.isfinite(scores).all()
        return score_tasks(self._dataset.tasks, self._dataset.dev.labels, scores) if finite else None

    def test(self, params: Params) -> dict[str, Any]:
        with_knowledge = sum(len(ids) > 0 for ids in self._test.knowledge)
        scores = self._scores(params, self._test)
        return report(self._dataset.tasks, self._dataset.test.labels, scores, with_knowledge, self._select_on)


def run_job(config: Config, folder: RunFolder, splits: Splits | None, devices: Devices) -> TrainResult:
    """Train into a claimed folder, from its last checkpoint if it has one."""
    if folder.started:
        check_settings(folder, config)
    splits = splits or load_splits(config.data, config.train.select_on)
    teacher = Teacher(config.distill.teacher, config) if config.distill.teacher else None
    filling = without_new_answers(config) if folder.started else config
    dataset = label_splits(filling, splits, teacher.bundle.spec.tasks if teacher else None)
    dataset = teacher.with_unlabelled(dataset) if teacher else dataset
    if folder.started:
        check_data(folder, config, dataset)
    trainer, scorer, bundle = _set_up(config, folder, dataset, teacher, devices)
    del teacher
    if folder.started:
        folder.write_config(config)
    else:
        folder.start(config, _manifest(bundle, dataset), bundle.vocabulary)
    trainer.run()
    at = trainer.progress
    del trainer  # its memory is free for the best weights
    assert at.best_step is not None and at.best_score is not None
    test = scorer.test(folder.bundle().params) if dataset.test.labels.known.any() else None
    if test is not None:
        folder.write_json("test.json", test)
    return TrainResult(folder.path, at.step, at.best_step, at.best_score, test)


def _set_up(
    config: Config, folder: RunFolder, dataset: Dataset, teacher: Teacher | None, devices: Devices
) -> tuple[Trainer, _Scorer, Bundle]:
    """The bundle comes back without weights: the trainer holds the only copy."""
    saved = folder.states.latest()
    if saved is None:
        bundle = (teacher and teacher.student(dataset.knowledge)) or new_model(
            config.model, dataset.tasks, dataset.knowledge, config.train.seed
        )
        saved, bundle = Saved({"params": bundle.params}, {}), Bundle(bundle.spec, bundle.vocabulary, {})
    else:
        log.info(f"Resuming at step {saved.progress['step']}.")
        manifest = folder.manifest()
        spec = ModelSpec(config.model, manifest.encoder, manifest.tasks, manifest.knowledge)
        bundle = Bundle(spec, folder.vocabulary(manifest), {})
    tally = Tally()
    table = bundle.tokenizer()(dataset.train.rows, dataset.knowledge, tally)
    scorer = _Scorer(config, bundle, dataset, devices, tally)
    tally.report(config.model.max_length)
    labels = teacher.targets(dataset.train, devices) if teacher else dataset.train.labels
    feed = Feed(Batcher(table, config.model, len(dataset.tasks)), labels, config.train, devices)
    log.info(
        f"Training into {folder.path}: {feed.total_steps} steps on {devices.count} "
        f"{devices.platform} device{'s' * (devices.count > 1)}. The first step compiles."
    )
    return Trainer(config, bundle.spec, saved, feed, scorer.dev, folder, devices), scorer, bundle


def _manifest(bundle: Bundle, dataset: Dataset) -> Manifest:
    return Manifest(
        tasks=dataset.tasks,
        encoder=bundle.spec.encoder,
        mask_id=bundle.vocabulary.mask_id,
        unknown_id=bundle.vocabulary.unknown_id,
        knowledge=dataset.knowledge,
        knowledge_sources=sources_of(dataset.train.rows) if dataset.knowledge else [],
        data=dataset.fingerprints(),
    )

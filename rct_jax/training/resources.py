"""All that a run needs before its first step. Trials share each thing whose settings they share."""

import logging
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from flax import nnx
from jaxtyping import Float

from rct_jax.config import Config
from rct_jax.data.splits import Splits, load_splits
from rct_jax.data.tokens import TruncationStats
from rct_jax.data.verdicts import Windowed
from rct_jax.encoders.encoder import frozen_count
from rct_jax.encoders.family import Embeddings
from rct_jax.encoders.pretrained import Pretrained, load_encoder
from rct_jax.model.initial import initial_weights
from rct_jax.nn.bags import BagBatcher, Bags
from rct_jax.nn.batching import Batcher, Features, Marks, Tokenized
from rct_jax.nn.compute import Compute
from rct_jax.nn.params import assign
from rct_jax.rct import RCT, new_model, read_model
from rct_jax.runs.locate import local_run
from rct_jax.runs.texts import forerunners_texts
from rct_jax.runtime.devices import Devices
from rct_jax.schema import Task
from rct_jax.training.dataset import Dataset, label_splits
from rct_jax.training.debias import debiasing_weights
from rct_jax.training.features import frozen_features
from rct_jax.training.feed import (
    DataLoader,
    epoch_steps,
    limited,
    total_steps,
    usual_bucket,
    with_texts_alone,
    word_ids,
)
from rct_jax.training.inherit import continued_coverage, encoder_of, inherited
from rct_jax.training.objective import Objective, objective_of, prior_logits
from rct_jax.training.probe import probed_tasks, soft_labels
from rct_jax.training.replay import as_labels, replay_labels, with_replayed
from rct_jax.training.step import StepConfig
from rct_jax.training.teacher import Teacher
from rct_jax.training.trial import Setup
from rct_jax.training.validation import Validator

log = logging.getLogger(__name__)

Made = TypeVar("Made")
_KEPT = 3
"""Of each kind, so that a sweep over many encoders does not hold them all. Features may be large, and
only the last are kept."""


def data_key(config: Config) -> str:
    """The settings that decide a run's rows, tasks and labels."""
    distill = config.distill
    reads = config.model.reads_knowledge
    rows = config.data, config.train.select_on, distill.teacher, distill.unlabelled, config.train.init_from
    return repr(
        (*rows, config.tasks, config.knowledge, reads, config.train.balance_knowledge, config.train.replay)
    )


def _tokens_key(config: Config) -> Hashable:
    return data_key(config), config.model.structure(), config.train.long_texts


def _tokenized(dataset: Dataset, model: RCT, cut: bool) -> tuple[Tokenized, Bags, Windowed, Windowed]:
    """Return the training lines with their bags, and the dev and test rows as prediction reads them."""
    tokenizer = model.tokenizer()
    tally = TruncationStats()
    read = tokenizer.for_training(dataset.balanced or dataset.train.rows, dataset.knowledge, tally, cut)
    table = read.table
    dev, test = (
        tokenizer.windows(split.rows, dataset.knowledge, tally) for split in (dataset.dev, dataset.test)
    )
    tally.report(tokenizer.max_length)
    if table.marks is not None:
        _report_marks(table.marks)
    return with_texts_alone(table), read.bags(), dev, test


def _report_marks(marks: list[Marks]) -> None:
    if marked := sum(own.any() for own in marks):
        log.info(f"{marked} of {len(marks)} training texts hold a word of the lexicon.")
    else:
        log.warning("No training text holds a word of the lexicon, so this model is the same as cls.")


class Resources:
    def __init__(self, devices: Devices, splits: Splits | None = None, folds: int = 1) -> None:
        """`splits` are rows in memory, in place of those that a config names. All `folds` are kept."""
        self.devices = devices
        self._splits = splits
        self._folds = folds
        self.tasks: tuple[Task, ...] | None = None
        """Those of a resumed run, which stay what they were when it began."""
        self.stored_soft_labels: Float[np.ndarray, "rows labels"] | None = None
        """Likewise, since its weights are no longer those that were probed."""
        self._made: dict[str, dict[Hashable, Any]] = {}

    def _once(self, kind: str, key: Hashable, make: Callable[[], Made]) -> Made:
        made = self._made.setdefault(kind, {})
        made[key] = made.pop(key) if key in made else make()
        if len(made) > max(self._folds, 1 if kind == "features" else _KEPT):
            del made[next(iter(made))]
        return made[key]

    def teacher(self, config: Config) -> Teacher | None:
        path = config.distill.teacher
        return self._once("teacher", path, lambda: Teacher(path)) if path else None

    def dataset(self, config: Config) -> Dataset:
        def read() -> Dataset:
            splits = self._splits or load_splits(config.data, config.train.select_on, config.task_names)
            teacher = self.teacher(config)
            dataset = label_splits(config, splits, teacher.model.spec.tasks if teacher else self.tasks)
            dataset = replace(dataset, inherited=forerunners_texts(config))
            return teacher.extended(dataset, config) if teacher else with_replayed(dataset, config)

        return self._once("dataset", data_key(config), read)

    def source(self, config: Config) -> RCT | None:
        path = config.train.init_from
        return self._once("source", path, lambda: read_model(local_run(path))) if path else None

    def encoder(self, config: Config) -> Pretrained:
        if source := self.source(config):
            return encoder_of(source, config.model)
        key = config.model.encoder, config.model.encoder_layers, config.model.ignore_weights
        return self._once("encoder", key, lambda: load_encoder(*key))

    def model(self, config: Config) -> RCT:
        """A new model."""
        model = self._started(config)
        source = self.source(config)
        coverage = self._once(
            "coverage",
            _tokens_key(config),
            lambda: model.tokenizer().coverage(self.dataset(config).train.rows),
        )
        if source is not None:
            coverage = continued_coverage(source, coverage, self.dataset(config))
        credits = source.origin.credits if source else None
        if teacher := self.teacher(config):
            credits = credits or teacher.model.origin.credits
        model.origin = replace(model.origin, coverage=coverage, credits=credits)
        return model

    def _started(self, config: Config) -> RCT:
        dataset = self.dataset(config)
        teacher = self.teacher(config)
        if teacher and not config.train.init_from and (student := teacher.student(config, dataset.knowledge)):
            return student
        first = self._once(
            "model",
            (config.model.structure(), dataset.tasks, dataset.knowledge, config.train.init_from),
            lambda: new_model(
                self.encoder(config), config.model, dataset.tasks, dataset.knowledge, nnx.Rngs(0)
            ),
        )
        spec = replace(first.spec, config=config.model)
        pretrained = {
            name: value for name, value in first.params.items() if name.startswith(("encoder.", "query."))
        }
        params = initial_weights(spec, pretrained, nnx.Rngs(config.train.seed))
        if config.train.prior_bias:
            params["heads.bias"] = prior_logits(dataset.train.labels, dataset.tasks, config.train)
        model = RCT(spec, first.vocabulary, params, first.origin)
        source = self.source(config)
        return assign(model, inherited(source, model)) if source else model

    def setup(self, config: Config, model: RCT, own_loss: bool = False) -> Setup:
        """Where a config is taken apart, so that the loop and the step need none.

        A loss of the user's own may read any weight, so all rows of the embedding table then learn.
        """
        train = config.train
        dataset = self.dataset(config)
        compute = Compute.of(config.runtime)
        table, bags, dev, test = self._tables(config, model)
        bags = limited(bags, table, train)
        validator = Validator(
            model.spec,
            compute,
            self.devices,
            dataset,
            dev,
            test,
            train.fit_thresholds and train.select_on == "dev",
        )
        validator.check(train.select_by)
        frozen = frozen_count(model.spec.encoder, train.frozen_layers)
        features, dev_features = self._features(config, model, frozen, [table, dev.table], len(bags.rows))
        batcher = BagBatcher(Batcher(table, model.geometry, features), bags)
        key = _tokens_key(config), train.batch_size, train.micro_batches
        bucket = self._once("bucket", key, lambda: usual_bucket(batcher, train, self.devices))
        ids = None
        rank = config.model.adapter_rank
        if (
            frozen is None
            and not (own_loss or rank)
            and type(model.encoder.embeddings).__call__ is Embeddings.__call__
        ):
            ids = self._once(
                "words", _tokens_key(config), lambda: word_ids(table, model.spec.encoder.vocabulary)
            )
        rows = None if ids is None else len(ids)
        return Setup(
            train,
            StepConfig(model.spec.structure(), compute, frozen, config.runtime.shard_optimizer, rows, rank),
            DataLoader(batcher, self._objective(config), train, self.devices, bucket),
            replace(validator, dev_features=dev_features),
            (data_key(config), config.distill.inherit_weights, train.init_from, train.feature_cache),
            ids,
        )

    def _tables(self, config: Config, model: RCT) -> tuple[Tokenized, Bags, Windowed, Windowed]:
        cut = config.train.long_texts == "cut"
        return self._once("tables", _tokens_key(config), lambda: _tokenized(self.dataset(config), model, cut))

    def soft_labels(self, config: Config) -> Float[np.ndarray, "rows labels"] | None:
        """Return the labels with the scores of replayed rows or of a probe, or None where there are none.

        A model that has a teacher, or starts from a trained one, knows more than a probe does.
        """
        dataset = self.dataset(config)
        compute = Compute.of(config.runtime)
        starts_anew = config.distill.teacher is None and config.train.init_from is None
        if not (
            dataset.replayed or (config.train.rare_class_probe and starts_anew and probed_tasks(dataset))
        ):
            return None
        if self.stored_soft_labels is not None:
            return self.stored_soft_labels

        def computed() -> Float[np.ndarray, "rows labels"]:
            if source := self.source(config):
                return replay_labels(dataset, source, compute, Devices.local())
            model = self.model(config)
            table, bags, *_ = self._tables(config, model)
            return soft_labels(dataset, model, table, bags, compute)

        return self._once("soft labels", (_tokens_key(config), compute), computed)

    def _objective(self, config: Config) -> Objective:
        dataset = self.dataset(config)
        teacher = self.teacher(config)
        key = data_key(config)
        rows, labels = dataset.train
        if teacher:
            scores = self._once(
                "scores",
                (key, config.train.long_texts, Compute.of(config.runtime)),
                lambda: teacher.scores(rows, config, self.devices),
            )
            labels = teacher.targets(labels, scores, config.distill.teacher_weight)
        emphasis = (
            self._once("emphasis", key, lambda: debiasing_weights(dataset)) if config.train.debias else None
        )
        soft = self.soft_labels(config)
        if dataset.replayed and soft is not None:
            labels = as_labels(dataset, soft)
        return objective_of(labels, dataset.tasks, config.train, emphasis, soft)

    def _features(
        self, config: Config, model: RCT, frozen: int | None, tables: list[Tokenized], bags: int
    ) -> Sequence[Features | None]:
        """The tables' frozen features, unless a run reads no row twice and nothing keeps them after it."""
        train = config.train
        compute = Compute.of(config.runtime)
        cache = config.train.feature_cache
        found: Sequence[Features | None] | None = None
        if (
            frozen is not None
            and config.has_features
            and (cache or total_steps(bags, train) > epoch_steps(bags, train))
        ):
            found = self._once(
                "features",
                (_tokens_key(config), frozen, cache, compute, config.distill.inherit_weights),
                lambda: frozen_features(
                    model, frozen, tables, compute, Path(cache).expanduser() if cache else None
                ),
            )
        return found or [None] * len(tables)

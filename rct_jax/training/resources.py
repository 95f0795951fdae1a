"""All that a run needs before its first step. Trials share each thing whose settings they share."""

import logging
from collections.abc import Callable, Hashable
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any, TypeVar

from flax import nnx

from rct_jax.config import Config
from rct_jax.data.splits import Splits, load_splits
from rct_jax.data.tokens import Tally
from rct_jax.encoders.pretrained import Pretrained, load_encoder
from rct_jax.model.initial import initial_weights
from rct_jax.nn.batching import Batcher, Features, Marks, Tokenized
from rct_jax.nn.compute import Compute
from rct_jax.nn.params import assign
from rct_jax.rct import RCT, new_model, read_model
from rct_jax.runs.folder import RunFolder
from rct_jax.runtime.devices import Devices
from rct_jax.schema import Task
from rct_jax.training.dataset import Dataset, label_splits
from rct_jax.training.debias import debiasing_weights
from rct_jax.training.features import frozen_features
from rct_jax.training.feed import Feed, usual_bucket
from rct_jax.training.inherit import encoder_of, inherited
from rct_jax.training.objective import Objective, objective_of, prior_logits
from rct_jax.training.step import Program
from rct_jax.training.teacher import Teacher
from rct_jax.training.trial import Setup
from rct_jax.training.validation import Validator, check_criterion

log = logging.getLogger(__name__)

Made = TypeVar("Made")
_KEPT = 3
"""Of each kind, so that a sweep over many encoders does not hold them all."""


def data_key(config: Config) -> str:
    """The settings that decide a run's rows, tasks and labels."""
    distill, reads = config.distill, config.model.reads_knowledge
    rows = config.data, config.train.select_on, distill.teacher, distill.unlabelled
    return repr((*rows, config.tasks, config.knowledge, reads))


def _report_marks(marks: list[Marks]) -> None:
    if marked := sum(own.any() for own in marks):
        log.info(f"{marked} of {len(marks)} training texts hold a word of the lexicon.")
    else:
        log.warning("No training text holds a word of the lexicon, so this model is the same as cls.")


class Resources:
    def __init__(self, devices: Devices, splits: Splits | None = None) -> None:
        """`splits` are rows in memory, in place of those that a config names."""
        self.devices, self._splits = devices, splits
        self.tasks: tuple[Task, ...] | None = None
        """Those of a resumed run, which stay what they were when it began."""
        self._made: dict[str, dict[Hashable, Any]] = {}

    def _once(self, kind: str, key: Hashable, make: Callable[[], Made]) -> Made:
        made = self._made.setdefault(kind, {})
        made[key] = made.pop(key) if key in made else make()
        if len(made) > _KEPT:
            del made[next(iter(made))]
        return made[key]

    def teacher(self, config: Config) -> Teacher | None:
        path = config.distill.teacher
        return self._once("teacher", path, lambda: Teacher(path)) if path else None

    def dataset(self, config: Config) -> Dataset:
        def read() -> Dataset:
            splits = self._splits or load_splits(config.data, config.train.select_on)
            teacher = self.teacher(config)
            dataset = label_splits(config, splits, teacher.model.spec.tasks if teacher else self.tasks)
            return teacher.extended(dataset, config) if teacher else dataset

        return self._once("dataset", data_key(config), read)

    def source(self, config: Config) -> RCT | None:
        path = config.train.init_from
        return self._once("source", path, lambda: read_model(RunFolder(path))) if path else None

    def encoder(self, config: Config) -> Pretrained:
        if source := self.source(config):
            return encoder_of(source, config.model)
        key = config.model.encoder, config.model.encoder_layers, config.model.ignore_weights
        return self._once("encoder", key, lambda: load_encoder(*key))

    def model(self, config: Config) -> RCT:
        """A new model."""
        dataset, teacher = self.dataset(config), self.teacher(config)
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
        model, source = RCT(spec, first.vocabulary, params), self.source(config)
        return assign(model, inherited(source, model)) if source else model

    def setup(self, config: Config, model: RCT) -> Setup:
        """Where a config is taken apart, so that the loop and the step need none."""
        train, dataset, compute = config.train, self.dataset(config), Compute.of(config.runtime)
        check_criterion(dataset, train.select_by)
        (table, features), (dev, dev_features), (test, _) = self._inputs(config, model)
        batcher = Batcher(table, model.geometry, features)
        key = data_key(config), config.model.structure(), train.batch_size, train.micro_batches
        bucket = self._once("bucket", key, lambda: usual_bucket(batcher, train, self.devices))
        return Setup(
            train,
            Program(model.spec.structure(), compute, train.frozen_layers, config.runtime.shard_optimizer),
            Feed(batcher, self._objective(config), train, self.devices, bucket),
            Validator(model.spec, compute, self.devices, dataset, dev, test, dev_features),
            (data_key(config), config.distill.inherit_weights, train.init_from, train.feature_cache),
        )

    def _objective(self, config: Config) -> Objective:
        dataset, teacher, key = self.dataset(config), self.teacher(config), data_key(config)
        rows, labels = dataset.train
        if teacher:
            scores = self._once("scores", key, lambda: teacher.scores(rows, config, self.devices))
            labels = teacher.targets(labels, scores, config.distill.teacher_weight)
        emphasis = (
            self._once("emphasis", key, lambda: debiasing_weights(dataset)) if config.train.debias else None
        )
        return objective_of(labels, dataset.tasks, config.train, emphasis)

    def _inputs(self, config: Config, model: RCT) -> list[tuple[Tokenized, Features | None]]:
        """Each split's tokens, and their frozen features if those are cached."""
        dataset, compute = self.dataset(config), Compute.of(config.runtime)
        frozen, cache = config.train.frozen_layers, config.train.feature_cache

        def tokenize() -> list[Tokenized]:
            tokenizer, tally, splits = model.tokenizer(), Tally(), (dataset.train, dataset.dev, dataset.test)
            tables = [tokenizer(split.rows, dataset.knowledge, tally) for split in splits]
            tally.report(config.model.max_length)
            if tables[0].marks is not None:
                _report_marks(tables[0].marks)
            return tables

        key = data_key(config), config.model.structure(), config.train.init_from
        tables, features = self._once("tables", key, tokenize), []
        if config.caches_features:
            assert frozen is not None and cache is not None
            features = self._once(
                "features",
                (key, frozen, cache, compute, config.distill.inherit_weights),
                lambda: frozen_features(model, frozen, tables[:2], compute, Path(cache).expanduser()),
            )
        return list(zip_longest(tables, features))

"""Training trials: one at a time, or several as one program under vmap. They keep scores and no weights."""

import signal
from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack
from operator import itemgetter
from pathlib import Path
from typing import Any

import jax
import numpy as np

from rct_jax.config import Config, dump_config
from rct_jax.errors import Interrupted
from rct_jax.nn.compute import Compute
from rct_jax.nn.packing import stacked
from rct_jax.nn.params import Params
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.metrics_log import MetricsLog, tracked
from rct_jax.runtime.prefetch import prefetched
from rct_jax.runtime.progress import progress
from rct_jax.training.optimizer import Hyper, State, trainable
from rct_jax.training.records import train_record
from rct_jax.training.resources import Supplies, data_key
from rct_jax.training.scoring import TaskScores, mean_score, merit
from rct_jax.training.step import StepReport, make_step, state_shardings


class Trial:
    def __init__(
        self, config: Config, supplies: Supplies, folder: Path, report: Callable[[int, float], bool]
    ) -> None:
        """`report` takes each dev score with its count from 1, and answers whether to prune the trial."""
        self.config, self.bundle, self._report = config, supplies.model(config), report
        self.feed, self._scorer = supplies.course(config, self.bundle)
        self.hyper = Hyper.of(config, self.bundle.spec.encoder, self.feed.total_steps)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "config.yaml").write_text(dump_config(config), encoding="utf-8")
        self.metrics = MetricsLog(folder / "metrics.jsonl")
        self.metrics.rewind(0)
        self.scores: list[float] = []
        """The merit of each dev score."""
        self.best: TaskScores = {}
        self.steps, self.pruned, self.ended = 0, False, False
        self.error: str | None = None
        self._unlogged: list[StepReport] = []

    @property
    def program(self) -> Hashable:
        """Trials for which this is equal can be trained together."""
        config, train, feed = self.config, self.config.train, self.feed
        model = self.bundle.spec.structure(), config.runtime, config.distill.inherit_weights
        batches = data_key(config), feed.shape, feed.rows.shape, train.evaluate_every
        return model, batches, train.frozen_layers, train.feature_cache, jax.tree.structure(self.hyper)

    def stepped(self, report: StepReport) -> None:
        self.steps += 1
        if not np.isfinite([report.measures.loss, report.gradient_norm]).all():
            return self._fail(f"The loss or the gradients are not finite at step {self.steps}.")
        self._unlogged.append(report)
        if (
            self.steps % self.config.train.log_every == 0
            or self.steps == 1
            or self.feed.is_scored(self.steps)
        ):
            self._write("train", **train_record(self._unlogged, self.bundle.spec))
            self._unlogged = []

    def score(self, params: Params) -> None:
        tasks = self._scorer.dev(params)
        if tasks is None:
            return self._fail(f"The dev scores are not finite after step {self.steps}.")
        by = self.config.train.select_by
        self.scores.append(merit(mean_score(tasks, by), by))
        self._write("dev", mean_f1=mean_score(tasks), tasks=tasks, selected_on="dev")
        stale, patience = len(self.scores) - 1 - int(np.argmax(self.scores)), self.config.train.patience
        self.best = self.best if stale else tasks
        done = self.steps == self.feed.total_steps or (patience is not None and stale >= patience)
        self.pruned = self._report(len(self.scores), self.scores[-1]) and not done
        self.ended = done or self.pruned

    def _write(self, split: str, **record: Any) -> None:
        self.metrics.write(step=self.steps, epoch=self.steps / self.feed.epoch_steps, split=split, **record)

    def _fail(self, error: str) -> None:
        self.error, self.ended = error, True


def _stack(trees: Sequence[Any], axis: int = 0) -> Any:
    return trees[0] if len(trees) == 1 else stacked(trees, axis)


def _unstack(tree: Any, count: int) -> list[Any]:
    """On the host, where slicing compiles nothing."""
    if count == 1:
        return [tree]
    tree = jax.device_get(tree)
    return [jax.tree.map(itemgetter(index), tree) for index in range(count)]


def train_together(trials: Sequence[Trial], places: int, devices: Devices, signals: list[int]) -> None:
    """Train trials of one program until each has ended.

    Spare `places` are filled with copies, which costs less than a new program for another number.
    """
    first, members = trials[0], [*trials, *[trials[-1]] * (places - len(trials))]
    spec, train, runtime, feed = first.bundle.spec, first.config.train, first.config.runtime, first.feed
    learned = trainable(first.bundle.params, train.frozen_layers, spec.encoder)
    # Stored features stand in for the frozen weights.
    unused = first.config.caches_features
    frozen = devices.replicate(
        {k: v for k, v in first.bundle.params.items() if k not in learned and not unused}
    )
    sharded = runtime.shard_optimizer and places == 1
    state = _stack([State.start({name: t.bundle.params[name] for name in learned}) for t in members])
    state = devices.place(state, state_shardings(state, devices, sharded))
    hyper = devices.replicate(_stack([trial.hyper for trial in members]))
    step = make_step(spec, Compute.of(runtime), devices, train.frozen_layers, sharded, stacked=places > 1)

    def batch(index: int) -> Any:
        return devices.split(_stack([trial.feed.on_host(index) for trial in members], 1))

    def hand_out(tree: Any, method: Callable[[Trial, Any], None]) -> None:
        for trial, own in zip(trials, _unstack(tree, places), strict=False):
            if not trial.ended:
                method(trial, own)

    with ExitStack() as stack:
        for trial in trials:
            stack.enter_context(tracked(trial.metrics, trial.config))
        show, running = stack.enter_context(progress("Training", feed.total_steps)), []
        for done, packs in enumerate(prefetched(batch, range(feed.total_steps)), 1):
            state, report = step(state, frozen, hyper, *packs)
            running.append(report)
            # Reports are fetched a step late, so that the device never waits for the host.
            while len(running) > (0 if feed.is_scored(done) else 1):
                hand_out(jax.device_get(running.pop(0)), Trial.stepped)
            if feed.is_scored(done):
                hand_out(state.params, lambda trial, params: trial.score(params | frozen))
            show(done, "")
            if all(trial.ended for trial in trials):
                return
            check_signals(signals)


def check_signals(signals: list[int]) -> None:
    if signals:
        name = signal.Signals(signals[0]).name
        raise Interrupted(f"Stopped by {name}. Run the same command to go on with the sweep.", signals[0])

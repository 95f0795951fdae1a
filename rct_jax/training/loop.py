"""The training loop, over one trial or over several as one program under vmap."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import jax
import numpy as np

from rct_jax.nn.batching import Batch
from rct_jax.nn.compute import Compute
from rct_jax.nn.packing import stacked
from rct_jax.runtime import hosts
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.metrics_log import tracked
from rct_jax.runtime.prefetch import prefetched
from rct_jax.runtime.process import release_freed_memory
from rct_jax.runtime.progress import progress
from rct_jax.training.loss import Loss, Targets, default_loss
from rct_jax.training.step import StepReport, make_step, state_shardings
from rct_jax.training.trial import Trial


def fit(
    trials: Sequence[Trial], devices: Devices, signals: list[int], loss: Loss = default_loss, places: int = 1
) -> int:
    """Train trials of one program until each has ended, or a signal comes. The result is its number, or 0."""
    first, trainer = trials[0], Trainer(trials, devices, loss, places)
    feed, train, start = first.feed, first.config.train, first.progress.step
    with ExitStack() as stack:
        for trial in trials:
            trial.metrics.rewind(trial.progress.metrics_size)
            stack.enter_context(tracked(trial.metrics, trial.config, start))
        show = stack.enter_context(progress("Training", feed.total_steps, start))
        for step, (batch, targets) in enumerate(trainer.batches(start), start + 1):
            trainer.step(batch, targets)
            if step == start + 1:
                release_freed_memory()
            trainer.report(leave=1)  # a step late, so that the device never waits for the host
            show(step, first.note)
            stop = trainer.agreed(signals, ask=step % train.log_every == 0)
            if feed.is_scored(step) or any(trial.stopping and not trial.ended for trial in trials):
                trainer.each(lambda trial: trial.evaluate())
                stop = stop or trainer.agreed(signals)
            elif stop or (train.checkpoint_every and step % train.checkpoint_every == 0):
                trainer.each(lambda trial: trial.save())
            if stop or all(trial.ended for trial in trials):
                return stop
        trainer.each(lambda trial: trial.evaluate())  # resumed with fewer steps than it had taken
    return 0


class Trainer:
    """The trials' state on the devices. Spare `places` get copies, which costs less than a new program."""

    def __init__(self, trials: Sequence[Trial], devices: Devices, loss: Loss, places: int) -> None:
        first, self._trials, self._devices = trials[0], trials, devices
        self._members = [*trials, *[trials[-1]] * (places - len(trials))]
        runtime, frozen_layers = first.config.runtime, first.config.train.frozen_layers
        sharded = runtime.shard_optimizer and places == 1
        state = self._stack(lambda trial: trial.state())
        self._state = devices.place(state, state_shardings(state, devices, sharded))
        self._frozen, self._hyper = devices.replicate((first.frozen, self._stack(lambda trial: trial.hyper)))
        for index, trial in enumerate(trials):
            trial.state, trial.frozen = partial(self._state_of, index), self._frozen
        compute = Compute.of(runtime)
        self._step = make_step(
            first.spec.structure(), compute, devices, frozen_layers, loss, sharded, places > 1
        )
        self._running: list[StepReport] = []

    def batches(self, start: int) -> Iterator[tuple[Batch, Targets]]:
        def send(step: int) -> tuple[Batch, Targets]:
            return self._devices.split(self._stack(lambda trial: trial.feed.on_host(step), axis=1))

        return prefetched(send, range(start, self._trials[0].feed.total_steps))

    def step(self, batch: Batch, targets: Targets) -> None:
        self._state, report = self._step(self._state, self._frozen, self._hyper, batch, targets)
        self._running.append(report)

    def report(self, leave: int = 0) -> None:
        """Hand the trials their steps' reports, but for the last few."""
        while len(self._running) > leave:
            report = jax.device_get(self._running.pop(0))
            for index, trial in enumerate(self._trials):
                if not trial.ended:
                    trial.record(self._own(report, index))

    def each(self, action: Callable[[Trial], None]) -> None:
        """Act on every trial that has not ended, once it has heard of every step."""
        self.report()
        for trial in self._trials:
            if not trial.ended:
                action(trial)

    def agreed(self, signals: list[int], ask: bool = True) -> int:
        """The signal, or 0. Processes must stop at the same step, and to `ask` them all takes a wait."""
        own = signals[0] if signals else 0
        if len(self._devices.own) == self._devices.count:
            return own
        if not ask:
            return 0
        jax.block_until_ready(self._state)  # two exchanges at once can wait on each other for ever
        return int(hosts.from_all(own).max())

    def _stack(self, part: Callable[[Trial], Any], axis: int = 0) -> Any:
        parts = list(map(part, self._members))
        return parts[0] if len(parts) == 1 else stacked(parts, axis)

    def _own(self, tree: Any, index: int) -> Any:
        """Sliced on the host, where that compiles nothing."""
        return tree if len(self._members) == 1 else jax.tree.map(lambda x: np.asarray(x)[index], tree)

    def _state_of(self, index: int) -> Any:
        return self._own(self._state, index)

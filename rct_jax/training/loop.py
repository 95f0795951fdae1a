"""The training loop: steps, dev scores, checkpoints and the reasons to stop."""

import logging
import time
from dataclasses import asdict, dataclass
from typing import Any, NoReturn

import jax
import numpy as np

from rct_jax.config import Config
from rct_jax.errors import Interrupted, TrainingError
from rct_jax.metrics.scores import CRITERIA
from rct_jax.model.spec import ModelSpec
from rct_jax.nn.compute import Compute
from rct_jax.nn.params import Params
from rct_jax.runs.checkpoints import Saved
from rct_jax.runs.folder import RunFolder
from rct_jax.runtime import hosts
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.process import release_freed_memory
from rct_jax.runtime.progress import progress
from rct_jax.training.feed import Feed
from rct_jax.training.optimizer import Hyper, State, trainable
from rct_jax.training.records import train_record
from rct_jax.training.scoring import Scorer, mean_score, merit, unpredicted
from rct_jax.training.step import StepReport, make_step, state_shardings
from rct_jax.training.stopping import deferred_signals

log = logging.getLogger(__name__)

_LARGE_MARGINAL_ERROR = 0.01


@dataclass
class Progress:
    step: int = 0
    best_step: int | None = None
    best_score: float | None = None
    """By train.select_by."""
    best_f1: float | None = None
    """At the same step. A checkpoint that lacks it was chosen by F1."""
    unpredicted: str = ""
    """The dev labels that the best weights never predict."""
    stale: int = 0
    """Dev scores since the best."""
    scored_step: int = 0
    """The last step after which the dev split was scored."""
    metrics_size: int = 0


class Trainer:
    def __init__(
        self,
        config: Config,
        spec: ModelSpec,
        saved: Saved,
        feed: Feed,
        scorer: Scorer,
        folder: RunFolder,
        devices: Devices,
    ) -> None:
        """`saved` is a checkpoint, or for a new run the weights alone."""
        self._train, self._spec, self._feed = config.train, spec, feed
        self._scorer, self._folder = scorer, folder
        self.progress = Progress(**saved.progress)
        params = saved.arrays["params"]
        learned = {name: params[name] for name in trainable(params, config.train.frozen_layers, spec.encoder)}
        state = State.start(learned)._replace(step=np.int32(self.progress.step))
        state = state._replace(**{group: saved.arrays[group] for group in saved.arrays if group != "params"})
        sharded = config.runtime.shard_optimizer
        self._state = devices.place(state, state_shardings(state, devices, sharded))
        self._frozen = devices.replicate({name: params[name] for name in params if name not in learned})
        self._hyper = devices.replicate(Hyper.of(config, spec.encoder, feed.total_steps))
        self._step = make_step(spec, Compute.of(config.runtime), devices, config.train.frozen_layers, sharded)
        self._running: list[tuple[int, StepReport]] = []
        self._unlogged: list[tuple[int, StepReport]] = []
        self._clock, self._note, self._warned = time.monotonic(), "", False

    @property
    def params(self) -> Params:
        return self._state.params | self._frozen

    @property
    def is_done(self) -> bool:
        """Whether `run` would leave the weights as they are."""
        at = self.progress
        return self._out_of_patience() or at.scored_step == at.step >= self._feed.total_steps

    def run(self) -> None:
        train, feed, at = self._train, self._feed, self.progress
        self._folder.metrics.rewind(at.metrics_size)
        if self._out_of_patience():
            log.warning("This run has stopped early. To train on, add --train.patience null.")
            return
        with deferred_signals() as signals, progress("Training", feed.total_steps, at.step) as show:
            for taken, (batch, targets) in enumerate(feed.batches(at.step)):
                self._state, report = self._step(self._state, self._frozen, self._hyper, batch, targets)
                if not taken:
                    release_freed_memory()
                at.step += 1
                self._running.append((at.step, report))
                # Reports are fetched a step late, so that the device never waits for the host.
                self._fetch(leave=1)
                show(at.step, self._note)
                stop = self._told_to_stop(signals)
                if feed.is_scored(at.step):
                    self._evaluate()
                    stop = stop or self._told_to_stop(signals, now=True)
                elif stop or (train.checkpoint_every and at.step % train.checkpoint_every == 0):
                    self._save()
                if stop:
                    raise Interrupted(
                        f"Stopped and saved at step {at.step}. "
                        f"To go on, add --out {self._folder.path} --resume.",
                        stop,
                    )
                if self._out_of_patience():
                    log.info(f"Stopping early: no better dev score since step {at.best_step}.")
                    return
        if at.scored_step != at.step:  # resumed with fewer steps than it had taken
            self._evaluate()

    def _told_to_stop(self, signals: list[int], now: bool = False) -> int:
        """The signal, or 0. Processes must stop at the same step, and asking them all takes a wait."""
        if hosts.several() and not now and self.progress.step % self._train.log_every:
            return 0
        if hosts.several():
            jax.block_until_ready(self._state)  # two exchanges at once can wait on each other for ever
        return int(hosts.from_all(signals[0] if signals else 0).max())

    def _out_of_patience(self) -> bool:
        return self._train.patience is not None and self.progress.stale >= self._train.patience

    def _fetch(self, leave: int = 0) -> None:
        while len(self._running) > leave:
            step, report = jax.device_get(self._running.pop(0))
            if not np.isfinite(report.measures.loss):
                # The weights that gave this loss are those of the step before.
                if self.progress.scored_step != step - 1:
                    self._folder.states.drop(step - 1)
                self._diverged(f"The loss is not finite at step {step}")
            if not np.isfinite(report.gradient_norm):
                self._diverged(f"The gradients are not finite at step {step}")
            self._unlogged.append((step, report))
            if step % self._train.log_every == 0 or step == 1:
                self._log()

    def _log(self) -> None:
        """One line for the steps since the last, with their means."""
        if not self._unlogged:
            return
        steps, reports = zip(*self._unlogged, strict=True)
        record, now, self._unlogged = train_record(reports, self._spec), time.monotonic(), []
        self._write(steps[-1], "train", **record, seconds_per_step=(now - self._clock) / len(steps))
        self._clock, self._note = now, f"loss {record['loss']:.3f}"
        if record.get("marginal_error", 0) > _LARGE_MARGINAL_ERROR and not self._warned:
            self._warned = True
            log.warning(
                f"Sinkhorn's marginal error is {record['marginal_error']:.2g} at step {steps[-1]}. "
                "Raise model.sinkhorn_iterations or model.epsilon."
            )

    def _write(self, step: int, split: str, **record: Any) -> None:
        self._folder.metrics.write(step=step, epoch=step / self._feed.epoch_steps, split=split, **record)

    def _evaluate(self) -> None:
        at = self.progress
        self._fetch()
        self._log()
        tasks = self._scorer.dev(self.params)
        if tasks is None:
            self._diverged(f"The dev scores are not finite after step {at.step}")
        by = self._train.select_by
        score, f1 = mean_score(tasks, by), mean_score(tasks)
        best = at.best_score is None or merit(score, by) > merit(at.best_score, by)
        if best:
            self._folder.write_weights(self.params)
            at.best_step, at.best_score, at.best_f1, at.unpredicted = at.step, score, f1, unpredicted(tasks)
        at.stale, at.scored_step = 0 if best else at.stale + 1, at.step
        self._write(at.step, "dev", mean_f1=f1, tasks=tasks, selected_on=self._train.select_on)
        log.info(
            f"Step {at.step}, epoch {at.step / self._feed.epoch_steps:.3g}: {self._note}, "
            f"mean {self._train.select_on} {CRITERIA[by]} {score:.4f}{' (best)' * best}"
        )
        self._save()

    def _save(self) -> None:
        self._fetch()
        self._log()
        at, state = self.progress, self._state
        if not all(np.isfinite(np.asarray(value)).all() for value in state.params.values()):
            self._diverged(f"The weights are not finite after step {at.step}")
        at.metrics_size = self._folder.metrics.size()
        arrays = {
            "params": self.params,
            "first_moment": state.first_moment,
            "second_moment": state.second_moment,
        }
        self._folder.states.save(at.step, Saved(arrays, asdict(at)))
        self._clock = time.monotonic()

    def _diverged(self, what: str) -> NoReturn:
        self._log()
        steps = self._folder.states.steps()
        kept = f"The checkpoint of step {steps[-1]} is kept" if steps else "No good checkpoint had been saved"
        raise TrainingError(f"{what}. {kept} in {self._folder.path}. Try lower learning rates.")

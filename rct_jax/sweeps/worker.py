"""One worker of a sweep: it takes trials, trains them and records what came of each."""

import hashlib
import logging
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import optuna
from optuna.exceptions import UpdateFinishedTrialError
from optuna.trial import TrialState

from rct_jax.config import Config, apply_overrides, dump_config
from rct_jax.errors import Interrupted, TrainingError, UserError
from rct_jax.metrics.scores import CRITERIA
from rct_jax.runtime.metrics_log import MetricsLog, tracked
from rct_jax.runtime.precision import settled
from rct_jax.runtime.signals import deferred_signals
from rct_jax.sweeps.ledger import Ledger
from rct_jax.sweeps.space import Space
from rct_jax.training.api import with_source_encoder
from rct_jax.training.features import with_feature_cache
from rct_jax.training.loop import fit
from rct_jax.training.resources import Resources
from rct_jax.training.trial import Event, Trial
from rct_jax.training.validation import mean_score, signed

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_MOST_ERRORS = 3


@dataclass
class Repeats:
    """A trial of the study: its settings, trained once with each seed. Pruning goes by the first."""

    number: int
    runs: list[Trial] = field(default_factory=list)
    configs: list[Config] = field(default_factory=list)
    stopped: bool = False

    @property
    def ended(self) -> bool:
        cut = any(run.ended and not run.completed for run in self.runs)
        return cut or all(run.ended for run in self.runs)


class Worker:
    def __init__(
        self,
        ledger: Ledger,
        config: Config,
        space: Space,
        sampler: Callable[[int], optuna.samplers.BaseSampler],
        resources: Resources,
        folder: Path,
        seeds: Sequence[int] | None = None,
    ) -> None:
        self._ledger, self._config, self._space, self._seeds = ledger, config, space, seeds
        self._sampler, self._resources, self._folder = sampler, resources, folder
        self._pending_errors: dict[int, str] = {}

    def run(self, together: int, publish: Callable[[], object]) -> None:
        """It stays until every trial has ended, since another worker may die and leave its trial behind."""
        each = len(self._seeds or [None])
        with deferred_signals() as signals, self._ledger.working():
            while not self._ledger.finished():
                _check_signals(signals)
                taken: list[Repeats | None] = []
                while len(taken) < max(1, together // each) and (claim := self._ledger.take()):
                    taken.append(self._prepare(*claim))
                if taken:
                    publish()  # so that they show as running
                self._train([trial for trial in taken if trial], together, signals)
                if len(self._pending_errors) >= _MOST_ERRORS:
                    self._give_up()
                if taken:
                    publish()
                else:
                    self._fail_pending()
                    time.sleep(_POLL_SECONDS)

    def _prepare(self, number: int, trial_id: int) -> Repeats | None:
        self._ledger.study.sampler = self._sampler(number)
        handle, trial = optuna.Trial(self._ledger.study, trial_id), Repeats(number)
        settings = self._space.suggest(handle)
        log.info(f"Trial {number}: {', '.join(f'{name} {value}' for name, value in settings.items())}")
        try:
            config = trial_config(self._config, settings, self._folder)
            for seed in self._seeds or [config.train.seed]:
                own = apply_overrides(config, {"train.seed": seed})
                folder = self._folder / "trials" / str(number) / (f"seed-{seed}" if self._seeds else "")
                prune = partial(self._prune, trial, None if trial.runs else handle, count(1))
                name = f"Trial {number}{f', seed {seed}' * bool(self._seeds)}: "
                metrics = MetricsLog(folder / "metrics.jsonl")
                model = self._resources.model(own)
                trial.runs.append(Trial(self._resources.setup(own, model), model, metrics, [prune], name))
                trial.configs.append(own)
                folder.mkdir(parents=True, exist_ok=True)
                (folder / "config.yaml").write_text(dump_config(own), encoding="utf-8")
        except Exception as error:
            self._note_error(number, error)
            return None
        self._check_rows(config)
        return trial

    def _check_rows(self, config: Config) -> None:
        """Scores on other rows could not be compared with those that the study holds."""
        sections = config.model_dump(include={"data", "tasks", "knowledge"})
        varied = [repr(values) for section, values in sections.items() if self._space.varies(section)]
        dataset = self._resources.dataset(config)
        name = hashlib.sha256(repr((varied, dataset.knowledge, config.distill)).encode()).hexdigest()[:16]
        digests = {split: digest for split, digest in dataset.fingerprints().items() if split != "test"}
        if self._ledger.agreed(f"rows {name}", digests) != digests:
            raise UserError(f"The training or dev rows have changed since the sweep in {self._folder} began.")

    def _prune(
        self, trial: Repeats, handle: optuna.Trial | None, counts: Iterator[int], event: Event
    ) -> None:
        """Report the first seed's dev score, and stop if it is behind, or no longer this worker's."""
        if event.split != "dev":
            return
        if handle is not None:
            by, behind = self._config.train.select_by, True
            with suppress(UpdateFinishedTrialError):
                if self._ledger.holds(trial.number):
                    handle.report(signed(mean_score(event.metrics["tasks"], by), by), next(counts))
                    behind = handle.should_prune()
            trial.stopped = behind and not trial.runs[0].completed
        if trial.stopped:
            event.stop()

    def _train(self, trials: list[Repeats], together: int, signals: list[int]) -> None:
        while trials:
            waiting = [
                (trial, run, config)
                for trial in trials
                for run, config in zip(trial.runs, trial.configs, strict=True)
                if not run.ended
            ]
            group, failed = [one for one in waiting if one[1].group == waiting[0][1].group][:together], []
            try:
                with ExitStack() as stack:
                    runs = [run for _, run, _ in group]
                    for _, run, config in group:
                        stack.enter_context(tracked(run.metrics, config))
                    fit(runs, self._resources.devices, signals, places=together if len(runs) > 1 else 1)
            except Exception as error:  # such as a device out of memory
                failed = list(dict.fromkeys(trial.number for trial, *_ in group if not trial.ended))
                for number in failed:
                    self._note_error(number, error)
            finally:
                for trial in trials:
                    if trial.ended and self._ledger.holds(trial.number):
                        self._record(trial)
            trials = [trial for trial in trials if not trial.ended and trial.number not in failed]
            if trials:
                _check_signals(signals)

    def _record(self, trial: Repeats) -> None:
        self._fail_pending()
        if error := next((run.error for run in trial.runs if run.error), None):
            return self._fail(trial.number, error)
        by, ended = self._config.train.select_by, [run.progress for run in trial.runs if run.ended]
        state = TrialState.COMPLETE if all(run.completed for run in trial.runs) else TrialState.PRUNED
        scores, f1 = np.array([(at.best_score, at.best_f1) for at in ended], float).T
        facts = {"steps": ended[0].step, "f1": float(f1.mean()), "unpredicted": ended[0].unpredicted}
        spread = {"spread": float(scores.std(ddof=1))} if len(ended) > 1 else {}
        self._ledger.finish(trial.number, state, signed(float(scores.mean()), by), **facts, **spread)
        log.info(f"Trial {trial.number} {state.name.lower()}: mean dev {CRITERIA[by]} {scores.mean():.4f}")

    def _note_error(self, number: int, error: Exception) -> None:
        """A full disk or GPU would fail every trial, so such an error waits until another has run."""
        known = isinstance(error, UserError)
        message = str(error) if known else f"{type(error).__name__}: {str(error)[:300]}"
        if (known and not isinstance(error.__context__, OSError)) or self._ledger.was_handed_back(number):
            self._fail(number, message)
        else:
            self._pending_errors[number] = message

    def _fail_pending(self) -> None:
        while self._pending_errors:
            self._fail(*self._pending_errors.popitem())

    def _give_up(self) -> NoReturn:
        for number in self._pending_errors:
            self._ledger.finish(number, TrialState.WAITING, None, handed_back=True)
        raise TrainingError(
            f"{len(self._pending_errors)} trials in a row failed on this worker, and have been handed "
            f"back for one more try. The last error: {self._pending_errors.popitem()[1]}"
        )

    def _fail(self, number: int, message: str) -> None:
        self._ledger.finish(number, TrialState.FAIL, None, error=message)
        log.warning(f"Trial {number} failed: {message}")


def trial_config(base: Config, settings: dict[str, Any], folder: Path) -> Config:
    config = with_feature_cache(with_source_encoder(apply_overrides(base, settings)), folder / "features")
    return settled(config) if "runtime.dtype" in settings else config


def _check_signals(signals: list[int]) -> None:
    if signals:
        name = signal.Signals(signals[0]).name
        raise Interrupted(f"Stopped by {name}. Run the same command to go on with the sweep.", signals[0])

"""One worker of a sweep: it takes trials, trains them and records what came of each."""

import hashlib
import logging
import signal
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import NoReturn

import optuna
from optuna.exceptions import UpdateFinishedTrialError
from optuna.trial import TrialState

from rct_jax.config import Config, apply_overrides, dump_config
from rct_jax.errors import Interrupted, TrainingError, UserError
from rct_jax.metrics.scores import CRITERIA
from rct_jax.runtime.metrics_log import MetricsLog
from rct_jax.runtime.precision import settled
from rct_jax.sweeps.ledger import Ledger
from rct_jax.sweeps.space import Space
from rct_jax.training.features import with_feature_cache
from rct_jax.training.loop import fit
from rct_jax.training.resources import Resources
from rct_jax.training.scoring import mean_score, merit
from rct_jax.training.stopping import deferred_signals
from rct_jax.training.trial import Event, Trial

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_MOST_DOUBTS = 3


class Worker:
    def __init__(
        self,
        ledger: Ledger,
        config: Config,
        space: Space,
        sampler: Callable[[int], optuna.samplers.BaseSampler],
        resources: Resources,
        folder: Path,
    ) -> None:
        self._ledger, self._config, self._space = ledger, config, space
        self._sampler, self._resources, self._folder = sampler, resources, folder
        self._doubts: dict[int, str] = {}

    def run(self, together: int, publish: Callable[[], object]) -> None:
        """It stays until every trial has ended, since another worker may die and leave its trial behind."""
        with deferred_signals() as signals, self._ledger.working():
            while not self._ledger.finished():
                _check_signals(signals)
                groups: dict[Hashable, dict[int, Trial]] = {}
                taken = 0
                while taken < together and (claim := self._ledger.take()):
                    taken += 1
                    if trial := self._prepare(*claim):
                        groups.setdefault(trial.program, {})[claim[0]] = trial
                for group in groups.values():
                    self._train(group, together if len(group) > 1 else 1, signals)
                if len(self._doubts) >= _MOST_DOUBTS:
                    self._give_up()
                if taken:
                    publish()
                else:
                    self._settle_doubts()
                    time.sleep(_POLL_SECONDS)

    def _prepare(self, number: int, trial_id: int) -> Trial | None:
        self._ledger.study.sampler = self._sampler(number)
        handle = optuna.Trial(self._ledger.study, trial_id)
        settings = self._space.suggest(handle)
        log.info(f"Trial {number}: {', '.join(f'{name} {value}' for name, value in settings.items())}")
        try:
            config = with_feature_cache(apply_overrides(self._config, settings), self._folder / "features")
            if "runtime.dtype" in settings:
                config = settled(config)
            folder, model = self._folder / "trials" / str(number), self._resources.model(config)
            prune = partial(self._prune, handle, count(1), config.train.select_by)
            metrics = MetricsLog(folder / "metrics.jsonl")
            trial = Trial(config, model, self._resources, metrics, [prune], f"Trial {number}: ")
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "config.yaml").write_text(dump_config(config), encoding="utf-8")
        except Exception as error:
            self._blame(number, error)
            return None
        self._check_rows(config)
        return trial

    def _check_rows(self, config: Config) -> None:
        """Scores on other rows could not be compared with those that the study holds."""
        varied = {
            name: value
            for name, value in config.model_dump().items()
            if name in ("data", "tasks", "knowledge")
        }
        own = [
            repr(varied[section])
            for section in varied
            if any(n.startswith(section) for n in self._space.axes)
        ]
        dataset = self._resources.dataset(config)
        name = hashlib.sha256(repr((own, dataset.knowledge, config.distill)).encode()).hexdigest()[:16]
        digests = {split: digest for split, digest in dataset.fingerprints().items() if split != "test"}
        if self._ledger.agreed(f"rows {name}", digests) != digests:
            raise UserError(f"The training or dev rows have changed since the sweep in {self._folder} began.")

    def _prune(self, handle: optuna.Trial, counts: Iterator[int], by: str, event: Event) -> None:
        """Report a dev score, and stop the trial if it is behind, or no longer this worker's."""
        if event.split != "dev":
            return
        with suppress(UpdateFinishedTrialError):
            if self._ledger.holds(handle.number):
                handle.report(merit(mean_score(event.metrics["tasks"], by), by), next(counts))
                if not handle.should_prune():
                    return
        event.stop()

    def _train(self, group: dict[int, Trial], places: int, signals: list[int]) -> None:
        try:
            fit(list(group.values()), self._resources.devices, signals, places=places)
            if not all(trial.ended for trial in group.values()):
                _check_signals(signals)
        except Exception as error:  # such as a device out of memory
            for number in [number for number, trial in group.items() if not trial.ended]:
                self._blame(number, error)
        finally:
            for number, trial in group.items():
                if trial.ended and self._ledger.holds(number):
                    self._record(number, trial)
                del trial.state, trial.frozen  # or the devices would hold them until a garbage collection

    def _record(self, number: int, trial: Trial) -> None:
        self._settle_doubts()
        if trial.error is not None:
            return self._fail(number, trial.error)
        at, by = trial.progress, trial.config.train.select_by
        state = TrialState.COMPLETE if trial.completed else TrialState.PRUNED
        assert at.best_score is not None
        value = merit(at.best_score, by)
        self._ledger.finish(number, state, value, steps=at.step, f1=at.best_f1, unpredicted=at.unpredicted)
        log.info(f"Trial {number} {state.name.lower()}: mean dev {CRITERIA[by]} {at.best_score:.4f}")

    def _blame(self, number: int, error: Exception) -> None:
        """A full disk or GPU would fail every trial, so such an error waits until another has run."""
        known = isinstance(error, UserError)
        message = str(error) if known else f"{type(error).__name__}: {str(error)[:300]}"
        if (known and not isinstance(error.__context__, OSError)) or self._ledger.was_handed_back(number):
            self._fail(number, message)
        else:
            self._doubts[number] = message

    def _settle_doubts(self) -> None:
        while self._doubts:
            self._fail(*self._doubts.popitem())

    def _give_up(self) -> NoReturn:
        for number in self._doubts:
            self._ledger.finish(number, TrialState.WAITING, None, handed_back=True)
        raise TrainingError(
            f"{len(self._doubts)} trials in a row failed on this worker, and have been handed back for one "
            f"more try. The last error: {self._doubts.popitem()[1]}"
        )

    def _fail(self, number: int, message: str) -> None:
        self._ledger.finish(number, TrialState.FAIL, None, error=message)
        log.warning(f"Trial {number} failed: {message}")


def _check_signals(signals: list[int]) -> None:
    if signals:
        name = signal.Signals(signals[0]).name
        raise Interrupted(f"Stopped by {name}. Run the same command to go on with the sweep.", signals[0])

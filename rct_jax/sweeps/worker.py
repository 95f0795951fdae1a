"""One worker of a sweep: it takes trials, trains them and records what came of each."""

import hashlib
import logging
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

import optuna
from optuna.exceptions import UpdateFinishedTrialError
from optuna.trial import TrialState

from rct_jax.config import Config, apply_overrides
from rct_jax.errors import TrainingError, UserError
from rct_jax.metrics.scores import CRITERIA
from rct_jax.runtime.precision import settled
from rct_jax.sweeps.ledger import Ledger
from rct_jax.sweeps.space import Space
from rct_jax.sweeps.trials import Trial, check_signals, train_together
from rct_jax.training.features import with_feature_cache
from rct_jax.training.resources import Supplies
from rct_jax.training.scoring import mean_score, merit, unpredicted
from rct_jax.training.stopping import deferred_signals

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
        supplies: Supplies,
        folder: Path,
    ) -> None:
        self._ledger, self._config, self._space = ledger, config, space
        self._sampler, self._supplies, self._folder = sampler, supplies, folder
        self._doubts: dict[int, str] = {}

    def run(self, together: int, publish: Callable[[], object]) -> None:
        """It stays until every trial has ended, since another worker may die and leave its trial behind."""
        with deferred_signals() as signals, self._ledger.working():
            while not self._ledger.finished():
                check_signals(signals)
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
            trial = Trial(
                config, self._supplies, self._folder / "trials" / str(number), partial(self._report, handle)
            )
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
        dataset = self._supplies.dataset(config)
        name = hashlib.sha256(repr((own, dataset.knowledge, config.distill)).encode()).hexdigest()[:16]
        digests = {split: digest for split, digest in dataset.fingerprints().items() if split != "test"}
        if self._ledger.agreed(f"rows {name}", digests) != digests:
            raise UserError(f"The training or dev rows have changed since the sweep in {self._folder} began.")

    def _report(self, handle: optuna.Trial, count: int, score: float) -> bool:
        with suppress(UpdateFinishedTrialError):
            if self._ledger.holds(handle.number):
                handle.report(score, count)
                return handle.should_prune()
        return True

    def _train(self, group: dict[int, Trial], places: int, signals: list[int]) -> None:
        try:
            train_together(list(group.values()), places, self._supplies.devices, signals)
        except Exception as error:  # such as a device out of memory
            for number in [number for number, trial in group.items() if not trial.ended]:
                self._blame(number, error)
        finally:
            for number, trial in group.items():
                if trial.ended and self._ledger.holds(number):
                    self._record(number, trial)

    def _record(self, number: int, trial: Trial) -> None:
        self._settle_doubts()
        if trial.error is not None:
            return self._fail(number, trial.error)
        state, value = TrialState.PRUNED if trial.pruned else TrialState.COMPLETE, max(trial.scores)
        by, lacking = trial.config.train.select_by, unpredicted(trial.best)
        self._ledger.finish(
            number, state, value, steps=trial.steps, f1=mean_score(trial.best), unpredicted=lacking
        )
        log.info(f"Trial {number} {state.name.lower()}: mean dev {CRITERIA[by]} {merit(value, by):.4f}")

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

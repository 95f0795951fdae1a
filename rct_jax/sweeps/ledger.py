"""Who runs which trial, kept in an Optuna storage that any number of workers share.

A sweep of N trials is the study's trials 0 to N-1. Each is created waiting, and a worker changes it to
running under a lock, its own or the database's. Workers keep a heartbeat in the study. When one's
stops, its trials wait again and keep their settings. Finishing is atomic too, so a result is stored once.
"""

import logging
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import optuna
from optuna.exceptions import UpdateFinishedTrialError
from optuna.storages import BaseStorage
from optuna.trial import FrozenTrial, TrialState

log = logging.getLogger(__name__)

_MOST_LOST = 3
"""A trial that has outlived so many workers is probably what kills them."""


class Ledger:
    def __init__(
        self,
        storage: BaseStorage,
        name: str,
        trials: int | None,
        timeout: float,
        lock: AbstractContextManager[Any],
    ) -> None:
        """Without a number of `trials`, there is always another. `timeout` is the seconds without a heartbeat
        after which a worker counts as dead.
        """
        self._storage, self.wanted, self._timeout, self._lock = storage, trials, timeout, lock
        self.study = optuna.create_study(
            storage=storage, study_name=name, direction="maximize", load_if_exists=True
        )
        self._study_id = storage.get_study_id_from_name(name)
        self._worker = secrets.token_hex(6)
        self._seen: dict[int, tuple[Any, float]] = {}

    def trials(self) -> list[FrozenTrial]:
        """Workers that start together may create a few too many, which are left waiting."""
        every = self._storage.get_all_trials(self._study_id, deepcopy=False)
        return [trial for trial in every if self._counts(trial) or trial.state != TrialState.WAITING]

    def done(self) -> int:
        return sum(trial.state.is_finished() and self._counts(trial) for trial in self.trials())

    def best(self) -> FrozenTrial | None:
        complete = [trial for trial in self.trials() if trial.state == TrialState.COMPLETE]
        return max(complete, key=lambda trial: trial.values[0], default=None)

    def agreed(self, name: str, value: Any) -> Any:
        """What the study holds under this name. The first worker to ask sets it."""
        with self._lock:
            if name not in self.study.user_attrs:
                self.study.set_user_attr(name, value)
        return self.study.user_attrs[name]

    @contextmanager
    def working(self) -> Iterator[None]:
        """Keep a heartbeat going. Whatever this worker has not finished at the end waits for another."""
        ended = threading.Event()

        def heartbeat() -> None:
            while not ended.wait(self._timeout / 5):
                try:
                    self.study.set_user_attr(f"heartbeat {self._worker}", time.time())
                except Exception as error:  # the next may get through
                    log.warning(f"The sweep's storage did not take a heartbeat: {type(error).__name__}.")

        while self._storage.get_n_trials(self._study_id) < (self.wanted or 0):
            self._add()
        thread = threading.Thread(target=heartbeat, daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()
            for trial in self.trials():
                if trial.state == TrialState.RUNNING and trial.user_attrs.get("worker") == self._worker:
                    self._set_state(trial.number, TrialState.WAITING)

    def take(self) -> tuple[int, int] | None:
        """The number and the storage's id of a trial that is now this worker's."""
        with self._lock:
            self._release_abandoned()
            if self.wanted is None and all(trial.state != TrialState.WAITING for trial in self.trials()):
                self._add()
            for trial in self.trials():
                if trial.state == TrialState.WAITING and self._set_state(trial.number, TrialState.RUNNING):
                    self._storage.set_trial_user_attr(self._id(trial.number), "worker", self._worker)
                    # Optuna's cache over a database must have seen a trial before it can change it.
                    self.study.get_trials(deepcopy=False)
                    return trial.number, self._id(trial.number)
        return None

    def holds(self, number: int) -> bool:
        """A worker that was only stalled may find its trial given to another."""
        trial = self._storage.get_trial(self._id(number))
        return trial.state == TrialState.RUNNING and trial.user_attrs.get("worker") == self._worker

    def was_handed_back(self, number: int) -> bool:
        return "handed_back" in self._storage.get_trial(self._id(number)).user_attrs

    def finish(self, number: int, state: TrialState, value: float | None, **attributes: Any) -> None:
        with suppress(UpdateFinishedTrialError):
            for name, attribute in attributes.items():
                self._storage.set_trial_user_attr(self._id(number), name, attribute)
        self._set_state(number, state, value)

    def _release_abandoned(self) -> None:
        """Silence is timed on this worker's own clock, so the hosts' clocks need not agree."""
        heartbeats, now, seen = self.study.user_attrs, time.monotonic(), {}
        for trial in self.trials():
            worker, lost = trial.user_attrs.get("worker"), trial.user_attrs.get("lost_workers", 0)
            if trial.state != TrialState.RUNNING or worker == self._worker:
                continue
            sign = worker, trial.datetime_start, heartbeats.get(f"heartbeat {worker}")
            before, since = self._seen.get(trial.number, (None, now))
            seen[trial.number] = sign, since if before == sign else now
            if now - seen[trial.number][1] <= self._timeout:
                continue
            log.warning(f"The worker of trial {trial.number} has gone silent.")
            if lost + 1 >= _MOST_LOST:
                error = f"{_MOST_LOST} workers died on it. Does it run out of memory?"
                self.finish(trial.number, TrialState.FAIL, None, lost_workers=lost + 1, error=error)
            else:
                self.finish(trial.number, TrialState.WAITING, None, lost_workers=lost + 1)
        self._seen = seen

    def _counts(self, trial: FrozenTrial) -> bool:
        return self.wanted is None or trial.number < self.wanted

    def _add(self) -> None:
        self.study.add_trial(optuna.trial.create_trial(state=TrialState.WAITING))

    def _id(self, number: int) -> int:
        return self._storage.get_trial_id_from_study_id_trial_number(self._study_id, number)

    def _set_state(self, number: int, state: TrialState, value: float | None = None) -> bool:
        try:
            return self._storage.set_trial_state_values(
                self._id(number), state, None if value is None else [value]
            )
        except UpdateFinishedTrialError:
            return False

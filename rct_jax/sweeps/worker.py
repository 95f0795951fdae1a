"""One worker of a sweep: it takes trials, trains them and records what came of each."""

import hashlib
import logging
import math
import signal
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np
import optuna
from optuna.exceptions import UpdateFinishedTrialError
from optuna.trial import TrialState

from rct_jax.config import Config, apply_overrides, dump_config
from rct_jax.errors import Interrupted, TrainingError, UserError
from rct_jax.metrics.scores import CRITERIA
from rct_jax.runtime.metrics_log import MetricsLog, tracked
from rct_jax.runtime.precision import settled
from rct_jax.runtime.progress import progress
from rct_jax.runtime.signals import deferred_signals
from rct_jax.sweeps.ledger import Ledger
from rct_jax.sweeps.space import Space
from rct_jax.sweeps.stopping import falls_behind
from rct_jax.training.api import with_source_encoder
from rct_jax.training.features import with_feature_cache
from rct_jax.training.loop import compile_ahead, fit
from rct_jax.training.resources import Resources
from rct_jax.training.trial import Event, Trial
from rct_jax.training.validation import signed

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_MOST_ERRORS = 3
_OUT_OF_TIME = -1
"""It stops training as a signal does."""


class Plan(NamedTuple):
    """What a worker trains, how, and until when."""

    config: Config
    space: Space
    sampler: Callable[[int], optuna.samplers.BaseSampler]
    seeds: Sequence[int] | None = None
    folds: int | None = None
    together: int = 1
    deadline: float = math.inf
    """By `time.monotonic`."""
    keep_best: bool = False
    """Whether to leave time for that."""

    def repeats(self) -> Iterator[dict[str, int]]:
        """The settings in which a trial's runs differ."""
        for fold, seed in product(range(1, (self.folds or 1) + 1), self.seeds or [0]):
            folds = {"data.folds": self.folds, "data.fold": fold} if self.folds else {}
            yield folds | ({"train.seed": seed} if self.seeds else {})


@dataclass
class Repeats:
    """A trial of the study: its settings, trained once with each seed and fold. Pruning goes by the first."""

    number: int
    runs: list[Trial] = field(default_factory=list)
    configs: list[Config] = field(default_factory=list)
    stopped: bool = False

    @property
    def ended(self) -> bool:
        cut = any(run.ended and not run.completed for run in self.runs)
        return cut or all(run.ended for run in self.runs)


class Worker:
    def __init__(self, ledger: Ledger, plan: Plan, resources: Resources, folder: Path) -> None:
        self._ledger, self._plan, self._resources, self._folder = ledger, plan, resources, folder
        self._held: list[Repeats] = []
        self._pending_errors: dict[int, str] = {}
        self._places: dict[Hashable, int] = {}
        """Of the program that each group of trials has."""

    def run(self, publish: Callable[[], object]) -> None:
        """It stays until every trial has ended, since another worker may die and leave its trial behind."""
        room, ledger = max(1, self._plan.together // len(self._plan.seeds or [None])), self._ledger
        bar = progress("Trials", ledger.wanted, ledger.done(), self._plan.deadline)
        with deferred_signals() as self._signals, ledger.working(), bar as self._show:
            while ledger.done() != ledger.wanted:
                self._watch()
                if self._signals:
                    return self._stop(self._signals[0])
                taken: list[Repeats | None] = []
                while len(self._held) + len(taken) < room and (claim := ledger.take()):
                    taken.append(self._prepare(*claim))
                self._held += filter(None, taken)
                if idle := not (taken or self._held):
                    self._fail_pending()
                    time.sleep(_POLL_SECONDS)
                elif self._held:
                    publish()  # so that they show as running
                    self._train()
                if len(self._pending_errors) >= _MOST_ERRORS:
                    self._give_up()
                if not idle:
                    publish()

    def _watch(self, event: Event | None = None) -> None:
        """Show the progress, and stop in time for the best trial to be repeated, once there is one."""
        plan, best = self._plan, self._ledger.best()
        begun = (
            run.progress.step / run.feed.total_steps / len(own.runs) for own in self._held for run in own.runs
        )
        score = f"best {signed(best.values[0], plan.config.train.select_by):.4f}" if best else ""
        if event is not None or not self._held:
            self._show(self._ledger.done() + sum(begun), score)
        if best is not None and best.duration is not None and not self._signals:
            repeat = best.duration.total_seconds() / len(list(plan.repeats())) * plan.keep_best
            self._signals += [_OUT_OF_TIME] * (time.monotonic() + repeat >= plan.deadline)

    def _stop(self, number: int) -> None:
        advice = "Run the same command to go on with the sweep."
        if number != _OUT_OF_TIME:
            raise Interrupted(f"Stopped by {signal.Signals(number).name}. {advice}", number)
        self._fail_pending()
        log.info(f"The time limit ends the search after {self._ledger.done()} trials. {advice}")

    def _prepare(self, number: int, trial_id: int) -> Repeats | None:
        self._ledger.study.sampler = self._plan.sampler(number)
        handle, trial = optuna.Trial(self._ledger.study, trial_id), Repeats(number)
        settings = self._plan.space.suggest(handle)
        log.info(f"Trial {number}: {', '.join(f'{name} {value}' for name, value in settings.items())}")
        try:
            config = trial_config(self._plan.config, settings, self._folder)
            for repeat in self._plan.repeats():
                own = apply_overrides(config, repeat)
                parts = [f"{key.partition('.')[2]} {repeat[key]}" for key in repeat if key != "data.folds"]
                folder = self._folder / "trials" / str(number) / "-".join(parts).replace(" ", "-")
                callbacks = partial(self._prune, number, None if trial.runs else handle), self._watch
                name = ", ".join([f"Trial {number}", *parts]) + ": "
                metrics, model = MetricsLog(folder / "metrics.jsonl"), self._resources.model(own)
                trial.runs.append(Trial(self._resources.setup(own, model), model, metrics, callbacks, name))
                trial.configs.append(own)
                folder.mkdir(parents=True, exist_ok=True)
                (folder / "config.yaml").write_text(dump_config(own), encoding="utf-8")
        except Exception as error:
            self._note_error(number, error)
            return None
        self._check_rows(trial.configs[0])
        return trial

    def _check_rows(self, config: Config) -> None:
        """Scores on other rows could not be compared with those that the study holds."""
        sections = config.model_dump(include={"data", "tasks", "knowledge"})
        varied = [repr(values) for section, values in sections.items() if self._plan.space.varies(section)]
        dataset = self._resources.dataset(config)
        name = hashlib.sha256(repr((varied, dataset.knowledge, config.distill)).encode()).hexdigest()[:16]
        digests = {split: digest for split, digest in dataset.fingerprints().items() if split != "test"}
        if self._ledger.agreed(f"rows {name}", digests) != digests:
            raise UserError(f"The training or dev rows have changed since the sweep in {self._folder} began.")

    def _prune(self, number: int, handle: optuna.Trial | None, event: Event) -> None:
        """Report the first run's dev score, and stop if it is behind, or no longer this worker's."""
        if event.split != "dev":
            return
        trial = next(own for own in self._held if own.number == number)
        if handle is not None:
            run, behind = trial.runs[0], True
            assert run.progress.best_score is not None
            with suppress(UpdateFinishedTrialError):
                if self._ledger.holds(number):
                    best = signed(run.progress.best_score, run.train.select_by)
                    behind = falls_behind(handle, best, event.step / run.feed.total_steps)
            trial.stopped = behind and not run.completed
        if trial.stopped:
            event.stop()

    def _train(self) -> None:
        """Train the oldest run, with those that can join it, until one of them ends."""
        waiting = [
            (trial, run, config)
            for trial in self._held
            for run, config in zip(trial.runs, trial.configs, strict=True)
            if not run.ended
        ]
        first, together, devices = waiting[0][1], self._plan.together, self._resources.devices
        group, failed = [one for one in waiting if one[1].group == first.group][:together], []
        # A last run that is left alone keeps the program of its group.
        places = together if len(group) > 1 else self._places.get(first.group, 1)
        try:
            with ExitStack() as stack:
                for _, run, config in group:
                    stack.enter_context(tracked(run.metrics, config, run.progress.step))
                if places == 1 and first.group not in self._places:
                    compile_ahead(first, devices)
                self._places[first.group] = places
                fit([run for _, run, _ in group], devices, self._signals, places=places)
        except Exception as error:  # such as a device out of memory
            failed = list(dict.fromkeys(trial.number for trial, *_ in group if not trial.ended))
            for number in failed:
                self._note_error(number, error)
        finally:
            for trial in self._held:
                if trial.ended and self._ledger.holds(trial.number):
                    self._record(trial)
        self._held = [trial for trial in self._held if not trial.ended and trial.number not in failed]

    def _record(self, trial: Repeats) -> None:
        self._fail_pending()
        if error := next((run.error for run in trial.runs if run.error), None):
            return self._fail(trial.number, error)
        by, ended = self._plan.config.train.select_by, [run.progress for run in trial.runs if run.ended]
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

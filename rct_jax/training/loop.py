"""The training loop, over one trial or over several as one program under vmap."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax

from rct_jax.nn.packing import stacked
from rct_jax.runtime import hosts
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.prefetch import prefetched
from rct_jax.runtime.process import release_freed_memory
from rct_jax.runtime.progress import progress
from rct_jax.training.loss import Loss, default_loss
from rct_jax.training.state import TrainState
from rct_jax.training.step import StepReport, make_step
from rct_jax.training.trial import Trial


def compile_ahead(trial: Trial, devices: Devices, loss: Loss = default_loss) -> None:
    """Compile the step in a thread, while this one computes the features and compiles the dev programs.

    Tracing and much of compiling take one core, so the two threads take little longer than one does.
    """
    if hosts.several():  # they must compile in one order
        return trial.feed.prepare()

    def abstract(tree: Any, shardings: Any) -> Any:
        return jax.tree.map(
            lambda array, sharding: jax.ShapeDtypeStruct(array.shape, array.dtype, sharding=sharding),
            tree,
            shardings,
        )

    state = abstract(trial.start, trial.start.shardings(devices, trial.program.shard_optimizer))
    inputs = state, devices.replicate(trial.hparams), devices.split(trial.feed.blank())
    with ThreadPoolExecutor(1) as pool:
        compiled = pool.submit(
            lambda: make_step(trial.program, devices, loss, False).lower(*inputs).compile()
        )
        trial.feed.prepare()
        trial.validator.warm_up(trial.start.weights())
        compiled.result()


def fit(
    trials: Sequence[Trial], devices: Devices, signals: list[int], loss: Loss = default_loss, places: int = 1
) -> int:
    """Train trials of one program until one of them has ended, or a signal comes.

    Return the number of the signal that stopped training, or 0.

    When a trial ends, the others are paused, so that a new trial can take its place in the stack. Each goes
    on from its own step. `places` is the size of the stack. Spare places get copies of the last trial, which
    costs less than a new program.
    """
    first = trials[0]
    padding = places - len(trials)
    train = first.train
    members = [*trials, *[trials[-1]] * padding]
    start_steps = {trial: trial.progress.step for trial in trials}
    program = first.program._replace(shard_optimizer=False) if places > 1 else first.program
    train_step = make_step(program, devices, loss, places > 1)
    first.feed.prepare()
    state = _joined_state(trials, padding)
    state = devices.place(state, state.shardings(devices, program.shard_optimizer))
    hparams = devices.replicate(_joined([trial.hparams for trial in members], axis=0))

    def send(steps_taken: int) -> Any:
        return devices.split(
            _joined([trial.feed.on_host(start_steps[trial] + steps_taken) for trial in members], axis=1)
        )

    def running() -> list[Trial]:
        return [trial for trial in trials if not trial.ended]

    def record_reports(reports: list[StepReport], leave: int = 0) -> None:
        while len(reports) > leave:
            report = jax.device_get(reports.pop(0))
            for trial in running():
                trial.record(report, state)

    reports: list[StepReport] = []
    steps_left = min(trial.feed.total_steps - start for trial, start in start_steps.items())
    with progress("Training", first.feed.total_steps, start_steps[first]) as show:
        for steps_taken, packs in enumerate(prefetched(send, range(steps_left)), 1):
            state, report = train_step(state, hparams, packs)
            reports.append(report)
            record_reports(reports, leave=1)  # a step late, so that the device never waits for the host
            show(step := start_steps[first] + steps_taken, first.note)
            if steps_taken == 1:
                release_freed_memory()
            signal_number = _agreed(signals, state, ask=step % train.log_every == 0)
            due = [
                trial
                for trial in running()
                if trial.stopping or trial.feed.is_scored(start_steps[trial] + steps_taken)
            ]
            saves = signal_number or (train.checkpoint_every and step % train.checkpoint_every == 0)
            if due or saves or len(running()) < len(trials):
                record_reports(reports)
                for trial in running():
                    if trial in due:
                        trial.evaluate(state)
                    elif saves:
                        trial.save(state)
                signal_number = signal_number or _agreed(signals, state, ask=bool(due))
            if signal_number:
                return signal_number
            if len(running()) < len(trials):
                for trial in running():
                    trial.pause(state)
                return 0
        for trial in running():  # resumed with fewer steps than it had taken
            trial.evaluate(state)
    return 0


def _joined_state(trials: Sequence[Trial], padding: int) -> TrainState:
    """Return the trials' first states as one stack, with `padding` further copies of the last."""
    alone = len(trials) + padding == 1
    states = [trial.begin(None if alone else index) for index, trial in enumerate(trials)]
    return TrainState.stack(states + states[-1:] * padding)


def _joined(parts: Sequence[Any], axis: int) -> Any:
    return parts[0] if len(parts) == 1 else stacked(parts, axis)


def _agreed(signals: list[int], state: TrainState, ask: bool) -> int:
    """Return the number of the signal on which all processes stop, or 0.

    Processes must stop at the same step, and to `ask` them all takes a wait.
    """
    received = signals[0] if signals else 0
    if not hosts.several():
        return received
    if not ask:
        return 0
    jax.block_until_ready(state)  # two exchanges at once can wait on each other for ever
    return int(hosts.from_all(received).max())

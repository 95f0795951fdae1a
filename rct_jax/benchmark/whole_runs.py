"""From the command to the test scores, with nothing compiled: runs and sweeps against a PyTorch script."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from rct_jax.benchmark.contest import BenchmarkConfig
from rct_jax.benchmark.figures import Figure, ratios
from rct_jax.benchmark.processes import run_command
from rct_jax.benchmark.timing import say
from rct_jax.config import load_config

TRIALS = 16
SPACE = {
    "train.learning_rate": {"low": 3e-5, "high": 1e-3, "log": True},
    "train.tree_learning_rate": {"low": 1e-4, "high": 3e-3, "log": True},
    "train.head_learning_rate": {"low": 5e-4, "high": 2e-2, "log": True},
}


class Outcome(NamedTuple):
    seconds: float
    peak_memory: float
    f1: dict[str, float]
    parts: Mapping[str, float] = {}
    late: int = 0
    """Programs that were compiled between the first dev score and the last."""


def _test_f1(run: Path) -> dict[str, float]:
    return {task: own["f1"] for task, own in json.loads((run / "test.json").read_bytes())["tasks"].items()}


def _ours(config: Path) -> Outcome:
    with tempfile.TemporaryDirectory() as name:
        record, run, cache = (Path(name, own) for own in ("record.json", "run", "cache"))
        command = record, "train", "--config", config, "--out", run
        cost = run_command(*command, cache=cache, module="rct_jax.benchmark.account")
        return Outcome(cost.seconds, cost.peak_memory, _test_f1(run), **json.loads(record.read_text()))


def _swept(config: Path, *flags: str) -> Outcome:
    with tempfile.TemporaryDirectory() as name:
        space, out, cache = (Path(name, own) for own in ("space.yaml", "sweep", "cache"))
        space.write_text(json.dumps(SPACE))
        command = "sweep", "--config", config, "--space", space, "--trials", TRIALS, "--out", out
        cost = run_command(*command, *flags, cache=cache)
        return Outcome(cost.seconds, cost.peak_memory, _test_f1(out / "best"))


def _has_script(contest: BenchmarkConfig) -> bool:
    if not (fits := any(task.labels == ("non_toxic", "toxic") for task in contest.workload.tasks)):
        say("The PyTorch script learns the task toxic, which these rows lack, so it is skipped.")
    return fits and contest.torch_device is not None


def _script(path: Path) -> Outcome:
    """It has our encoder, rows, knowledge, epochs and batch size, and its own rates and precision."""
    config = load_config(path)
    flags: dict[str, Any] = {
        "encoder": config.model.encoder,
        "max-length": config.model.max_length,
        "epochs": config.train.epochs,
        "batch-size": config.train.batch_size,
        "seed": config.train.seed,
    }
    cost = run_command(
        *(config.data.train, config.data.test, *["--pair"] * config.model.reads_knowledge),
        *(f"--{name}={value}" for name, value in flags.items()),
        module="rct_jax.benchmark.pytorch.finetune",
    )
    return Outcome(cost.seconds, cost.peak_memory, json.loads(cost.output))


def _figures(name: str, outcomes: list[Outcome]) -> Iterator[Figure]:
    yield Figure(name, [own.seconds for own in outcomes], "s")
    for part in outcomes[0].parts:
        yield Figure(f"{name}: {part}", [own.parts[part] for own in outcomes], "s")
    if outcomes[0].parts:
        yield Figure(f"{name}: compiled after the first epoch", [own.late for own in outcomes], "programs")
    yield Figure(f"{name}: peak memory", [own.peak_memory for own in outcomes], "GiB")
    for task in outcomes[0].f1:
        yield Figure(f"{name}: F1 of {task}", [100 * own.f1[task] for own in outcomes], "%")


def race(contest: BenchmarkConfig) -> Iterator[Figure]:
    """`cls` on the texts, then the model itself. Each round has another seed, and the other side first."""
    forms = {"Texts, as cls": {"model.variant": "cls"}, "The model itself": {}}
    sides = {"rct_jax": _ours} | ({"PyTorch": _script} if _has_script(contest) else {})
    for name in list(forms)[contest.workload.config().model.variant == "cls" :]:
        outcomes: dict[str, list[Outcome]] = {side: [] for side in sides}
        for seed in range(1, contest.rounds + 1):
            say(f"{name}, round {seed}.")
            with tempfile.TemporaryDirectory() as folder:
                config = contest.training_config(Path(folder), {**forms[name], "train.seed": seed})
                for side in list(sides)[:: 1 if seed % 2 else -1]:
                    outcomes[side].append(sides[side](config))
        for side in sides:
            yield from _figures(f"{name}, {side}", outcomes[side])
        if len(sides) > 1:
            ours, theirs = ([own.seconds for own in side] for side in outcomes.values())
            yield Figure(f"{name}: our speed over PyTorch's", ratios(theirs, ours), "x")


def sweep(contest: BenchmarkConfig) -> Iterator[Figure]:
    """Each command runs once. A run's time does not depend on its rates, so a loop's is a multiple of it."""
    with tempfile.TemporaryDirectory() as folder:
        config = contest.training_config(Path(folder))
        yield from _figures("One run", [run := _ours(config)])
        yield from _figures(f"{TRIALS} whole trials", [whole := _swept(config, "--no-prune")])
        yield Figure("Gain from sharing", [TRIALS * run.seconds / whole.seconds], "x")
        yield from _figures(f"{TRIALS} trials with stopping", [stopped := _swept(config)])
        yield Figure("Gain from stopping", [whole.seconds / stopped.seconds], "x")
        if _has_script(contest):
            yield from _figures("One run of PyTorch", [script := _script(config)])
            yield Figure(
                f"Our speed over {TRIALS} of those", [TRIALS * script.seconds / stopped.seconds], "x"
            )


def growth(contest: BenchmarkConfig) -> Iterator[Figure]:
    """Two epochs on a tenth of the training rows, and then on all."""
    outcomes = []
    for name, every in (("A tenth", 10), ("All rows", 1)):
        with tempfile.TemporaryDirectory() as folder:
            outcomes.append(_ours(contest.training_config(Path(folder), {"train.epochs": 2}, every)))
        yield from _figures(name, outcomes[-1:])
    few, many = outcomes
    yield Figure("Time for ten times the rows", [many.seconds / few.seconds], "x")
    yield Figure("Peak memory for ten times the rows", [many.peak_memory / few.peak_memory], "x")

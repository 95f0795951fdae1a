"""From the command to the test scores, with nothing compiled: against a PyTorch script, and on more rows."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.contest import Contest
from benchmarks.figures import Figure, ratios
from benchmarks.processes import run_command
from benchmarks.timing import say


class Outcome(NamedTuple):
    seconds: float
    peak_memory: float
    f1: dict[str, float]
    parts: Mapping[str, float] = {}
    late: int = 0
    """Programs that were compiled between the first dev score and the last."""


def _ours(preset: str, settings: dict[str, Any]) -> Outcome:
    with tempfile.TemporaryDirectory() as name:
        record, run, cache = (Path(name, own) for own in ("record.json", "run", "cache"))
        flags = [word for key, value in settings.items() for word in (f"--{key}", value)]
        command = record, "train", "--config", preset, *flags, "--out", run
        cost = run_command(*command, cache=cache, module="benchmarks.account")
        f1 = {task: own["f1"] for task, own in json.loads((run / "test.json").read_text())["tasks"].items()}
        return Outcome(cost.seconds, cost.peak_memory, f1, **json.loads(record.read_text()))


def _script(contest: Contest, settings: dict[str, Any], pair: bool) -> Outcome:
    """It has our encoder, epochs and batch size, and its own rates and precision."""
    config = contest.workload.config(contest.preset, **settings)
    cost = run_command(
        *(config.data.train, config.data.test, *["--pair"] * pair, "--encoder", config.model.encoder),
        *(
            "--epochs",
            config.train.epochs,
            "--batch-size",
            config.train.batch_size,
            "--seed",
            config.train.seed,
        ),
        *("--max-length", config.model.max_length),
        module="benchmarks.finetune",
    )
    return Outcome(cost.seconds, cost.peak_memory, json.loads(cost.output))


def _figures(name: str, outcomes: list[Outcome]) -> Iterator[Figure]:
    yield Figure(name, [own.seconds for own in outcomes], "s")
    for part in outcomes[0].parts:
        yield Figure(f"{name}: {part}", [own.parts[part] for own in outcomes], "s")
    if outcomes[0].parts:
        yield Figure(
            f"{name}: compiled after the first epoch", [own.late for own in outcomes], "programs", at_most=0
        )
    yield Figure(f"{name}: peak memory", [own.peak_memory for own in outcomes], "GiB")
    for task in outcomes[0].f1:
        yield Figure(f"{name}: F1 of {task}", [100 * own.f1[task] for own in outcomes], "%")


def race(contest: Contest) -> Iterator[Figure]:
    """On the text alone, and then with knowledge. Each round has another seed, and the other side first."""
    forms = {"Texts": {"model.variant": "cls"}, "With knowledge": {}}
    with tempfile.TemporaryDirectory() as folder:
        common = contest.training_settings(Path(folder))
        for name, form in forms.items():
            ours, theirs = [], []
            for seed in range(1, contest.rounds + 1):
                say(f"{name}, round {seed}.")
                settings = common | form | {"train.seed": seed}
                for side in ("ours", "theirs")[:: 1 if seed % 2 else -1]:
                    if side == "ours":
                        ours.append(_ours(contest.preset, settings))
                    elif contest.torch_device:
                        theirs.append(_script(contest, settings, pair=not form))
            yield from _figures(f"{name}, rct_jax", ours)
            if theirs:
                yield from _figures(f"{name}, PyTorch", theirs)
                times = ([own.seconds for own in side] for side in (theirs, ours))
                yield Figure(f"{name}: our speed over PyTorch's", ratios(*times), "x")


def growth(contest: Contest) -> Iterator[Figure]:
    """Two epochs on a tenth of the training rows, and then on all."""
    outcomes = []
    for name, every in (("A tenth", 10), ("All rows", 1)):
        with tempfile.TemporaryDirectory() as folder:
            settings = contest.training_settings(Path(folder), every) | {"train.epochs": 2}
            outcomes.append(_ours(contest.preset, settings))
        yield from _figures(name, outcomes[-1:])
    few, many = outcomes
    yield Figure("Time for ten times the rows", [many.seconds / few.seconds], "x", at_most=10)
    yield Figure("Peak memory for ten times the rows", [many.peak_memory / few.peak_memory], "x", at_most=10)

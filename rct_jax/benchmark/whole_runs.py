"""From the command to the test scores, with nothing compiled: runs and sweeps against a PyTorch script."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from rct_jax.benchmark.contest import BenchmarkConfig
from rct_jax.benchmark.figures import Figure, ratios
from rct_jax.benchmark.processes import run_command
from rct_jax.benchmark.timing import say
from rct_jax.config import load_config
from rct_jax.encoders.encoder import frozen_count
from rct_jax.encoders.pretrained import read_encoder_spec
from rct_jax.errors import TrainingError
from rct_jax.runs.folder import RunFolder

TRIALS = 16
"""The trials of a timed sweep."""
SPACE = {
    "train.learning_rate": {"low": 3e-5, "high": 1e-3, "log": True},
    "train.tree_learning_rate": {"low": 1e-4, "high": 3e-3, "log": True},
    "train.head_learning_rate": {"low": 5e-4, "high": 2e-2, "log": True},
}
_STEPS_LEEWAY = 0.05
"""The share by which the two sides' steps may differ, as each chooses its own tenth of rows to hold out."""
_SAME_MODEL = "On the texts, with the same layers and steps, we have {ratio} the speed of a PyTorch script."
_OTHER_MODEL = (
    "The model itself has {ratio} the speed of a PyTorch script with the same frozen layers and steps, which "
    "has no trees and reads any knowledge as a second sentence."
)


class Outcome(NamedTuple):
    """The cost and the test scores of a whole command."""

    seconds: float
    peak_memory: float
    f1: dict[str, float]
    parts: Mapping[str, float] = {}
    """The seconds of each part of one of our runs."""
    late: int = 0
    """The number of programs that were compiled between the first dev score and the last."""
    steps: int | None = None


def _test_f1(run: Path) -> dict[str, float]:
    return {
        task: scores["f1"] for task, scores in json.loads((run / "test.json").read_bytes())["tasks"].items()
    }


def _ours(config: Path) -> Outcome:
    """Run `rct-jax train` with nothing compiled, and return its outcome with the time of each part."""
    with tempfile.TemporaryDirectory() as folder:
        record, run, cache = (Path(folder, name) for name in ("record.json", "run", "cache"))
        command = record, "train", "--config", config, "--out", run
        cost = run_command(*command, cache=cache, module="rct_jax.benchmark.time_breakdown")
        steps = RunFolder(run).metrics.records("dev")[-1]["step"]
        return Outcome(
            cost.seconds, cost.peak_memory, _test_f1(run), steps=steps, **json.loads(record.read_text())
        )


def _swept(config: Path, *flags: str) -> Outcome:
    """Run `rct-jax sweep` with nothing compiled, and return its outcome with the winner's test scores."""
    with tempfile.TemporaryDirectory() as folder:
        space, out, cache = (Path(folder, name) for name in ("space.yaml", "sweep", "cache"))
        space.write_text(json.dumps(SPACE))
        command = "sweep", "--config", config, "--space", space, "--trials", TRIALS, "--out", out
        cost = run_command(*command, *flags, cache=cache)
        return Outcome(cost.seconds, cost.peak_memory, _test_f1(out / "best"))


def _has_script(contest: BenchmarkConfig) -> bool:
    """Return whether the PyTorch script can run here and on these rows."""
    if not (has_toxic := any(task.labels == ("non_toxic", "toxic") for task in contest.workload.tasks)):
        say("The PyTorch script learns the task toxic, which these rows lack, so it is skipped.")
    return has_toxic and contest.torch_device is not None


def _same_work(contest: BenchmarkConfig, folder: Path, settings: Mapping[str, Any] = {}) -> Path:
    """Write a config whose work the script can do too, and return its path.

    It has the fastest precision that was asked for, no adapters, and no early stop.
    """
    same = {"runtime.dtype": contest.training_dtypes[-1], "model.adapter_rank": None, "train.patience": None}
    return contest.training_config(folder, {**same, **settings})


def _script(path: Path) -> Outcome:
    """Run the PyTorch script for the config at `path`, and return its outcome.

    The script has our encoder with the same layers frozen, and our rows, knowledge, steps and precision.
    """
    config = load_config(path)
    spec, _ = read_encoder_spec(config.model.encoder)
    spec = replace(spec, layers=config.model.encoder_layers or spec.layers)
    flags: dict[str, Any] = {
        "encoder": config.model.encoder,
        "layers": spec.layers,
        "frozen-layers": frozen_count(spec, config.train.frozen_layers),
        "learning-rate": 1e-4 if config.train.frozen_layers is None else 2e-4,  # the script's usual rates
        "dtype": config.runtime.dtype,
        "max-length": config.model.max_length,
        "epochs": config.train.epochs,
        "max-steps": config.train.max_steps,
        "batch-size": config.train.batch_size,
        "seed": config.train.seed,
    }
    cost = run_command(
        *(config.data.train, config.data.test, *["--pair"] * config.model.reads_knowledge),
        *(f"--{name}={value}" for name, value in flags.items() if value is not None),
        module="rct_jax.benchmark.baselines.finetune",
    )
    result = json.loads(cost.output)
    return Outcome(cost.seconds, cost.peak_memory, result["f1"], steps=result["steps"])


def _check_same_steps(ours: Outcome, script: Outcome) -> None:
    assert ours.steps and script.steps
    if abs(ours.steps - script.steps) > _STEPS_LEEWAY * ours.steps:
        raise TrainingError(
            f"We took {ours.steps} steps and the script {script.steps}, so their times cannot be compared."
        )


def _figures(name: str, outcomes: list[Outcome]) -> Iterator[Figure]:
    yield Figure(name, [outcome.seconds for outcome in outcomes], "s")
    for part in outcomes[0].parts:
        yield Figure(f"{name}: {part}", [outcome.parts[part] for outcome in outcomes], "s")
    if outcomes[0].parts:
        yield Figure(
            f"{name}: compiled after the first epoch", [outcome.late for outcome in outcomes], "programs"
        )
    yield Figure(f"{name}: peak memory", [outcome.peak_memory for outcome in outcomes], "GiB")
    for task in outcomes[0].f1:
        yield Figure(f"{name}: F1 of {task}", [100 * outcome.f1[task] for outcome in outcomes], "%")


def race(contest: BenchmarkConfig) -> Iterator[Figure]:
    """Yield the figures of whole runs on both sides: of `cls` on the texts, and then of the model itself.

    Each round has another seed, and the other side goes first.
    """
    forms = {"Texts, as cls": {"model.variant": "cls"}, "The model itself": {}}
    sides = {"rct_jax": _ours} | ({"PyTorch": _script} if _has_script(contest) else {})
    for name in list(forms)[contest.workload.config().model.variant == "cls" :]:
        outcomes: dict[str, list[Outcome]] = {side: [] for side in sides}
        for seed in range(1, contest.rounds + 1):
            say(f"{name}, round {seed}.")
            with tempfile.TemporaryDirectory() as folder:
                config = _same_work(contest, Path(folder), {**forms[name], "train.seed": seed})
                for side in list(sides)[:: 1 if seed % 2 else -1]:
                    outcomes[side].append(sides[side](config))
        for side in sides:
            yield from _figures(f"{name}, {side}", outcomes[side])
        if len(sides) > 1:
            _check_same_steps(*(side[0] for side in outcomes.values()))
            ours, theirs = ([outcome.seconds for outcome in side] for side in outcomes.values())
            sentence = _SAME_MODEL if "model.variant" in forms[name] else _OTHER_MODEL
            yield Figure(f"{name}: our speed over PyTorch's", ratios(theirs, ours), "x", sentence=sentence)


def recipe(contest: BenchmarkConfig) -> Iterator[Figure]:
    """Yield what the script itself gains by freezing layers, which is no merit of ours."""
    if contest.workload.config().train.frozen_layers is None or not _has_script(contest):
        return say("This model freezes no layers, or there is no script, so the part 'recipe' is skipped.")
    outcomes = []
    for name, settings in (
        ("with frozen layers", {}),
        ("with all layers learning", {"train.frozen_layers": None}),
    ):
        with tempfile.TemporaryDirectory() as folder:
            outcomes.append(_script(_same_work(contest, Path(folder), settings)))
        yield from _figures(f"PyTorch {name}", outcomes[-1:])
    frozen, whole = outcomes
    sentence = "By the cheaper recipe alone, the script has {ratio} its own speed with all layers learning."
    yield Figure("Gain from the cheaper recipe", [whole.seconds / frozen.seconds], "x", sentence=sentence)


def sweep(contest: BenchmarkConfig) -> Iterator[Figure]:
    """Yield what a sweep gains over separate runs, from sharing and from stopping.

    Each command runs once. A run's time does not depend on its learning rates, so a loop of runs takes a
    multiple of that time.
    """
    with tempfile.TemporaryDirectory() as folder:
        config = _same_work(contest, Path(folder))
        yield from _figures("One run", [run := _ours(config)])
        yield from _figures(f"{TRIALS} whole trials", [whole := _swept(config, "--no-prune")])
        yield Figure("Gain from sharing", [TRIALS * run.seconds / whole.seconds], "x")
        yield from _figures(f"{TRIALS} trials with stopping", [stopped := _swept(config)])
        yield Figure(
            "Gain from stopping weak trials, a cheaper recipe", [whole.seconds / stopped.seconds], "x"
        )
        if _has_script(contest):
            yield from _figures("One run of PyTorch", [script := _script(config)])
            name = f"Our {TRIALS} whole trials over {TRIALS} of those"
            sentence = (
                "With no trial stopped, a sweep has {ratio} the speed of a loop over the PyTorch script."
            )
            yield Figure(name, [TRIALS * script.seconds / whole.seconds], "x", sentence=sentence)


def growth(contest: BenchmarkConfig) -> Iterator[Figure]:
    """Yield the time and memory of two epochs on a tenth of the training rows, and then on all of them."""
    outcomes = []
    for name, every in (("A tenth", 10), ("All rows", 1)):
        with tempfile.TemporaryDirectory() as folder:
            outcomes.append(_ours(contest.training_config(Path(folder), {"train.epochs": 2}, every)))
        yield from _figures(name, outcomes[-1:])
    few, many = outcomes
    yield Figure("Time for ten times the rows", [many.seconds / few.seconds], "x")
    yield Figure("Peak memory for ten times the rows", [many.peak_memory / few.peak_memory], "x")

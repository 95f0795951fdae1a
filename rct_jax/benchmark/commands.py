"""Whole commands, each in a process of its own: compilation, start-up, scaling and memory."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rct_jax.benchmark.contest import BenchmarkConfig
from rct_jax.benchmark.figures import Figure
from rct_jax.benchmark.processes import run_command

_FEW_ROWS = 1200


def _training(contest: BenchmarkConfig, folder: Path, count: int) -> list[Any]:
    runtime = contest.runtime(contest.own_dtypes[-1])
    rows = contest.workload.rows(count + 96)
    settings = {
        "train.batch_size": contest.batch_size,
        "runtime.dtype": runtime.dtype,
        "runtime.attention": runtime.attention,
    }
    splits = {"train": rows[:count], "dev": rows[count:], "test": contest.workload.rows(139)}
    return ["train", "--config", contest.workload.saved(folder, settings, **splits), "--out", folder / "run"]


def whole_commands(contest: BenchmarkConfig) -> Iterator[Figure]:
    workload = contest.workload
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run = folder / "run"
        cache = folder / "cache"
        step = run_command(*_training(contest, folder, 160), "--train.max-steps", 1, cache=cache)
        yield Figure("A run of one step, cold", [step.seconds], "s")

        text = ["predict", run, "--text", workload.rows(1)[0].text]
        yield Figure("predict --text, cold", [run_command(*text, cache=cache).seconds], "s")
        warm = [run_command(*text, cache=cache).seconds for _ in range(contest.rounds)]
        yield Figure("predict --text, warm cache", warm, "s")

        rows = workload.rows(_FEW_ROWS)
        files = [workload.write(folder / f"{n}.jsonl", rows * n, knowledge=False) for n in (1, 10)]
        _, few, many = (
            run_command("predict", run, "--input", files[index], cache=cache) for index in (0, 0, 1)
        )
    yield Figure(f"predict on {_FEW_ROWS} texts", [few.seconds], "s")
    yield Figure("Time for ten times the texts", [many.seconds / few.seconds], "x")
    yield Figure(f"Peak memory for {_FEW_ROWS} texts", [few.peak_memory], "GiB")
    yield Figure("Peak memory for ten times the texts", [many.peak_memory / few.peak_memory], "x")


def training_memory(contest: BenchmarkConfig) -> Iterator[Figure]:
    """Three steps, each in one part, then a dev score and a checkpoint."""
    with tempfile.TemporaryDirectory() as name:
        steps = "--train.max-steps", 3, "--train.micro-batches", 1
        cost = run_command(*_training(contest, Path(name), 320), *steps)
    yield Figure(f"Peak host memory in {contest.own_dtypes[-1]}", [cost.peak_memory], "GiB")

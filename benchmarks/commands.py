"""Whole commands, each in a process of its own: compilation, start-up, scaling and memory."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.contest import Contest
from benchmarks.figures import Figure
from benchmarks.processes import run_command
from benchmarks.timing import check_parity
from benchmarks.workload import write_rows

_FEW_ROWS, _SWEEP_ROWS = 1200, 800


def _training(
    contest: Contest,
    folder: Path,
    rows: int,
    encoder_of: str | None = None,
    knowledge: bool = True,
) -> list[Any]:
    workload, preset, runtime = contest.workload, contest.preset, contest.runtime(contest.own_dtypes[-1])
    given = [row if knowledge else replace(row, knowledge=None) for row in workload.rows(rows + 96)]
    return [
        *("--config", preset, "--train.batch-size", contest.batch_size),
        *("--runtime.dtype", runtime.dtype, "--runtime.attention", runtime.attention),
        *("--model.encoder", workload.encoder_name(encoder_of or preset, folder)),
        *("--data.train", write_rows(folder / "train.jsonl", given[:rows])),
        *("--data.dev", write_rows(folder / "dev.jsonl", given[rows:])),
    ]


def whole_commands(contest: Contest) -> list[Figure]:
    workload = contest.workload
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run, cache = folder / "run", folder / "cache"
        training = [
            "train",
            *_training(contest, folder, 160),
            "--out",
            run,
            "--data.test",
            write_rows(folder / "test.jsonl", workload.rows(139)),
        ]
        run_command(*training, "--train.epochs", 1, cache=cache)

        text = ["predict", run, "--text", workload.rows(1)[0].text]
        cold = run_command(*text, cache=cache).seconds
        warm = [run_command(*text, cache=cache).seconds for _ in range(contest.rounds)]

        texts = [replace(row, knowledge=None) for row in workload.rows(_FEW_ROWS)]
        files = [write_rows(folder / f"{times}.jsonl", texts * times) for times in (1, 10)]
        _, few, many = (
            run_command("predict", run, "--input", files[index], cache=cache) for index in (0, 0, 1)
        )
    return [
        Figure("predict --text, cold", [cold], "s"),
        Figure("predict --text, warm cache", warm, "s", at_most=8),
        Figure(f"predict on {_FEW_ROWS} texts", [few.seconds], "s"),
        Figure("Time for ten times the texts", [many.seconds / few.seconds], "x", at_most=11),
        Figure(f"Peak memory for {_FEW_ROWS} texts", [few.peak_memory], "GiB"),
        Figure("Peak memory for ten times the texts", [many.peak_memory / few.peak_memory], "x", at_most=1.1),
    ]


def training_memory(contest: Contest) -> list[Figure]:
    """Three steps, each in one part, then a dev score and a checkpoint."""
    with tempfile.TemporaryDirectory() as name:
        cost = run_command(
            "train",
            *_training(contest, Path(name), 320),
            "--out",
            Path(name, "run"),
            *("--train.max-steps", 3, "--train.micro-batches", 1),
        )
    return [Figure(f"Peak host memory in {contest.own_dtypes[-1]}", [cost.peak_memory], "GiB")]


def frozen_sweep(contest: Contest) -> list[Figure]:
    """The sweep starts with nothing cached. Of the separate commands, only the first has to compile."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        common = [
            *_training(contest, folder, _SWEEP_ROWS, encoder_of="paper", knowledge=False),
            *("--train.frozen-layers", 12, "--train.epochs", 3),
        ]
        space = {"train.tree_learning_rate": [1e-4, 3e-4, 1e-3, 3e-3], "train.seed": [1, 2, 3, 4]}
        (folder / "space.yaml").write_text(json.dumps(space))

        def separate(seed: int) -> float:
            own = ("--train.seed", seed, "--train.tree-learning-rate", 1e-4, "--out", folder / f"run{seed}")
            return run_command("train", *common, *own, cache=folder / "separate").seconds

        first = separate(1)
        grid = ("--space", folder / "space.yaml", "--trials", 16, "--out", folder / "sweep")
        swept = run_command("sweep", *common, *grid, cache=folder / "swept").seconds
        later = separate(2)
        losses = [_first_loss(folder / run) for run in ("run2", "sweep/trials/1")]
        check_parity("The separate command's loss", *map(np.array, losses), contest.own_dtypes[-1])
    return [
        Figure("The sweep, with its features and compilation", [swept], "s"),
        Figure("One train command, cold", [first], "s"),
        Figure("One train command, warm compilation cache", [later], "s"),
        Figure(
            "Speed-up over one cold and 15 warm commands", [(first + 15 * later) / swept], "x", at_least=5
        ),
    ]


def _first_loss(run: Path) -> float:
    records = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    return next(records)["loss"]

"""rct-jax sweep"""

import argparse
import os
import signal
import subprocess
import sys

from rct_jax.cli.scores import print_best
from rct_jax.cli.settings import add_settings, given_settings, names


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config", required=True, metavar="NAME_OR_PATH", help="what every trial starts from"
    )
    parser.add_argument("--space", required=True, metavar="FILE", help="the settings to vary, in YAML")
    parser.add_argument("--trials", required=True, type=int, metavar="N", help="in all, over all workers")
    parser.add_argument(
        "--out", required=True, metavar="FOLDER", help="a new folder, or a sweep to join or resume"
    )
    parser.add_argument(
        "--search", choices=("grid", "random", "tpe"), help="by default grid for lists alone, else tpe"
    )
    parser.add_argument(
        "--prune",
        action=argparse.BooleanOptionalAction,
        help="stop trials below the median; by default except in a grid",
    )
    parser.add_argument("--seed", type=int, default=0, help="the seed of the search")
    parser.add_argument(
        "--seeds", type=names, metavar="N,...", help="train each trial with these, and average"
    )
    parser.add_argument(
        "--keep-best",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="at the end, repeat the best trial as a run in best/; on by default",
    )
    parser.add_argument("--together", type=int, metavar="N", help="trials to train at once, under vmap")
    parser.add_argument("--gpus", metavar="0,1,...", help="start a worker on each of these GPUs")
    parser.add_argument("--storage", metavar="URL", help="a database, for workers on several machines")
    parser.add_argument(
        "--worker-timeout",
        type=float,
        default=60.0,
        metavar="SECONDS",
        help="after which a silent worker's trials are taken over",
    )
    add_settings(parser, ["data", "tasks", "model", "train", "runtime", "knowledge"])


def run(args: argparse.Namespace) -> int:
    settings = given_settings(args)
    if args.gpus:
        return _run_workers(args.argv, [gpu.strip() for gpu in args.gpus.split(",")])
    from rct_jax.sweeps.sweep import sweep

    options: tuple[str, ...] = (
        "trials",
        "out",
        "search",
        "prune",
        "seed",
        "together",
        "storage",
        "worker_timeout",
    )
    options += ("seeds", "keep_best")
    result = sweep(
        args.config, args.space, settings=settings, **{name: getattr(args, name) for name in options}
    )
    print_best(result, f"in trial {result.best_trial}")
    for name, value in result.settings.items():
        print(f"  {name}: {value}")
    if result.run:
        print(f"Its run: {result.run}")
    print(result.path)
    return 0


def _run_workers(argv: list[str], gpus: list[str]) -> int:
    """A worker stays until the whole sweep has ended, so one that succeeds speaks for all."""
    workers = [
        subprocess.Popen(
            [sys.executable, "-m", "rct_jax.cli.main", *argv, "--gpus", ""],
            env=os.environ | {"CUDA_VISIBLE_DEVICES": gpu},
            stdout=subprocess.PIPE,
            text=True,
        )
        for gpu in gpus
    ]

    def pass_on(number: int, frame: object) -> None:
        # Always as SIGTERM: a terminal has already sent them its Ctrl-C, and a second would not wait.
        for worker in workers:
            worker.terminate()

    earlier = {number: signal.signal(number, pass_on) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        status, output = min(
            ((abs(w.returncode), out) for w, out in [(w, w.communicate()[0]) for w in workers])
        )
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
    print(output, end="")
    return status

"""rct-jax train"""

import argparse
from typing import TYPE_CHECKING

from rct_jax.cli.scores import print_best, print_scores
from rct_jax.cli.settings import add_profile, add_settings, given_settings

if TYPE_CHECKING:
    from rct_jax.training.job import TrainResult


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config", metavar="NAME_OR_PATH", help="a preset (demo, fast, paper) or a YAML file"
    )
    add_run_arguments(parser)
    add_settings(parser, ["data", "tasks", "model", "train", "runtime", "knowledge"])


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="RUN", help="the run folder; by default a new one under runs/")
    parser.add_argument("--resume", action="store_true", help="go on from the last checkpoint in --out")
    add_profile(parser)


def run(args: argparse.Namespace) -> None:
    settings = given_settings(args)
    from rct_jax.runtime.process import profiled
    from rct_jax.training.api import train

    with profiled(args.profile):
        result = train(args.config, out=args.out, settings=settings, resume=args.resume)
    print_result(result)


def print_result(result: "TrainResult") -> None:
    print_best(result, f"at step {result.best_step} of {result.steps}")
    if result.test is not None:
        print_scores(result.test, "test rows")
    print(result.path)

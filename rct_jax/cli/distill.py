"""rct-jax distill"""

import argparse

from rct_jax.cli.settings import add_settings, given_settings
from rct_jax.cli.train import add_run_arguments, print_result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("teacher", metavar="RUN", help="the teacher's run folder")
    parser.add_argument(
        "--config", metavar="NAME_OR_PATH", help="the student's model and training; by default the teacher's"
    )
    add_run_arguments(parser)
    own = ["distill.teacher_weight", "distill.unlabelled", "distill.inherit_weights"]
    add_settings(parser, [*own, "data", "model", "train", "runtime", "knowledge"])


def run(args: argparse.Namespace) -> None:
    settings = given_settings(args)
    from rct_jax.runtime.process import profiled
    from rct_jax.training.api import distill

    with profiled(args.profile):
        result = distill(
            args.teacher, config=args.config, out=args.out, settings=settings, resume=args.resume
        )
    print_result(result)

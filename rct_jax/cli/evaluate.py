"""rct-jax evaluate"""

import argparse
import json

from rct_jax.cli.predict import add_run_arguments
from rct_jax.cli.scores import print_scores
from rct_jax.cli.settings import given_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", metavar="FILE", help="labelled rows; by default the run's own test split")
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")
    add_run_arguments(parser)


def run(args: argparse.Namespace) -> None:
    settings = given_settings(args)
    from rct_jax.inference.evaluation import evaluate
    from rct_jax.runtime import profiled

    with profiled(args.profile):
        report = evaluate(args.run, args.data, settings=settings, batch_size=args.batch_size)
    if args.json:
        print(json.dumps(report))
    else:
        print_scores(report)

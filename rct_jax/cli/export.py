"""rct-jax export"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="the run folder")
    parser.add_argument("--out", required=True, metavar="FOLDER", help="a new or empty folder")


def run(args: argparse.Namespace) -> None:
    from rct_jax.evaluation.export import export

    print(export(args.run, args.out))

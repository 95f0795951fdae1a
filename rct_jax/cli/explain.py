"""rct-jax explain"""

import argparse

from rct_jax.cli.predict import add_input_arguments, add_run_arguments, check_input
from rct_jax.cli.settings import given_settings
from rct_jax.errors import UserError
from rct_jax.io.output import write_rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument("--output", metavar="PAGE.html", help="the page, which needs no other file")
    parser.add_argument("--json", action="store_true", help="print each text's record as a line of JSON")
    parser.add_argument(
        "--limit", type=int, default=100, metavar="N", help="explain only the first N rows; by default 100"
    )
    add_run_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if not (args.output or args.json):
        raise UserError("Name a page with --output, or ask for --json.")
    check_input(args)
    settings = given_settings(args)
    from rct_jax.evaluation.explain import explain
    from rct_jax.runtime.process import profiled

    options = {"data": args.input, "output": args.output, "limit": args.limit, "batch_size": args.batch_size}
    with profiled(args.profile):
        records = explain(args.run, args.text, args.knowledge, settings=settings, **options)
    write_rows(None, records) if args.json else print(args.output)

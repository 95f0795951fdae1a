"""rct-jax compare"""

import argparse
import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rct_jax.cli.classifiers import add_classifiers, given_classifiers
from rct_jax.cli.evaluate import add_data_arguments
from rct_jax.cli.settings import add_settings, given_settings
from rct_jax.config.roles import settings_with
from rct_jax.config.section import Role
from rct_jax.errors import UserError
from rct_jax.io.atomic import check_writable
from rct_jax.io.output import check_output, write_rows
from rct_jax.report.comparison import FORMATS, case_rows, comparison_as, style_of, write_comparison

log = logging.getLogger(__name__)

_CASES = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="RUN", help="run folders, or folders that hold some")
    parser.add_argument(
        "--against", metavar="RUN", help="what the others are tested against; by default the first"
    )
    add_data_arguments(parser)
    add_classifiers(parser, "--tool", "NAME", "a Hugging Face classifier to score too; may be repeated")
    add_output_arguments(parser)
    add_settings(parser, settings_with(Role.AT_USE))


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    style = parser.add_mutually_exclusive_group()
    style.add_argument("--format", choices=FORMATS, help="by default text, or that of --output's extension")
    style.add_argument(
        "--json", action="store_const", const="json", dest="format", help="the same as --format json"
    )
    parser.add_argument("--output", metavar="FILE", help="write the tables there, in place of printing them")
    parser.add_argument(
        "--cases",
        type=int,
        metavar="N",
        help=f"show so many rows that a model alone gets right; by default {_CASES} as text, else none",
    )
    parser.add_argument("--cases-output", metavar="FILE", help="also write all such rows, for every task")


def check_outputs(args: argparse.Namespace) -> None:
    if args.cases is not None and args.cases < 0:
        raise UserError(f"--cases must not be negative, as {args.cases} is.")
    taken = [Path(name).expanduser().resolve() for name in ("-", args.output or "-")]
    if args.cases_output is not None and Path(args.cases_output).expanduser().resolve() in taken:
        raise UserError("--cases-output must name a file of its own.")
    args.output = None if args.output == "-" else args.output
    args.format = args.format or (style_of(args.output) if args.output else "text")
    if args.output:
        check_writable(args.output)
    check_output(args.cases_output)


def deliver(result: Mapping[str, Any], args: argparse.Namespace) -> None:
    cases = _CASES * (args.format == "text") if args.cases is None else args.cases
    if args.output:
        write_comparison(result, args.output, args.format, cases)
    elif args.format == "json":
        print(json.dumps(result))
    else:
        print(comparison_as(result, args.format, cases), end="")
    alone = all(len(section["systems"]) < 2 for section in result["sections"])
    if alone and (args.cases or args.cases_output):
        log.warning("Cases set models against each other. For one model's mistakes, use evaluate --errors.")
    if args.cases_output and not alone:
        write_rows(args.cases_output, case_rows(result))


def run(args: argparse.Namespace) -> None:
    settings, tools = given_settings(args), given_classifiers(args, "--tool")
    check_outputs(args)
    from rct_jax.evaluation.compare import compare

    options = {"data": args.data, "tasks": args.only_tasks, "against": args.against}
    deliver(compare(args.runs, tools=tools, settings=settings, **options), args)

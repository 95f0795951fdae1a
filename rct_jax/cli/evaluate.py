"""rct-jax evaluate"""

import argparse
import json
from typing import Any

from rct_jax.cli.classifiers import add_classifiers, given_classifiers
from rct_jax.cli.predict import add_run_arguments
from rct_jax.cli.scores import print_scores
from rct_jax.cli.settings import given_settings, names
from rct_jax.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_arguments(parser)
    parser.add_argument(
        "--details",
        action="store_true",
        help="add intervals, AUROC, calibration, confusion, error rates by group, and overlap with train",
    )
    parser.add_argument(
        "--by",
        action="append",
        default=[],
        metavar="COLUMN",
        help="add scores for each value; may be repeated",
    )
    parser.add_argument(
        "--tune-thresholds", action="store_true", help="add scores at thresholds tuned on dev"
    )
    parser.add_argument("--errors", metavar="FILE", help="also list the mistakes there, most confident first")
    add_classifiers(parser, "--tool", "NAME", "a Hugging Face classifier to score, in place of a run")
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")
    add_run_arguments(parser, optional=True)


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        metavar="FILE",
        help="labelled rows, or the test split of a folder or of NAME:FOLDER; by default the run's own",
    )
    parser.add_argument(
        "--tasks", type=names, dest="only_tasks", metavar="TASK,...", help="score only these tasks"
    )


def run(args: argparse.Namespace) -> None:
    tools = given_classifiers(args, "--tool")
    if len(tools) + (args.run is not None) != 1:
        raise UserError("Name one run, or one Hugging Face classifier with --tool.")
    if tools and args.data is None:
        raise UserError("A tool has no test split of its own. Give labelled rows with --data.")
    if tools and (args.tune_thresholds or args.batch_size or args.only_tasks not in (None, ["toxic"])):
        raise UserError(
            "A tool is scored on toxic as it is, without --tune-thresholds, --batch-size or --tasks."
        )
    if args.errors == "-":
        raise UserError("--errors must name a file, since the scores go to standard output.")
    options: dict[str, Any] = {
        "settings": given_settings(args),
        "details": args.details,
        "by": args.by,
        "errors": args.errors,
    }
    from rct_jax.inference.evaluation import evaluate
    from rct_jax.report.evaluation import further_tables
    from rct_jax.runtime.process import profiled

    with profiled(args.profile):
        if tools:
            from rct_jax.evaluation.tool import evaluate_tool

            ((name, labels),) = tools.items()
            report = evaluate_tool(name, args.data, offensive_labels=labels, **options)
        else:
            options |= {
                "batch_size": args.batch_size,
                "tasks": args.only_tasks,
                "tune_thresholds": args.tune_thresholds,
            }
            report = evaluate(args.run, args.data, **options)
    if args.json:
        print(json.dumps(report))
    else:
        print_scores(report)
        if tables := further_tables(report):
            print(f"\n{tables}")

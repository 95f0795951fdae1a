"""rct-jax audit"""

import argparse
import json

from rct_jax.cli.settings import LAYOUT, add_settings, given_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", metavar="DATA", help="a file of labelled rows, a folder of splits, or NAME:FOLDER"
    )
    parser.add_argument("other", nargs="?", metavar="OTHER", help="a second corpus, whose words are compared")
    parser.add_argument("--top", type=int, default=20, metavar="N", help="words to show for each label")
    parser.add_argument("--json", action="store_true", help="print JSON in place of tables")
    add_settings(parser, [*LAYOUT, "tasks"])


def run(args: argparse.Namespace) -> None:
    settings = given_settings(args)
    from rct_jax.evaluation.audit import audit
    from rct_jax.report.evaluation import audit_tables

    result = audit(args.data, args.other, top=args.top, settings=settings)
    print(json.dumps(result) if args.json else audit_tables(result))

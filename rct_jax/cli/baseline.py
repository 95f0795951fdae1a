"""`rct-jax baseline`."""

import argparse
import json
import logging
from dataclasses import asdict
from typing import Any, get_args

from rct_jax.cli.knowledge import DATA_SETTINGS, add_llm_arguments, llm_config, require_source
from rct_jax.cli.settings import add_settings
from rct_jax.config import Config
from rct_jax.data.sources import find_sources
from rct_jax.data.splits import load_test
from rct_jax.errors import UserError
from rct_jax.io.output import check_output, write_rows
from rct_jax.knowledge.asking import Asker
from rct_jax.knowledge.baselines import Method, run_baseline
from rct_jax.schema import Example

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("method", choices=get_args(Method))
    parser.add_argument("--output", metavar="FILE", help="Also write each row's answer and label.")
    parser.add_argument("--json", action="store_true", help="Print the scores as JSON.")
    parser.add_argument("--limit", type=int, metavar="N", help="Score a random N of the test rows.")
    parser.add_argument("--shots", type=int, default=4, metavar="N", help="Demonstrations for few-shot.")
    add_llm_arguments(parser)
    add_settings(parser, [*DATA_SETTINGS, "data.train", "data.test", "data.seed"])


def run(args: argparse.Namespace) -> None:
    if args.shots < 1 or (args.limit is not None and args.limit < 1):
        raise UserError("--shots and --limit must be at least 1.")
    if args.output == "-":
        raise UserError("--output must name a file, since the scores go to standard output.")
    config = llm_config(args)
    if config.data.name is None and config.data.dir is None and config.data.test is None:
        raise UserError("Name the rows to score with --data.test, or with --data.name and --data.dir.")
    require_source(config)
    test = load_test(config.data)
    train = _training_rows(config) if args.method == "few-shot" else []
    check_output(args.output)
    with Asker(config.knowledge, retry_refused=args.retry_refused) as asker:
        outcome = run_baseline(
            args.method, test, asker, train=train, shots=args.shots, limit=args.limit, seed=config.data.seed
        )
        asker.report()
    if args.output is not None:
        write_rows(args.output, outcome.rows)
    summary = {**outcome.summary, **asdict(asker.totals)}
    if unclear := summary["unparsed"] + summary["refused"] + summary["unanswered"]:
        log.warning("%d of %d rows got no verdict, and are scored as non-toxic.", unclear, summary["rows"])
    print(json.dumps(summary) if args.json else _wording(summary))


def _training_rows(config: Config) -> list[Example]:
    sources = find_sources(config.data)
    if "train" not in sources:
        raise UserError("few-shot takes its demonstrations from training rows. Name them with --data.train.")
    return list(sources["train"]())


def _wording(summary: dict[str, Any]) -> str:
    names = [name for name in ("unparsed", "refused", "unanswered", "without_knowledge") if name in summary]
    counts = ", ".join(f"{summary[name]} {name.replace('_', ' ')}" for name in names)
    scores = "  ".join(f"{name} {value:.4f}" for name, value in summary["tasks"]["toxic"].items())
    return f"{summary['method']} with {summary['model']}: {summary['rows']} rows, {counts}\ntoxic  {scores}"

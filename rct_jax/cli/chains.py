"""rct-jax chains"""

import argparse
import json
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rct_jax.cli.classifiers import add_classifiers, given_classifiers
from rct_jax.cli.settings import add_profile, add_settings, given_settings
from rct_jax.config import Config, apply_overrides
from rct_jax.errors import UserError
from rct_jax.io.output import check_output

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="chains, as JSON or a table; - reads standard input")
    parser.add_argument("--model", required=True, metavar="NAME", help="an entailment model's name or folder")
    parser.add_argument(
        "--labels",
        metavar="LABEL=MEANING,...",
        help="which labels are entailment, neutral and contradiction, where their names do not say",
    )
    parser.add_argument("--limit", type=int, metavar="N", help="read only the first N rows")
    parser.add_argument(
        "--with-knowledge", metavar="FILE", help="the same chains with their knowledge joined in, for k+"
    )
    add_classifiers(parser, "--detector", "RUN_OR_NAME", "an offence classifier; may be repeated")
    parser.add_argument("--output", metavar="FILE", help="also write each chain's scores")
    parser.add_argument("--page", metavar="PAGE.html", help="also write a page that shows each chain's hops")
    parser.add_argument("--plots", metavar="FOLDER", help="also draw the tables as PNG files")
    parser.add_argument("--json", action="store_true", help="print the means as JSON, not as tables")
    parser.add_argument(
        "--batch-tokens",
        type=int,
        metavar="N",
        help="tokens for each device at once; 1024 on a CPU, else 16384",
    )
    add_profile(parser)
    add_settings(parser, ["data.columns", "data.encoding", "runtime.dtype", "runtime.attention"])


def run(args: argparse.Namespace) -> None:
    config = apply_overrides(Config(), given_settings(args))
    detectors = given_classifiers(args, "--detector")
    if args.output and args.output.lower().endswith((".html", ".htm")) and not args.page:
        args.page, args.output = args.output, None
    _check_destinations(args)
    from rct_jax.chains.analysis import summarize
    from rct_jax.chains.reading import pair_with_joined, read_chains
    from rct_jax.io.output import write_rows

    layout: dict[str, Any] = {"columns": config.data.columns, "encoding": config.data.encoding}
    chains = read_chains(args.file, limit=args.limit, **layout)
    if not any(chain.statements for chain in chains):
        raise UserError(f"{args.file} has no chain to score; {len(chains)} of its rows have an empty one.")
    if args.with_knowledge:
        chains = pair_with_joined(chains, read_chains(args.with_knowledge, **layout), args.with_knowledge)
    records: list[Any] = []

    def scored() -> Iterator[Any]:
        from rct_jax.chains.scorer import ChainScorer
        from rct_jax.runtime.process import profiled

        scorer = ChainScorer.load(
            args.model,
            labels=args.labels,
            detectors=detectors,
            dtype=config.runtime.dtype,
            attention=config.runtime.attention,
            batch_tokens=args.batch_tokens,
        )
        with profiled(args.profile):
            records.extend(scorer.score(chains))
        yield from (record for record in records if record["hops"])

    # The writer tries its file before it takes a row, and so before the model is loaded.
    write_rows(args.output, scored()) if args.output else list(scored())
    summary = summarize(records)
    if args.json:
        print(json.dumps(summary))
    elif args.output != "-":
        from rct_jax.report.chain_tables import chain_tables

        print(chain_tables(summary))
    if args.page:
        from rct_jax.report.pages import write_chains_page

        write_chains_page(args.page, records, summary, args.model)
        log.info(f"Wrote {args.page}.")
    if args.plots:
        from rct_jax.report.chain_plots import save_plots

        log.info(f"Wrote {len(save_plots(summary, args.plots))} plots to {args.plots}.")


def _check_destinations(args: argparse.Namespace) -> None:
    if args.output == "-" and args.json:
        raise UserError("--output - and --json would share standard output. Name a file for --output.")
    check_output(args.output)
    if args.page:
        from rct_jax.report.pages import check_page

        check_page(args.page)
    if args.plots:
        folder = Path(args.plots).absolute()
        existing = next(path for path in (folder, *folder.parents) if path.exists())
        if not existing.is_dir() or not os.access(existing, os.W_OK):
            raise UserError(f"Cannot write plots to {args.plots}: {existing} is not a writable folder.")

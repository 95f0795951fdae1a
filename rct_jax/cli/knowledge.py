"""`rct-jax knowledge`."""

import argparse
import json
import logging
import os
import shutil
import sys
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import Any

from rct_jax.cli.settings import _PREFIX, LAYOUT, add_settings, given_settings
from rct_jax.config import Config, apply_overrides, load_config
from rct_jax.config.knowledge import KnowledgeConfig
from rct_jax.config.loading import parse_yaml
from rct_jax.data.examples import read_examples, unmapped_cells
from rct_jax.data.sources import find_sources
from rct_jax.errors import UserError
from rct_jax.io.cells import find_column
from rct_jax.io.output import check_output, write_rows
from rct_jax.io.workbook import count_sheets
from rct_jax.knowledge import for_data
from rct_jax.knowledge.asking import Asker
from rct_jax.knowledge.filling import STATUS_COLUMN, estimate, fill, warn_of_misses
from rct_jax.knowledge.missing import report_if_labelled
from rct_jax.knowledge.sources import SOURCE_COLUMN
from rct_jax.schema import Example

log = logging.getLogger(__name__)

DATA_SETTINGS = ["data.name", "data.dir", "data.language", *LAYOUT]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    rows = parser.add_mutually_exclusive_group(required=True)
    rows.add_argument("--input", metavar="FILE", help="Rows with a text; - is standard input.")
    rows.add_argument("--split", choices=["train", "dev", "test"], help="A split of --data.name or --config.")
    parser.add_argument("--output", metavar="FILE", help="By default JSON Lines on standard output.")
    parser.add_argument("--dry-run", action="store_true", help="Estimate the tokens, and send nothing.")
    parser.add_argument("--replace", action="store_true", help="Ask again for rows that have knowledge.")
    parser.add_argument("--json", action="store_true", help="Print the summary as JSON.")
    add_llm_arguments(parser)
    add_settings(parser, DATA_SETTINGS)


def add_llm_arguments(parser: argparse.ArgumentParser) -> None:
    """The section `knowledge`, whose flags need no prefix here."""
    parser.add_argument("--config", metavar="NAME_OR_PATH", help="Take the settings from a preset or file.")
    group = parser.add_argument_group("LLM")
    for name, field in KnowledgeConfig.model_fields.items():
        flag = name.replace("_", "-")
        group.add_argument(
            *(f"--{flag}", f"--knowledge.{flag}"),
            dest=f"{_PREFIX}knowledge.{name}",
            default=argparse.SUPPRESS,
            metavar="VALUE",
            help=field.description,
        )
    group.add_argument("--prompt-file", metavar="FILE", help="A YAML file of prompts, by name.")
    group.add_argument("--retry-refused", action="store_true", help="Ask again for what was refused before.")


def llm_config(args: argparse.Namespace) -> Config:
    given = given_settings(args)
    config = load_config(args.config, given) if args.config else apply_overrides(Config(), given)
    if args.prompt_file:
        wording = parse_yaml(Path(args.prompt_file).read_bytes(), args.prompt_file)
        if not isinstance(wording, dict):
            raise UserError(
                f"{args.prompt_file} must map the names of prompts, such as analysis, to wording."
            )
        try:
            wording = {**config.knowledge.prompts, **wording, **(given.get("knowledge.prompts") or {})}
            config = apply_overrides(config, {"knowledge.prompts": wording})
        except UserError as error:
            raise UserError(f"{args.prompt_file}: {error}") from None
    if config.knowledge.model is None:
        raise UserError("Name the LLM with --model.")
    return config.model_copy(update={"knowledge": for_data(config)})


def require_source(config: Config) -> None:
    if config.knowledge.base_url is None and config.knowledge.cache is None:
        raise UserError("There is no default server. Name one with --base-url, or read a --cache alone.")


def run(args: argparse.Namespace) -> int:
    config = llm_config(args)
    # All rows are read first, so that a fault in the last costs nothing.
    given = _read(args, config)
    rows = [replace(row, knowledge=None) for row in given] if args.replace else given
    if args.dry_run:
        plan = estimate(rows, config.knowledge, args.retry_refused)
        wording = (
            "{rows} rows need {requests} requests; {cached} answers are cached. That is about "
            "{estimated_prompt_tokens} prompt tokens and at most {max_completion_tokens} completion tokens."
        )
        print(json.dumps(plan) if args.json else wording.format(**plan))
        return 0
    require_source(config)
    in_place = _is_in_place(args, config)
    check_output(args.output, in_place)
    with Asker(config.knowledge, retry_refused=args.retry_refused) as asker:
        filled = fill(rows, asker)
        asker.report()
    unanswered = [
        old.knowledge is not None and new.knowledge is None for old, new in zip(given, filled, strict=True)
    ]
    if any(unanswered):
        log.warning(f"{sum(unanswered)} rows got no new knowledge, and keep what they had.")
        filled = [
            _restored(*pair) if lost else pair[1]
            for *pair, lost in zip(given, filled, unanswered, strict=True)
        ]
    if not in_place or any(old.knowledge != new.knowledge for old, new in zip(given, filled, strict=True)):
        if in_place:
            _keep_copy(Path(args.input).expanduser())
        write_rows(args.output, (_cells(row, config) for row in filled), in_place)
    statuses = Counter(row.cells[STATUS_COLUMN] for row in filled)
    warn_of_misses(statuses, config.knowledge)
    summary = {"rows": len(filled), "statuses": dict(statuses), **asdict(asker.totals)}
    summary["missing_share"] = report_if_labelled(filled, config)
    counts = "".join(f", {number} {status}" for status, number in statuses.most_common())
    print(
        json.dumps(summary) if args.json else f"{len(filled)} rows{counts}",
        file=sys.stderr if args.output in (None, "-") else sys.stdout,
    )
    wanted = set(statuses) - {"no_text"}
    return int(bool(wanted) and wanted <= {"empty", "rejected", "failed", "missing"})


def _is_in_place(args: argparse.Namespace, config: Config) -> bool:
    """Whether --output names --input, which is refused where the file holds more than its rows."""
    paths = [os.path.expanduser(path or "-") for path in (args.input, args.output)]
    if "-" in paths or not all(map(os.path.isfile, paths)) or not os.path.samefile(*paths):
        return False
    if config.data.header or count_sheets(paths[0]) > 1:
        cause = "It would gain a header" if config.data.header else "It would lose its other sheets"
        raise UserError(f"{args.input} cannot be filled in place. {cause}. Name another file for --output.")
    return True


def _keep_copy(path: Path) -> None:
    """Only JSON Lines holds nothing but its rows. The others may have titles, formulas or metadata."""
    if not {".jsonl", ".ndjson"} & set(path.suffixes):
        copy = next(
            own for at in count(1) if not (own := path.with_name(f"before-{at}-{path.name}")).exists()
        )
        shutil.copy2(path, copy)
        log.info(f"Only the rows are written back. The file as it was is {copy}.")


def _restored(old: Example, new: Example) -> Example:
    cells = {"knowledge": old.knowledge, SOURCE_COLUMN: old.cells.get(SOURCE_COLUMN)}
    return replace(new, knowledge=old.knowledge, cells={**new.cells, **cells})


def _read(args: argparse.Namespace, config: Config) -> list[Example]:
    if args.input is not None:
        return list(read_examples(args.input, **config.data.layout))
    sources = find_sources(config.data)
    if args.split not in sources:
        raise UserError(
            f"The data has no {args.split} split. Set --data.name and --data.dir, or give --input."
        )
    return list(sources[args.split]())


def _cells(row: Example, config: Config) -> Mapping[str, Any]:
    """A column that is mapped to knowledge is filled too, or the same mapping would hide the new text."""
    cells, ours = unmapped_cells(row, config.data), find_column(config.data.columns, "knowledge")
    theirs = ours and find_column(cells, str(config.data.columns[ours]))
    return {**cells, theirs: row.knowledge} if theirs and cells[STATUS_COLUMN] != "given" else cells

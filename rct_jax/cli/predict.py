"""rct-jax predict"""

import argparse
from collections.abc import Iterable
from itertools import tee

from rct_jax.cli.settings import add_profile, add_settings, given_settings
from rct_jax.config import Config, apply_overrides
from rct_jax.config.roles import settings_with
from rct_jax.config.section import Role
from rct_jax.errors import UserError
from rct_jax.schema import Example


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument(
        "--output",
        metavar="FILE",
        help="a file, in the format of its extension; by default JSON lines are printed",
    )
    parser.add_argument(
        "--keep-columns", action="store_true", help="add the input's other columns to each record"
    )
    parser.add_argument(
        "--threshold",
        action="append",
        default=[],
        metavar="TASK=VALUE",
        help="in place of the run's own; TASK.LABEL=VALUE for one label; may be repeated",
    )
    parser.add_argument(
        "--offensive-labels",
        metavar="LABEL,...",
        help="a classifier's labels that mean toxic, if names do not say",
    )
    add_run_arguments(parser)


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--input", metavar="FILE", help="rows with a text; - reads standard input")
    source.add_argument("--text", action="append", help="a text to label; may be repeated")
    parser.add_argument(
        "--knowledge", action="append", metavar="TEXT", help="an LLM's analysis, one for each --text"
    )


def add_run_arguments(parser: argparse.ArgumentParser, optional: bool = False) -> None:
    parser.add_argument(
        "run", metavar="RUN", nargs="?" if optional else None, help="a run folder, or a Hugging Face name"
    )
    parser.add_argument(
        "--batch-size", type=int, metavar="N", help="compile programs for batches of this size"
    )
    add_profile(parser)
    add_settings(parser, settings_with(Role.AT_USE))


def check_input(args: argparse.Namespace) -> None:
    if args.knowledge and len(args.knowledge) != len(args.text or ()):
        raise UserError("Give one --knowledge for each --text. A file has it in its column 'knowledge'.")


def _thresholds(given: list[str]) -> dict[str, float]:
    try:
        return {name: float(value) for name, value in (own.rsplit("=", 1) for own in given)}
    except ValueError:
        raise UserError("Write --threshold as TASK=VALUE, such as toxic=0.8.") from None


def run(args: argparse.Namespace) -> None:
    check_input(args)
    settings, thresholds = given_settings(args), _thresholds(args.threshold)
    from rct_jax.data.examples import given_examples, read_examples, with_columns
    from rct_jax.inference.detector import Detector
    from rct_jax.inference.inputs import OpenRun
    from rct_jax.io.output import check_output, write_rows
    from rct_jax.runs.locate import find_run
    from rct_jax.runtime.process import profiled

    check_output(args.output)
    folder = find_run(args.run)
    opened = folder and OpenRun(folder, settings)
    config = opened.config if opened else apply_overrides(Config(), settings)
    layout = opened.layout if opened else config.data
    rows: Iterable[Example] = (
        given_examples(args.text, args.knowledge) if args.text else read_examples(args.input, **layout.layout)
    )
    detector = Detector.load(
        folder.path if folder else args.run,
        dtype=config.runtime.dtype,
        attention=config.runtime.attention,
        thresholds=thresholds,
        offensive_labels=args.offensive_labels,
    )
    rows, kept = opened.with_knowledge(rows) if opened else rows, None
    if args.keep_columns:
        rows, kept = tee(rows)
    with profiled(args.profile):
        predictions = detector.stream(rows, batch_size=args.batch_size)
        write_rows(args.output, predictions if kept is None else map(with_columns, predictions, kept))

"""rct-jax predict"""

import argparse

from rct_jax.cli.settings import add_profile, add_settings, given_settings
from rct_jax.config.roles import settings_with
from rct_jax.config.section import Role
from rct_jax.errors import UserError
from rct_jax.io.atomic import refuse_overwriting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument(
        "--output",
        metavar="FILE",
        help="a file, in the format of its extension; by default JSON lines are printed",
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
    parser.add_argument("run", metavar="RUN", nargs="?" if optional else None, help="the run folder")
    parser.add_argument("--batch-size", type=int, metavar="N", help="rows in a batch; by default 32 a device")
    add_profile(parser)
    add_settings(parser, settings_with(Role.AT_USE))


def check_input(args: argparse.Namespace) -> None:
    if args.knowledge and len(args.knowledge) != len(args.text or ()):
        raise UserError("Give one --knowledge for each --text. A file has it in its column 'knowledge'.")
    refuse_overwriting(args.input, args.output)


def run(args: argparse.Namespace) -> None:
    check_input(args)
    settings = given_settings(args)
    from rct_jax.inference.detector import given_examples
    from rct_jax.inference.inputs import OpenRun
    from rct_jax.io.output import write_rows
    from rct_jax.runs.folder import RunFolder
    from rct_jax.runtime.process import profiled

    opened = OpenRun(RunFolder(args.run), settings)
    examples = given_examples(args.text, args.knowledge) if args.text else opened.read(args.input)
    detector = opened.detector()
    with profiled(args.profile):
        write_rows(args.output, detector.stream(opened.with_knowledge(examples), batch_size=args.batch_size))

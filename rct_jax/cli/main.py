"""The `rct-jax` program. Each command is a module with `add_arguments(parser)` and `run(args)`."""

import argparse
import logging
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from rct_jax import __version__
from rct_jax.errors import TrainingError, UserError, did_you_mean

COMMANDS = {
    "train": "Train a detector",
    "evaluate": "Score a run on labelled rows",
    "predict": "Label texts with a run",
    "distill": "Train a text-only student on a run's scores",
    "knowledge": "Ask an LLM for its analysis of each text",
    "baseline": "Score an LLM as the detector",
    "chains": "Score reasoning chains by entailment",
}


class _StderrHandler(logging.Handler):
    """Looks standard error up for each message, so that it prints above a live progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr)


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="rct-jax", description="Toxic language detection in JAX.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    flags: list[str] = []
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary + ".", allow_abbrev=False)
        if argv[:1] == [name]:
            import_module(f"rct_jax.cli.{name}").add_arguments(command)
            flags = list(command._option_string_actions)
    args, unknown = parser.parse_known_args(argv)
    if unknown:
        word = unknown[0].partition("=")[0]
        raise UserError(f"{args.command} does not take '{word}'.{did_you_mean(word, flags)}")
    return args


def main(argv: Sequence[str] | None = None) -> int:
    log = logging.getLogger("rct_jax")
    handler = _StderrHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")
    try:
        args = _parse(list(sys.argv[1:] if argv is None else argv))
        return import_module(f"rct_jax.cli.{args.command}").run(args) or 0
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Keep the interpreter's last flush from failing too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UserError, OSError, TrainingError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1 if isinstance(error, TrainingError) else 2
    except KeyboardInterrupt as stop:
        print(str(stop) or "interrupted", file=sys.stderr)
        return 128 + getattr(stop, "signal", signal.SIGINT)
    finally:
        log.removeHandler(handler)
        log.propagate = True


if __name__ == "__main__":
    sys.exit(main())

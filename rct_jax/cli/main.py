"""The `rct-jax` program. Each command is a module with `add_arguments(parser)` and `run(args)`."""

import argparse
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from rct_jax import __version__
from rct_jax.errors import Interrupted, TrainingError, UserError, did_you_mean, printable
from rct_jax.io.guard import guarding
from rct_jax.runtime import hosts

COMMANDS = {
    "train": "Train a detector",
    "evaluate": "Score a run on labelled rows",
    "calibrate": "Choose a run's thresholds, and store them",
    "predict": "Label texts with a run or a Hugging Face classifier",
    "export": "Write a run as a small folder to share",
    "explain": "Write a page that shows how a run read some texts",
    "compare": "Put runs side by side, with significance tests",
    "table": "Run one of the paper's tables, or your own",
    "audit": "Find a corpus's repeated texts and telltale words",
    "distill": "Train a text-only student on a run's scores",
    "sweep": "Search over settings, on dev scores",
    "knowledge": "Ask an LLM for its analysis of each text",
    "baseline": "Score an LLM as the detector",
    "chains": "Score reasoning chains by entailment",
}
_ACROSS_HOSTS = ("train", "distill", "evaluate", "predict", "chains")


class _StderrHandler(logging.Handler):
    """Looks standard error up for each message, so that it prints above a live progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + printable(record.getMessage()), file=sys.stderr)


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
    args.argv = argv
    return args


def _join_hosts(args: argparse.Namespace) -> None:
    """Of several processes, only the first prints results and writes output files."""
    if not os.environ.get(hosts.COORDINATOR):
        return
    if args.command not in _ACROSS_HOSTS:
        raise UserError(f"{args.command} runs in single processes. Unset {hosts.COORDINATOR}.")
    import_module("rct_jax.runtime.process").prepare()
    if not hosts.is_lead():
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        logging.getLogger("rct_jax").setLevel(logging.ERROR)
        args.output = args.plots = args.page = args.errors = None


def _inputs(args: argparse.Namespace) -> Iterator[str]:
    """Every argument that may name a file to read."""
    for name, value in vars(args).items():
        if name not in ("argv", "output", "cases_output", "errors", "page", "text", "knowledge"):
            yield from (
                own for own in (value if isinstance(value, list) else [value]) if isinstance(own, str)
            )


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """As on Ctrl-C, so that no half-written file stays behind."""

    def unwind(number: int, frame: object) -> None:
        raise Interrupted("terminated", number)

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier or signal.SIG_DFL)


def main(argv: Sequence[str] | None = None) -> int:
    status = _run(argv)
    if status and hosts.several():
        # JAX would wait at exit for the other processes, while they wait for this one.
        sys.stderr.flush()
        os._exit(status)
    return status


def _run(argv: Sequence[str] | None) -> int:
    log = logging.getLogger("rct_jax")
    handler, level = _StderrHandler(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")
    try:
        args = _parse(list(sys.argv[1:] if argv is None else argv))
        _join_hosts(args)
        with _unwinding_on_sigterm(), guarding(*_inputs(args)):
            return import_module(f"rct_jax.cli.{args.command}").run(args) or 0
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Keep the interpreter's last flush from failing too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UserError, OSError, TrainingError) as error:
        print(printable(f"error: {error}"), file=sys.stderr)
        return 1 if isinstance(error, TrainingError) else 2
    except KeyboardInterrupt as stop:
        print(str(stop) or "interrupted", file=sys.stderr)
        return 128 + getattr(stop, "signal", signal.SIGINT)
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = True


if __name__ == "__main__":
    sys.exit(main())

"""The `rct-jax` program: its commands, its messages and its exit status."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from dataclasses import is_dataclass
from importlib import import_module
from inspect import BoundArguments
from typing import Any

from cyclopts import (
    App,
    CycloptsError,
    Parameter,
    RepeatArgumentError,
    UnknownOptionError,
    UnusedCliTokensError,
)

from rct_jax import __version__
from rct_jax.data.formats.cells import listing
from rct_jax.errors import Interrupted, TrainingError, UserError, did_you_mean, printable
from rct_jax.runtime import hosts
from rct_jax.runtime.guard import guarding
from rct_jax.runtime.signals import handling

COMMANDS = {
    "train": ("training", "Train a detector"),
    "evaluate": ("evaluation", "Score a model on labelled rows"),
    "calibrate": ("evaluation", "Choose a model's thresholds, or which texts it asks the LLM about"),
    "predict": ("prediction", "Label texts with the built-in detector, a run or a Hugging Face classifier"),
    "serve": ("serve", "Serve a model over HTTP, also to clients of the Perspective API"),
    "export": ("prediction", "Write a run as a folder to share: for rct-jax, transformers or ONNX"),
    "explain": ("prediction", "Write a page that shows how a model read some texts"),
    "compare": ("comparison", "Put runs side by side, with significance tests"),
    "table": ("comparison", "Run one of the paper's tables, or your own"),
    "audit": ("evaluation", "Find a corpus's repeated texts, and the words that give its labels away"),
    "distill": ("training", "Train a student that needs no LLM on another model's scores"),
    "sweep": ("sweep", "Search for the settings with the best dev score"),
    "benchmark": ("benchmark", "Race rct-jax against PyTorch on this machine"),
    "knowledge": ("knowledge", "Ask an LLM for its analysis of each text"),
    "baseline": ("baseline", "Score an LLM as the detector"),
    "chains": ("chains", "Score reasoning chains by entailment, your own or an LLM's"),
}
"""Each command's module in this package, which has a function of the command's name, and its summary."""
_ACROSS_HOSTS = ("train", "distill", "evaluate", "predict", "chains")
"""The commands that can run in several processes together."""
_OUTPUTS = ("output", "cases_output", "errors", "page", "plot", "plots")
"""The options that name something to write."""
_GC_THRESHOLDS = (100_000, 50, 100)
"""The garbage collector's thresholds.

Imports and tracing make millions of lasting objects, which the collector would search again and again.
"""
_LISTED_WORDS = 3
"""The most stray words that an error names. A pattern without quotes may give thousands."""
_SIGNAL_STATUS_BASE = 128
"""The exit status after a signal is this number plus the signal's number."""
_BROKEN_PIPE_STATUS = 141
"""The exit status after a broken pipe, which is that of a process ended by SIGPIPE."""


class _StderrHandler(logging.Handler):
    """A handler that looks standard error up for each message, to print above a live progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + printable(record.getMessage()), file=sys.stderr)


def make_app() -> App:
    """Return the Cyclopts application, whose commands are imported when they are first needed.

    A value is always text: it is never JSON, and a flag has a negative only where it says so.
    """
    literal = Parameter(negative=(), json_list=False, json_dict=False, show_default=False)
    app = App(
        "rct-jax",
        "Toxic language detection in JAX.",
        version=__version__,
        default_parameter=literal,
        help_format="plaintext",
    )
    for name, (module, summary) in COMMANDS.items():
        app.command(f"rct_jax.cli.{module}:{name}", name=name, help=f"{summary}.")
    return app


def _parse(argv: list[str]) -> tuple[Any, BoundArguments, dict[str, Any]]:
    """Return the command's function, its bound arguments, and the parameters that Cyclopts does not parse."""
    if not argv:
        raise UserError(f"Name a command: {', '.join(COMMANDS)}.")
    try:
        return make_app().parse_args(argv, print_error=False, exit_on_error=False)
    except UnknownOptionError as error:
        word = (error.token.keyword or error.token.value).partition("=")[0]
        flags = [name for argument in error.argument_collection for name in argument.names]
        raise UserError(f"{argv[0]} does not take '{word}'.{did_you_mean(word, flags)}") from None
    except RepeatArgumentError as error:
        raise UserError(f"{error.token.keyword} is given twice, and takes one value.") from None
    except UnusedCliTokensError as error:
        words = listing(error.unused_tokens or (), _LISTED_WORDS)
        advice = "A flag takes one value: repeat the flag, or put a text or a pattern in quotes."
        raise UserError(f"{argv[0]} has no use for {words}. {advice}") from None
    except CycloptsError as error:
        raise UserError(str(error)) from None


def _join_hosts(name: str, options: dict[str, Any]) -> None:
    """Join the other processes, and let only the first print results and write output files."""
    if name not in _ACROSS_HOSTS:
        raise UserError(f"{name} cannot run across hosts. Unset {hosts.COORDINATOR}.")
    import_module("rct_jax.runtime.process").prepare()
    if not hosts.is_lead():
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        logging.getLogger("rct_jax").setLevel(logging.ERROR)
        options |= dict.fromkeys(options.keys() & _OUTPUTS)


def _inputs(arguments: dict[str, Any]) -> Iterator[str]:
    """Yield every argument that may name a file to read."""
    for name, value in arguments.items():
        if is_dataclass(value):  # flags that several commands share
            yield from _inputs(vars(value))
        elif name not in (*_OUTPUTS, "text", "knowledge"):
            yield from (
                word
                for word in (value if isinstance(value, list | tuple) else [value])
                if isinstance(word, str)
            )


def _unwind(signal_number: int, frame: object) -> None:
    """Make SIGTERM act as Ctrl-C does, so that no half-written file stays behind."""
    raise Interrupted("terminated", signal_number)


def _dispatch(argv: list[str]) -> int:
    """Run the command that `argv` names, and return its exit status."""
    function, bound, unparsed = _parse(argv)
    options = bound.kwargs | ({"argv": argv} if "argv" in unparsed else {})
    if os.environ.get(hosts.COORDINATOR) and function.__name__ in COMMANDS:
        _join_hosts(function.__name__, options)
    with handling(_unwind, signal.SIGTERM), guarding(*_inputs(bound.arguments)):
        return function(*bound.args, **options) or 0


def main(argv: Sequence[str] | None = None) -> int:
    """Run `rct-jax`, print any error that the user can act on, and return the exit status."""
    log = logging.getLogger("rct_jax")
    handler = _StderrHandler()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    gc.set_threshold(*_GC_THRESHOLDS)
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")
    try:
        status = _dispatch(list(sys.argv[1:] if argv is None else argv))
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Keep the interpreter's last flush from failing too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = _BROKEN_PIPE_STATUS
    except (UserError, OSError, TrainingError) as error:
        print(printable(f"error: {error}"), file=sys.stderr)
        status = 1 if isinstance(error, TrainingError) else 2
    except KeyboardInterrupt as stop:
        print(str(stop) or "interrupted", file=sys.stderr)
        status = _SIGNAL_STATUS_BASE + getattr(stop, "signal", signal.SIGINT)
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = True
    if status and hosts.several():
        # JAX would wait at exit for the other processes, while they wait for this one.
        sys.stderr.flush()
        os._exit(status)
    return status


if __name__ == "__main__":
    sys.exit(main())

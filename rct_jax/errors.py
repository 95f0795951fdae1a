"""Errors that the command line reports in one message, without a traceback."""

import difflib
from collections.abc import Iterable


class UserError(ValueError):
    """Something the user can put right. The message names the file, row or setting. Exit status 2."""


class TrainingError(RuntimeError):
    """A run that cannot go on, such as one whose loss is not finite. Exit status 1."""


class Interrupted(KeyboardInterrupt):
    """A run that was asked to stop, and has saved itself. Exit status 128 plus the signal's number."""

    def __init__(self, message: str, signal: int) -> None:
        super().__init__(message)
        self.signal = signal


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the closest choice, to append to a message; empty if none is close."""
    close = difflib.get_close_matches(word, list(choices), n=1)
    return f" Did you mean '{close[0]}'?" if close else ""

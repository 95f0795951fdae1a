"""Errors that the command line reports in one message, without a traceback."""

import difflib
import re
from collections.abc import Iterable

_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SETTING_SIMILARITY = 0.7
"""The least similarity, by difflib's ratio, at which one setting's name is offered for another."""


def printable(text: str) -> str:
    """Return the text with escapes for the characters that would steer a terminal or turn a line around."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


class UserError(ValueError):
    """Something the user can put right. The message names the file, row or setting. Exit status 2."""

    def __init__(self, message: str = "") -> None:
        super().__init__(printable(message))


class TrainingError(RuntimeError):
    """A run that cannot go on, such as one whose loss is not finite. Exit status 1."""


class Interrupted(KeyboardInterrupt):
    """A run that was asked to stop, and has saved itself. Exit status 128 plus the signal's number."""

    def __init__(self, message: str, signal: int) -> None:
        super().__init__(message)
        self.signal = signal


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the closest choice, to append to a message, or "" if none is close."""
    choices = list(choices)
    if word.startswith(("--", "data.", "model.", "train.", "runtime.", "knowledge.", "distill.")):
        # The section that two settings share says nothing of how alike they are.
        last_parts = {choice: choice.lstrip("-").rpartition(".")[2] for choice in choices}
        alike = difflib.get_close_matches(
            word.lstrip("-").rpartition(".")[2], set(last_parts.values()), cutoff=_SETTING_SIMILARITY
        )
        close = difflib.get_close_matches(
            word, [choice for choice in choices if last_parts[choice] in alike], 1, 0
        )
    else:
        close = difflib.get_close_matches(word, choices, n=1)
    return f" Did you mean '{close[0]}'?" if close else ""

"""Handling SIGINT and SIGTERM for a while."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def handling(handler: Callable[[int, Any], None], *numbers: int) -> Iterator[None]:
    """Install `handler` for these signals while the context lasts.

    Only the main thread may handle signals. In any other thread, this does nothing.
    """
    is_main = threading.current_thread() is threading.main_thread()
    former_handlers = {number: signal.signal(number, handler) for number in numbers if is_main}
    try:
        yield
    finally:
        for number, former_handler in former_handlers.items():
            signal.signal(number, former_handler or signal.SIG_DFL)


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Yield a list to which SIGINT and SIGTERM are added as they come. A second Ctrl-C acts at once."""
    received: list[int] = []

    def note(number: int, frame: Any) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)

    with handling(note, signal.SIGINT, signal.SIGTERM):
        yield received

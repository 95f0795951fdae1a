"""Who is asking which question just now, so that runs that share a cache share the work too."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

if sys.platform != "win32":
    import fcntl

# A file lock belongs to the whole process, so its own threads are kept apart here.
_HELD: set[tuple[str, str]] = set()
_LOCK = threading.Lock()
_POLL_SECONDS = 0.05
"""The seconds between tries to take a key that another thread or process holds."""
_OFFSET_DIGITS = 15
"""The number of a key's leading hexadecimal digits that give the offset of its byte in the file."""


class Claims:
    """Locks on the bytes of an empty file, which the system frees when their process dies.

    They only save requests: where a system has no such locks, both processes ask, and the cache stays sound.
    """

    def __init__(self, path: str, mode: int) -> None:
        self._path = path
        self._file: int | None = os.open(path, os.O_RDWR | os.O_CREAT, mode)

    @contextmanager
    def hold(self, key: str, stop: threading.Event) -> Iterator[None]:
        """Wait while another thread or process holds this key, or until `stop` is set."""
        while not (taken := self._take(key)) and not stop.wait(_POLL_SECONDS):
            pass
        try:
            yield
        finally:
            if taken:
                with _LOCK:
                    self._lock_byte(key, take=False)
                    _HELD.remove((self._path, key))

    def close(self) -> None:
        with _LOCK:
            if self._file is not None:
                os.close(self._file)
                self._file = None

    def _take(self, key: str) -> bool:
        """Try to claim the key, and return whether it was free."""
        with _LOCK:
            free = (self._path, key) not in _HELD and self._lock_byte(key, take=True)
            if free:
                _HELD.add((self._path, key))
            return free

    def _lock_byte(self, key: str, *, take: bool) -> bool:
        """Lock or unlock the key's byte. Return False if another process holds that byte."""
        if sys.platform == "win32" or self._file is None:
            return True
        try:
            action = fcntl.LOCK_EX | fcntl.LOCK_NB if take else fcntl.LOCK_UN
            fcntl.lockf(self._file, action, 1, int(key[:_OFFSET_DIGITS], 16))
        except OSError as error:
            return not isinstance(error, BlockingIOError | PermissionError)
        return True

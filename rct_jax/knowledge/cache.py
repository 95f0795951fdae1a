"""Answers that have been paid for, in an SQLite file that threads and processes can share."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from rct_jax.errors import UserError
from rct_jax.knowledge.claims import Claims
from rct_jax.knowledge.replies import Reply

FORMAT = 1
_APPLICATION = int.from_bytes(b"RCTK")
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE replies (key TEXT PRIMARY KEY, model TEXT NOT NULL, status TEXT NOT NULL, text TEXT);
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


def cache_path(given: str | None) -> Path:
    if given is not None:
        return Path(given).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rct_jax" / "knowledge.sqlite"


class Cache:
    """Each answer is committed on its own, so a killed process loses only the requests under way."""

    def __init__(self, path: Path, *, write: bool) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._claims: Claims | None = None
        if path.is_dir():
            raise UserError(
                f"The cache {path} is a folder. Name a file, such as {path / 'knowledge.sqlite'}."
            )
        if write:
            with self._guard():
                path.parent.mkdir(parents=True, exist_ok=True)
        path = path.resolve()
        frozen = path.exists() and not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK))
        if write and frozen:
            raise UserError(f"The cache {self.path} cannot be written, so new answers would be lost.")
        with self._guard():
            address = path.as_uri() + ("?immutable=1" if frozen else "")
            self._db = sqlite3.connect(
                address, uri=True, timeout=60, isolation_level=None, check_same_thread=False
            )
        try:
            self._ready = self._check()
            if write:
                self._prepare(path)
        except BaseException:
            self._db.close()
            raise

    def get(self, key: str) -> Reply | None:
        rows = self._run("SELECT status, text FROM replies WHERE key = ?", key) if self._ready else []
        return Reply(*rows[0]) if rows else None

    def put(self, key: str, model: str, reply: Reply) -> None:
        self._run("INSERT OR REPLACE INTO replies VALUES (?, ?, ?, ?)", key, model, reply.status, reply.text)

    def claim(self, key: str, stop: threading.Event) -> AbstractContextManager[None]:
        """The right to ask for this key, once no other run is asking for it."""
        assert self._claims is not None
        return self._claims.hold(key, stop)

    def close(self) -> None:
        with self._lock:
            self._db.close()
        if self._claims is not None:
            self._claims.close()

    def _check(self) -> bool:
        """Whether the file is a cache already; False if it is still empty."""
        [(application, version, tables)] = self._run(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        )
        if application != _APPLICATION and (application or tables):
            raise UserError(f"{self.path} is another program's database, not a knowledge cache.")
        if version > FORMAT:
            raise UserError(f"The cache {self.path} has format {version}, from a newer rct-jax. Upgrade it.")
        return application == _APPLICATION

    def _prepare(self, path: Path) -> None:
        if not self._ready:
            # SQLite does not wait for other processes when it changes the journal mode.
            with FileLock(f"{path}-lock"):
                if not self._check():
                    with self._guard():
                        self._db.executescript(_SCHEMA)
            self._ready = True
        self._run("PRAGMA synchronous = NORMAL")
        with self._guard():
            self._claims = Claims(f"{path}-claims")

    def _run(self, statement: str, *values: Any) -> list[Any]:
        with self._guard():
            return self._db.execute(statement, values).fetchall()

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, OSError) as error:
            raise UserError(f"{self.path} cannot be used as a knowledge cache: {error}.") from None

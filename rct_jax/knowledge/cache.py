"""Answers that have been paid for, in an SQLite file that threads and processes can share."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from rct_jax.errors import UserError
from rct_jax.knowledge.claims import Claims
from rct_jax.knowledge.replies import Reply, read_answer

FORMAT = 2
UNRECORDED = ""
"""The server of the answers that format 1 held."""
_APPLICATION = int.from_bytes(b"RCTK")
_FIRST_FORMAT = "(SELECT key, '' AS server, model, status, text FROM replies)"
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS replies (key, model, status, text);
CREATE TABLE answers (
    key TEXT, server TEXT, model TEXT NOT NULL, status TEXT NOT NULL, text TEXT, PRIMARY KEY (key, server)
);
INSERT INTO answers SELECT * FROM {_FIRST_FORMAT};
DROP TABLE replies;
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
        self._found = 0
        if path.is_dir():
            raise UserError(
                f"The cache {path} is a folder. Name a file, such as {path / 'knowledge.sqlite'}."
            )
        if write:
            with self._guard():
                path.parent.mkdir(0o700, parents=True, exist_ok=True)
                if not path.exists():
                    path.touch(0o600)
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
            if self._format() < FORMAT and not frozen:
                _make_private(path)
            if write:
                self._prepare(path)
        except BaseException:
            self._db.close()
            raise

    def get(self, key: str, *, keep_truncated: bool) -> dict[str, Reply]:
        """Return each server's answer or refusal.

        Each is read again, as an earlier release may have stored reasoning or a refusal as an answer. It
        may also have stored a reply that was cut off, which comes with its text only under `keep_truncated`.
        """
        self._found = (
            self._found if self._found == FORMAT else self._format()
        )  # another process may migrate it
        table = "answers" if self._found == FORMAT else _FIRST_FORMAT
        rows = (
            self._run(f"SELECT server, status, text FROM {table} WHERE key = ?", key) if self._found else []
        )
        replies = {}
        for server, status, text in rows:
            reply = Reply(status) if text is None else read_answer(text)
            if status != "truncated":
                replies[server] = reply
            elif keep_truncated and reply.text is not None:
                replies[server] = replace(reply, status="truncated")
        return {server: reply for server, reply in replies.items() if reply.final}

    def put(self, key: str, server: str, model: str, reply: Reply) -> None:
        self._run(
            "INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?, ?)",
            key,
            server,
            model,
            reply.status,
            reply.text,
        )

    def adopt(self, key: str, server: str) -> None:
        """An answer without a server becomes that of the first which it is used for."""
        self._run(
            "UPDATE OR IGNORE answers SET server = ? WHERE key = ? AND server = ?", server, key, UNRECORDED
        )

    def claim(self, key: str, stop: threading.Event) -> AbstractContextManager[None]:
        """The right to ask for this key, once no other run is asking for it."""
        assert self._claims is not None
        return self._claims.hold(key, stop)

    def close(self) -> None:
        with self._lock:
            self._db.close()
        if self._claims is not None:
            self._claims.close()

    def _format(self) -> int:
        """0 for a file that is still empty."""
        [(application, version, tables)] = self._run(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        )
        if application != _APPLICATION and (application or tables):
            raise UserError(f"{self.path} is another program's database, not a knowledge cache.")
        if version > FORMAT:
            raise UserError(f"The cache {self.path} has format {version}, from a newer rct-jax. Upgrade it.")
        return version if application == _APPLICATION else 0

    def _prepare(self, path: Path) -> None:
        if self._format() < FORMAT:
            # SQLite does not wait for other processes when it changes the journal mode.
            with FileLock(f"{path}-lock", mode=0o600):
                if self._format() < FORMAT:
                    with self._guard():
                        self._db.executescript(_SCHEMA)
        self._run("PRAGMA synchronous = NORMAL")
        with self._guard():
            self._claims = Claims(f"{path}-claims", path.stat().st_mode & 0o666)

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


def _make_private(path: Path) -> None:
    """Answers quote the texts. Once a cache has today's format, its owner may share it with chmod."""
    for suffix in ("", "-wal", "-shm", "-claims", "-lock"):
        with suppress(OSError):  # it may be missing, or someone else's
            os.chmod(f"{path}{suffix}", os.stat(f"{path}{suffix}").st_mode & 0o700)

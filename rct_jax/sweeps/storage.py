"""Where a study lives: a journal in the sweep's folder, or a database."""

import random
import time
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from optuna.storages import JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend

from rct_jax.errors import UserError
from rct_jax.first_use import FIRST_USE

_TRIES = 4


class _JournalLock:
    """The system frees it when its holder is killed. A line that the holder left unfinished is cut off."""

    def __init__(self, journal: Path) -> None:
        self._journal = journal
        self._lock = FileLock(journal.with_suffix(".lock"))

    def acquire(self) -> bool:
        self._lock.acquire()
        with suppress(FileNotFoundError), self._journal.open("rb+") as file:
            if file.seek(0, 2) and file.seek(-1, 2) >= 0 and file.read() != b"\n":
                file.seek(0)
                file.truncate(file.read().rfind(b"\n") + 1)
        return True

    def release(self) -> None:
        self._lock.release()


def open_journal(folder: Path) -> JournalStorage:
    journal = folder / "journal.log"
    lock: Any = _JournalLock(journal)
    try:
        return JournalStorage(JournalFileBackend(str(journal), lock))
    except (ValueError, KeyError) as error:
        raise UserError(f"{journal} is damaged: {error}") from None


def stored_definition(database: RDBStorage, name: str) -> Any:
    """None if the database has no such sweep."""
    try:
        return database.get_study_user_attrs(database.get_study_id_from_name(name)).get("definition")
    except KeyError:
        return None


def claim_lock(url: str | None, folder: Path) -> AbstractContextManager[Any]:
    """It keeps workers apart while one takes a trial. A database server locks rows, but SQLite does not."""
    with FIRST_USE:
        from sqlalchemy import make_url
        from sqlalchemy.exc import ArgumentError

    if url is None:
        return FileLock(folder / ".claim.lock")
    with suppress(ArgumentError, ValueError):  # opening it will say so
        parts = make_url(url)
        file = Path((parts.database or "").removeprefix("file:")).resolve()
        if parts.get_backend_name() == "sqlite" and file.parent.is_dir() and not file.is_dir():
            return FileLock(f"{file}.lock")
    return nullcontext()


def open_database(url: str, tries: int = _TRIES) -> RDBStorage:
    with FIRST_USE:
        from sqlalchemy.exc import IntegrityError, ProgrammingError, SQLAlchemyError

    waits = {"connect_args": {"timeout": 120}} if url.startswith("sqlite") else {}
    try:
        return RDBStorage(url, engine_kwargs={"pool_pre_ping": True, **waits})
    except (ImportError, SQLAlchemyError, ValueError, AssertionError) as error:
        # Workers that start together on an empty database trip over each other's new tables.
        if isinstance(error, IntegrityError | ProgrammingError | AssertionError) and tries > 1:
            time.sleep(random.uniform(0.5, 2))
            return open_database(url, tries - 1)
        # The URL may hold a password, so it is never repeated.
        cause = str(error.__cause__ or error).replace(url, "the URL").strip().partition("\n")[0]
        raise UserError(f"Cannot open the database of --storage: {cause}") from None

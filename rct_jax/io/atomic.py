"""Files that are written whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rct_jax.errors import UserError
from rct_jax.io.guard import check_spared


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty file with the same extension, which takes the place of `path` if the block ends well.

    A path that cannot be written fails at once, before the block runs.
    """
    try:
        target = Path(os.path.realpath(Path(path).expanduser()))
        if os.fspath(path).endswith(("/", os.sep)) or (target.exists() and not target.is_file()):
            raise UserError(f"Cannot write {path}: it is a folder or a device, not a file.")
        if not target.parent.is_dir():
            raise UserError(f"Cannot write {path}: there is no folder {Path(path).parent}.")
        if target.exists() and not os.access(target, os.W_OK):
            raise UserError(f"Cannot write {path}: it is read-only.")
        draft = target.with_name(f".partial-{secrets.token_hex(6)}{Path(path).suffix}")
        draft.touch(exist_ok=False)
    except OSError as error:
        raise _unwritable(path, error) from None
    try:
        if target.exists():
            shutil.copymode(target, draft)
        try:
            yield draft
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise _unwritable(path, error) from None
            raise
        try:
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(target)
        except OSError as error:
            raise _unwritable(path, error) from None
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with atomic_path(path) as draft:
        draft.write_text(text, encoding="utf-8")


@contextmanager
def output_path(path: str | os.PathLike[str], in_place: bool = False) -> Iterator[Path]:
    """`atomic_path` for a file that the user has named. It may replace an input only `in_place`."""
    with atomic_path(path) as draft:
        check_spared(path, in_place)
        yield draft
        check_spared(path, in_place)  # a stream opens its input only now


def check_writable(path: str | os.PathLike[str], in_place: bool = False) -> None:
    """Fail now, before long work, if `output_path` would. Nothing is left behind."""

    class Writable(Exception):
        pass

    with suppress(Writable), output_path(path, in_place):
        raise Writable


def _unwritable(path: str | os.PathLike[str], error: OSError) -> UserError:
    return UserError(f"Cannot write {path}: {error.strerror}.")

"""Files from the Hugging Face Hub, through its cache.

The Hub's client asks the server before it reads its cache, and retries in silence for as long as the server
says. Here the cache comes first, and every wait is logged and bounded.
"""

import logging
import re
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import (
    constants,
    get_hf_file_metadata,
    get_session,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)
from huggingface_hub.errors import (
    GatedRepoError,
    HfHubHTTPError,
    HFValidationError,
    RemoteEntryNotFoundError,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)
from huggingface_hub.utils import validate_repo_id

from rct_jax.errors import UserError

log = logging.getLogger(__name__)

_FIRST_FILE = "config.json"
"""Every load starts by looking for this file, so that is when a branch's newest commit is looked up."""
_PARTS_OF_A_MODEL = (
    ("config.json", "run.json"),
    ("tokenizer.json", "vocab.*", "*.model"),
    ("*.safetensors", "*.bin"),
)
"""The kinds of file that a model needs. A snapshot that has one of each kind can be opened, and what else it
lacks is taken to be optional."""
_SHARD = re.compile(r"-\d+-of-\d+\.")
_COMMIT = re.compile(r"[0-9a-f]{40}")
_GLANCE_TIMEOUT = 2.0
"""Seconds that the Hub gets to answer, where the cache can do without it."""
_LEFT_ALONE = 60.0
"""Seconds for which a Hub that gave no answer is not asked about what the cache can do without."""
_RETRIES = 5
"""The most times that a download is tried again."""
_FIRST_BACKOFF = 1.0
"""Seconds before the first retry, unless the Hub asks for more. The wait doubles with each retry."""
_LONGEST_WAIT = 310.0
"""The most seconds of waiting for one file. The Hub counts its rate limits over five minutes."""
_BUSY_STATUSES = (408, 429, 500, 502, 503, 504)
"""The HTTP statuses after which a download is tried again."""
_DROPPED = ("ReadError", "ReadTimeout", "RemoteProtocolError")
"""The errors of a dropped connection, by name, since the HTTP library differs between client versions."""

_silent_until: dict[str, float] = {}
"""By the Hub's address, the `time.monotonic` until which it is left alone."""
_this_thread = threading.local()


class _Busy(Exception):
    """An HTTP status that the Hub's client would wait out. The client does not catch this class."""

    def __init__(self, status: int, headers: Mapping[str, str]) -> None:
        super().__init__("HTTP 429, too many requests" if status == 429 else f"HTTP {status}")
        spent_limit = re.search(r"\br=0\s*;\s*t=(\d+)", headers.get("ratelimit", ""))
        seconds = spent_limit[1] if spent_limit else headers.get("retry-after", "")
        self.wait = float(seconds) if seconds.isdecimal() else 0.0
        self.status = status


class Listing(NamedTuple):
    """What the Hub says of a file."""

    exists: bool
    commit: str | None


class Repository:
    """A model on the Hub, named as NAME or NAME@REVISION."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._id, _, revision = name.partition("@")
        self._revision = revision or "main"
        try:
            validate_repo_id(self._id)
        except HFValidationError:
            raise UserError(f"The model '{name}' is neither a folder nor a Hugging Face name.") from None
        self._cache = Path(constants.HF_HUB_CACHE, f"models--{self._id.replace('/', '--')}")

    @property
    def commit(self) -> str | None:
        """The commit that the cache has for this revision, or None if the cache has never seen it."""
        if _COMMIT.fullmatch(self._revision):
            return self._revision
        reference = self._cache / "refs" / self._revision
        return reference.read_text().strip() if reference.is_file() else None

    @property
    def snapshot(self) -> Path:
        """The cache's folder for the commit's files, which may not exist yet."""
        return self._cache / "snapshots" / (self.commit or self._revision)

    def find(self, file: str) -> Path | None:
        """Return the file's path in the cache, after downloading it if need be; None if there is none."""
        commit = self.commit
        known = try_to_load_from_cache(self._id, file, revision=commit) if commit else None
        cached = Path(known) if isinstance(known, str) else None
        may_have_moved = file == _FIRST_FILE and commit != self._revision
        if known is not None and not may_have_moved:
            return cached
        revision = self._revision if may_have_moved or commit is None else commit
        if known is not None or (self._is_whole() and not _SHARD.search(file)):
            listing = self._glance(file, revision)
            if listing is None or (known is not None and listing.commit == commit):
                return cached
        return self._download(file, revision)

    def has(self, file: str) -> bool:
        """Return whether the cache has the file, or the Hub says at once that it does. Download nothing."""
        if isinstance(try_to_load_from_cache(self._id, file, revision=self._revision), str):
            return True
        listing = self._glance(file, self._revision)
        return listing is not None and listing.exists

    def _glance(self, file: str, revision: str) -> Listing | None:
        """Return what the Hub says of a file if it says so at once, and otherwise None."""
        if constants.HF_HUB_OFFLINE or time.monotonic() < _silent_until.get(constants.ENDPOINT, 0.0):
            return None
        try:
            with _without_retries():
                url = hf_hub_url(self._id, file, revision=revision)
                return Listing(True, get_hf_file_metadata(url, timeout=_GLANCE_TIMEOUT).commit_hash)
        except HfHubHTTPError as error:
            commit = error.response.headers.get("x-repo-commit")
            return Listing(False, commit) if _means_no_file(error) else None
        except Exception as error:  # the client raises its HTTP library's errors too
            _silent_until[constants.ENDPOINT] = time.monotonic() + _LEFT_ALONE
            log.info(f"Hugging Face gives no answer ({_one_line(error)}), so its cache is used as it is.")
            return None

    def _is_whole(self) -> bool:
        return all(
            any(any(self.snapshot.glob(pattern)) for pattern in patterns) for patterns in _PARTS_OF_A_MODEL
        )

    def _download(self, file: str, revision: str) -> Path | None:
        waited = 0.0
        attempt = 0
        while True:
            try:
                return self._download_once(file, revision)
            except Exception as error:  # the client raises its HTTP library's errors too
                if _means_no_file(error):
                    return None
                transient = isinstance(error, _Busy) or type(error).__name__ in _DROPPED
                wait = max(error.wait if isinstance(error, _Busy) else 0.0, _FIRST_BACKOFF * 2**attempt)
                if not transient or attempt == _RETRIES or waited + wait > _LONGEST_WAIT:
                    raise UserError(
                        f"The model '{self._name}' is not a folder, and Hugging Face did not supply its "
                        f"{file}: {_one_line(error)}.{self._advice(error)}"
                    ) from None
                log.warning(
                    f"Hugging Face did not supply {file} of '{self._name}' ({_one_line(error)}). "
                    f"Waiting {wait:.0f} s to try again."
                )
            time.sleep(wait)
            waited += wait
            attempt += 1

    def _download_once(self, file: str, revision: str) -> Path:
        with _without_retries():
            # This fails at once where there is no network, which the download would retry for long.
            # A file that does not exist is left to the download, which notes that in the cache.
            with suppress(RemoteEntryNotFoundError):
                get_hf_file_metadata(hf_hub_url(self._id, file, revision=revision))
            return Path(hf_hub_download(self._id, file, revision=revision))

    def _advice(self, error: Exception) -> str:
        log_in = "log in with `hf auth login` or HF_TOKEN"
        if isinstance(error, GatedRepoError):
            return f" The model is gated: ask for access at {constants.ENDPOINT}/{self._id}, and {log_in}."
        unauthorised = isinstance(error, HfHubHTTPError) and error.response.status_code == 401
        if unauthorised or isinstance(error, RepositoryNotFoundError):
            return f" Check the name's spelling. For a private model, {log_in}."
        if isinstance(error, _Busy) and error.status == 429:
            when = f"in {error.wait:.0f} s" if error.wait else "later"
            return f" Try again {when}. For a higher limit, {log_in}."
        return ""


@contextmanager
def _without_retries() -> Iterator[None]:
    """Raise `_Busy` where the client would sleep.

    The client is shared, so other threads' requests are left alone.
    """
    hooks = get_session().event_hooks["response"]
    if _raise_if_busy not in hooks:
        hooks.append(_raise_if_busy)
    _this_thread.raises = True
    try:
        yield
    finally:
        _this_thread.raises = False


def _raise_if_busy(response: Any) -> None:
    if getattr(_this_thread, "raises", False) and response.status_code in _BUSY_STATUSES:
        raise _Busy(response.status_code, response.headers)


def _means_no_file(error: Exception) -> bool:
    """Return whether the error is a 404 for the file. A mirror may not say what it is that it lacks."""
    if isinstance(error, RepositoryNotFoundError | RevisionNotFoundError):
        return False
    return isinstance(error, HfHubHTTPError) and error.response.status_code == 404


def _one_line(error: Exception) -> str:
    """Return the whole message, whose later lines hold the Hub's own advice."""
    return " ".join(str(error).split()).removesuffix(".") or type(error).__name__

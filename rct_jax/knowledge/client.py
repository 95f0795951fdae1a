"""One request to an OpenAI-compatible server, with its retries. Imported only when something is asked."""

import logging
import math
import os
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any
from urllib.parse import urlsplit

import openai

from rct_jax.config.knowledge import KnowledgeConfig
from rct_jax.errors import UserError
from rct_jax.knowledge.prompts import Messages
from rct_jax.knowledge.replies import (
    OUT_OF_TOKENS,
    Fault,
    Reply,
    ServerError,
    classify,
    error_message,
    read_completion,
    retry_after,
    settings_named,
    status_within,
)
from rct_jax.knowledge.sources import LOOPBACK, sampling, server_of

log = logging.getLogger(__name__)

_FIRST_BACKOFF = 0.5
"""The seconds before the first retry. The wait doubles with each further retry."""
_LONGEST_BACKOFF = 30.0
"""The most seconds between two tries, unless the server asks for more."""
_LONGEST_WAIT = 900.0
"""The longest pause, in seconds, that a server may ask for without stopping the run."""
_MOST_DOUBLINGS = 10
"""The most times that the backoff is doubled."""
_LOWEST_JITTER = 0.75
"""Each backoff is multiplied by a random factor between this number and 1."""
_LOGGED_WAIT = 10
"""The shortest pause, in seconds, that is logged when a server asks for it."""
_CONNECT_TIMEOUT = 10.0
"""The most seconds to wait for a connection."""
_DETAIL_CHARACTERS = 300
"""The most characters that are kept of a server's error message."""
_SHORTEST_KEY_IN_ERRORS = 4
"""The length from which an API key is hidden where an error message quotes it."""
_SHORTEST_KEY_IN_ANSWERS = 12
"""The length from which an API key is hidden in an answer. A shorter key may be an ordinary word."""
# The older name comes first: servers that lack it say so, while many ignore the newer one in silence.
_LIMIT_NAMES = ("max_tokens", "max_completion_tokens")
_TIMEOUT_STATUSES = (408, 504, 524)
"""The statuses with which a proxy before the server answers when the proxy's own timeout ends."""
_STOP_POLL = 0.05
"""Seconds between looks at the stop event, while a request waits for its turn."""
_FRAMING = ("Host", "Content-Length", "X-Stainless-Raw-Response")  # the client reads the last back
_PLAIN_HEADERS = {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "rct-jax"}


class Pacer:
    """A rate limiter that spaces requests evenly, and holds them all back for as long as a server asks."""

    def __init__(self, per_minute: float | None) -> None:
        self._interval = 60 / per_minute if per_minute else 0.0
        self._next = 0.0
        self._lock = threading.Lock()

    def delay(self, now: float) -> float:
        """Return the seconds to wait before calling again, or 0 if a request may start now."""
        with self._lock:
            if now < self._next:
                return self._next - now
            self._next = now + self._interval
            return 0.0

    def hold(self, until: float) -> None:
        """Let no request start before the time `until`."""
        with self._lock:
            self._next = max(self._next, until)


@cache
def _pacer_of(server: str | None, per_minute: float | None) -> Pacer:
    """Return a server's pacer, which the whole process shares, as each `Detector` call has its own client."""
    return Pacer(per_minute)


@dataclass
class Turn:
    """One request's place among those under way."""

    timed_out: bool = False


class ConcurrencyLimit:
    """A limit on the requests under way, which falls after a timeout and rises once answers come quickly.

    A server with few slots queues the other requests, and their time in its queue counts against the timeout.
    """

    def __init__(self, most: int, timeout: float) -> None:
        self._most = most
        self._timeout = timeout
        self._limit = most
        self._under_way = 0
        self._answers = 0
        self._period_start = time.monotonic()
        self._slowest_in_period = 0.0
        self._changed = threading.Condition()

    @contextmanager
    def turn(self, stop: threading.Event) -> Iterator[Turn]:
        """Wait for room, or until `stop` is set. Yield a record in which the caller notes a timeout."""
        with self._changed:
            while self._under_way >= self._limit and not stop.is_set():
                self._changed.wait(_STOP_POLL)
            self._under_way += 1
            limit_at_start = self._limit
            answers_at_start = self._answers
        start = time.monotonic()
        turn = Turn()
        try:
            yield turn
        finally:
            with self._changed:
                self._under_way -= 1
                if turn.timed_out:
                    # Half of what the server got through meanwhile will take it half of the timeout.
                    self._lower(min(limit_at_start, self._answers - answers_at_start) // 2)
                else:
                    self._note_answer(time.monotonic() - start)
                self._changed.notify(max(0, self._limit - self._under_way))

    def _lower(self, limit: int) -> None:
        self._slowest_in_period = math.inf
        if max(limit, 1) < self._limit:
            self._limit = max(limit, 1)
            log.info(f"A request timed out, so they are now sent {self._limit} at a time.")

    def _note_answer(self, seconds: float) -> None:
        """Double the limit after a timeout's length in which answers twice as slow would have been safe."""
        self._answers += 1
        self._slowest_in_period = max(self._slowest_in_period, seconds)
        now = time.monotonic()
        if now - self._period_start >= self._timeout:
            if 2 * self._slowest_in_period < self._timeout / 2:
                self._limit = min(2 * self._limit, self._most)
            self._period_start = now
            self._slowest_in_period = 0.0


class Client:
    """A client of one server, which threads can share.

    Once `stop` is set, no request starts and every wait ends.
    """

    def __init__(self, config: KnowledgeConfig, stop: threading.Event) -> None:
        assert config.base_url is not None
        self._config = config
        self._stop = stop
        self._key_variable = config.api_key_env or ("OPENAI_API_KEY" if is_openai(config.base_url) else None)
        self._key = _read_key(self._key_variable)
        self._pacer = _pacer_of(server_of(config), config.requests_per_minute)
        self._concurrency = ConcurrencyLimit(config.concurrency, config.timeout)
        self._limit_name: str | None = None
        local = urlsplit(config.base_url).hostname in LOOPBACK
        headers = {"api-key": self._key} if config.api_version and self._key else {}
        headers["Authorization"] = f"Bearer {self._key or 'none'}"
        hooks: list[Any] = [] if is_openai(config.base_url) else [partial(_send_only, headers)]
        # The client's own retries are off: they would repeat a spent quota, and pass the rate limit by.
        self._api = openai.OpenAI(
            base_url=config.base_url.rstrip("/").removesuffix("/chat/completions"),
            api_key=self._key or "none",
            max_retries=0,
            timeout=openai.Timeout(config.timeout, connect=min(config.timeout, _CONNECT_TIMEOUT)),
            default_query={"api-version": config.api_version} if config.api_version else None,
            default_headers=headers,
            # Text goes only where the user says: to no redirect's target, and through no proxy if local.
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False, trust_env=not local, event_hooks={"request": hooks}
            ),
        )
        self._create: Any = self._api.chat.completions.with_raw_response.create

    def close(self) -> None:
        self._api.close()

    def ask(self, messages: Messages) -> Reply:
        """Return the answer, or why this row has none.

        A fault that every row would meet raises `ServerError`.
        """
        for attempt in range(self._config.retries + 1):
            with self._concurrency.turn(self._stop) as turn:
                reply, wait = self._attempt(messages, turn)
            if reply.status != "failed" or attempt == self._config.retries:
                break
            backoff = min(_FIRST_BACKOFF * 2 ** min(attempt, _MOST_DOUBLINGS), _LONGEST_BACKOFF)
            if self._stop.wait(max(wait, backoff * random.uniform(_LOWEST_JITTER, 1))):
                break
        return reply

    def _attempt(self, messages: Messages, turn: Turn) -> tuple[Reply, float]:
        """Return the outcome of one try, and the seconds that the server asks us to wait before the next."""
        limit_names = [self._limit_name] if self._limit_name else list(_LIMIT_NAMES)
        complaints: list[tuple[Fault, int, str]] = []
        for name in limit_names:
            while delay := self._pacer.delay(time.monotonic()):
                if self._stop.wait(delay):
                    break
            if self._stop.is_set():
                return Reply("missing"), 0.0
            try:
                response = self._send(messages, name)
            except openai.APIConnectionError as error:
                turn.timed_out = isinstance(error, openai.APITimeoutError)
                return self._unanswered(error), 0.0
            status = status_within(response.content) if response.is_success else response.status_code
            if status is None:
                self._limit_name = name
                return self._without_key(read_completion(response.content, self._config.max_tokens)), 0.0
            message = self._hide_key(error_message(response.content), shortest=_SHORTEST_KEY_IN_ERRORS)
            message = message[:_DETAIL_CHARACTERS]
            fault = classify(status, message)
            if fault in ("setting", "request"):
                if self._unwanted_settings(message):
                    return self._settle("setting", status, message), 0.0
                complaints.append((fault, status, message))  # it may be about the limit's name
                continue
            if fault == "output":  # the limit had the right name, and the request was paid for
                self._limit_name = name
                return Reply("empty", detail=OUT_OF_TOKENS), 0.0
            turn.timed_out = status in _TIMEOUT_STATUSES
            wait = self._heed(retry_after(response.headers, response.content)) if fault == "busy" else 0.0
            return self._settle(fault, status, message), wait
        # Of two complaints, one may only be that the limit had the wrong name. The other is the real one.
        real_complaint = min(
            complaints, key=lambda complaint: sum(name in complaint[2] for name in _LIMIT_NAMES)
        )
        return self._settle(*real_complaint), 0.0

    def _send(self, messages: Messages, limit_name: str) -> Any:
        """Return the HTTP library's response, whatever its status."""
        settings = sampling(self._config)
        settings[limit_name] = settings.pop("max_tokens")
        try:
            return self._create(model=self._config.model, messages=messages, **settings).http_response
        except openai.APIStatusError as error:
            return error.response

    def _unwanted_settings(self, message: str) -> list[str]:
        """Return the settings that we sent and the error complains of, unless it is about the token limit."""
        if any(name in message for name in _LIMIT_NAMES):
            return []
        return [name for name in settings_named(message) if name in sampling(self._config)]

    def _heed(self, wait: float) -> float:
        """Hold all requests back for `wait` seconds, and return `wait`. Too long a pause is an error."""
        if wait > _LONGEST_WAIT:
            raise ServerError(
                f"{self._config.base_url} takes no requests for another {wait / 60:.0f} minutes."
            )
        if wait >= _LOGGED_WAIT:
            log.info("The server asks for a pause of %.0f s.", wait)
        self._pacer.hold(time.monotonic() + wait)
        return wait

    def _unanswered(self, error: openai.APIConnectionError) -> Reply:
        """Return the reply for a timeout or a dropped connection. Failing to connect is a `ServerError`."""
        if isinstance(error, openai.APITimeoutError):
            return Reply("failed", detail=f"no answer within the timeout of {self._config.timeout:g} s")
        cause = error.__cause__
        # By name, since the HTTP library differs between versions of the client.
        if type(cause).__name__ in ("ConnectError", "ProxyError") and "reset" not in str(cause).lower():
            raise ServerError(
                f"Cannot connect to {self._config.base_url} ({cause}). Is a server listening there?"
            ) from None
        return Reply("failed", detail="the connection was dropped")

    def _settle(self, fault: Fault, status: int, message: str) -> Reply:
        """Return the reply for a fault of one request. Raise `ServerError` if every request would meet it."""
        config = self._config
        description = f"HTTP {status}: {message}" if message else f"HTTP {status}"
        if fault == "filter":
            return Reply("refused")
        if fault == "busy":
            return Reply("failed", detail=description)
        if fault in ("length", "request"):
            return Reply("rejected", detail=description)
        key_hint = f"Check the API key in {self._key_variable}" + ("" if self._key else ", which is not set")
        if self._key_variable is None:
            key_hint = "OPENAI_API_KEY goes to OpenAI alone. Name this server's variable with --api-key-env"
        setting_hint = " ".join(
            f"Set {name} to null to leave it out: --knowledge.{name.replace('_', '-')} null."
            for name in self._unwanted_settings(message)
        )
        causes = {
            # The wording of a bad key's error is left out, since it often quotes a part of the key.
            "key": f"denied access ({f'HTTP {status}' if status in (400, 401) else description}). "
            f"{key_hint}.",
            "quota": f"reports that the account's quota is spent ({description}).",
            "model": f"does not know the model '{config.model}' ({description}).",
            "address": f"has no chat endpoint for the model '{config.model}' ({description}). "
            "Check both names; most addresses end in /v1, and redirects are not followed.",
            "setting": f"does not accept the request's settings ({description}). "
            + (setting_hint or "Set one to null to leave it out."),
        }
        raise ServerError(f"{config.base_url} {causes[fault]}") from None

    def _without_key(self, reply: Reply) -> Reply:
        text = reply.text and self._hide_key(reply.text, shortest=_SHORTEST_KEY_IN_ANSWERS)
        return replace(
            reply,
            text=text,
            detail=self._hide_key(reply.detail, shortest=_SHORTEST_KEY_IN_ERRORS)[:_DETAIL_CHARACTERS],
        )

    def _hide_key(self, text: str, shortest: int) -> str:
        """Return the text with the API key masked, if the key has at least `shortest` characters.

        Short keys are placeholders such as 'none', which may also be words of an answer.
        """
        return text.replace(self._key, "[key]") if len(self._key) >= shortest else text


def is_openai(url: str) -> bool:
    """Return whether the URL is OpenAI's API, or one of its regional addresses such as eu.api.openai.com."""
    parts = urlsplit(url)
    return parts.scheme == "https" and f".{parts.hostname}".endswith(".api.openai.com")


def _send_only(headers: dict[str, str], request: Any) -> None:
    """Strip a request of all headers but the framing, the plain headers and `headers`.

    OpenAI's client adds an account's headers from the environment, which no other server may see.
    """
    framing = {name: request.headers[name] for name in _FRAMING if name in request.headers}
    request.headers.clear()
    request.headers.update(framing | _PLAIN_HEADERS | headers)


def _read_key(variable: str | None) -> str:
    key = os.environ.get(variable, "").strip() if variable else ""
    if not (key.isascii() and key.isprintable()):
        raise UserError(f"The key in {variable} holds a line break or a character outside ASCII.")
    return key

"""One request to an OpenAI-compatible server, with its retries. Imported only when something is asked."""

import logging
import os
import random
import threading
import time
from dataclasses import replace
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
)
from rct_jax.knowledge.sources import LOOPBACK, sampling, server_of

log = logging.getLogger(__name__)

_FIRST_BACKOFF = 0.5
_LONGEST_BACKOFF = 30.0
_LONGEST_WAIT = 900.0
# The older name comes first: servers that lack it say so, while many ignore the newer one in silence.
_LIMIT_NAMES = ("max_tokens", "max_completion_tokens")
_FRAMING = ("Host", "Content-Length", "X-Stainless-Raw-Response")  # the client reads the last back
_PLAIN_HEADERS = {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "rct-jax"}


class Pacer:
    """Spaces requests evenly, and holds them all back for as long as a server has asked."""

    def __init__(self, per_minute: float | None) -> None:
        self._interval = 60 / per_minute if per_minute else 0.0
        self._next = 0.0
        self._lock = threading.Lock()

    def delay(self, now: float) -> float:
        """Seconds to wait before asking again; 0 means that a request may start now."""
        with self._lock:
            if now < self._next:
                return self._next - now
            self._next = now + self._interval
            return 0.0

    def hold(self, until: float) -> None:
        with self._lock:
            self._next = max(self._next, until)


@cache
def _pacer_of(server: str | None, per_minute: float | None) -> Pacer:
    """One for the whole process, as each call of a `Detector` has a client of its own."""
    return Pacer(per_minute)


class Client:
    """Safe to share between threads. Once `stop` is set, no request starts and every wait ends."""

    def __init__(self, config: KnowledgeConfig, stop: threading.Event) -> None:
        assert config.base_url is not None
        self._config, self._stop = config, stop
        self._key_variable = config.api_key_env or ("OPENAI_API_KEY" if is_openai(config.base_url) else None)
        self._key = _read_key(self._key_variable)
        self._pacer = _pacer_of(server_of(config), config.requests_per_minute)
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
            timeout=openai.Timeout(config.timeout, connect=min(config.timeout, 10.0)),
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
        """The answer, or why this row has none. A fault that every row would meet raises ServerError."""
        for attempt in range(self._config.retries + 1):
            reply, wait = self._attempt(messages)
            if reply.status != "failed" or attempt == self._config.retries:
                break
            backoff = min(_FIRST_BACKOFF * 2 ** min(attempt, 10), _LONGEST_BACKOFF)
            if self._stop.wait(max(wait, backoff * random.uniform(0.75, 1))):
                break
        return reply

    def _attempt(self, messages: Messages) -> tuple[Reply, float]:
        """One try, and how long the server asks us to wait before the next."""
        names = [self._limit_name] if self._limit_name else list(_LIMIT_NAMES)
        complaints: list[tuple[Fault, int, str]] = []
        for name in names:
            while delay := self._pacer.delay(time.monotonic()):
                if self._stop.wait(delay):
                    break
            if self._stop.is_set():
                return Reply("missing"), 0.0
            try:
                body = self._send(messages, name)
            except openai.APIConnectionError as error:
                return self._unanswered(error), 0.0
            except openai.APIStatusError as error:
                message = self._hide_key(error_message(error.response.content), shortest=4)[:300]
                fault = classify(error.status_code, message)
                if fault in ("setting", "request"):
                    complaints.append((fault, error.status_code, message))
                    continue
                if fault == "output":  # the limit had the right name, and the request was paid for
                    self._limit_name = name
                    return Reply("empty", detail=OUT_OF_TOKENS), 0.0
                asked = retry_after(error.response.headers, error.response.content)
                wait = self._heed(asked) if fault == "busy" else 0.0
                return self._settle(fault, error.status_code, message), wait
            self._limit_name = name
            reply = read_completion(body)
            text = reply.text and self._hide_key(reply.text, shortest=12)
            return replace(reply, text=text, detail=self._hide_key(reply.detail, shortest=4)[:300]), 0.0
        # Of two complaints, one may only be that the limit had the wrong name. The other is the real one.
        real = min(complaints, key=lambda complaint: sum(name in complaint[2] for name in _LIMIT_NAMES))
        return self._settle(*real), 0.0

    def _send(self, messages: Messages, limit_name: str) -> bytes:
        settings = sampling(self._config)
        settings[limit_name] = settings.pop("max_tokens")
        return self._create(model=self._config.model, messages=messages, **settings).content

    def _heed(self, wait: float) -> float:
        if wait > _LONGEST_WAIT:
            raise ServerError(
                f"{self._config.base_url} takes no requests for another {wait / 60:.0f} minutes."
            )
        if wait >= 10:
            log.info("The server asks for a pause of %.0f s.", wait)
        self._pacer.hold(time.monotonic() + wait)
        return wait

    def _unanswered(self, error: openai.APIConnectionError) -> Reply:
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
        config = self._config
        said = f"HTTP {status}: {message}" if message else f"HTTP {status}"
        if fault == "filter":
            return Reply("refused")
        if fault == "busy":
            return Reply("failed", detail=said)
        if fault in ("length", "request"):
            return Reply("rejected", detail=said)
        key = f"Check the API key in {self._key_variable}" + ("" if self._key else ", which is not set")
        if self._key_variable is None:
            key = "OPENAI_API_KEY goes to OpenAI alone. Name this server's variable with --api-key-env"
        causes = {
            # The wording of a bad key's error is left out, since it often quotes a part of the key.
            "key": f"denied access ({f'HTTP {status}' if status in (400, 401) else said}). {key}.",
            "quota": f"reports that the account's quota is spent ({said}).",
            "model": f"does not know the model '{config.model}' ({said}).",
            "address": f"has no chat endpoint for the model '{config.model}' ({said}). Check both names; "
            "most addresses end in /v1, and redirects are not followed.",
            "setting": f"does not accept the request's settings ({said}). Set one to null to leave it out.",
        }
        raise ServerError(f"{config.base_url} {causes[fault]}") from None

    def _hide_key(self, text: str, shortest: int) -> str:
        """Short keys are placeholders such as 'none', which may also be words of an answer."""
        return text.replace(self._key, "[key]") if len(self._key) >= shortest else text


def is_openai(url: str) -> bool:
    """Its API has regional addresses too, such as eu.api.openai.com."""
    parts = urlsplit(url)
    return parts.scheme == "https" and f".{parts.hostname}".endswith(".api.openai.com")


def _send_only(headers: dict[str, str], request: Any) -> None:
    """OpenAI's client adds an account's headers from the environment, which no other server may see."""
    framing = {name: request.headers[name] for name in _FRAMING if name in request.headers}
    request.headers.clear()
    request.headers.update(framing | _PLAIN_HEADERS | headers)


def _read_key(variable: str | None) -> str:
    key = os.environ.get(variable, "").strip() if variable else ""
    if not (key.isascii() and key.isprintable()):
        raise UserError(f"The key in {variable} holds a line break or a character outside ASCII.")
    return key

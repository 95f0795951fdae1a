"""Many questions at once: each from the cache if it is there, else from the server, and only once."""

import logging
import queue
import re
import threading
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from rct_jax.config.knowledge import KnowledgeConfig
from rct_jax.errors import UserError
from rct_jax.first_use import FIRST_USE
from rct_jax.knowledge.cache import UNRECORDED, Cache, cache_path
from rct_jax.knowledge.prompts import Messages, estimate_tokens
from rct_jax.knowledge.replies import OUT_OF_TOKENS, TOO_LONG, Reply, ServerError
from rct_jax.knowledge.sources import digest, sampling, server_of
from rct_jax.runtime.progress import progress

if TYPE_CHECKING:
    from rct_jax.knowledge.client import Client

log = logging.getLogger(__name__)

_FAILURES_IN_A_ROW = 50
"""The number of failures in a row, or of like rejections in a row, that stops the run."""
_CUT_OFF_COUNT = 10
"""The fewest replies that must have met the token limit for the run to stop."""
_CUT_OFF_SHARE = 0.2
"""The share of all replies that must also have met the token limit for the run to stop.

A higher limit asks for every row again, so all that is paid for until then is lost. A few long answers among
many are no reason for that.
"""
_GRACE = 3.0
"""Seconds that requests under way get to finish after a fatal error, since they are paid for."""
_LISTED_CAUSES = 3
"""The most causes of unanswered requests that are logged."""


@dataclass
class Totals:
    """Counts of distinct questions, and the tokens that the server reported. A dry run estimates them."""

    asked: int = 0
    cached: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0


class CachedClient:
    """A context manager that holds the cache and, once a request is needed, the client.

    With `tolerant`, it outlasts a fault of the server. From then on, every question that the cache cannot
    answer counts as failed.
    """

    def __init__(
        self,
        config: KnowledgeConfig,
        *,
        dry_run: bool = False,
        retry_refused: bool = False,
        tolerant: bool = False,
    ) -> None:
        if config.model is None:
            raise UserError("Name the LLM with the setting knowledge.model.")
        self.config = config
        self.totals = Totals()
        self._model = config.model
        self._dry_run = dry_run
        self._retry_refused = retry_refused
        self._path = cache_path(config.cache)
        self._server = server_of(config)
        self._servers = set[str]()
        self._online = config.base_url is not None and not (dry_run or config.offline)
        if not (self._online or dry_run or self._path.exists()):
            raise UserError(
                f"There is no cache at {self._path}, and no server. Give a base URL or another cache."
            )
        self._cache = Cache(self._path, write=self._online) if self._online or self._path.exists() else None
        self._client: Client | None = None
        self._stop = threading.Event()
        self._unanswered: dict[str, Reply] = {}
        self._failures = 0
        self._cut_off = 0
        self._rejections: tuple[str | None, int] = None, 0
        self._has_worked = False
        self._tolerant = tolerant
        self.fault: ServerError | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        if self._client is not None:
            self._client.close()
        if self._cache is not None:
            self._cache.close()

    def ask(self, questions: Sequence[Messages], label: str) -> list[Reply]:
        """Return a reply for each question, in order. `label` names the progress bar."""
        keys = [digest([self._model, sampling(self.config), messages]) for messages in questions]
        replies: dict[str, Reply] = {}
        uncached: dict[str, Messages] = {}
        for key, messages in dict(zip(keys, questions, strict=True)).items():
            if reply := self._unanswered.get(key) or self._cached(key):
                replies[key] = reply
                self.totals.cached += reply.final
                self._has_worked |= reply.final
            else:
                uncached[key] = messages
        if self._dry_run:
            self.totals.asked += len(uncached)
            self.totals.prompt_tokens += sum(map(estimate_tokens, uncached.values()))
            self.totals.completion_tokens += len(uncached) * self.config.max_tokens
        elif uncached and self._online and not self.fault:
            try:
                replies |= self._fetch(uncached, label)
            except ServerError as error:
                if not self._tolerant:
                    raise
                self.fault = error
        if self.fault:
            replies |= {
                key: self._unanswered.get(key) or self._cached(key) or Reply("failed") for key in uncached
            }
        return [replies.get(key, Reply("missing")) for key in keys]

    def report(self) -> None:
        """Log the totals, any fault of the server, and the commonest causes of unanswered requests."""
        totals = self.totals
        if totals.asked or totals.cached:
            log.info(
                "Asked the LLM for %d answers (%d prompt and %d completion tokens), and found %d in %s.",
                *(totals.asked, totals.prompt_tokens, totals.completion_tokens, totals.cached, self._path),
            )
        if self.fault:
            log.warning(str(self.fault))
        causes = Counter(reply.detail for reply in self._unanswered.values())
        for cause, count in causes.most_common(_LISTED_CAUSES):
            log.warning("%d of the requests got no answer (%s). The next run asks again.", count, cause)

    def _cached(self, key: str) -> Reply | None:
        """Return the cache's reply for this key, or None if it has none or a refusal is to be retried."""
        stored = self._cache.get(key, keep_truncated=self.config.keep_truncated) if self._cache else {}
        if self._server is None:
            self._servers |= stored.keys() - {UNRECORDED}
            if len(self._servers) > 1:
                raise UserError(
                    f"{self._path} has answers of '{self._model}' from "
                    f"{' and '.join(sorted(self._servers))}. Choose one with --knowledge.base-url. "
                    "With --knowledge.offline true, it is asked nothing."
                )
        elif self._cache and self._online and UNRECORDED in stored:
            self._cache.adopt(key, self._server)
        reply = stored.get(self._server or next(iter(self._servers), UNRECORDED)) or stored.get(UNRECORDED)
        return None if reply and reply.status == "refused" and self._retry_refused else reply

    def _fetch(self, questions: dict[str, Messages], label: str) -> dict[str, Reply]:
        """Ask the server these questions from several threads, and return the replies by key."""
        with FIRST_USE:  # OpenAI's client imports its own parts as it is built
            from rct_jax.knowledge.client import Client

            self._client = self._client or Client(self.config, self._stop)
        jobs: queue.SimpleQueue[tuple[str, Messages]] = queue.SimpleQueue()
        results: queue.SimpleQueue[tuple[str, Reply, bool] | Exception] = queue.SimpleQueue()
        for job in questions.items():
            jobs.put(job)

        def work() -> None:
            try:
                while not self._stop.is_set():
                    results.put(self._answer(*jobs.get_nowait()))
            except queue.Empty:
                pass
            except Exception as error:
                results.put(error)
                self._stop.set()

        # Daemons in place of a thread pool, whose threads would hold up Ctrl-C for a whole timeout.
        worker_count = min(self.config.concurrency, len(questions))
        workers = [threading.Thread(target=work, daemon=True) for _ in range(worker_count)]
        replies: dict[str, Reply] = {}
        try:
            for worker in workers:
                worker.start()
            with progress(label, len(questions)) as update:
                while len(replies) < len(questions):
                    result = results.get()
                    if isinstance(result, Exception):
                        raise result
                    replies[result[0]] = result[1]
                    self._count(*result)
                    update(
                        len(replies), f"{self.totals.prompt_tokens + self.totals.completion_tokens} tokens"
                    )
        except UserError as error:
            self._stop.set()
            deadline = time.monotonic() + _GRACE
            for worker in workers:
                worker.join(max(0.0, deadline - time.monotonic()))
            kept = f" The answers so far are kept in {self._path}." if self._has_worked else ""
            raise type(error)(f"{error}{kept}") from None
        return replies

    def _answer(self, key: str, messages: Messages) -> tuple[str, Reply, bool]:
        """Return the key, its reply, and whether we asked for it: another process may have just done so."""
        assert self._cache is not None and self._client is not None
        with self._cache.claim(key, self._stop):
            if reply := self._cached(key):
                return key, reply, False
            reply = self._client.ask(messages)
            if reply.final:
                self._cache.put(key, str(self._server), self._model, reply)
            return key, reply, True

    def _count(self, key: str, reply: Reply, asked: bool) -> None:
        """Add a reply to the totals, and raise `ServerError` once too many replies are no answer."""
        self.totals.asked += asked
        self.totals.cached += not asked
        self.totals.prompt_tokens += reply.prompt_tokens
        self.totals.completion_tokens += reply.completion_tokens
        # Rows may each be too long, but any other rejection that only repeats is about the account or server.
        rejected = reply.status == "rejected" and not TOO_LONG.search(reply.detail)
        cause = re.sub(r"\S*\d\S*", "", reply.detail) if rejected else None  # without request ids
        self._rejections = cause, self._rejections[1] * (cause == self._rejections[0]) + rejected
        if reply.final:
            self._has_worked = True
            self._failures = 0
        else:
            self._unanswered[key] = reply
            # Where other rows have answers, an empty or rejected one says nothing about the server.
            self._failures += reply.status == "failed" or not self._has_worked
        if reply.detail == OUT_OF_TOKENS:
            self._count_cut_off()
        if (times := max(self._rejections[1], self._failures)) >= _FAILURES_IN_A_ROW:
            raise ServerError(
                f"{self.config.base_url} gave no answer {times} times in a row ({reply.detail})."
            )

    def _count_cut_off(self) -> None:
        """Say what to raise at the first reply that meets the token limit, and stop where many do."""
        self._cut_off += 1
        replies = self.totals.asked + self.totals.cached
        advice = (
            f"Raise --knowledge.max-tokens from {self.config.max_tokens}. A model that thinks before it "
            "answers needs some thousands, or a lower --knowledge.reasoning-effort."
        )
        if self._cut_off == 1:
            log.warning(f"A reply was cut off at max_tokens, and is not used. {advice}")
        if self._cut_off >= max(_CUT_OFF_COUNT, _CUT_OFF_SHARE * replies):
            raise ServerError(f"{self._cut_off} of {replies} replies were cut off at max_tokens. {advice}")

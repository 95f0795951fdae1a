"""Which model, prompt and sampling settings wrote a row's knowledge."""

import hashlib
import json
import logging
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import urlsplit

from rct_jax.config.knowledge import KnowledgeConfig
from rct_jax.knowledge.prompts import analysis_messages
from rct_jax.schema import Example

log = logging.getLogger(__name__)

SOURCE_COLUMN = "knowledge_source"
LOOPBACK = ("localhost", "127.0.0.1", "::1")
_FORMAT = 1
_SAMPLING = ("max_tokens", "temperature", "top_p", "seed", "reasoning_effort")
_DEFAULT_PORTS = {"http": 80, "https": 443}
"""The port that an address of each scheme has when it names none."""
_PROMPT_DIGEST_DIGITS = 12
"""The number of hexadecimal digits of the prompts' digest that a source records."""
_LISTED_SOURCES = 3
"""The most training sources that a warning lists."""


def digest(value: Any) -> str:
    """Return the SHA-256 of a value's JSON, in hexadecimal."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def sampling(config: KnowledgeConfig) -> dict[str, Any]:
    """Return the settings that shape an answer.

    Unset settings are left out, so that a new setting keeps old caches valid.
    """
    return {name: value for name in _SAMPLING if (value := getattr(config, name)) is not None}


def server_of(config: KnowledgeConfig) -> str | None:
    """Return the server's address in a form that all its spellings share, or None without a server."""
    if config.base_url is None:
        return None
    parts = urlsplit(config.base_url)
    host = "localhost" if parts.hostname in LOOPBACK else parts.hostname
    port = "" if parts.port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
    return f"{parts.scheme}://{host}{port}{parts.path.rstrip('/').removesuffix('/chat/completions')}"


def describe_source(config: KnowledgeConfig) -> dict[str, Any] | None:
    """Return the identity of the knowledge that these settings give, as JSON, or None without a model."""
    if config.model is None:
        return None
    prompt = digest(analysis_messages("{text}", config))[:_PROMPT_DIGEST_DIGITS]
    return {"format": _FORMAT, "model": config.model, "prompt": prompt, "sampling": sampling(config)}


def sources_of(examples: Iterable[Example]) -> list[dict[str, Any]]:
    """Return the distinct sources of these rows' knowledge. An unrecorded source is {"model": None}."""
    sources: list[dict[str, Any]] = []
    for example in examples:
        if example.knowledge is not None and (source := _source(example)) not in sources:
            sources.append(source)
    return sources


def warn_if_other_source(examples: Iterable[Example], trained_on: list[dict[str, Any]]) -> Iterator[Example]:
    """Pass the rows on, and warn at the first whose knowledge has a source that training did not see."""
    watching = bool(trained_on)
    for example in examples:
        if watching and example.knowledge is not None:
            watching = check_source(example.where or f"Row {example.id}", _source(example), trained_on)
        yield example


def check_source(subject: str, source: dict[str, Any], trained_on: list[dict[str, Any]]) -> bool:
    """Return whether training saw knowledge from this source, or recorded no sources.

    Otherwise also log a warning that begins with `subject`.
    """
    if source in trained_on or not trained_on:
        return True
    log.warning(
        "%s has knowledge from %s, but the run was trained on knowledge from %s. "
        "Scores may suffer from the change of source.%s",
        subject,
        _wording(source),
        " and ".join(map(_wording, trained_on[:_LISTED_SOURCES])),
        " The prompts differ in wording, language or groups." * _other_prompt(source, trained_on),
    )
    return False


def _source(example: Example) -> dict[str, Any]:
    """Return the source that a row records for its knowledge."""
    cell = example.cells.get(SOURCE_COLUMN)
    text = json.dumps(cell, default=str) if isinstance(cell, dict) else str(cell or "").strip()
    try:
        source = json.loads(text)
    except (ValueError, RecursionError):
        source = None
    # Users may name a source in their own words.
    return source if isinstance(source, dict) else {"model": text or None}


def _other_prompt(source: dict[str, Any], trained_on: list[dict[str, Any]]) -> bool:
    """Return whether the source and training both record prompts, and training never saw the source's."""
    prompts = [known["prompt"] for known in trained_on if "prompt" in known]
    return bool(prompts) and "prompt" in source and source["prompt"] not in prompts


def _wording(source: dict[str, Any]) -> str:
    """Return a description of the source for a message."""
    if source.get("model") is None:
        return "an unrecorded source"
    settings = source.get("sampling")
    details = {"prompt": source.get("prompt"), **(settings if isinstance(settings, dict) else {})}
    listed = ", ".join(f"{name} {value}" for name, value in details.items() if value is not None)
    return f"'{source['model']}' ({listed})" if listed else f"'{source['model']}'"

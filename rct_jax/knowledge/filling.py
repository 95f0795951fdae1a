"""Knowledge for the rows that lack it."""

import json
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from rct_jax.config import Config, apply_overrides
from rct_jax.config.knowledge import KnowledgeConfig
from rct_jax.data.corpora import find_corpus
from rct_jax.data.examples import read_examples
from rct_jax.errors import UserError
from rct_jax.io.cells import is_blank
from rct_jax.knowledge.asking import Asker
from rct_jax.knowledge.missing import report_if_labelled
from rct_jax.knowledge.prompts import analysis_messages
from rct_jax.knowledge.sources import SOURCE_COLUMN, describe_source
from rct_jax.schema import Example

log = logging.getLogger(__name__)

STATUS_COLUMN = "knowledge_status"
_WINDOW = 1024

Rows = str | Mapping[str, Any] | Iterable[Any]
"""One text or row, many of them, or a data frame."""


def fetch_knowledge(rows: Rows, *, retry_refused: bool = False, **settings: Any) -> list[dict[str, Any]]:
    """The rows that `rct-jax knowledge` writes. Always a list, in order.

    Args:
        rows: Texts, dicts or a data frame.
        retry_refused: Ask again where the cache holds a refusal.
        settings: Those of the section `knowledge`, such as `base_url`, `model` and `cache`.
    """
    examples, config = _examples(rows), _config(settings)
    with Asker(config.knowledge, retry_refused=retry_refused) as asker:
        filled = fill(examples, asker)
        asker.report()
    warn_of_misses(Counter(row.cells[STATUS_COLUMN] for row in filled), config.knowledge)
    report_if_labelled(filled, config)
    return [dict(example.cells) for example in filled]


def estimate_knowledge(rows: Rows, **settings: Any) -> dict[str, int]:
    """What `fetch_knowledge` would ask for. Nothing is sent.

    Args:
        rows: As for `fetch_knowledge`.
        settings: Likewise.
    """
    return estimate(_examples(rows), _config(settings).knowledge)


def fill_missing(examples: Iterable[Example], config: KnowledgeConfig) -> Iterator[Example]:
    """Stream the rows in order, with knowledge from the cache, or else from the server if one is named."""
    if config.model is None:
        if config.base_url is not None or config.cache is not None:
            raise UserError("To fill in knowledge, also name the LLM with --knowledge.model.")
        yield from examples
        return
    rows, statuses = iter(examples), Counter[str]()
    # Rows that are in memory anyway go as one, so that the progress shown is that of them all.
    size = len(examples) if isinstance(examples, Sequence) else max(_WINDOW, 8 * config.concurrency)
    with Asker(config) as asker:
        while window := list(islice(rows, size)):
            filled = fill(window, asker)
            statuses.update(row.cells[STATUS_COLUMN] for row in filled)
            yield from filled
        asker.report()
    warn_of_misses(statuses, config)


def for_data(config: Config) -> KnowledgeConfig:
    """The knowledge settings, with the data's language and groups where they name none.

    Groups are never gathered from rows: the prompt would then differ between files, and tell of labels.
    """
    knowledge, corpus = config.knowledge, find_corpus(config.data.name)
    language = knowledge.language or config.data.language or (corpus.language if corpus else "en")
    groups = knowledge.groups if knowledge.groups is not None else corpus.groups if corpus else ()
    return knowledge.model_copy(update={"language": language, "groups": groups})


def fill(examples: Sequence[Example], asker: Asker) -> list[Example]:
    """Every row gains the cells knowledge, knowledge_status and knowledge_source."""
    source = json.dumps(describe_source(asker.config), ensure_ascii=False)
    questions = [analysis_messages(row.text, asker.config) for row in examples if _lacks(row)]
    replies = iter(asker.ask(questions, "Knowledge"))
    filled = []
    for row in examples:
        status: str
        if _lacks(row):
            reply = next(replies)
            knowledge, status, origin = reply.text, reply.status, source if reply.text else None
        elif row.knowledge is None:
            knowledge, status, origin = None, "no_text", None
        else:
            earlier = row.cells.get(STATUS_COLUMN)
            status = str(earlier) if earlier in ("ok", "truncated") else "given"
            knowledge, origin = row.knowledge, row.cells.get(SOURCE_COLUMN)
        cells = {**row.cells, "knowledge": knowledge, STATUS_COLUMN: status, SOURCE_COLUMN: origin}
        filled.append(replace(row, knowledge=knowledge, cells=cells))
    return filled


def estimate(
    examples: Sequence[Example], config: KnowledgeConfig, retry_refused: bool = False
) -> dict[str, int]:
    with Asker(config, dry_run=True, retry_refused=retry_refused) as asker:
        fill(examples, asker)
    return {
        "rows": len(examples),
        "requests": asker.totals.asked,
        "cached": asker.totals.cached,
        "estimated_prompt_tokens": asker.totals.prompt_tokens,
        "max_completion_tokens": asker.totals.completion_tokens,
    }


def warn_of_misses(statuses: Counter[str], config: KnowledgeConfig) -> None:
    if statuses["missing"]:
        log.warning(
            "The cache has nothing for %d of the rows under the model '%s' with this prompt, language, "
            "groups and sampling. They stay without knowledge, since no server is asked.",
            statuses["missing"],
            config.model,
        )


def _lacks(example: Example) -> bool:
    return example.knowledge is None and not is_blank(example.text)


def _config(settings: Mapping[str, Any]) -> Config:
    return apply_overrides(Config(), {f"knowledge.{name}": value for name, value in settings.items()})


def _examples(rows: Rows) -> list[Example]:
    return list(read_examples([rows] if isinstance(rows, str | Mapping) else rows))

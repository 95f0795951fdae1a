"""`rct-jax baseline`."""

import logging
from dataclasses import asdict
from json import dumps
from typing import Any

from rct_jax.cli.flags import command
from rct_jax.cli.knowledge import SETTINGS, Llm, LlmFlags, require_source
from rct_jax.config import Config
from rct_jax.data.formats.output import check_output, write_rows
from rct_jax.data.mapping import check_mapping
from rct_jax.data.sources import find_sources
from rct_jax.data.splits import load_test, rows_of_split
from rct_jax.errors import UserError
from rct_jax.evaluation.llm_baselines import Method, run_baseline
from rct_jax.knowledge.asking import CachedClient
from rct_jax.schema import Example

log = logging.getLogger(__name__)


@command(settings=[*SETTINGS, "data.train", "data.test", "data.seed"], short="knowledge")
def baseline(
    method: Method,
    /,
    *,
    output: str | None = None,
    json: bool = False,
    limit: int | None = None,
    shots: int = 4,
    llm: LlmFlags = Llm(),
    settings: dict[str, Any],
) -> None:
    """
    Args:
        method: How the LLM is asked.
        output: A file for each row's answer and label.
        json: Print the scores as JSON.
        limit: Score only this many test rows, drawn at random.
        shots: The number of demonstrations in a few-shot prompt.
    """
    if shots < 1 or (limit is not None and limit < 1):
        raise UserError("--shots and --limit must be at least 1.")
    if output == "-":
        raise UserError("--output must name a file, since the scores go to standard output.")
    config = llm.with_settings(settings)
    if config.data.name is None and config.data.dir is None and not (config.data.test or config.data.train):
        raise UserError("Name the rows to score with --data.test, or with --data.name and --data.dir.")
    require_source(config)
    test = load_test(config.data)
    if config.data.test is not None:
        check_mapping(test, config.data, config.data.test)
    train = _training_rows(config) if method == "few-shot" else []
    check_output(output)
    with CachedClient(config.knowledge, retry_refused=llm.retry_refused) as client:
        outcome = run_baseline(
            method, test, client, train=train, shots=shots, limit=limit, seed=config.data.seed
        )
        client.report()
    if output is not None:
        write_rows(output, outcome.rows)
    summary = {**outcome.summary, **asdict(client.totals)}
    if without_verdict := summary["rows"] - summary["scored"]:
        log.warning(
            "%d of %d rows got no verdict, and are left out of the scores.", without_verdict, summary["rows"]
        )
    print(dumps(summary) if json else _wording(summary))


def _training_rows(config: Config) -> list[Example]:
    sources = find_sources(config.data)
    if "train" not in sources:
        raise UserError("few-shot takes its demonstrations from training rows. Name them with --data.train.")
    return rows_of_split(list(sources["train"]()), "train", config.data)


def _wording(summary: dict[str, Any]) -> str:
    """Return a baseline's counts and scores as two lines of text."""
    names = [
        name
        for name in ("scored", "unparsed", "unanswered", "refused", "without_knowledge")
        if name in summary
    ]
    counts = ", ".join(f"{summary[name]} {name.replace('_', ' ')}" for name in names)
    scores = "  ".join(f"{name} {value:.4f}" for name, value in summary["tasks"].get("toxic", {}).items())
    title = f"{summary['method']} with {summary['model']}: {summary['rows']} rows, {counts}"
    return f"{title}\ntoxic  {scores or 'n/a'}"

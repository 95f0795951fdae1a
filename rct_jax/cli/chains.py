"""rct-jax chains"""

import logging
import os
from collections.abc import Sequence
from json import dumps
from pathlib import Path
from typing import Any

import rct_jax
from rct_jax.chains.analysis import summarize
from rct_jax.chains.chain import Chain
from rct_jax.chains.proposing import HEADER, proposed
from rct_jax.chains.reading import chains_of, pair_with_joined, read_chains, read_table
from rct_jax.chains.tables import chain_tables, proposal_tables
from rct_jax.cli.flags import Argv, classifiers, command
from rct_jax.config import Config, apply_overrides
from rct_jax.data.formats.output import check_output, write_rows
from rct_jax.data.formats.tables import Row
from rct_jax.errors import UserError
from rct_jax.evaluation.report.pages import check_page, write_chains_page
from rct_jax.first_use import FIRST_USE

log = logging.getLogger(__name__)


@command(
    settings=[
        "data.columns",
        "data.encoding",
        "data.sheet",
        "runtime.dtype",
        "runtime.attention",
        "knowledge",
    ],
    profile=True,
)
def chains(
    file: str,
    /,
    *,
    propose: bool = False,
    model: str = "FacebookAI/roberta-large-mnli",
    labels: str | None = None,
    limit: int | None = None,
    with_knowledge: str | None = None,
    detector: Sequence[str] = (),
    offensive_labels: Sequence[str] = (),
    output: str | None = None,
    page: str | None = None,
    plots: str | None = None,
    json: bool = False,
    batch_tokens: int | None = None,
    settings: dict[str, Any],
    argv: Argv,
) -> int:
    """
    Args:
        file: Chains, as JSON or a table; - reads standard input.
        propose: The file has statements, and the LLM of the --knowledge flags writes their chains.
        model: An entailment model's name or folder. By default FacebookAI/roberta-large-mnli.
        labels: Which of the model's labels mean entailment, neutral and contradiction, as LABEL=MEANING,...
            It is needed only where their names do not say.
        limit: The most rows to read.
        with_knowledge: A file of the same chains in which the knowledge is already part of the statements.
        detector: A run or a Hugging Face classifier that also scores each statement for offence. It may be
            repeated.
        offensive_labels: The labels of the preceding --detector that count as toxic, where their names do not
            say.
        output: A file for each chain's scores.
        page: An HTML file that shows each chain's hops.
        plots: A folder for the tables as PNG files.
        json: Print the means as JSON, not as tables.
        batch_tokens: The most tokens in a batch on each device. By default 1024 on a CPU, and otherwise
            16384.
    """
    config = apply_overrides(Config(), settings)
    detectors = classifiers("--detector", detector, offensive_labels, argv)
    if output == "-" and json:
        raise UserError("--output - and --json would share standard output. Name a file for --output.")
    _check_destinations(output, page, plots)
    layout = {name: config.data.layout[name] for name in ("columns", "encoding", "sheet")}
    if propose:
        input_chains = _proposed(
            read_table(file, HEADER, limit=limit, **layout), config, with_knowledge, file
        )
    elif any(name.startswith("knowledge.") for name in settings):
        raise UserError("The --knowledge flags name the LLM that writes chains. Add --propose.")
    else:
        input_chains = read_chains(file, limit=limit, **layout)
    if not (propose or any(chain.statements for chain in input_chains)):
        raise UserError(f"{file} has no chain to score; {len(input_chains)} of its rows have an empty one.")
    if with_knowledge:
        input_chains = pair_with_joined(input_chains, read_chains(with_knowledge, **layout), with_knowledge)
    runtime = config.runtime.model_dump(include={"dtype", "attention"})
    scorer = rct_jax.ChainScorer.load(
        model, labels=labels, detectors=detectors, batch_tokens=batch_tokens, **runtime
    )
    records = scorer.score(input_chains)
    summary = summarize(records)
    if output:
        write_rows(output, (record for record in records if record["hops"] or "proposal" in record))
    if json:
        print(dumps(summary))
    elif output != "-":
        proposals = all("proposal" in record for record in records)
        print(proposal_tables(records, summary) if proposals else chain_tables(summary))
    if page:
        write_chains_page(page, records, summary, model)
        log.info(f"Wrote {page}.")
    if plots and summary["chains"]:
        with FIRST_USE:
            from rct_jax.chains.plots import save_plots

        log.info(f"Wrote {len(save_plots(summary, plots))} plots to {plots}.")
    return int(not summary["chains"])


def _proposed(rows: list[Row], config: Config, with_knowledge: str | None, file: str) -> list[Chain]:
    """Return the chains that the LLM writes for these rows' statements."""
    if config.knowledge.model is None:
        raise UserError("--propose needs an LLM. Name one with --knowledge.base-url and --knowledge.model.")
    if with_knowledge:
        raise UserError("--with-knowledge is for chains that you bring. A proposal has the LLM's own.")
    if not rows:
        raise UserError(f"{file} has no statement.")
    return chains_of(proposed(rows, config.knowledge))


def _check_destinations(output: str | None, page: str | None, plots: str | None) -> None:
    """Raise a `UserError` now, before any scoring, if one of the outputs cannot be written."""
    check_output(output)
    if page:
        check_page(page)
    if plots:
        folder = Path(plots).absolute()
        existing = next(path for path in (folder, *folder.parents) if path.exists())
        if not existing.is_dir() or not os.access(existing, os.W_OK):
            raise UserError(f"Cannot write plots to {plots}: {existing} is not a writable folder.")

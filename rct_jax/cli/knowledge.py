"""`rct-jax knowledge`."""

import logging
import os
import shutil
import sys
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from itertools import count
from json import dumps
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from rct_jax.cli.flags import LAYOUT, command
from rct_jax.config import Config, apply_overrides, load_config
from rct_jax.config.loading import parse_yaml
from rct_jax.data.analyses import with_analyses
from rct_jax.data.examples import read_examples, unmapped_cells
from rct_jax.data.formats.cells import find_column
from rct_jax.data.formats.output import check_output, write_rows
from rct_jax.data.formats.workbook import count_sheets
from rct_jax.data.sources import find_sources
from rct_jax.errors import UserError
from rct_jax.knowledge import knowledge_config
from rct_jax.knowledge.asking import CachedClient
from rct_jax.knowledge.filling import STATUS_COLUMN, estimate, fill, warn_of_misses, without_truncated
from rct_jax.knowledge.missing import report_if_labelled
from rct_jax.knowledge.sources import SOURCE_COLUMN
from rct_jax.schema import Example

log = logging.getLogger(__name__)

SETTINGS = ["knowledge", "data.name", "data.dir", "data.knowledge", "data.language", *LAYOUT]


@dataclass(frozen=True)
class Llm:
    """
    Args:
        config: A preset or YAML file to take the settings from.
        prompt_file: A YAML file of prompts, by name.
        retry_refused: Ask again about the texts that the LLM refused before.
    """

    config: str | None = None
    prompt_file: str | None = None
    retry_refused: bool = False

    def with_settings(self, settings: dict[str, Any]) -> Config:
        """Return the config that these flags and `settings` give, with the data's language and groups."""
        config = load_config(self.config or Config(), settings)
        if self.prompt_file:
            wording = parse_yaml(Path(self.prompt_file).read_bytes(), self.prompt_file)
            if not isinstance(wording, dict):
                raise UserError(
                    f"{self.prompt_file} must map the names of prompts, such as analysis, to wording."
                )
            try:
                wording = {**config.knowledge.prompts, **wording, **(settings.get("knowledge.prompts") or {})}
                config = apply_overrides(config, {"knowledge.prompts": wording})
            except UserError as error:
                raise UserError(f"{self.prompt_file}: {error}") from None
        if config.knowledge.model is None:
            raise UserError("Name the LLM with --model.")
        return config.model_copy(update={"knowledge": knowledge_config(config)})


LlmFlags = Annotated[Llm, Parameter(name="*")]


def require_source(config: Config) -> None:
    """Raise a `UserError` unless the config names a server or a cache."""
    if config.knowledge.base_url is None and config.knowledge.cache is None:
        raise UserError("There is no default server. Name one with --base-url, or read a --cache alone.")


@command(settings=SETTINGS, short="knowledge")
def knowledge(
    *,
    input: str | None = None,
    split: Literal["train", "dev", "test"] | None = None,
    output: str | None = None,
    dry_run: bool = False,
    again: Annotated[bool, Parameter(name="--replace")] = False,
    json: bool = False,
    llm: LlmFlags = Llm(),
    settings: dict[str, Any],
) -> int:
    """
    Args:
        input: A file of rows with a text; - reads standard input.
        split: A split of --data.name or --config, in place of --input.
        output: A file for the rows with their knowledge. By default they are printed as JSON Lines.
        dry_run: Estimate the tokens, and send nothing.
        again: Ask again for rows that have knowledge.
        json: Print the summary as JSON.
    """
    if (input is None) == (split is None):
        raise UserError("Give either --input or --split.")
    config = llm.with_settings(settings)
    # All rows are read first, so that a fault in the last costs nothing.
    input_rows = list(without_truncated(_read(input, split, config), config.knowledge))
    rows = [replace(row, knowledge=None) for row in input_rows] if again else input_rows
    if dry_run:
        plan = estimate(rows, config.knowledge, llm.retry_refused)
        wording = (
            "{rows} rows need {requests} requests; {cached} answers are cached. That is about "
            "{estimated_prompt_tokens} prompt tokens and at most {max_completion_tokens} completion tokens."
        )
        print(dumps(plan) if json else wording.format(**plan))
        return 0
    require_source(config)
    in_place = _is_in_place(input, output, config)
    check_output(output, in_place)
    with CachedClient(config.knowledge, retry_refused=llm.retry_refused) as client:
        filled = fill(rows, client)
        client.report()
    statuses = Counter(row.cells[STATUS_COLUMN] for row in filled)
    unanswered = [
        old.knowledge is not None and new.knowledge is None
        for old, new in zip(input_rows, filled, strict=True)
    ]
    if any(unanswered):
        log.warning(f"{sum(unanswered)} rows got no new knowledge, and keep what they had.")
        filled = [
            _restored(old, new) if lost else new
            for old, new, lost in zip(input_rows, filled, unanswered, strict=True)
        ]
    if not in_place or any(
        old.knowledge != new.knowledge for old, new in zip(input_rows, filled, strict=True)
    ):
        if in_place:
            _keep_copy(Path(str(input)).expanduser())
        write_rows(output, (_cells(row, config) for row in filled), in_place)
    warn_of_misses(statuses, config.knowledge)
    summary = {"rows": len(filled), "statuses": dict(statuses), **asdict(client.totals)}
    summary["missing_share"] = report_if_labelled(filled, config)
    counts = "".join(f", {number} {status}" for status, number in statuses.most_common())
    print(
        dumps(summary) if json else f"{len(filled)} rows{counts}",
        file=sys.stderr if output in (None, "-") else sys.stdout,
    )
    text_statuses = set(statuses) - {"no_text"}
    return int(
        bool(text_statuses) and text_statuses <= {"truncated", "empty", "rejected", "failed", "missing"}
    )


def _is_in_place(input: str | None, output: str | None, config: Config) -> bool:
    """Return whether --output names --input, which is refused where the file holds more than its rows."""
    paths = [os.path.expanduser(path or "-") for path in (input, output)]
    if "-" in paths or not all(map(os.path.isfile, paths)) or not os.path.samefile(*paths):
        return False
    if config.data.header or count_sheets(paths[0]) > 1:
        cause = "It would gain a header" if config.data.header else "It would lose its other sheets"
        raise UserError(f"{input} cannot be filled in place. {cause}. Name another file for --output.")
    return True


def _keep_copy(path: Path) -> None:
    """Copy a file to `before-N-NAME` before it is overwritten, unless it is JSON Lines.

    Only JSON Lines holds nothing but its rows. The other formats may have titles, formulas or metadata.
    """
    if not {".jsonl", ".ndjson"} & set(path.suffixes):
        copy = next(
            candidate
            for number in count(1)
            if not (candidate := path.with_name(f"before-{number}-{path.name}")).exists()
        )
        shutil.copy2(path, copy)
        log.info(f"Only the rows are written back. The file as it was is {copy}.")


def _restored(old: Example, new: Example) -> Example:
    """Return the new row with the old row's knowledge and its source put back."""
    cells = {"knowledge": old.knowledge, SOURCE_COLUMN: old.cells.get(SOURCE_COLUMN)}
    if new.reply == "truncated":  # beside knowledge, that status would say that the knowledge is cut off
        cells[STATUS_COLUMN] = "given"
    return replace(new, knowledge=old.knowledge, cells={**new.cells, **cells})


def _read(input: str | None, split: str | None, config: Config) -> list[Example]:
    """Return all rows of --input, or else those of --split."""
    if input is not None:
        return list(with_analyses(read_examples(input, **config.data.layout), config.data.knowledge))
    sources = find_sources(config.data)
    if split is None or split not in sources:
        raise UserError(f"The data has no {split} split. Set --data.name and --data.dir, or give --input.")
    return list(sources[split]())


def _cells(row: Example, config: Config) -> Mapping[str, Any]:
    """Return the cells to write for a row.

    A column that is mapped to knowledge is filled too, or the same mapping would hide the new text.
    """
    cells = unmapped_cells(row, config.data)
    mapping_key = find_column(config.data.columns, "knowledge")
    mapped_column = mapping_key and find_column(cells, str(config.data.columns[mapping_key]))
    return (
        {**cells, mapped_column: row.knowledge}
        if mapped_column and cells[STATUS_COLUMN] != "given"
        else cells
    )

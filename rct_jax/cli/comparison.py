"""rct-jax compare and table"""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import rct_jax
from rct_jax.cli.flags import AT_USE, TRAINING, Argv, classifiers, command
from rct_jax.data.formats.output import check_output, write_rows
from rct_jax.errors import UserError
from rct_jax.evaluation.report.columns import chosen_columns
from rct_jax.evaluation.report.comparison import (
    case_rows,
    comparison_as,
    style_of,
    with_few_texts,
    write_comparison,
)
from rct_jax.runtime.atomic import check_writable

log = logging.getLogger(__name__)


@dataclass
class Delivery:
    """
    Args:
        format: The format of the tables. By default it follows the extension of --output, or is text.
        json: The same as --format json.
        output: A file to write the tables to, in place of printing them.
        columns: The columns to show, such as precision,recall,f1,auroc, or all.
        cases: Show this many of the rows that only one model gets right, with their texts.
        cases_output: A file for all rows that only one model gets right, on any task.
    """

    format: Literal["text", "markdown", "latex", "csv", "json"] | None = None
    json: bool = False
    output: str | None = None
    columns: str | None = None
    cases: int = 0
    cases_output: str | None = None

    def checked(self) -> str:
        """Check the flags and that the files can be written, and return the style of the tables."""
        if self.json and self.format:
            raise UserError("Give either --json or --format.")
        if self.cases < 0:
            raise UserError(f"--cases must not be negative, as {self.cases} is.")
        other_outputs = [Path(name).expanduser().resolve() for name in ("-", self.output or "-")]
        if self.cases_output is not None and Path(self.cases_output).expanduser().resolve() in other_outputs:
            raise UserError("--cases-output must name a file of its own.")
        self.output = None if self.output == "-" else self.output
        style = "json" if self.json else self.format or (style_of(self.output) if self.output else "text")
        if chosen_columns(self.columns) and style == "json":
            raise UserError("JSON always holds every measure. Leave out --columns, or choose another format.")
        if self.output:
            check_writable(self.output)
        check_output(self.cases_output)
        return style

    def deliver(self, result: Mapping[str, Any], style: str) -> None:
        """Write or print a comparison in this style, and write its cases to any --cases-output."""
        columns = chosen_columns(self.columns)
        if self.output:
            write_comparison(result, self.output, style, self.cases, columns)
        elif style == "json":
            print(json.dumps(with_few_texts(result, self.cases)))
        else:
            print(comparison_as(result, style, self.cases, columns), end="")
        single_system = all(len(section["systems"]) < 2 for section in result["sections"])
        if single_system and (self.cases or self.cases_output):
            log.warning("--cases needs at least two models. For one model's mistakes, use evaluate --errors.")
        if self.cases_output and not single_system:
            write_rows(self.cases_output, case_rows(result))


Flags = Annotated[Delivery | None, Parameter(name="*")]


@command("compare", AT_USE)
def compare(
    *runs: str,
    tool: Sequence[str] = (),
    offensive_labels: Sequence[str] = (),
    delivery: Flags = None,
    argv: Argv,
    **options: Any,
) -> None:
    """
    Args:
        runs: Run folders, or folders that hold some.
        tool: A Hugging Face classifier to score too. It may be repeated.
        offensive_labels: The labels of the preceding --tool that count as toxic, where their names do not
            say.
    """
    tools = classifiers("--tool", tool, offensive_labels, argv)
    delivery = delivery or Delivery()
    style = delivery.checked()
    delivery.deliver(rct_jax.compare(runs, tools=tools, **options), style)


@command("table", TRAINING)
def table(name: str, /, *, delivery: Flags = None, **options: Any) -> int:
    """
    Args:
        name: A table that runs on a CPU: toxicn, hatexplain, toxigen, transfer, ablations or cpu. Or 1 to 5
            for the paper's tables at full size, or a YAML file.
    """
    delivery = delivery or Delivery()
    style = delivery.checked()
    result = rct_jax.table(name, **options)
    delivery.deliver(result, style)
    if missing := {(entry["section"], entry["row"]) for entry in result["missing"]}:
        log.warning(f"The table is incomplete: {len(missing)} of its rows lack results. Its notes say why.")
    return int(bool(missing))

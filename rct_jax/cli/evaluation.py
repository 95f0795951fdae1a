"""rct-jax evaluate, calibrate and audit"""

from collections.abc import Sequence
from json import dumps
from typing import Any

import rct_jax
from rct_jax.cli.flags import AT_USE, LAYOUT, command
from rct_jax.cli.scores import print_calibration, print_scores
from rct_jax.errors import UserError
from rct_jax.evaluation.report.evaluation import audit_tables, further_tables
from rct_jax.runtime.atomic import check_writable


@command("evaluate", AT_USE, profile=True)
def evaluate(
    run: str | None = None,
    /,
    *,
    by: Sequence[str] = (),
    tool: str | None = None,
    plot: str | None = None,
    json: bool = False,
    **options: Any,
) -> None:
    """
    Args:
        run: A run, an export, a Hugging Face name, or builtin.
        by: A column by whose values to break the scores down. It may be repeated.
        tool: A model to score on the task toxic alone, in place of a run.
        plot: A PNG file for a plot of F1 against the share of texts that the LLM is asked about.
        json: Print JSON in place of tables.
    """
    if (run is None) == (tool is None):
        raise UserError("Name one run or Hugging Face classifier.")
    if options.get("errors") == "-":
        raise UserError("--errors must name a file, since the scores go to standard output.")
    if plot is not None:
        if not plot.lower().endswith(".png"):
            raise UserError("--plot must name a .png file.")
        check_writable(plot)
        options["asking"] = True
    function = rct_jax.evaluate if tool is None else rct_jax.evaluate_tool
    report = function(run or tool, options.pop("data", None), by=by, **options)
    if json:
        print(dumps(report))
    else:
        print_scores(report)
        if tables := further_tables(report):
            print(f"\n{tables}")
    if plot is not None:
        _plot(report.get("asking"), plot)


def _plot(asking: dict[str, Any] | None, path: str) -> None:
    """Save the plot of F1 against the share of texts that the LLM is asked about."""
    from rct_jax.evaluation.report.plots import asking_figure, save_figure, styled

    if asking is None:
        raise UserError(
            "There is nothing to plot, as no row has a label for the task whose score picks the texts."
        )
    with styled():
        save_figure(asking_figure(asking), path)


@command("calibrate", AT_USE)
def calibrate(run: str, /, *, json: bool = False, **options: Any) -> None:
    """
    Args:
        run: A run or an export, which stores the result, or another model's name, for which it is only
            printed.
        data: A file of labelled rows to choose on. By default the run's dev rows.
        json: Print JSON in place of sentences.
    """
    result = rct_jax.calibrate(run, **options)
    print(dumps(result)) if json else print_calibration(result)


@command("audit", [*LAYOUT, "tasks"])
def audit(data: str, other: str | None = None, /, *, json: bool = False, **options: Any) -> None:
    """
    Args:
        data: A file of labelled rows, a folder of splits, or NAME:FOLDER.
        other: A second corpus, whose words are compared.
        json: Print JSON in place of tables.
    """
    result = rct_jax.audit(data, other, **options)
    print(dumps(result) if json else audit_tables(result))

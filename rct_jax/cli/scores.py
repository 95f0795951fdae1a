"""Scores as a table for people."""

from collections.abc import Mapping
from typing import Any

_COLUMNS = ("precision", "recall", "f1", "macro_f1")


def print_scores(report: Mapping[str, Any], what: str = "rows") -> None:
    chosen = " (the checkpoint was chosen on the test split)" * (report["selected_on"] == "test")
    print(f"Scores on {report['rows']} {what}, {report['rows_with_knowledge']} with knowledge{chosen}")
    width = max(len(name) for name in ("task", *report["tasks"]))
    print(f"{'task':<{width}}" + "".join(f"{name:>11}" for name in (*_COLUMNS, "rows")))
    for task, scores in report["tasks"].items():
        cells = "".join(f"{scores[name]:>11.4f}" for name in _COLUMNS)
        print(f"{task:<{width}}{cells}{scores['rows']:>11}")

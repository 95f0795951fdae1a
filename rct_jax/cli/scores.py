"""Scores as a table for people."""

from collections.abc import Mapping
from typing import Any

from rct_jax.data.formats.sheets import one_line, shown
from rct_jax.evaluation.metrics.scores import CRITERIA, MEASURES

_COLUMNS = (*MEASURES, "auroc", "rows")


def print_scores(report: Mapping[str, Any], rows_name: str = "rows") -> None:
    """Print an evaluation's scores as a table, followed by notes and the thresholds.

    A task of two labels gets a further line for its positive label alone, which a weighted average can hide.
    """
    caveat = " (the checkpoint was chosen on the test split)" if report["selected_on"] == "test" else ""
    print(f"Scores on {report['rows']} {rows_name}, {report['rows_with_knowledge']} with knowledge{caveat}")
    lines = [("task", list(_COLUMNS))]
    for task, scores in report["tasks"].items():
        lines.append((one_line(task), _cells(scores)))
        if positive := scores["positive"]:
            lines.append(
                (
                    f"  class {one_line(positive['label'])}",
                    _cells(positive | {"macro_f1": "", "rows": positive["support"]}),
                )
            )
    width = max(len(name) for name, _ in lines)
    for name, cells in lines:
        print(f"{name:<{width}}" + "".join(f"{cell:>11}" for cell in cells))
    left_out = {
        "trained_on": "training texts",
        "known_trained_on": "training texts",
        "unreadable": "texts that the model cannot read",
        "unlabelled": "rows without a label",
    }
    for key, count in report["left_out"].items():
        if count:
            print(f"Left out: {count} {left_out[key]}")
    if "asked" in report:
        print(f"Asked the LLM about {report['asked']} texts, of which {report['unanswered']} got no answer")
    if published := report.get("published"):
        listed = ", ".join(f"{task} {scores['f1']:.4f}" for task, scores in published["tasks"].items())
        print(
            one_line(
                f"F1 on the published split of {published['rows']} rows, with the training texts: {listed}"
            )
        )
    for key, qualifier in (("thresholds", ""), ("text_thresholds", ", without knowledge")):
        for task, thresholds in report.get(key, {}).items():
            listed = ", ".join(f"{label} {value:.4g}" for label, value in thresholds.items())
            print(one_line(f"Thresholds of {task}{qualifier}: {listed}"))
    print("A task's precision, recall, f1 and auroc are weighted by its labels' shares of the rows.")


def _cells(scores: Mapping[str, Any]) -> list[str]:
    values = (shown(scores, name) for name in _COLUMNS)
    return [f"{value:.4f}" if isinstance(value, float) else str(value) for value in values]


def print_best(result: Any, where: str) -> None:
    """Print the best dev score of a run or a sweep, and `where` it was reached."""
    f1_note = f" (F1 {result.dev_f1:.4f})" * (result.selected_by != "f1")
    print(f"Best mean dev {CRITERIA[result.selected_by]}: {result.dev_score:.4f}{f1_note}, {where}")


def print_calibration(result: Mapping[str, Any]) -> None:
    """Print the thresholds that `calibrate` chose, and any range of scores in which the LLM is asked."""
    records = {
        f"{task}.{label}": record for task, labels in result.items() for label, record in labels.items()
    }
    thresholds = {}
    for name, record in records.items():
        if "threshold" in record and record["threshold"] != record.get("text_only", {}).get("threshold"):
            thresholds[name + ", with knowledge" * ("text_only" in record)] = record
        if "text_only" in record:
            thresholds[f"{name}, without knowledge"] = record["text_only"]
    if thresholds:
        _print_thresholds(thresholds)
    for name, record in records.items():
        if ask := record.get("ask"):
            in_range = f"texts that score from {ask['low']:.4g} to {ask['high']:.4g} alone"
            texts = in_range if ask["low"] <= ask["high"] else "no text"
            print(one_line(f"{name}: the LLM is asked about {texts}, {ask['asked']} of {ask['rows']} rows"))


def _print_thresholds(thresholds: Mapping[str, Any]) -> None:
    for label, record in thresholds.items():
        summary = f"threshold {record['threshold']:.4g}, F1 {record['f1']:.3f} on {record['rows']} rows"
        print(one_line(f"{label}: {summary}"))
        for name in ("precision", "recall", "false_positive_rate"):
            low, high = record[name]["interval"]
            print(f"  {name.replace('_', ' '):<20} {record[name]['rate']:.3f}  ({low:.3f} to {high:.3f})")
    print("Brackets are 95% intervals, for texts like these rows. Check the rates on others with evaluate.")

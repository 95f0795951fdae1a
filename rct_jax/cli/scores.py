"""Scores as a table for people."""

from collections.abc import Mapping
from typing import Any

from rct_jax.metrics.scores import CRITERIA, MEASURES, shown
from rct_jax.report.sheets import one_line

_COLUMNS = (*MEASURES, "auroc", "rows")


def print_scores(report: Mapping[str, Any], what: str = "rows") -> None:
    """Under a task of two labels comes the positive one alone, which a weighted average can hide."""
    chosen = " (the checkpoint was chosen on the test split)" * (report["selected_on"] == "test")
    print(f"Scores on {report['rows']} {what}, {report['rows_with_knowledge']} with knowledge{chosen}")
    lines = [("task", list(_COLUMNS))]
    for task, scores in report["tasks"].items():
        lines.append((one_line(task), _cells(scores)))
        if own := scores["positive"]:
            lines.append(
                (f"  class {one_line(own['label'])}", _cells(own | {"macro_f1": "", "rows": own["support"]}))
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
    if whole := report.get("published"):
        listed = ", ".join(f"{task} {scores['f1']:.4f}" for task, scores in whole["tasks"].items())
        print(
            one_line(f"F1 on the published split of {whole['rows']} rows, with the training texts: {listed}")
        )
    for key, rows in (("thresholds", ""), ("text_thresholds", ", without knowledge")):
        for task, thresholds in report.get(key, {}).items():
            listed = ", ".join(f"{label} {value:.4g}" for label, value in thresholds.items())
            print(one_line(f"Thresholds of {task}{rows}: {listed}"))
    print("A task's precision, recall, f1 and auroc are weighted by its labels' shares of the rows.")


def _cells(scores: Mapping[str, Any]) -> list[str]:
    values = (shown(scores, name) for name in _COLUMNS)
    return [f"{value:.4f}" if isinstance(value, float) else str(value) for value in values]


def print_best(result: Any, where: str) -> None:
    """Of a run or a sweep."""
    beside = f" (F1 {result.dev_f1:.4f})" * (result.selected_by != "f1")
    print(f"Best mean dev {CRITERIA[result.selected_by]}: {result.dev_score:.4f}{beside}, {where}")


def print_calibration(result: Mapping[str, Any]) -> None:
    records = {f"{task}.{label}": own for task, labels in result.items() for label, own in labels.items()}
    thresholds = {}
    for name, record in records.items():
        if "threshold" in record and record["threshold"] != record.get("text_only", {}).get("threshold"):
            thresholds[name + ", with knowledge" * ("text_only" in record)] = record
        if "text_only" in record:
            thresholds[f"{name}, without knowledge"] = record["text_only"]
    if thresholds:
        _print_thresholds(thresholds)
    for name, own in records.items():
        if ask := own.get("ask"):
            scores = f"texts that score from {ask['low']:.4g} to {ask['high']:.4g} alone"
            which = scores if ask["low"] <= ask["high"] else "no text"
            print(one_line(f"{name}: the LLM is asked about {which}, {ask['asked']} of {ask['rows']} rows"))


def _print_thresholds(thresholds: Mapping[str, Any]) -> None:
    for label, chosen in thresholds.items():
        found = f"threshold {chosen['threshold']:.4g}, F1 {chosen['f1']:.3f} on {chosen['rows']} rows"
        print(one_line(f"{label}: {found}"))
        for name in ("precision", "recall", "false_positive_rate"):
            low, high = chosen[name]["interval"]
            print(f"  {name.replace('_', ' '):<20} {chosen[name]['rate']:.3f}  ({low:.3f} to {high:.3f})")
    print("Brackets are 95% intervals. These rows chose the thresholds, so expect a little less on others.")

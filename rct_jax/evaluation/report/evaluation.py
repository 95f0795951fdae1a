"""What `evaluate` and `audit` find, as tables for people."""

from collections.abc import Iterator, Mapping
from typing import Any

from rct_jax.data.formats.sheets import Block, Cell, Sheet, render, shown
from rct_jax.evaluation.metrics.scores import MEASURES

Record = Mapping[str, Any]
_NAMES = ("Precision", "Recall", "F1", "Macro F1")
"""The column headings of `MEASURES`, in the same order."""


def further_tables(report: Record) -> str:
    """Return the tables of all that a report has beyond its plain scores, or an empty string."""
    blocks: list[Block] = []
    if "details" in report:
        blocks += _details(report)
    for column, groups in report.get("by", {}).items():
        blocks.append(_groups(f"By {column}", column, groups))
    if report.get("asking"):
        blocks.append(_asking(report["asking"]))
    if "tuned" in report:
        blocks.append(_scores("With thresholds tuned on dev", report["tuned"]))
        thresholds: list[list[Cell]] = [
            [task, label + suffix, f"{threshold:.3f}"]
            for task, tuned in report["tuned"].items()
            for key, suffix in (("thresholds", ""), ("text_thresholds", ", without knowledge"))
            for label, threshold in tuned.get(key, {}).items()
        ]
        blocks.append(Sheet("Thresholds", ["Task", "Label", "Threshold"], thresholds, left=2))
        if not thresholds:
            blocks.append("No task has a threshold: only those of two labels and multi-label ones do.")
    return (
        render(["Below, scores are in percent, with 95% intervals in brackets.", *blocks]) if blocks else ""
    )


def _scores(title: str, tasks: Record) -> Sheet:
    rows = [
        [task, *(shown(scores, name) for name in MEASURES), scores["rows"]] for task, scores in tasks.items()
    ]
    return Sheet(title, ["Task", *_NAMES, "Rows"], rows)


def _asking(asking: Record) -> Sheet:
    """Return the table of F1 against the share of texts that get knowledge."""
    rows: list[list[Cell]] = [["The least sure", point["share"], point["f1"]] for point in asking["curve"]]
    if band := asking["range"]:
        rows.append(
            [f"Scores from {100 * band['low']:.1f} to {100 * band['high']:.1f}", band["share"], band["f1"]]
        )
    return Sheet(f"{asking['task']}, by the texts that get knowledge", ["Texts", "Share", "F1"], rows)


def _between(value: float | str, interval: list[float]) -> str:
    """Return a score in percent with its interval in brackets. A string stays as it is."""
    if isinstance(value, str):
        return value
    return f"{100 * value:.1f} ({100 * interval[0]:.1f}-{100 * interval[1]:.1f})"


def _rate(rate: Record | None) -> str | None:
    return None if rate is None else f"{_between(rate['rate'], rate['interval'])} of {rate['of']}"


def _details(report: Record) -> Iterator[Block]:
    """Yield the tables and paragraphs that `evaluate --details` adds."""
    rows: list[list[Cell]] = [
        [
            task,
            *(_between(shown(report["tasks"][task], name), details["intervals"][name]) for name in MEASURES),
            *(shown(details, "auroc"), details["calibration"]["ece"], details["calibration"]["brier"]),
        ]
        for task, details in report["details"].items()
    ]
    yield Sheet("Intervals, ranking and calibration", ["Task", *_NAMES, "AUROC", "ECE", "Brier"], rows)
    yield (
        "From here on, scores are in percent. ECE is the expected calibration error, and Brier the mean "
        "squared error of the probabilities. For both, lower is better."
    )
    for task, details in report["details"].items():
        columns = list(next(iter(details["confusion"].values())))
        rows = [
            [
                label,
                *details["confusion"][label].values(),
                *(shown(scores, name) for name in ("precision", "recall", "f1", "auroc")),
            ]
            for label, scores in details["labels"].items()
        ]
        caption = (
            "rows by true label (down) and predicted label (across)"
            if columns == list(details["labels"])
            else "rows by outcome"
        )
        yield Sheet(f"{task}: {caption}", ["Label", *columns, *_NAMES[:3], "AUROC"], rows)
        rows = [
            [
                f"{100 * confidence_bin['from']:.0f}-{100 * confidence_bin['to']:.0f}",
                confidence_bin["decisions"],
                confidence_bin["confidence"],
                confidence_bin["accuracy"],
            ]
            for confidence_bin in details["calibration"]["bins"]
        ]
        yield Sheet(f"{task}: calibration", ["Confidence", "Count", "Mean confidence", "Accuracy"], rows)
    yield _groups("By target group", "target", {**report["groups"], "(all)": report})
    if overlap := report["overlap"]:
        yield f"{overlap['rows']} of the {report['rows']} rows have a text of the run's train or dev rows."
        if overlap["rows"]:
            yield _scores("Without those rows", overlap["tasks_without"])


def _groups(title: str, column: str, groups: Record) -> Sheet:
    # Within one group, the score for telling the groups apart says little.
    """Return the table of each group's F1 by task and its error rates."""
    tasks = [
        task
        for task in dict.fromkeys(task for group in groups.values() for task in group["tasks"])
        if task != column
    ]
    rows = [
        [
            *(
                name,
                group["rows"],
                *(shown(group["tasks"][task], "f1") if task in group["tasks"] else None for task in tasks),
            ),
            *(_rate(group["false_positives"]), _rate(group["false_negatives"])),
        ]
        for name, group in groups.items()
    ]
    return Sheet(
        title,
        [column, "Rows", *(f"F1, {task}" for task in tasks), "False positives", "False negatives"],
        rows,
    )


def audit_tables(result: Record) -> str:
    blocks: list[Block] = []
    for corpus in result["corpora"]:
        repeats = {(overlap["split"], overlap["also_in"]): overlap["rows"] for overlap in corpus["overlap"]}
        rows: list[list[Cell]] = [
            [name, split["rows"], split["distinct"], repeats.get((name, "train")), repeats.get((name, "dev"))]
            for name, split in corpus["splits"].items()
        ]
        blocks.append(
            Sheet(corpus["data"], ["Split", "Rows", "Distinct texts", "Also in train", "Also in dev"], rows)
        )
        rows = [
            [task, label, ", ".join(entry["word"] for entry in words)]
            for task, labels in corpus["words"].items()
            for label, words in labels.items()
        ]
        blocks.append(
            Sheet("The words most tied to each label", ["Task", "Label", "UsedEmbeddings"], rows, left=3)
        )
    if "shared_words" in result:
        rows = [
            [task, label, shared["top"], shared["shared"], shared["jaccard"]]
            for task, labels in result["shared_words"].items()
            for label, tops in labels.items()
            for shared in tops
        ]
        blocks.append(
            Sheet(
                "Words on both corpora's lists",
                ["Task", "Label", "Top", "Shared", "Jaccard, %"],
                rows,
                left=2,
            )
        )
        blocks.append(f"{result['shared_texts']} rows of the second corpus have a text of the first.")
    return render(blocks)

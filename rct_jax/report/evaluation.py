"""What `evaluate` and `audit` find, as tables for people."""

from collections.abc import Iterator, Mapping
from typing import Any

from rct_jax.metrics.scores import MEASURES, shown
from rct_jax.report.sheets import Block, Cell, Sheet, render

Record = Mapping[str, Any]
_NAMES = ("Precision", "Recall", "F1", "Macro F1")


def further_tables(report: Record) -> str:
    """All that a report has beyond its plain scores. Empty if it has nothing."""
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
            [task, label + rows, f"{value:.3f}"]
            for task, tuned in report["tuned"].items()
            for key, rows in (("thresholds", ""), ("text_thresholds", ", without knowledge"))
            for label, value in tuned.get(key, {}).items()
        ]
        blocks.append(Sheet("Thresholds", ["Task", "Label", "Threshold"], thresholds, 2))
        blocks += ["No task has a threshold: only those of two labels and multi-label ones do."] * (
            not thresholds
        )
    return (
        render(["Below, scores are in percent, with 95% intervals in brackets.", *blocks]) if blocks else ""
    )


def _scores(title: str, tasks: Record) -> Sheet:
    rows = [[task, *(shown(own, name) for name in MEASURES), own["rows"]] for task, own in tasks.items()]
    return Sheet(title, ["Task", *_NAMES, "Rows"], rows)


def _asking(asking: Record) -> Sheet:
    rows: list[list[Cell]] = [["The least sure", own["share"], own["f1"]] for own in asking["curve"]]
    if own := asking["range"]:
        rows.append(
            [f"Scores from {100 * own['low']:.1f} to {100 * own['high']:.1f}", own["share"], own["f1"]]
        )
    return Sheet(f"{asking['task']}, by the texts that get knowledge", ["Texts", "Share", "F1"], rows)


def _between(value: float | str, interval: list[float]) -> str:
    if isinstance(value, str):
        return value
    return f"{100 * value:.1f} ({100 * interval[0]:.1f}-{100 * interval[1]:.1f})"


def _rate(rate: Record | None) -> str | None:
    return None if rate is None else f"{_between(rate['rate'], rate['interval'])} of {rate['of']}"


def _details(report: Record) -> Iterator[Block]:
    rows: list[list[Cell]] = [
        [
            task,
            *(_between(shown(report["tasks"][task], name), own["intervals"][name]) for name in MEASURES),
            *(shown(own, "auroc"), own["calibration"]["ece"], own["calibration"]["brier"]),
        ]
        for task, own in report["details"].items()
    ]
    yield Sheet("Intervals, ranking and calibration", ["Task", *_NAMES, "AUROC", "ECE", "Brier"], rows)
    for task, own in report["details"].items():
        columns = list(next(iter(own["confusion"].values())))
        rows = [
            [
                label,
                *own["confusion"][label].values(),
                *(shown(scores, name) for name in ("precision", "recall", "f1", "auroc")),
            ]
            for label, scores in own["labels"].items()
        ]
        what = (
            "rows by true label (down) and predicted label (across)"
            if columns == list(own["labels"])
            else "rows by outcome"
        )
        yield Sheet(f"{task}: {what}", ["Label", *columns, *_NAMES[:3], "AUROC"], rows)
        rows = [
            [
                f"{100 * one['from']:.0f}-{100 * one['to']:.0f}",
                one["decisions"],
                one["confidence"],
                one["accuracy"],
            ]
            for one in own["calibration"]["bins"]
        ]
        yield Sheet(f"{task}: calibration", ["Confidence", "Decisions", "Mean confidence", "Right"], rows)
    yield _groups("By target group", "target", {**report["groups"], "(all)": report})
    if overlap := report["overlap"]:
        yield f"{overlap['rows']} of the {report['rows']} rows have a text of the run's train or dev rows."
        if overlap["rows"]:
            yield _scores("Without those rows", overlap["tasks_without"])


def _groups(title: str, column: str, groups: Record) -> Sheet:
    # Within one group, the score for telling the groups apart says little.
    tasks = [
        task for task in dict.fromkeys(t for own in groups.values() for t in own["tasks"]) if task != column
    ]
    rows = [
        [
            *(
                name,
                own["rows"],
                *(shown(own["tasks"][task], "f1") if task in own["tasks"] else None for task in tasks),
            ),
            *(_rate(own["false_positives"]), _rate(own["false_negatives"])),
        ]
        for name, own in groups.items()
    ]
    return Sheet(
        title,
        [column, "Rows", *(f"F1, {task}" for task in tasks), "False positives", "False negatives"],
        rows,
    )


def audit_tables(result: Record) -> str:
    blocks: list[Block] = []
    for corpus in result["corpora"]:
        repeats = {(one["split"], one["also_in"]): one["rows"] for one in corpus["overlap"]}
        rows: list[list[Cell]] = [
            [name, own["rows"], own["distinct"], repeats.get((name, "train")), repeats.get((name, "dev"))]
            for name, own in corpus["splits"].items()
        ]
        blocks.append(
            Sheet(corpus["data"], ["Split", "Rows", "Distinct texts", "Also in train", "Also in dev"], rows)
        )
        rows = [
            [task, label, ", ".join(entry["word"] for entry in words)]
            for task, labels in corpus["words"].items()
            for label, words in labels.items()
        ]
        blocks.append(Sheet("The words most tied to each label", ["Task", "Label", "Words"], rows, 3))
    if "shared_words" in result:
        rows = [
            [task, label, one["top"], one["shared"], one["jaccard"]]
            for task, labels in result["shared_words"].items()
            for label, tops in labels.items()
            for one in tops
        ]
        blocks.append(
            Sheet("Words on both corpora's lists", ["Task", "Label", "Top", "Shared", "Jaccard, %"], rows, 2)
        )
        blocks.append(f"{result['shared_texts']} rows of the second corpus have a text of the first.")
    return render(blocks)

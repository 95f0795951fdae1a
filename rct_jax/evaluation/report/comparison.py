"""A comparison of runs as tables for people, or as rows for a spreadsheet."""

import copy
import csv
import io
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rct_jax.data.formats.cells import as_text, guard_formula
from rct_jax.data.formats.sheets import Block, Sheet, render
from rct_jax.errors import UserError
from rct_jax.evaluation.metrics.scores import MEASURES
from rct_jax.evaluation.report.columns import COLUMNS, DEFAULT_COLUMNS, Record, cells_of, paper_figures
from rct_jax.runtime.atomic import output_path

FORMATS = {"text": ".txt", "markdown": ".md", "latex": ".tex", "csv": ".csv", "json": ".json"}
_PAPERS = ("precision", "recall", "f1")
"""The measures that the paper reports."""
_LONGEST_TEXT = 100
"""The most characters of a row's text that a table shows."""
_NAMING_FIELDS = ("section", "task", "model")
"""The fields that begin each line of a CSV file, whatever columns are chosen."""


def comparison_as(result: Record, style: str, cases: int = 0, columns: Sequence[str] | None = None) -> str:
    """Return a comparison as text.

    Args:
        result: What `compare` or `table` returned.
        style: One of the styles of `FORMATS`.
        cases: For each model, how many of the rows that it alone gets right are shown. With 0, no style
            holds the text of any row.
        columns: Names from `COLUMNS`. By default a table has `DEFAULT_COLUMNS`, and a CSV file has all.
    """
    if style == "json":
        return as_text(json.dumps(with_few_texts(result, cases), ensure_ascii=False)) + "\n"
    if style == "csv":
        return _csv(list(_flat(result)), columns)
    blocks = [
        block
        for section in result["sections"]
        for block in _blocks(section, cases, columns or DEFAULT_COLUMNS, notes_float=style == "latex")
    ]
    return render(blocks, style) + "\n"


def with_few_texts(result: Record, cases: int) -> Record:
    """Return a copy of a comparison in which only the first `cases` of each model's cases have their text."""
    result = copy.deepcopy(result)
    for *_, rows in _case_lists(result):
        for case in rows[cases:]:
            case["text"] = None
    return result


def _csv(rows: list[dict[str, Any]], columns: Sequence[str] | None) -> str:
    if not rows:
        return ""
    fields = list(rows[0])
    if columns is not None:
        chosen = dict.fromkeys(field for name in columns for field in COLUMNS[name].csv_fields)
        fields = [*_NAMING_FIELDS, *chosen, "notes", "changed"]
    lines = [fields, *([row[field] for field in fields] for row in rows)]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [guard_formula(as_text(cell)) for cell in line] for line in lines
    )
    return text.getvalue()


def style_of(path: str | os.PathLike[str]) -> str:
    """Return the style in `FORMATS` that the path's suffix stands for."""
    for style, suffix in FORMATS.items():
        if os.fspath(path).lower().endswith(suffix):
            return style
    raise UserError(f"Cannot write {path}: its name must end in {', '.join(FORMATS.values())}.")


def write_comparison(
    result: Record,
    path: str | Path,
    style: str | None = None,
    cases: int = 0,
    columns: Sequence[str] | None = None,
) -> None:
    style = style or style_of(path)
    text = comparison_as(result, style, cases, columns)
    with output_path(path) as draft:
        # Excel reads anything beyond ASCII wrongly unless the file has a byte-order mark.
        draft.write_text(text, encoding="utf-8-sig" if style == "csv" and not text.isascii() else "utf-8")


def _tasks(section: Record) -> list[str]:
    """Return the tasks that were scored in a section or, where none was, the paper's tasks."""
    scored_tasks = [task for system in section["systems"] for task in system["tasks"]]
    paper_tasks = [
        task for system in section["systems"] if system["paper"] for task in system["paper"]["tasks"]
    ]
    return list(dict.fromkeys(scored_tasks or paper_tasks))


def _shown(section: Record, task: str) -> list[Record]:
    """Return the systems that have scores on the task, their own or the paper's."""
    return [system for system in section["systems"] if task in system["tasks"] or paper_figures(system, task)]


def _blocks(section: Record, cases: int, columns: Sequence[str], notes_float: bool) -> Iterator[Block]:
    """Yield a section's table for each task, its legend, its notes and its cases.

    With `notes_float`, each table carries the legend and the notes itself, as it may end on another page.
    """
    notes = [
        *_legend(section, columns),
        *(
            f"{system['name']}: {'; '.join(system['notes'])}."
            for system in section["systems"]
            if system["notes"]
        ),
    ]
    header = ["Model", *(COLUMNS[name].title for name in columns)]
    tasks = _tasks(section)
    for task in tasks:
        title = f"{section['title']}: {task}, in percent"
        if section["rows"]:
            title += f", on {section['rows']} rows"
        systems = _shown(section, task)
        names = [system["name"] for system in systems]
        lines = list(zip(names, *(cells_of(name, systems, task) for name in columns), strict=True))
        yield Sheet(title, header, lines, note=" ".join(notes))
    if not (notes_float and tasks):
        yield from notes
    if cases and tasks:
        for system in section["systems"]:
            yield _cases(system, tasks[0], cases)


def _legend(section: Record, columns: Sequence[str]) -> Iterator[str]:
    """Yield the paragraph that explains these columns of a section's tables, if they need one."""
    scores = [task_scores for system in section["systems"] for task_scores in system["tasks"].values()]
    tests = [task_scores["versus"] for task_scores in scores if task_scores["versus"]]
    sentences = []
    if any(task_scores["f1"]["sd"] is not None for task_scores in scores):
        sentences.append("± is the standard deviation over seeds.")
    if scores and "interval" in columns:
        sentences.append("The 95% interval of F1 is a bootstrap over rows.")
    if tests and "gap" in columns:
        sentences.append(
            f"Gaps are to {section['against']}; * marks p < 0.01 and ^ p < 0.05, over both seeds and rows."
        )
        if any(test["p_seeds"] is None for test in tests):
            sentences.append(
                "Where two models share fewer than two seeds, the test is over rows alone, "
                "so other seeds may give another result."
            )
    elif tests and {"p_seeds", "p_rows"} & set(columns):
        sentences.append(f"Each p tests the gap in F1 to {section['against']}.")
    if "alone_right" in columns and any(task_scores["only_right"] for task_scores in scores):
        sentences.append(
            "Alone right: the rows that a model gets right, of those that all the others get wrong."
        )
    if any(COLUMNS[name].of_paper for name in columns):
        sentences += _about_the_paper(section["systems"])
    if changed := _changed(section):
        sentences.append(f"Changed from the table: {changed}.")
    if note := section.get("note"):
        sentences.append(note)
    if sentences:
        yield " ".join(sentences)


def _about_the_paper(systems: Sequence[Record]) -> Iterator[str]:
    """Yield the sentences that say what the paper's figures are, and which of its rows they come from."""
    paper_rows = {system["name"]: system["paper"]["model"] for system in systems if system["paper"]}
    if paper_rows:
        yield "The paper's figures are from its own setting, with checkpoints chosen on the test split."
    if renamed := [f"{theirs} beside {ours}" for ours, theirs in paper_rows.items() if ours != theirs]:
        yield f"They are of its row {', and of '.join(renamed)}."


def _changed(section: Record) -> str:
    """Return the settings that were changed from the table's definition, as one line."""
    return ", ".join(f"{name} {value}" for name, value in section.get("changed", {}).items())


def _cases(system: Record, task: str, most: int) -> Sheet:
    """Return the table of up to `most` rows that this system alone gets right."""
    only_right = system["tasks"].get(task, {}).get("only_right")
    rows = only_right["rows"][:most] if only_right else []
    others = list(rows[0]["others"]) if rows else []
    lines = [
        [
            row["id"],
            _cut(row["text"]),
            *(", ".join(labels) or "none" for labels in (row["truth"], *row["others"].values())),
        ]
        for row in rows
    ]
    return Sheet(
        f"Only {system['name']} is right on {task}", ["Id", "Text", "Truth", *others], lines, 3 + len(others)
    )


def _cut(text: str | None) -> str | None:
    return text if text is None or len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 3]}..."


def _flat(result: Record) -> Iterator[dict[str, Any]]:
    """Yield a row for each model and task, in fractions. A model with no figure has a row for its notes."""
    for section in result["sections"]:
        tasks = {task: _shown(section, task) for task in _tasks(section)}
        without_figures = [
            system for system in section["systems"] if not any(system in shown for shown in tasks.values())
        ]
        for task, systems in (tasks | {"": without_figures}).items():
            for system in systems:
                scores = system["tasks"].get(task, {})
                figures = paper_figures(system, task) or {}
                yield {
                    **{"section": section["title"], "task": task, "model": system["name"]},
                    "runs": len(scores["f1"]["values"]) if scores else 0,
                    **{
                        f"{name}_{statistic}": scores.get(name, {}).get(statistic)
                        for name in MEASURES
                        for statistic in ("mean", "sd")
                    },
                    "against": section["against"],
                    **{
                        name: (scores.get("versus") or {}).get(name)
                        for name in ("difference", "p_seeds", "p_rows", "p")
                    },
                    "paper_model": system["paper"]["model"] if figures else None,
                    **{f"paper_{name}": figures.get(name) for name in _PAPERS},
                    "notes": "; ".join(system["notes"]),
                    "changed": _changed(section),
                    **dict(
                        zip(
                            ("f1_low", "f1_high"),
                            scores["f1"]["interval"] if scores else [None] * 2,
                            strict=True,
                        )
                    ),
                    "dev_f1": (scores.get("dev_f1") or {}).get("mean"),
                    **{
                        f"auroc_{statistic}": (scores.get("auroc") or {}).get(statistic)
                        for statistic in ("mean", "sd")
                    },
                    "alone_right": scores.get("only_right") and len(scores["only_right"]["rows"]),
                }


def case_rows(result: Record) -> Iterator[dict[str, Any]]:
    """Yield every row that one model alone gets right, with its section, task and model."""
    for section, task, model, rows in _case_lists(result):
        yield from ({"section": section, "task": task, "model": model, **case} for case in rows)


def _case_lists(result: Record) -> Iterator[tuple[str, str, str, list[dict[str, Any]]]]:
    """Yield each list of cases, after its section's title, its task and its model's name."""
    for section in result["sections"]:
        for system in section["systems"]:
            for task, scores in system["tasks"].items():
                if scores["only_right"]:
                    yield section["title"], task, system["name"], scores["only_right"]["rows"]

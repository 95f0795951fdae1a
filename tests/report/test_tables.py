import csv
import io
import json
import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from markdown_it import MarkdownIt
from sklearn.metrics import roc_auc_score

from rct_jax.errors import UserError
from rct_jax.evaluation.metrics.comparison import System, compare_systems
from rct_jax.evaluation.report.columns import COLUMNS, chosen_columns
from rct_jax.evaluation.report.comparison import comparison_as
from tests.scores import TOXIC, noisy

NAME = "=a_b _c_ *d* `e` <i>&lt;|[f](g) \\input{h} 50%$#^~"


@pytest.fixture(scope="module")
def result():
    paper = {"model": "RCT BERT", "tasks": {"toxic": {"precision": 0.829, "recall": 0.828, "f1": 0.827}}}
    systems = [
        System(
            name, {seed: noisy(TOXIC, seed=seed + skill, skill=skill) for seed in (10, 20, 30)}, paper=paper
        )
        for name, skill in ((NAME, 1), ("better", 4))
    ]
    systems[0].notes.append("a note")
    return {
        "sections": [{"title": "# 1", **compare_systems(systems, systems[0], [f"\x1b[2J{NAME}\n猪"] * 203)}]
    }


def test_text_has_the_spread_the_mark_and_the_papers_figures(result):
    f1 = result["sections"][0]["systems"][1]["tasks"]["toxic"]["f1"]
    text = comparison_as(result, "text", 1)
    line = next(line for line in text.splitlines() if line.startswith("better"))
    assert (
        f"{100 * f1['mean']:.1f} ± {100 * f1['sd']:.1f}" in line and " * " in line and line.endswith(" 82.7")
    )
    assert "猪" in text and "\x1b" not in text


def test_markdown_keeps_text_as_text(result):
    tokens = (
        MarkdownIt("commonmark")
        .enable(["table", "strikethrough"])
        .parse(comparison_as(result, "markdown", 1))
    )
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text", "strong_open", "strong_close"} and NAME in [
        child.content for child in inline
    ]
    bold = [text.content for mark, text in pairwise(inline) if mark.type == "strong_open"]
    assert len(bold) == 2 and all(re.fullmatch(r"[\d.]+ ± [\d.]+", cell) for cell in bold)
    assert not any(token.type.startswith("heading") for token in tokens)


def test_latex_keeps_text_as_text(result):
    text = comparison_as(result, "latex")
    assert r"\textbackslash{}input\{h\} 50\%\$\#\textasciicircum{}" in text and r"\input" not in text
    assert {line.count(" & ") for line in text.splitlines() if line.endswith(r"\\")} == {6}
    assert r"{lrrrrrr}" in text and text.isascii()


def test_csv_holds_exact_fractions_and_no_formula(result):
    first, second = csv.DictReader(io.StringIO(comparison_as(result, "csv")))
    toxic = result["sections"][0]["systems"][1]["tasks"]["toxic"]
    assert first["model"] == f"'{NAME}" and first["p"] == "" and first["paper_f1"] == "0.827"
    assert (float(second["f1_mean"]), float(second["p"])) == (toxic["f1"]["mean"], toxic["versus"]["p"])


def test_latex_has_booktabs_rules_the_best_in_bold_and_its_notes_within_the_float(result):
    text = comparison_as(result, "latex", columns=["f1", "paper_f1"])
    assert re.findall(r"\\(?:\w+rule|hline)", text) == [r"\toprule", r"\midrule", r"\bottomrule"]
    (bold_line,) = (line for line in text.splitlines() if r"\textbf" in line)
    assert re.fullmatch(r"better & \\textbf\{[\d.]+ \$\\pm\$ [\d.]+\} & 82.7 \\\\", bold_line)
    assert "a note" in text and "RCT BERT beside better" in text and text.endswith("\\end{table}\n")


def test_the_chosen_columns_come_in_their_order_and_the_legend_explains_only_those(result):
    lines = comparison_as(result, "text", columns=chosen_columns("AUROC, macro-f1")).splitlines()
    assert re.split(r"  +", lines[1]) == ["Model", "AUROC", "Macro F1"]
    assert not any("Gaps" in line or "paper" in line for line in lines)
    header = comparison_as(result, "csv", columns=["auroc"]).splitlines()[0]
    assert header == "section,task,model,auroc_mean,auroc_sd,notes,changed"
    assert comparison_as(result, "csv", columns=chosen_columns("all"))
    assert "Alone right" in comparison_as(result, "text", columns=list(COLUMNS))
    with pytest.raises(UserError, match=r"no column 'aurok'.*auroc"):
        chosen_columns("f1,aurok")


def test_auroc_is_scikit_learns_and_verdicts_have_none():
    runs = {seed: noisy(TOXIC, seed=seed) for seed in (1, 2)}
    verdicts = replace(runs[1], scores=runs[1].scores.round())
    model, llm = compare_systems([System("model", runs), System("llm", {None: verdicts})], None, None)[
        "systems"
    ]
    tasks = [run.by_task["toxic"] for run in runs.values()]
    expected = np.mean([roc_auc_score(task.truth[:, 1], task.scores[:, 1]) for task in tasks])
    assert model["tasks"]["toxic"]["auroc"]["mean"] == pytest.approx(expected)
    assert llm["tasks"]["toxic"]["auroc"] is None


@pytest.mark.parametrize("style", ["text", "markdown", "latex", "json"])
def test_no_rows_text_is_printed_unless_cases_are_asked_for(result, style):
    assert "猪" not in comparison_as(result, style)
    assert "猪" in json.dumps(result, ensure_ascii=False)
    assert comparison_as(result, style, cases=1).count("猪") == 1  # only the better model has cases

"""A task's plain scores hide nothing: the positive class stands alone, and what is undefined says so."""

import numpy as np
import pytest
from sklearn.metrics import log_loss, precision_recall_fscore_support, roc_auc_score

from rct_jax.cli.scores import print_scores
from rct_jax.evaluation.evaluate import report
from rct_jax.evaluation.metrics.comparison import System, compare_systems
from rct_jax.evaluation.metrics.details import details_of
from rct_jax.evaluation.metrics.scored import Scored
from rct_jax.evaluation.report.columns import COLUMNS
from rct_jax.evaluation.report.comparison import write_comparison
from rct_jax.evaluation.report.evaluation import further_tables
from rct_jax.schema import Example, Labels, Task

TOXIC = Task("toxic", ("non_toxic", "toxic"), "", "")
TARGET = Task("target", ("a", "b", "c"), "", "", multi_label=True)


def rows(count):
    return [Example(str(n), str(n)) for n in range(count)]


def scored(task, truth, scores):
    labels = Labels(np.array(truth, np.float32), np.ones((len(truth), 1), bool))
    return Scored.of((task,), rows(len(truth)), labels, np.array(scores))


def binary(truth, toxic):
    return scored(TOXIC, np.eye(2)[truth], np.c_[1 - np.array(toxic), toxic])


def test_the_toxic_class_the_auroc_and_the_loss_equal_scikit_learns():
    random = np.random.default_rng(0)
    truth = (random.random(200) < 0.2).astype(int)
    toxic = 0.3 * truth + 0.7 * random.random(200)
    summary = binary(truth, toxic).summary()["toxic"]
    expected = precision_recall_fscore_support(truth, toxic > 0.5, average="binary")[:3]
    assert [summary["positive"][name] for name in ("precision", "recall", "f1")] == pytest.approx(expected)
    assert summary["auroc"] == pytest.approx(roc_auc_score(truth, toxic))
    assert summary["loss"] == pytest.approx(log_loss(truth, toxic))
    assert summary["undefined"] == summary["positive"]["undefined"] == summary["never_predicted"] == []


def test_a_multi_label_tasks_auroc_and_loss_equal_scikit_learns():
    random = np.random.default_rng(1)
    truth = random.random((90, 3)) < [0.1, 0.3, 0.6]
    scores = random.uniform(0.01, 0.99, (90, 3))
    summary = scored(TARGET, truth, scores).summary()["target"]
    assert summary["auroc"] == pytest.approx(roc_auc_score(truth, scores, average="weighted"))
    assert summary["loss"] == pytest.approx(3 * log_loss(truth.ravel(), scores.ravel()))
    assert summary["positive"] is None


def test_a_model_that_flags_nothing_cannot_hide_behind_the_weighted_f1(capsys):
    result = report(binary([0] * 9 + [1], [0.1] * 10))
    print_scores(result)
    _, _, task, positive, _ = (line.split() for line in capsys.readouterr().out.splitlines())
    assert task[3] == "0.8526"
    assert positive == ["class", "toxic", "n/a", "0.0000", "0.0000", "0.5000", "1"]
    assert result["tasks"]["toxic"]["never_predicted"] == ["toxic"]
    assert result["tasks"]["toxic"]["positive"]["precision"] == 0


def test_a_task_without_a_true_label_is_n_a_in_every_table_and_keeps_its_numbers_in_json(capsys, tmp_path):
    empty = scored(TARGET, np.zeros((4, 3)), np.full((4, 3), 0.1))
    result = report(empty) | details_of(empty, rows(4), None)
    print_scores(result)
    assert capsys.readouterr().out.splitlines()[2].split() == ["target", *["n/a"] * 5, "4"]
    assert further_tables(result).count("n/a") == 5 + 3 * 4
    section = {"title": "", **compare_systems([System("own", {1: empty})], None, None)}
    write_comparison({"sections": [section]}, tmp_path / "table.txt", columns=list(COLUMNS))
    assert (tmp_path / "table.txt").read_text().count("n/a") == 4
    assert [result["tasks"]["target"][name] for name in ("precision", "recall", "f1", "macro_f1")] == [0] * 4


def test_unlabelled_rows_and_tasks_are_left_out():
    values = np.array([[1, 0, 0, 0, 0], [0, 1, 0, 0, 0], [0, 0, 0, 0, 0]], np.float32)
    known = np.array([[True, False], [True, False], [False, False]])
    scores = np.array([[0.9, 0.1, 1, 0, 0], [0.2, 0.8, 1, 0, 0], [0.0, 1.0, 1, 0, 0]])
    ((name, summary),) = Scored.of((TOXIC, TARGET), rows(3), Labels(values, known), scores).summary().items()
    assert (name, summary["f1"], summary["macro_f1"], summary["rows"]) == ("toxic", 1, 1, 2)

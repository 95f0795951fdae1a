"""Every job takes a loaded `Detector` or a name, and a Hugging Face classifier as it takes a run."""

import json
import pickle
import shutil

import numpy as np
import pytest
from sklearn.metrics import f1_score, recall_score

import rct_jax
from rct_jax import Detector, UserError
from rct_jax.config import load_config
from rct_jax.data.formats.output import write_rows
from rct_jax.data.tokens import TruncationStats
from rct_jax.runs.folder import RunFolder
from rct_jax.schema import Example, Labels, label_columns
from rct_jax.training.teacher import Teacher
from tests import tiny
from tests.encoders import checkpoints
from tests.pages import Page
from tests.runs import saved_config

ROWS = [{"text": row["text"][:40], "toxic": row["toxic"]} for row in tiny.sample_rows("test")]
"""Rows that fit one window of the classifier."""
TEXTS = [row["text"] for row in ROWS]
TRUTH = [bool(row["toxic"]) for row in ROWS]


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classifier")
    checkpoints.save(folder, "bert", ("normal", "toxic"))
    return folder


def reference(classifier, texts):
    return checkpoints.reference_logits(classifier, texts).softmax(-1).numpy()[:, 1]


def flagged(detector, texts):
    return [record["tasks"]["toxic"]["label"] == "toxic" for record in detector.in_bulk().predict(texts)]


def test_evaluate_takes_a_loaded_detector_with_its_threshold_and_its_weights(classifier, tmp_path):
    scores = reference(classifier, TEXTS)
    threshold = float(np.sort(scores)[30:32].mean())
    copy = shutil.copytree(classifier, tmp_path / "copy")
    detector = Detector.load(copy, thresholds={"toxic": threshold})
    shutil.rmtree(copy)
    renamed = [{"body": row["text"], "toxic": row["toxic"]} for row in ROWS]
    result = rct_jax.evaluate(detector, renamed, settings={"data.columns": {"text": "body"}})
    assert list(result["tasks"]) == ["toxic"] and result["selected_on"] is None
    assert result["tasks"]["toxic"]["f1"] == pytest.approx(
        f1_score(TRUTH, scores >= threshold, average="weighted")
    )
    assert detector.predict(ROWS[:1])[0]["text"] == TEXTS[0]  # its own settings stay


def test_a_loaded_run_scores_as_its_name_does(quick_run):
    detector = Detector.load(quick_run)
    assert rct_jax.evaluate(detector) == rct_jax.evaluate(quick_run)
    with pytest.raises(UserError, match=r"keeps the runtime\.dtype"):
        rct_jax.evaluate(detector, settings={"runtime.dtype": "bfloat16"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "no test split of its own"),
        ({"data": ROWS, "tune_thresholds": True}, "is not a run"),
        ({"data": ROWS, "asking": True}, "reads no knowledge"),
    ],
)
def test_what_only_a_run_has_is_refused_for_a_classifier(classifier, options, message):
    with pytest.raises(UserError, match=message):
        rct_jax.evaluate(classifier, **options)


def test_a_lazy_detector_reads_no_weights_until_it_scores(quick_run, tmp_path):
    run = shutil.copytree(quick_run, tmp_path / "run")
    weights = bytearray((run / "model.safetensors").read_bytes())
    weights[-1] ^= 1
    (run / "model.safetensors").write_bytes(weights)
    detector = pickle.loads(pickle.dumps(Detector.load(run, lazy=True)))
    assert detector.tasks[0].name == "toxic"
    for use in (lambda: detector.predict("A text."), lambda: Detector.load(run)):
        with pytest.raises(UserError, match="damaged"):
            use()


def test_calibrating_a_classifier_changes_the_detector_and_no_file(classifier, command, tmp_path):
    files = sorted(classifier.iterdir())
    detector = Detector.load(classifier)
    before = flagged(detector, TEXTS)
    record = rct_jax.calibrate(detector, recall=0.7, data=ROWS)["toxic"]["toxic"]
    after = flagged(detector, TEXTS)
    assert after != before and after == list(reference(classifier, TEXTS) >= record["threshold"])
    assert recall_score(TRUTH, after) == record["recall"]["rate"] >= 0.7

    write_rows(data := tmp_path / "rows.jsonl", ROWS)
    done = command("calibrate", classifier, "--recall", 0.7, "--data", data)
    flags = done.stderr.partition("Give predict ")[2].split()[:2]
    printed = command("predict", classifier, "--input", data, flags[0], flags[1]).stdout
    assert [json.loads(line)["tasks"]["toxic"]["label"] == "toxic" for line in printed.splitlines()] == after
    assert sorted(classifier.iterdir()) == files


def test_calibrating_a_loaded_run_gives_what_its_folder_would_store(quick_run, tmp_path):
    run = shutil.copytree(quick_run, tmp_path / "run")
    detector = Detector.load(run)
    result = rct_jax.calibrate(detector, recall=0.9, ask=0.5)
    assert not (run / "thresholds.json").exists() and not (run / "ask.json").exists()
    assert rct_jax.calibrate(run, recall=0.9, ask=0.5) == result
    stored = Detector.load(run)
    assert detector.band == stored.band is not None
    for ours, theirs in zip(detector.tasks, stored.tasks, strict=True):
        assert (ours.thresholds, ours.text_thresholds) == (theirs.thresholds, theirs.text_thresholds)


def test_a_classifiers_words_are_explained_by_leaving_each_out(classifier, tmp_path):
    (record,) = rct_jax.explain(Detector.load(classifier), "you are wrong", output=tmp_path / "page.html")
    scores = reference(classifier, ["you are wrong", "are wrong", "you wrong", "you are"]).astype(float)
    logits = np.log(scores / (1 - scores))
    assert record["tasks"]["toxic"]["scores"]["toxic"] == pytest.approx(scores[0], abs=1e-5)
    assert record["tasks"]["toxic"]["attributions"]["toxic"] == pytest.approx(
        logits[0] - logits[1:], abs=1e-3
    )
    page = Page(tmp_path / "page.html")
    page.assert_inert()
    assert "wrong" in page.texts and str(classifier.parent) not in (tmp_path / "page.html").read_text()


def test_a_runs_labels_can_stand_for_toxic(quick_run):
    plain = Detector.load(quick_run).in_bulk()
    texts = [text[:25] for text in TEXTS]
    outcomes = [record["tasks"]["toxic_type"] for record in plain.predict(texts)]
    label = min({outcome["label"] for outcome in outcomes}, key=[o["label"] for o in outcomes].count)
    derived = Detector.load(quick_run, offensive_labels=f"toxic_type.{label}").in_bulk().predict(texts)
    for record, outcome in zip(derived, outcomes, strict=True):
        assert record["tasks"]["label"] == outcome
        assert record["tasks"]["toxic"]["scores"]["toxic"] == pytest.approx(outcome["scores"][label])
        assert (record["tasks"]["toxic"]["label"] == "toxic") == (outcome["label"] == label)


def test_a_classifier_teaches_its_own_scores_and_leaves_unreadable_rows_their_labels(classifier):
    teacher = Teacher(str(classifier))
    rows = [Example("", text) for text in (*TEXTS[:2], "ეს ტექსტი ქართულია", "ეს ტექსტი")]
    scores = teacher.scores(rows, load_config("demo", {"runtime.dtype": "float32"}), None)
    labels = Labels(np.float32([[0, 1], [0, 0], [0, 1], [0, 0]]), np.array([[True], [False]] * 2))
    values, known = teacher.targets(labels, scores, 0.25)
    first, second = reference(classifier, TEXTS[:2])
    np.testing.assert_allclose(values[:3, 1], [0.75 + first / 4, second, 1], atol=1e-5)
    assert known[:, 0].tolist() == [True, True, True, False] and np.isfinite(values).all()


def test_a_student_of_a_classifier_learns_from_it_and_resumes(classifier, quick_config, command, tmp_path):
    """The labels that the teacher is told to call offensive decide which way the student leans."""
    config = saved_config(quick_config, tmp_path)
    means = {}
    for label in ("normal", "toxic"):
        flags = ["--offensive-labels", label, "--teacher-weight", 1, "--train.evaluate-every", 99]
        done = command("distill", classifier, "--config", config, *flags, "--out", tmp_path / label)
        assert done.returncode == 0, done.stderr
        student = Detector.load(tmp_path / label).in_bulk()
        assert [task.name for task in student.tasks] == ["toxic"] and not student.reads_knowledge
        means[label] = np.nanmean(student.scores(Example("", text) for text in TEXTS)[:, 1])
    teacher_mean = reference(classifier, TEXTS).mean()
    assert (means["toxic"] - means["normal"]) * (2 * teacher_mean - 1) > 0.01
    resumed = rct_jax.distill(
        Detector.load(classifier, offensive_labels=["toxic"]),
        out=tmp_path / "toxic",
        resume=True,
        settings={"train.epochs": 4},
    )
    second = rct_jax.distill(resumed.path, out=tmp_path / "second", settings={"train.max_steps": 1})
    assert RunFolder(second.path).config().distill.offensive_labels is None
    assert resumed.steps == 36 and RunFolder(resumed.path).config().distill.teacher == str(classifier)


def test_chains_take_a_loaded_detector_with_its_threshold(classifier, tmp_path):
    checkpoints.save(tmp_path)
    chain = ["you are wrong", "you are bad"]
    for threshold, expected in ((0, True), (1, False)):
        detector = Detector.load(classifier, thresholds={"toxic": threshold})
        (record,) = rct_jax.ChainScorer.load(tmp_path, detectors=detector).score([chain])
        verdict = record["detectors"][str(classifier)]
        assert verdict["steps"] == pytest.approx(reference(classifier, chain), abs=1e-5)
        assert verdict["flagged"]["steps"] == [expected] * 2


def test_thresholds_outlast_the_naming_of_offensive_labels(classifier, quick_run):
    detector = Detector.load(classifier, thresholds={"toxic": 0.9})
    assert rct_jax.evaluate(detector, ROWS, offensive_labels="toxic")["thresholds"] == {
        "toxic": {"toxic": 0.9}
    }
    with pytest.raises(UserError, match="other offensive labels"):
        rct_jax.evaluate(detector, ROWS, offensive_labels="normal")
    run = Detector.load(quick_run, thresholds={"toxic": 0.9})
    result = rct_jax.evaluate(run, ROWS, offensive_labels="toxic.toxic")
    assert result["thresholds"] == {"toxic": {"toxic": 0.9}}


def test_the_named_labels_choose_a_long_texts_window(quick_run):
    detector = Detector.load(quick_run)
    target = next(task for task in detector.tasks if task.name == "target")
    row = Example("", " ".join(TEXTS[:12]))
    windowed = detector.backend.tokenize([row], TruncationStats())
    line_scores = detector.backend.scores(windowed.table)[:, label_columns(detector.tasks, (target,))]
    windows = [window for window in windowed.cuts[0] if not window.is_sentence]
    best = line_scores[: len(windows)].argmax(0)
    assert len(set(best)) > 1
    for label, line in zip(target.labels, best, strict=True):
        (record,) = detector.with_settings(offensive_labels=f"target.{label}").predict(row.text)
        assert record["window"]["start"] == windows[line].start


def test_a_classifier_refuses_settings_that_it_would_ignore(classifier):
    with pytest.raises(UserError, match="cannot change after training"):
        Detector.load(classifier, settings={"model.max_length": 20})

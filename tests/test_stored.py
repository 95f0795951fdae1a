"""What earlier releases stored must open in this one. The folders in stored/ are never regenerated."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import rct_jax
from rct_jax.config import load_config
from tests.runs import logged
from tests.tiny import sample_rows

STORED = Path(__file__).with_name("stored")


def test_a_run_of_format_1_predicts_what_it_did():
    rows = [json.loads(line) for line in (STORED / "run-format-1-predictions.jsonl").read_text().splitlines()]
    # Repeated to the size of the sample's test split, whose programs are compiled anyway.
    rows = (rows * 14)[:80]
    detector = rct_jax.Detector.load(STORED / "run-format-1")
    predictions = detector.predict([row["text"] for row in rows], [row["knowledge"] for row in rows])
    for row, prediction in zip(rows, predictions, strict=True):
        assert prediction["used_knowledge"] == row["used_knowledge"]
        for name, task in row["tasks"].items():
            assert prediction["tasks"][name]["scores"] == pytest.approx(task["scores"], abs=1e-5)


def test_a_run_of_format_1_resumes(tmp_path):
    run = shutil.copytree(STORED / "run-format-1", tmp_path / "run")
    before = logged(run)
    assert rct_jax.train(out=run, resume=True, settings={"train.epochs": 3}).steps == 27
    assert logged(run)[:18] == before and len(logged(run)) == 27


def test_a_tke_run_of_format_1_has_its_lexicon_and_its_scores(tmp_path, monkeypatch):
    run = shutil.copytree(STORED / "run-format-1-tke", tmp_path / "run")
    predictions = rct_jax.Detector.load(run).predict([row["text"] for row in sample_rows("test")])
    scores = [
        [score for task in p["tasks"].values() for score in task["scores"].values()] for p in predictions
    ]
    np.testing.assert_allclose(
        scores, json.loads((run / "scores/test.json").read_text())["scores"], atol=1e-5
    )
    monkeypatch.setattr("rct_jax.evaluation.results.score_rows", None)
    (system,) = rct_jax.compare(run)["sections"][0]["systems"]
    for name, task in json.loads((run / "test.json").read_text())["tasks"].items():
        assert system["tasks"][name]["f1"]["mean"] == pytest.approx(task["f1"])


def test_a_sweep_of_format_1_resumes(tiny_encoder, tmp_path):
    out = shutil.copytree(STORED / "sweep-format-1", tmp_path / "sweep")
    for name in ("sweep.json", "journal.log", "best.yaml"):
        (out / name).write_text((out / name).read_text().replace("TINY_ENCODER", str(tiny_encoder)))

    def table():
        return list(csv.DictReader((out / "trials.csv").read_text("utf-8-sig").splitlines()))

    before, config = table(), load_config(out / "best.yaml", {"train.seed": 42})
    rct_jax.sweep(config, {"train.seed": [1, 2, 3]}, trials=3, out=out)
    assert table()[:2] == before and [row["state"] for row in table()] == ["COMPLETE"] * 3


def test_an_export_of_format_1_has_its_scores_and_its_threshold():
    rows = [json.loads(line) for line in (STORED / "run-format-1-predictions.jsonl").read_text().splitlines()]
    stored = json.loads((STORED / "export-format-1/thresholds.json").read_text())["tasks"]["toxic"]["toxic"]
    detector = rct_jax.Detector.load(STORED / "export-format-1")
    assert detector.tasks[0].thresholds == (("toxic", stored["threshold"]),)
    for row, prediction in zip(rows, detector.predict(rows), strict=True):
        assert prediction["tasks"]["toxic"]["scores"] == pytest.approx(
            row["tasks"]["toxic"]["scores"], abs=1e-5
        )

"""What earlier releases stored must open in this one. The folders in stored/ are never regenerated."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import rct_jax
from rct_jax.config import load_config
from rct_jax.data.examples import given_examples
from rct_jax.data.tokens import Tally
from tests import tiny
from tests.runs import logged
from tests.tiny import sample_rows

STORED = Path(__file__).with_name("stored")


def assert_same_scores(detector, rows, expected):
    """Earlier releases read a text's first window alone. These runs' are so small that few texts fit one."""
    table = detector.backend.tokenizer(given_examples(rows, None), detector.reads_knowledge, Tally())
    np.testing.assert_allclose(detector.backend.scores(table, None), expected, atol=1e-5)
    for prediction, scores in zip(detector.predict(rows), expected, strict=True):
        assert prediction["window"] or scores_of([prediction])[0] == pytest.approx(scores, abs=1e-5)


def scores_of(rows):
    return [[score for task in row["tasks"].values() for score in task["scores"].values()] for row in rows]


def test_a_run_of_format_1_predicts_what_it_did():
    rows = [json.loads(line) for line in (STORED / "run-format-1-predictions.jsonl").read_text().splitlines()]
    # Repeated to the size of the sample's test split, whose programs are compiled anyway.
    rows = (rows * 14)[:80]
    detector = rct_jax.Detector.load(STORED / "run-format-1")
    assert_same_scores(detector, rows, scores_of(rows))


def test_a_run_of_format_1_resumes(tmp_path):
    run = shutil.copytree(STORED / "run-format-1", tmp_path / "run")
    before = logged(run)
    assert rct_jax.train(out=run, resume=True, settings={"train.epochs": 3}).steps == 27
    assert logged(run)[:18] == before and len(logged(run)) == 27


def test_a_tke_run_of_format_1_has_its_lexicon_and_its_scores(tmp_path, monkeypatch):
    run = shutil.copytree(STORED / "run-format-1-tke", tmp_path / "run")
    scores = json.loads((run / "scores/test.json").read_text())["scores"]
    assert_same_scores(rct_jax.Detector.load(run), sample_rows("test"), scores)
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
    assert_same_scores(detector, rows, scores_of(rows))


@pytest.fixture
def second(tiny_encoder, tmp_path):
    """A copy of what the second release stored, with the encoder where its configs look for it."""
    out = shutil.copytree(STORED / "300fdb0", tmp_path / "stored")
    for path in (*out.rglob("*.yaml"), out / "sweep/sweep.json", out / "sweep/journal.log"):
        path.write_text(path.read_text().replace("TINY_ENCODER", str(tiny_encoder)))
    return out


@pytest.mark.parametrize("name", ["run", "run-no-base", "export", "table/quick/seed-1"])
def test_what_the_second_release_trained_scores_the_same(name):
    stored = STORED / "300fdb0"
    detector, expected = rct_jax.Detector.load(stored / name), stored / name.replace("export", "run")
    scores = json.loads((expected / "scores/test.json").read_text())["scores"]
    assert_same_scores(detector, sample_rows("test"), scores)
    assert bool(detector.tasks[0].thresholds) == (name in ("run", "export"))


@pytest.mark.parametrize("name", ["run", "run-no-base"])
def test_the_command_that_began_a_run_of_the_second_release_takes_the_same_steps(second, tiny_encoder, name):
    config, flags = ("demo", tiny.settings(tiny_encoder)) if name == "run" else (second / "no-base.yaml", {})
    rct_jax.train(config, out=second / name, resume=True, settings=flags | {"train.epochs": 2})
    expected = json.loads((second / "resumed-losses.json").read_text())[name]
    np.testing.assert_allclose(logged(second / name)[9:], expected, rtol=1e-4)


def test_a_sweep_and_a_table_without_a_base_go_on_under_the_defaults_that_they_had(second):
    rct_jax.sweep(
        second / "no-base.yaml", {"train.seed": [1, 2, 3]}, trials=3, out=second / "sweep", keep_best=False
    )
    assert rct_jax.table(second / "table.yaml", out=second / "table", seeds=[1, 2])["missing"] == []
    for new in ("sweep/trials/2", "table/quick/seed-2"):
        assert load_config(second / new / "config.yaml", {"train.seed": 1}) == load_config(
            second / "sweep/trials/0/config.yaml"
        )
    with pytest.raises(rct_jax.UserError, match="holds another sweep"):
        rct_jax.sweep("demo", {"train.seed": [1, 2, 3]}, trials=3, out=second / "sweep")


def test_the_second_releases_knowledge_cache_has_its_answers(second):
    settings = {"model": "tiny", "cache": str(second / "knowledge.sqlite"), "prompts": {"analysis": "{text}"}}
    assert rct_jax.fetch_knowledge("Good morning.", **settings)[0]["knowledge"] == "On Good morning."

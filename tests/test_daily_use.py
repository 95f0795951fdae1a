"""The steps from a spreadsheet to an export in docs/train.md, and what surrounds them."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas
import pytest

import rct_jax
from rct_jax.config import dump_config
from rct_jax.data.formats.output import write_rows
from tests import tiny

PAGE = (Path(__file__).parents[1] / "docs/train.md").read_text()
ROWS = tiny.sample_rows()


@pytest.fixture
def run(quick_run, tmp_path):
    return shutil.copytree(quick_run, tmp_path / "run")


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_from_an_imbalanced_spreadsheet_to_an_export_that_labels_a_new_file(
    quick_config, tmp_path, monkeypatch, command
):
    monkeypatch.chdir(tmp_path)
    rare = [row for at, row in enumerate(ROWS) if not row["toxic"] or at % 4 == 0]
    write_rows(
        "comments.xlsx", [{"Comment": r["text"], "Verdict": "remove" if r["toxic"] else "keep"} for r in rare]
    )
    new = [{"Ticket": f"00{at}", "Comment": row["text"], "empty": "mine"} for at, row in enumerate(ROWS[:30])]
    write_rows("new.xlsx", new)
    small = quick_config.model_copy(
        update={"model": quick_config.model.model_copy(update={"variant": "cls"})}
    )
    Path("small.yaml").write_text(dump_config(small))
    for line in (
        re.search(r"## From a spreadsheet.*?```sh\n(.*?)```", PAGE, re.S)[1].replace("\\\n", "").splitlines()
    ):
        done = command(*shlex.split(line.replace("--config fast", "--config small.yaml"))[1:])
        assert done.returncode == 0, done.stderr

    stored = json.loads(Path("moderator/thresholds.json").read_text())["tasks"]["toxic"]["toxic"]
    assert stored["recall"]["rate"] >= 0.9 and stored["threshold"] != 0.5
    labelled = pandas.read_excel("labelled.xlsx", dtype={"Ticket": str})
    assert labelled[["Ticket", "Comment", "original_empty"]].values.tolist() == [
        list(row.values()) for row in new
    ]
    flagged = labelled["tasks.toxic.scores.toxic"] >= stored["threshold"]
    assert ((labelled["tasks.toxic.label"] == "toxic") == flagged).all()
    mistakes = pandas.read_excel("mistakes.xlsx")
    assert len(mistakes) and mistakes.confidence.is_monotonic_decreasing and "Verdict" in mistakes
    assert (mistakes.true != mistakes.predicted).all()
    held = b"".join(files_of(Path("moderator")).values())
    assert str(tmp_path.parent).encode() not in held and rare[0]["text"].encode() not in held
    assert f"toxic {stored['threshold']:.4g}" in Path("moderator/README.md").read_text()


def test_calibration_changes_decisions_and_no_score(run, command):
    texts = [row["text"] for row in ROWS[:40]]
    before = rct_jax.evaluate(run)
    plain = rct_jax.Detector.load(run).predict(texts)
    chosen = rct_jax.calibrate(run, "toxic_type.hate", recall=1)["toxic_type"]["hate"]
    low = chosen["text_only"]["threshold"]
    assert len(rct_jax.calibrate(run, "target")["target"]) > 1
    after = rct_jax.evaluate(run)
    assert (
        after["thresholds"]["toxic_type"] == {"hate": chosen["threshold"]}
        and after["tasks"]["toxic"] == before["tasks"]["toxic"]
    )
    assert after["tasks"]["toxic_type"]["f1"] != before["tasks"]["toxic_type"]["f1"]
    for old, new in zip(plain, rct_jax.Detector.load(run).predict(texts), strict=True):
        outcome = new["tasks"]["toxic_type"]
        assert outcome["scores"] == old["tasks"]["toxic_type"]["scores"]
        assert (outcome["label"] == "hate") == (outcome["scores"]["hate"] >= low)
    for value, hate in ((0, True), (1, False)):
        printed = command("predict", run, "--text", "a", "--threshold", f"toxic_type.hate={value}").stdout
        assert (json.loads(printed)["tasks"]["toxic_type"]["label"] == "hate") == hate
    command("train", "--out", run, "--resume", "--train.epochs", 4)
    assert json.loads((run / "thresholds.json").read_text())["tasks"]["toxic_type"]["hate"]["aim"] == {
        "recall": 1
    }


def test_bad_input_changes_nothing_in_the_run(run, command, write, tmp_path):
    twins = write("twins.json", [{"text": "the same", "toxic": label} for label in (0, 1)])
    before = files_of(run)
    for words, message in [
        (["calibrate", run, "--precision", 0.9, "--data", twins], "The best is 0.500"),
        (["calibrate", run, "--recall", 90], "from 0 to 1"),
        (["export", run, "--out", run], "not an empty folder"),
        (["export", tmp_path, "--out", tmp_path / "x"], "is not a run"),
        (["predict", run, "--text", "a", "--threshold", "0.5"], "TASK=VALUE"),
    ]:
        done = command(*words)
        assert done.returncode == 2 and message in done.stderr
    assert files_of(run) == before and not (tmp_path / "x").exists()


def test_an_export_opens_by_its_hugging_face_name(quick_run, tmp_path, monkeypatch):
    snapshot = tmp_path / "models--someone--detector/snapshots" / ("a" * 40)
    rct_jax.export(quick_run, snapshot)
    (snapshot.parents[1] / "refs").mkdir()
    (snapshot.parents[1] / "refs/main").write_text("a" * 40)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert rct_jax.Detector.load("someone/detector").predict("a") == rct_jax.Detector.load(quick_run).predict(
        "a"
    )


def test_predict_takes_the_tables_that_train_takes(quick_run):
    detector = rct_jax.Detector.load(quick_run)
    rows = [{k: row[k] for k in ("text", "knowledge")} for row in ROWS[:2]]
    frame = pandas.DataFrame(rows)
    expected = detector.predict(list(frame.text), list(frame.knowledge))
    assert all(
        detector.predict(form) == expected for form in (rows, iter(rows), frame, frame.to_dict("list"))
    )
    assert detector.predict(rows[0])[0]["used_knowledge"]


def test_kept_columns_keep_their_names(quick_run, command, write):
    path = write("rows.csv", ",Text,Target\n7,a,x\n")
    row = json.loads(command("predict", quick_run, "--input", path, "--keep-columns").stdout)
    assert list(row.items())[-2:] == [("Unnamed: 0", "7"), ("Target", "x")] and "Text" not in row


def test_going_on_from_a_run_takes_its_own_tasks_and_language(quick_config, tmp_path, caplog):
    rows = [{"text": row["text"], "mood": "ab"[at % 2], "toxic": at % 2} for at, row in enumerate(ROWS[:12])]
    settings = {"tasks": ["mood"], "data.language": "zh", "train.max_steps": 1}
    first = rct_jax.train(quick_config, train=rows, out=tmp_path / "a", settings=settings).path
    second = rct_jax.train(train=rows, out=tmp_path / "b", settings={"train.init_from": first}).path
    assert rct_jax.RCT.from_run(second).tasks == rct_jax.RCT.from_run(first).tasks
    with caplog.at_level("INFO"):
        rct_jax.train(train=rows, out=tmp_path / "c", settings={"train.init_from": first, "tasks": ["toxic"]})
    assert "Kept from the run: encoder." in caplog.text


def test_going_on_from_a_run_keeps_what_fits_and_says_so(quick_run, tmp_path, caplog):
    old = rct_jax.RCT.from_run(quick_run)
    group = old.tasks[3].labels[1]
    rows = [
        {"text": r["text"], "mood": "ab"[at % 2], "target": [[group], ["0new"]][at % 2]}
        for at, r in enumerate(ROWS[:12])
    ]
    still = {f"train.{part}learning_rate": 1e-30 for part in ("", "head_", "tree_")}
    settings = still | {"train.init_from": quick_run, "tasks": ["mood", "target"], "train.max_steps": 1}
    with caplog.at_level("INFO"):
        new = rct_jax.RCT.from_run(rct_jax.train(train=rows, out=tmp_path, settings=settings).path)
    assert f"Kept from the run: encoder, query, target.{group}." in caplog.text
    assert "Starting anew: mood.a, mood.b, target.0new." in caplog.text
    was, now = ({name: np.asarray(value) for name, value in model.params.items()} for model in (old, new))
    column = sum(len(task.labels) for task in old.tasks[:3]) + 1
    np.testing.assert_allclose(now["heads.kernel"][:, 3], was["heads.kernel"][:, column])
    np.testing.assert_allclose(now["heads.hidden.kernel"][1], was["heads.hidden.kernel"][3])
    np.testing.assert_allclose(now["encoder.layers.1.expand.kernel"], was["encoder.layers.1.expand.kernel"])
    assert not np.allclose(now["heads.hidden.kernel"][0], was["heads.hidden.kernel"][0])


def test_a_words_attribution_is_what_the_log_odds_lose_without_it(quick_run, command):
    record = json.loads(
        command("explain", quick_run, "--text", "you  are 好 today neighbour", "--json").stdout
    )
    assert [(word["text"], word["start"]) for word in record["words"]] == [
        ("you", 0),
        ("are", 5),
        ("好", 9),
        ("today", 11),
        ("neighbour", 17),
    ]
    rows = rct_jax.Detector.load(quick_run).predict(
        ["you are 好 today neighbour", "are 好 today neighbour", "you 好 today neighbour"]
    )
    whole, *without = (
        np.log(scores["toxic"] / scores["non_toxic"])
        for scores in (r["tasks"]["toxic"]["scores"] for r in rows)
    )
    assert record["tasks"]["toxic"]["attributions"]["toxic"][:2] == pytest.approx(
        whole - np.array(without), abs=1e-4
    )

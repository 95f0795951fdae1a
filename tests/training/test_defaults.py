"""What default training, and the commands after it, get right without being asked."""

import json
import shutil
from contextlib import nullcontext
from unittest.mock import Mock

import numpy as np
import pytest
from sklearn import metrics

import rct_jax
from rct_jax.config import DataConfig, apply_overrides, load_config
from rct_jax.data.examples import read_examples
from rct_jax.data.mapping import for_new_rows
from rct_jax.data.splits import load_splits, make_splits
from rct_jax.rct import read_model
from rct_jax.runs.folder import RunFolder
from rct_jax.runtime.devices import Devices
from rct_jax.schema import Labels, Task
from rct_jax.training import resources
from rct_jax.training.dataset import label_splits
from rct_jax.training.objective import objective_of
from tests.runs import logged
from tests.tiny import sample_rows

WORDS = ["the", "and", "you", "are", "not", "that", "this", "with", "for", "they", "have", "was"]


def queue(count, seed):
    """3% are toxic. Those, and twice as many others, hold the word `people`, so no score reaches a half."""
    random = np.random.default_rng(seed)
    rows = []
    for at in range(count):
        words = [*random.choice(WORDS, 5), "people" if at % 100 < 9 else "the"]
        rows.append({"tweet": " ".join(random.permutation(words)), "class": 0 if at % 100 < 3 else 2})
    return rows


@pytest.fixture(scope="module")
def rare(quick_config, tmp_path_factory):
    """Its folder has a name that a glob would misread."""
    folder = tmp_path_factory.mktemp("rare")
    splits = {"train": queue(1000, 0), "dev": queue(400, 1), "test": queue(1000, 2) + queue(1000, 0)[:7]}
    for name, rows in splits.items():
        (folder / f"{name}.json").write_text(json.dumps(rows))
    settings = {
        "data.dir": folder,
        "data.columns": {"text": "tweet", "toxic": "class"},
        "data.labels": {"toxic": {0: "toxic", 1: "toxic", 2: "non_toxic"}},
        "train.log_every": 100,
    }
    return rct_jax.train(quick_config, out=folder / "lr[1]", settings=settings), splits


@pytest.fixture
def copy(rare, tmp_path):
    return shutil.copytree(rare[0].path, tmp_path / "lr[1]")


def test_a_rare_class_is_found_everywhere_by_default(rare, tmp_path):
    result, splits = rare
    rows = splits["test"][:1000]
    found = result.test["tasks"]["toxic"]["positive"]["f1"]
    outcomes = [
        row["tasks"]["toxic"]
        for row in rct_jax.Detector.load(rct_jax.export(result.path, tmp_path / "e")).predict(rows)
    ]
    truth = [row["class"] == 0 for row in rows]
    scores = [outcome["scores"]["toxic"] for outcome in outcomes]
    assert max(scores) < 0.5 and found > 0.3
    assert metrics.f1_score(truth, [outcome["label"] == "toxic" for outcome in outcomes]) == pytest.approx(
        found, abs=0.02
    )
    report = rct_jax.evaluate(result.path)
    assert (report["thresholds"], report["tasks"]["toxic"]["f1"]) == (
        result.test["thresholds"],
        result.test["tasks"]["toxic"]["f1"],
    )
    (system,) = rct_jax.compare(result.path)["sections"][0]["systems"]
    assert system["tasks"]["toxic"]["f1"]["mean"] == pytest.approx(report["tasks"]["toxic"]["f1"])


def test_only_a_task_with_a_rare_class_is_judged_by_average_precision(rare, quick_run):
    assert all(
        dev_tasks["toxic"]["auto"] == dev_tasks["toxic"]["average_precision"]
        for dev_tasks in logged(rare[0].path, "dev", "tasks")
    )
    assert all(
        dev_tasks[task]["auto"] == dev_tasks[task]["f1"]
        for dev_tasks in logged(quick_run, "dev", "tasks")
        for task in ("toxic", "target")
    )


def test_training_texts_stay_out_of_scores_and_thresholds(rare, copy, tmp_path):
    result, splits = rare
    trained = {row["tweet"] for row in splits["train"]}
    recur = sum(row["tweet"] in trained for row in splits["test"])
    assert result.test["left_out"]["trained_on"] == recur >= 7
    assert result.test["rows"] == result.test["tasks"]["toxic"]["rows"] == 1007 - recur
    (copy / "config.yaml").write_text((copy / "config.yaml").read_text().replace("dir: /", "dir: /gone/"))
    shouted = [row | {"tweet": row["tweet"].upper().replace(" ", "  ")} for row in splits["train"][:200]]
    report = rct_jax.evaluate(copy, shouted, errors=tmp_path / "errors.jsonl")
    assert (report["rows"], report["tasks"], report["left_out"]["trained_on"]) == (0, {}, 200)
    assert (tmp_path / "errors.jsonl").read_text()
    with pytest.raises(rct_jax.UserError, match="200 are left out, as the model was trained on their texts"):
        rct_jax.calibrate(copy, data=shouted)


def test_a_known_corpus_also_has_the_score_of_its_published_split(quick_run, tmp_path):
    rows = sample_rows("test")[:20] + sample_rows()[:20]
    (tmp_path / "test.json").write_text(json.dumps(rows))
    report = rct_jax.evaluate(quick_run, f"toxigen:{tmp_path}", tasks="toxic")
    labels = [
        row["tasks"]["toxic"]["label"] == "toxic" for row in rct_jax.Detector.load(quick_run).predict(rows)
    ]
    expected = metrics.f1_score([row["toxic"] for row in rows], labels, average="weighted")
    assert report["rows"] < report["published"]["rows"] == 40
    assert report["published"]["tasks"]["toxic"]["f1"] == pytest.approx(expected)


def test_a_stored_label_map_stays_with_its_column(rare):
    rows = [{"text": f"you and {word}", "label": int(at == 0)} for at, word in enumerate(WORDS[:4])]
    report = rct_jax.evaluate(rare[0].path, rows, settings={"data.columns": {"toxic": "label"}})
    assert report["tasks"]["toxic"]["positive"]["support"] == 1
    with pytest.raises(rct_jax.UserError, match="no column 'lable'"):
        rct_jax.evaluate(rare[0].path, rows, settings={"data.columns": {"toxic": "lable"}})
    with pytest.raises(rct_jax.UserError, match="test split has no column 'lable'"):
        rct_jax.evaluate(rare[0].path, settings={"data.columns": {"toxic": "lable"}})
    stored = DataConfig(columns={"toxic": "score"}, cutoffs={"toxic": 2})
    assert for_new_rows(stored, {"data.columns": {"text": "body"}}).cutoffs == {"toxic": 2}
    assert for_new_rows(stored, {"data.columns": {"Toxic": "flag"}}).cutoffs == {}


def test_new_weights_are_calibrated_to_the_stored_aim(copy, monkeypatch):
    before = rct_jax.calibrate(copy, recall=0.9)["toxic"]["toxic"]
    earlier = (copy / "thresholds.json").read_bytes()
    monkeypatch.setattr("rct_jax.training.loop.signed", Mock(side_effect=[1, 0]))
    assert rct_jax.train(out=copy, resume=True, settings={"train.epochs": 4}).best_step == 128
    after = json.loads((copy / "thresholds.json").read_text())["tasks"]["toxic"]["toxic"]
    assert after["aim"] == {"recall": 0.9} and after["threshold"] != before["threshold"]
    assert after["threshold"] == pytest.approx(
        rct_jax.calibrate(copy, recall=0.9)["toxic"]["toxic"]["threshold"], abs=1e-5
    )
    (copy / "thresholds.json").write_bytes(earlier)
    with pytest.raises(rct_jax.UserError, match="chosen for other weights"):
        rct_jax.Detector.load(copy)
    rct_jax.calibrate(copy, recall=0.9)
    rct_jax.Detector.load(copy)


def test_lost_weights_are_replaced_by_the_best_checkpoint_or_by_none(copy, monkeypatch, tmp_path):
    monkeypatch.setattr("rct_jax.training.loop.signed", Mock(side_effect=[1, 0, 0, 1]))
    rct_jax.train(out=copy, resume=True, settings={"train.epochs": 5})
    best = read_model(RunFolder(copy)).params
    fitted = RunFolder(copy).fitted()
    (copy / "model.safetensors").unlink()
    shipped = RunFolder(rct_jax.export(copy, tmp_path / "export"))
    np.testing.assert_equal(read_model(shipped).params, best)
    assert shipped.fitted() == fitted != {}
    shutil.rmtree(copy / "checkpoints/128")
    with pytest.raises(rct_jax.UserError, match="no checkpoint has its best step, 128"):
        rct_jax.export(copy, tmp_path / "other")


@pytest.fixture
def config_of(monkeypatch):
    """What a job would be trained under."""
    monkeypatch.setattr("rct_jax.training.api.run_job", lambda config, *_: config)


def test_new_work_inherits_class_weights_and_precision_but_no_foreign_map(copy, config_of, tmp_path):
    changes = {"train.class_weights": "balanced", "runtime.dtype": "tensorfloat32"}
    RunFolder(copy).write_config(apply_overrides(RunFolder(copy).config(), changes))
    settings = {"train.init_from": copy, "data.train": "more.csv", "data.columns": {"toxic": "label"}}
    config = rct_jax.train(settings=settings, out=tmp_path / "a")
    assert (config.train.class_weights, config.data.labels) == ("balanced", {})
    assert rct_jax.distill(copy, out=tmp_path / "b").runtime.dtype == "tensorfloat32"
    RunFolder(copy).write_config(apply_overrides(RunFolder(copy).config(), {"runtime.dtype": "bfloat16"}))
    assert rct_jax.distill(copy, out=tmp_path / "c").runtime.dtype == "auto"


def test_the_model_is_trained_on_rows_whose_knowledge_is_missing_evenly(quick_config):
    rows = [
        row | {"knowledge": None if row["toxic"] and at % 3 else "An analysis."}
        for at, row in enumerate(sample_rows())
    ]
    splits = make_splits(list(read_examples(rows)), None, None, quick_config.data)
    config = apply_overrides(quick_config, {"tasks": ["toxic"]})
    run_resources = resources.Resources(Devices.local(), splits)
    feed = run_resources.setup(config, run_resources.model(config)).loader
    toxic = run_resources.dataset(config).train.labels.values[:, 1] > 0
    has = feed._has_knowledge
    assert 0.2 < has[toxic].mean() == pytest.approx(has[~toxic].mean(), abs=0.01)


def test_an_unknown_label_has_no_weight_in_the_loss(quick_config):
    labels = Labels(np.array([[1, np.nan], [0, 1]], np.float32), np.ones((2, 1), bool))
    objective = objective_of(labels, (Task("target", ("a", "b"), "", "", True),), quick_config.train)
    assert objective.present.tolist() == [[1, 0], [0, 1]] and objective.absent.tolist() == [[0, 0], [1, 0]]


def test_the_demos_rows_give_no_cause_for_a_warning(caplog):
    config = load_config("demo")
    dataset = label_splits(config, load_splits(config.data))
    assert dataset.balanced == dataset.train.rows and not [
        record for record in caplog.records if record.levelname == "WARNING"
    ]
    assert not dataset.texts.trained_on(dataset.test.rows).any()


def test_a_checkpoint_that_an_earlier_release_saved_under_such_a_name_is_restored(rare, copy, monkeypatch):
    saved = RunFolder(rare[0].path).checkpoints.latest()
    checkpoints = RunFolder(copy).checkpoints
    with monkeypatch.context() as earlier:
        earlier.setattr("rct_jax.runs.checkpoints._plainly_named", nullcontext)
        checkpoints.save(1, saved)
    assert checkpoints.steps() == [1]
    np.testing.assert_equal(checkpoints.latest(), saved)


def test_a_run_reads_the_script_that_it_was_trained_on(quick_config, tmp_path):
    rows = [row | {"text": f"{row['text'][:12]} ну и ну, вот это да"} for row in sample_rows()]
    rct_jax.train(quick_config, train=rows, out=tmp_path, settings={"train.max_steps": 1})

    def unscored():
        return [
            row["unscored"] for row in rct_jax.Detector.load(tmp_path).predict(["a вот это да", "a 你好"])
        ]

    assert unscored() == [None, "the model cannot read the Han script"]
    stored = json.loads((tmp_path / "run.json").read_text())
    del stored["coverage"]  # as in a run of an earlier release
    (tmp_path / "run.json").write_text(json.dumps(stored))
    assert all(unscored())
    rct_jax.train(train=rows, out=tmp_path, resume=True)
    assert unscored()[0] is None

import json
import shutil
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pandas
import pytest
from sklearn.metrics import f1_score

import rct_jax
from rct_jax.data.corpora import SAMPLE_FOLDER
from rct_jax.encoders.pretrained import load_encoder
from rct_jax.rct import read_model
from rct_jax.runs.folder import RunFolder
from rct_jax.training.validation import Validator
from tests import tiny
from tests.runs import assert_same_course, dev_scores, logged


def test_the_loss_falls_and_the_model_fits_its_rows(quick_config, tmp_path):
    settings = {"train.epochs": 25, "train.evaluate_every": 225, "train.learning_rate": 1e-2}
    rct_jax.train(quick_config, out=tmp_path, settings=settings)
    losses = logged(tmp_path)
    assert np.mean(losses[-9:]) < 0.7 * np.mean(losses[:9])
    predictions = rct_jax.Detector.load(tmp_path).predict(rows := tiny.sample_rows())
    flagged = [prediction["tasks"]["toxic"]["label"] == "toxic" for prediction in predictions]
    assert f1_score([row["toxic"] for row in rows], flagged, average="weighted") > 0.85


def test_a_run_logs_the_marginal_error_and_evaluates_to_its_test_score(tiny_run):
    assert logged(tiny_run, field="step") == list(range(1, 19))
    assert all(0 < error < 0.1 for error in logged(tiny_run, field="marginal_error"))
    assert rct_jax.evaluate(tiny_run) == json.loads((tiny_run / "test.json").read_text())


def test_another_seed_takes_another_course(quick_config, quick_run, tmp_path):
    rct_jax.train(quick_config, out=tmp_path, settings={"train.seed": 1, "train.max_steps": 1})
    assert abs(logged(tmp_path)[0] - logged(quick_run)[0]) > 1e-3


def test_accumulation_and_rematerialisation_change_nothing(quick_config, quick_run, tmp_path):
    rct_jax.train(quick_config, out=tmp_path, settings={"train.micro_batches": 3, "runtime.remat": True})
    assert_same_course(tmp_path, quick_run)


def test_bfloat16_training_follows_float32_and_keeps_float32_weights(quick_config, quick_run, tmp_path):
    rct_jax.train(quick_config, out=tmp_path, settings={"runtime.dtype": "bfloat16"})
    assert 1e-5 < np.abs(np.subtract(logged(tmp_path), logged(quick_run))).max() < 0.05
    assert {weight.dtype for weight in read_model(RunFolder(tmp_path)).params.values()} == {
        np.dtype("float32")
    }


def test_frozen_layers_stay_and_their_cache_changes_nothing(quick_config, tiny_encoder, tmp_path, caplog):
    def run(name, **settings):
        caplog.clear()
        with caplog.at_level("INFO"):
            rct_jax.train(quick_config, out=tmp_path / name, settings={"train.frozen_layers": 1, **settings})
        return "Computing frozen features" in caplog.text or "are computed again" in caplog.text

    run("plain")
    weights = read_model(RunFolder(tmp_path / "plain")).params
    for name, before in load_encoder(str(tiny_encoder)).params.items():
        assert np.array_equal(weights[f"encoder.{name}"], before) != name.startswith("layers.1."), name

    cached = {"train.feature_cache": tmp_path / "features"}
    assert run("cached", **cached)
    assert_same_course(tmp_path / "cached", tmp_path / "plain")
    cached["train.max_steps"] = 1
    assert not run("again", **cached, **{"train.seed": 5})
    (file,) = (tmp_path / "features").glob("*.f32")
    file.write_bytes(file.read_bytes()[:-100])
    assert run("mended", **cached)
    assert run("other rows", **cached, **{"data.seed": 1})


def test_training_stops_early_and_keeps_the_best_weights(quick_config, tmp_path, monkeypatch):
    scores = iter([0.3, 0.6, 0.5, 0.6, 0.9])
    seen = []

    def scripted(self, params):
        seen.append(np.array(params["heads.bias"]))
        return dev_scores(next(scores))

    monkeypatch.setattr(Validator, "dev", scripted)
    result = rct_jax.train(
        quick_config, out=tmp_path, settings={"train.evaluate_every": 2, "train.patience": 2}
    )
    assert (result.steps, result.best_step, result.dev_f1) == (8, 4, 0.6)
    np.testing.assert_array_equal(read_model(RunFolder(tmp_path)).params["heads.bias"], seen[1])


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_last_good_checkpoint(
    quick_config, quick_run, tmp_path
):
    run = shutil.copytree(quick_run, tmp_path / "run")
    before = RunFolder(run).checkpoints.latest()
    wild = {"train.epochs": 9, "train.learning_rate": 1e30, "train.checkpoint_every": 1}
    with pytest.raises(rct_jax.TrainingError, match=r"not finite.*step 27 is kept"):
        rct_jax.train(quick_config, out=run, resume=True, settings=wild)
    np.testing.assert_equal(RunFolder(run).checkpoints.latest(), before)


def test_dicts_and_data_frames_train_and_evaluate_as_files_do(quick_config, tmp_path):
    frame = pandas.DataFrame(tiny.sample_rows("test"))
    files = {s: SAMPLE_FOLDER / f"{s}.jsonl" for s in ("train", "test")}
    expected = rct_jax.train(quick_config, **files, out=tmp_path / "files")
    result = rct_jax.train(quick_config, train=tiny.sample_rows(), test=frame, out=tmp_path / "memory")
    assert_same_course(result.path, expected.path, 0)
    assert expected.test == result.test == rct_jax.evaluate(result.path, frame)


def test_a_users_own_task_is_trained_and_predicted(quick_config, tmp_path):
    rows = [{"text": row["text"], "mood": "cross" if row["toxic"] else "calm"} for row in tiny.sample_rows()]
    task = {"name": "mood", "question": "How does the writer feel?", "definition": "Calm or cross."}
    rct_jax.train(quick_config, train=rows, out=tmp_path, settings={"tasks": [task], "train.max_steps": 2})
    (prediction,) = rct_jax.Detector.load(tmp_path).predict("hello", knowledge="unused")
    assert (
        set(prediction["tasks"]["mood"]["scores"]) == {"calm", "cross"} and not prediction["used_knowledge"]
    )


def test_choosing_on_the_test_split_is_labelled(quick_config, tmp_path):
    result = rct_jax.train(
        quick_config, out=tmp_path, settings={"train.select_on": "test", "train.max_steps": 2}
    )
    assert result.test["selected_on"] == rct_jax.evaluate(tmp_path)["selected_on"] == "test"
    assert result.dev_f1 == pytest.approx(np.mean([task["f1"] for task in result.test["tasks"].values()]))


def test_trackers_get_the_metrics(quick_config, tmp_path, monkeypatch):
    wandb = SimpleNamespace(init=Mock(), Error=OSError, __spec__=object())
    monkeypatch.setitem(sys.modules, "wandb", wandb)
    rct_jax.train(
        quick_config,
        out=tmp_path,
        settings={"runtime.trackers": ["tensorboard", "wandb"], "train.max_steps": 3},
    )
    sent = [call.args[0] for call in wandb.init.return_value.log.call_args_list]
    assert [numbers["train/loss"] for numbers in sent[:-1]] == logged(tmp_path)
    assert sent[-1]["dev/tasks/toxic/rows"] == 30

    rct_jax.train(out=tmp_path, resume=True, settings={"train.max_steps": 4})
    first, second = (call.kwargs for call in wandb.init.call_args_list)
    assert first["id"] == second["id"] and second["resume"] == "allow"


def test_tensorboard_is_told_to_drop_the_steps_that_are_taken_again(quick_config, tmp_path):
    from tensorboardX.proto.event_pb2 import Event

    settings = {"runtime.trackers": ["tensorboard"], "train.max_steps": 3, "train.checkpoint_every": 2}
    rct_jax.train(quick_config, out=tmp_path, settings=settings)
    (tmp_path / "tensorboard").rename(tmp_path / "earlier")
    RunFolder(tmp_path).checkpoints.drop(3)
    rct_jax.train(out=tmp_path, resume=True)
    data = b"".join(path.read_bytes() for path in sorted((tmp_path / "tensorboard").iterdir()))
    events = []
    while data:  # records of a length, a checksum, an event and another checksum
        size = int.from_bytes(data[:8], "little")
        events = [*events, Event.FromString(data[12 : 12 + size])]
        data = data[16 + size :]
    assert [event.step for event in events if event.HasField("session_log")] == [3]
    losses = [v.simple_value for event in events for v in event.summary.value if v.tag == "train/loss"]
    assert losses == pytest.approx(logged(tmp_path)[2:])

import json

import numpy as np
import pytest
from transformers import AutoModelForSequenceClassification, pipeline

import rct_jax
from rct_jax.exports import classifier
from tests.encoders import checkpoints

TEXTS = ["no", "You are a Fool.", "is it [SEP] or </s>", "what a day it was, and then some", "ok then"]
CLS = {"variant": "cls", "max_length": 40, "head_width": 7}


def piped(folder, labels, batch_size):
    found = pipeline("text-classification", model=str(folder))(TEXTS, top_k=None, batch_size=batch_size)
    return [[{own["label"]: own["score"] for own in row}[label] for label in labels] for row in found]


@pytest.mark.parametrize("kind", ["roberta", "distilbert", "albert", "deberta-v3"])
def test_the_pipeline_gives_the_runs_scores(kind, saved, scores_of, tmp_path):
    checkpoints.save(tmp_path / "encoder", kind)
    checkpoints.edit_config(tmp_path / "encoder", cache_dir=str(tmp_path), _name_or_path=str(tmp_path))
    run = saved(tmp_path / "encoder", **CLS, encoder_layers=2, lowercase=True)
    out = rct_jax.export(run, tmp_path / "out", format="transformers")
    _, loading = AutoModelForSequenceClassification.from_pretrained(out, output_loading_info=True)
    assert not any(loading.values())
    # Where SentencePiece holds a special token as a piece, it is the cleaning that breaks it up.
    plain = [0, 1, 3, 4] if kind in ("albert", "deberta-v3") else slice(None)
    expected = scores_of(run, TEXTS)["toxic"][plain]
    assert np.ptp(expected[:, 0]) > 1e-3
    for batch_size in (1, 2, 5):
        np.testing.assert_allclose(
            np.array(piped(out, ("no", "yes"), batch_size))[plain], expected, atol=1e-5
        )
    assert not [path for path in out.iterdir() if str(tmp_path).encode() in path.read_bytes()]


def test_a_multi_label_task_under_a_template(tiny_encoder, saved, scores_of, tmp_path, command):
    run = saved(tiny_encoder, **CLS, template="she said {text} to me")
    done = command("export", run, "--out", tmp_path / "out", "--format", "transformers", "--task", "about")
    assert done.returncode == 0 and "For toxic, kind, give --task" in done.stderr
    np.testing.assert_allclose(piped(tmp_path / "out", "wxyz", 3), scores_of(run, TEXTS)["about"], atol=1e-5)
    assert "**Long texts.** The model reads 40 tokens" in (tmp_path / "out/README.md").read_text()


def test_a_trained_run_keeps_its_labels_and_its_threshold(quick_config, tmp_path):
    settings = {"model.variant": "cls", "tasks": ["toxic"], "train.epochs": 1}
    run = rct_jax.train(quick_config, settings=settings, out=tmp_path / "run").path
    chosen = rct_jax.calibrate(run, recall=0.9)["toxic"]["toxic"]["threshold"]
    out = rct_jax.export(run, tmp_path / "out", format="transformers")
    assert json.loads((out / "config.json").read_text())["id2label"] == {"0": "non_toxic", "1": "toxic"}
    assert json.loads((out / "thresholds.json").read_text())["tasks"] == {
        "toxic": {"toxic": {"threshold": chosen}}
    }


@pytest.mark.parametrize(
    ("kind", "settings", "cause"),
    [
        ("bert", {"variant": "prompt"}, "distill RUN --model.variant cls"),
        ("bert", {"head_width": 25}, "only as wide as its encoder"),
        ("modernbert", {}, "another kind of head"),
    ],
)
def test_what_has_no_such_form_is_sent_to_onnx(kind, settings, cause, saved, tmp_path, command):
    checkpoints.save(tmp_path / "encoder", kind)
    run = saved(tmp_path / "encoder", **CLS | settings)
    done = command("export", run, "--out", tmp_path / "out", "--format", "transformers")
    assert done.returncode == 2 and cause in done.stderr and "--format onnx" in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["encoder", "run"]


def test_an_export_that_scores_otherwise_is_not_written(tiny_encoder, saved, tmp_path, monkeypatch):
    run, head = saved(tiny_encoder, **CLS), classifier._head
    shifted = {"head.output.bias": np.float32([0, 0.002])}
    monkeypatch.setattr(
        classifier, "_head", lambda *given: {k: v + shifted.get(k, 0) for k, v in head(*given).items()}
    )
    with pytest.raises(rct_jax.UserError, match="differ from the run's"):
        rct_jax.export(run, tmp_path / "out", format="transformers")
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--format", "torch"], "rct, transformers, onnx"),
        (["--format", "onnx", "--task", "toxic"], "--task is for --format transformers"),
        (["--format", "transformers", "--task", "toxik"], "Did you mean 'toxic'"),
    ],
)
def test_wrong_flags(flags, cause, tiny_encoder, saved, tmp_path, command):
    done = command("export", saved(tiny_encoder, **CLS), "--out", tmp_path / "out", *flags)
    assert done.returncode == 2 and cause in done.stderr

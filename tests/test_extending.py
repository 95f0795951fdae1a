"""The model as a Flax module, and the examples of docs/extend.md, which are run as they stand there."""

import json
from pathlib import Path

import jax
import numpy as np
import optax
import pytest
import transformers as hf
from flax import nnx

import rct_jax
from rct_jax.encoders import registry
from rct_jax.inference.classifier import Classifier
from tests import tiny
from tests.encoders import checkpoints
from tests.pages import example
from tests.runs import logged

PAGE = (Path(__file__).parents[1] / "docs/extend.md").read_text()
ROWS = tiny.sample_rows()[:8]
TEXTS = [" ".join(row["text"].split()[:3]) for row in ROWS]
KNOWLEDGE = [row["knowledge"] for row in ROWS]
LABELS = np.array([row["toxic"] for row in ROWS])
SMALL = {"model.max_length": 16, "model.width": 8, "model.head_width": 7, "model.encoder_layers": 1}


def toxicity(run):
    predictions = rct_jax.Detector.load(run).predict(TEXTS, KNOWLEDGE)
    return [prediction["tasks"]["toxic"]["scores"]["toxic"] for prediction in predictions]


@pytest.mark.parametrize(
    ("kind", "variant"), [("roberta", "rct"), ("modernbert", "no_tree"), ("deberta-v3", "prompt")]
)
def test_a_step_of_ones_own_learns_and_the_saved_model_predicts_the_same(tmp_path, kind, variant):
    checkpoints.save(tmp_path / "encoder", kind)
    settings = SMALL | {"model.variant": variant, "model.max_length": 16}
    model = rct_jax.RCT.from_encoder(
        tmp_path / "encoder", tasks=["toxic"], rngs=nnx.Rngs(0), settings=settings
    )
    batch = model.pack(TEXTS, KNOWLEDGE)
    before = model.params
    optimizer = nnx.Optimizer(model, optax.adamw(3e-3), wrt=nnx.Param)

    @nnx.jit
    def step(model, optimizer, batch, labels):
        def loss(model):
            logits = model(batch).logits["toxic"]
            return optax.softmax_cross_entropy_with_integer_labels(logits[: len(labels)], labels).mean()

        value, gradients = nnx.value_and_grad(loss)(model)
        optimizer.update(model, gradients)
        return value

    losses = [step(model, optimizer, batch, LABELS) for _ in range(40)]
    assert losses[-1] < losses[0] / 2
    assert all(np.any(model.params[name] != before[name]) for name in before if name.endswith(".kernel"))
    model.save(tmp_path / "run")
    scores = np.array(toxicity(tmp_path / "run"))
    expected = -np.log(np.where(LABELS, scores, 1 - scores)).mean()
    assert step(model, optimizer, batch, LABELS) == pytest.approx(expected, abs=1e-5)
    with pytest.raises(rct_jax.UserError, match="already holds a run"):
        model.save(tmp_path / "run")
    with pytest.raises(rct_jax.UserError, match="saved model"):
        rct_jax.train(out=tmp_path / "run", resume=True)


def test_a_loaded_model_has_the_detectors_scores_and_gives_its_intermediates(tiny_run):
    model = rct_jax.RCT.from_run(tiny_run)
    batch = model.pack(TEXTS, KNOWLEDGE)
    output = nnx.jit(lambda model, batch: model(batch, intermediates=True))(model, batch)
    np.testing.assert_allclose(jax.nn.softmax(output.logits["toxic"])[:, 1], toxicity(tiny_run), atol=1e-5)
    assert output.features.shape == (2, 8, 4, 6, 12) and output.hidden.shape == (len(output.owner), 20)
    np.testing.assert_allclose(output.plan.sum((2, 3)), 1, atol=1e-3)
    assert (np.bincount(output.owner + 1)[1:9] > 6).all()


def test_train_and_eval_switch_dropout_and_each_call_draws_anew(quick_run, capsys):
    model = rct_jax.RCT.from_run(quick_run)
    batch = model.pack(TEXTS)
    scores = nnx.jit(lambda model, batch: model(batch).scores)
    first = scores(model, batch)
    model.train()
    dropped = [scores(model, batch) for _ in range(2)]
    model.eval()
    np.testing.assert_array_equal(scores(model, batch), first)
    assert np.abs(dropped[0] - first).max() > 1e-3 and np.abs(dropped[0] - dropped[1]).max() > 1e-3
    nnx.display(model)
    assert "BertLayer" in capsys.readouterr().out


def test_the_docs_own_loop(quick_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example("Your own loop", PAGE, run=quick_run, texts=TEXTS * 5, labels=np.tile(LABELS, 5))
    errors = [np.abs(toxicity(run) - LABELS).mean() for run in (quick_run, "runs/mine")]
    assert errors[1] < errors[0]


def test_the_docs_own_head_reads_each_text_alone_and_trains_the_encoder(quick_run):
    namespace = example("Your own head", PAGE, run=quick_run, width=20, texts=TEXTS)
    model = namespace.model
    vectors = rct_jax.Detector.load(quick_run).embed(TEXTS)
    np.testing.assert_allclose(namespace.severities[:8], model.head(vectors)[:, 0], atol=1e-5)
    gradient_of = nnx.jit(nnx.grad(lambda model, batch: model(batch).sum()))
    gradients = gradient_of(model, model.rct.pack(TEXTS))
    assert sum(np.any(leaf) for leaf in jax.tree.leaves(gradients["rct"])) > 10


def test_the_docs_own_loss_and_callback(quick_config, quick_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = example("Your own loss", PAGE, config=quick_config)
    run = namespace.result.path
    assert logged(run, field="task_losses")[0] == pytest.approx(logged(quick_run, field="task_losses")[0])
    assert logged(run)[0] > logged(quick_run)[0] + 1e-4
    assert namespace.history == logged(run, "dev", "mean_f1")
    with pytest.raises(rct_jax.UserError, match="trained with my_loss, not the default loss"):
        rct_jax.train(out=run, resume=True)


def test_a_callback_sees_the_model_and_can_stop_a_run_that_then_resumes(quick_config, quick_run, tmp_path):
    seen = {}

    def watch(event):
        if event.split == "dev":
            seen[event.step] = event.model().params
        elif event.step == 4:
            event.stop()

    result = rct_jax.train(quick_config, out=tmp_path, callbacks=[watch])
    assert result.steps == 5 and list(seen) == [5] and result.test
    np.testing.assert_equal(*jax.device_get((seen[5], rct_jax.RCT.from_run(tmp_path).params)))
    rct_jax.train(out=tmp_path, resume=True)
    assert logged(tmp_path) == logged(quick_run)


def test_a_loss_of_the_wrong_shape_is_named(quick_config, tmp_path):
    with pytest.raises(rct_jax.UserError, match=r"one for each of 32 rows, not \(32, 2\)"):
        rct_jax.train(quick_config, out=tmp_path, loss=lambda model, output, targets: output.logits["toxic"])
    with pytest.raises(rct_jax.UserError, match="one array, not NoneType"):
        rct_jax.train(quick_config, out=tmp_path, loss=lambda model, output, targets: None)
    assert rct_jax.train(quick_config, out=tmp_path, settings={"train.max_steps": 1}).steps == 1


def test_a_slip_with_the_module_or_a_family_is_named(quick_run):
    class Bare(rct_jax.encoders.BertSpec):
        size: int

    class Empty(rct_jax.encoders.EncoderSpec): ...

    model = rct_jax.RCT.from_run(quick_run)
    for slip, advice in [
        (lambda: model(["a text"]), r"model\.pack"),
        (lambda: model.save(quick_run), "new folder"),
        (lambda: rct_jax.RCT.from_encoder("any", tasks=["toxic"], rngs=0), r"nnx\.Rngs"),
        (lambda: rct_jax.register_encoder("bare", Bare), "@dataclass"),
        (lambda: rct_jax.register_encoder("empty", Empty), "must define from_config, make_layer, names"),
    ]:
        with pytest.raises(rct_jax.UserError, match=advice):
            slip()


def test_the_docs_own_encoder_serves_a_classifier_and_rct(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_FAMILIES", dict(registry._FAMILIES))
    checkpoints.save(tmp_path / "electra", "electra", embedding_size=10)
    example("Your own encoder", PAGE)
    classifier = Classifier(tmp_path / "electra")
    expected = checkpoints.reference_logits(tmp_path / "electra", TEXTS)
    np.testing.assert_allclose(classifier.scorer(classifier.tokenizer(TEXTS)), expected, atol=1e-4)

    checkpoints.save(tmp_path / "bare", "electra", builder=hf.AutoModelForPreTraining, embedding_size=10)
    settings = SMALL | {"model.variant": "cls"}
    rct_jax.RCT.from_encoder(tmp_path / "bare", tasks=["toxic"], rngs=nnx.Rngs(0), settings=settings).save(
        tmp_path / "run"
    )
    assert json.loads((tmp_path / "run/run.json").read_text())["encoder"]["embedding_width"] == 10
    assert rct_jax.RCT.from_run(tmp_path / "run").spec.encoder.embedding_width == 10
    del registry._FAMILIES["electra"]
    with pytest.raises(rct_jax.UserError, match=r"is of type electra.*register_encoder"):
        rct_jax.Detector.load(tmp_path / "run")


@pytest.mark.parametrize(("kind", "frozen"), [("albert", 3), ("deberta", 1), ("modernbert", 3)])
@pytest.mark.slow
def test_other_families_train_on_frozen_features_and_open_with_their_scores(
    quick_config, tmp_path, kind, frozen
):
    checkpoints.save(tmp_path / "encoder", kind)
    settings = {
        "model.encoder": tmp_path / "encoder",
        "model.variant": "prompt",
        "train.max_steps": 2,
        "train.frozen_layers": frozen,
        "train.feature_cache": tmp_path / "features",
    }
    trained = tiny.sample_rows()[:24]
    rows = tiny.sample_rows()[24:48]
    result = rct_jax.train(
        quick_config, train=trained, dev=rows, test=rows, out=tmp_path / "run", settings=settings
    )
    # The dev rows were scored from the features, and the test rows from the tokens.
    dev = logged(result.path, "dev", "tasks")[[1, 2].index(result.best_step)]
    assert dev["toxic"]["loss"] == pytest.approx(result.test["tasks"]["toxic"]["loss"], abs=1e-5)
    assert rct_jax.evaluate(result.path, rows) == result.test


def test_layers_that_share_weights_cannot_be_frozen_in_part(quick_config, tmp_path):
    checkpoints.save(tmp_path / "encoder", "albert")
    settings = {"model.encoder": tmp_path / "encoder", "model.variant": "cls", "train.frozen_layers": 1}
    with pytest.raises(rct_jax.UserError, match="Freeze 0 of them, or all 3"):
        rct_jax.train(quick_config, out=tmp_path / "run", settings=settings)

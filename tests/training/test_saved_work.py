"""Work that a run does once or not at all, which changes no result: frozen layers, and unused embeddings."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import jax
import numpy as np
import pytest

import rct_jax
from rct_jax.config import apply_overrides, load_config
from rct_jax.data.tasks import TOXIC
from rct_jax.encoders.encoder import frozen_count
from rct_jax.encoders.pretrained import load_encoder
from rct_jax.model.spec import ModelSpec
from rct_jax.rct import read_model
from rct_jax.runs.folder import RunFolder
from rct_jax.training import features
from rct_jax.training.loader import DataLoader
from rct_jax.training.state import WORDS
from tests import tiny
from tests.runs import assert_same_course, assert_same_state, logged

pytestmark = pytest.mark.slow  # these train models of their own


@pytest.fixture
def full_disk(monkeypatch):
    """Features then have no room anywhere, so each step computes its own."""

    def fill():
        monkeypatch.setattr(features, "MEMORY", 0)
        monkeypatch.setattr(features.shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))

    return fill


@pytest.mark.parametrize(
    ("variant", "frozen", "knowledge"),
    [("no_tree", "half", "half"), ("no_tree", 0, 1), ("no_tree", 2, 1), ("pair", 1, None)],
)
def test_features_change_no_step(quick_config, tmp_path, full_disk, said, variant, frozen, knowledge):
    settings = {"model.variant": variant, "model.max_length": 24, "model.knowledge_layers": knowledge}
    config = apply_overrides(quick_config, settings | {"train.frozen_layers": frozen, "train.epochs": 2})
    rct_jax.train(config, out=tmp_path / "kept")
    assert "too little room" not in said.text
    full_disk()
    rct_jax.train(config, out=tmp_path / "computed")
    assert "too little room" in said.text
    assert_same_course(tmp_path / "kept", tmp_path / "computed")


def test_features_spill_to_disk_leave_nothing_there_and_resume_exactly(
    quick_config, tmp_path, monkeypatch, said
):
    config = apply_overrides(quick_config, {"train.frozen_layers": "half", "model.knowledge_layers": "half"})
    rct_jax.train(config, out=tmp_path / "memory")
    assert "Computing frozen features" not in said.text
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temporary"))
    monkeypatch.setattr(features, "MEMORY", 1000)
    run = shutil.copytree(tmp_path / "memory", tmp_path / "disk")
    RunFolder(run).checkpoints.drop(27)
    rct_jax.train(out=run, resume=True)
    assert f"features into {tmp_path / 'temporary'}" in said.text and not [
        *(tmp_path / "temporary").iterdir()
    ]
    assert_same_state(run, tmp_path / "memory")


@pytest.mark.parametrize("together", [1, 2])
def test_features_that_stay_on_the_device_are_not_sent_and_change_no_step(
    quick_config, tmp_path, monkeypatch, together
):
    config = apply_overrides(quick_config, {"train.frozen_layers": "half", "model.knowledge_layers": "half"})
    host_batch = DataLoader.host_batch
    sent = []

    def watched(loader, step):
        sent.append(len(jax.tree.leaves(batch := host_batch(loader, step))))
        return batch

    monkeypatch.setattr(DataLoader, "host_batch", watched)
    for fits, arrays in ((False, 2), (True, 1)):
        sent.clear()
        monkeypatch.setattr(features, "fits_devices", lambda size, in_memory, fits=fits: fits)
        options = {"out": tmp_path / str(fits), "together": together, "keep_best": False}
        rct_jax.sweep(config, {"train.seed": [1, 2]}, settings={"train.epochs": 2}, **options)
        assert set(sent) == {arrays}
    for trial in ("trials/0", "trials/1"):
        assert_same_course(tmp_path / "True" / trial, tmp_path / "False" / trial, 1e-6)


def test_a_run_that_reads_no_row_twice_keeps_no_features(quick_config, tmp_path, monkeypatch):
    monkeypatch.setattr("rct_jax.training.resources.frozen_features", None)
    settings = {"train.frozen_layers": "half", "model.knowledge_layers": "half", "model.max_length": 24}
    assert rct_jax.train(quick_config, out=tmp_path, settings=settings | {"train.epochs": 1}).steps == 9


def test_half_suits_any_encoder(tiny_encoder):
    spec = load_encoder(str(tiny_encoder)).spec
    assert [frozen_count(replace(spec, layers=layers), "half") for layers in (1, 2, 5, 12)] == [0, 1, 2, 6]
    assert frozen_count(SimpleNamespace(layers=12, order=(0,) * 12), "half") == 0


@pytest.mark.parametrize(("layers", "passed"), [(2, None), (3, 2), (6, 4), (12, 8), (22, 15)])
def test_under_fast_knowledge_passes_a_layer_that_learns_in_any_encoder(tiny_encoder, layers, passed):
    encoder = replace(load_encoder(str(tiny_encoder)).spec, layers=layers)
    config = load_config("fast", {"model.max_length": 24})
    assert ModelSpec(config.model, encoder, (TOXIC,), knowledge=True).knowledge_layers == passed
    assert (passed or layers) > frozen_count(encoder, config.train.frozen_layers)


@pytest.mark.parametrize(
    ("name", "value"),
    [("train.frozen_layers", -1), ("model.knowledge_layers", 0), ("train.frozen_layers", "third")],
)
def test_a_count_of_layers_that_is_none_is_refused(name, value):
    with pytest.raises(rct_jax.UserError, match=rf"{name}.*at least \d, (two_thirds, )?half or null"):
        load_config("fast", {name: value})


def test_a_run_that_starts_from_another_reads_knowledge_as_that_one_did(quick_config, quick_run, tmp_path):
    settings = {"train.init_from": quick_run, "model.knowledge_layers": "half", "train.max_steps": 1}
    rct_jax.train(quick_config, out=tmp_path, settings=settings)
    assert RunFolder(tmp_path).config().model.knowledge_layers is None


@pytest.fixture(scope="module")
def sparse(quick_config, tmp_path_factory):
    """A config whose rows have a third of the encoder's words, with a decay that shows, and its run."""
    folder = tmp_path_factory.mktemp("sparse")
    tiny.save_encoder(folder / "encoder", unused=2400)
    config = apply_overrides(quick_config, {"model.encoder": folder / "encoder", "train.weight_decay": 2})
    return config, rct_jax.train(config, out=folder / "run").path


def last(run):
    return RunFolder(run).checkpoints.latest().arrays


def test_updating_the_used_embeddings_alone_gives_adamws_weights(sparse, tmp_path):
    config, run = sparse
    rct_jax.train(config, out=tmp_path, loss=lambda *given: rct_jax.default_loss(*given))
    assert (
        len(last(run)["opt_state"][f"mu.{WORDS}"]) == 1024 < len(last(tmp_path)["opt_state"][f"mu.{WORDS}"])
    )
    assert_same_course(run, tmp_path)
    np.testing.assert_allclose(last(run)["params"][WORDS], last(tmp_path)["params"][WORDS], atol=1e-5)
    before = load_encoder(config.model.encoder).params["embeddings.words"]
    assert np.abs(read_model(RunFolder(run)).params[WORDS][-1] / before[-1]).max() < 0.95


@pytest.mark.parametrize("devices", [1, 4])
def test_such_a_run_resumes(sparse, tmp_path, monkeypatch, devices):
    run = shutil.copytree(sparse[1], tmp_path / "run")
    RunFolder(run).checkpoints.drop(27)
    monkeypatch.setenv("RCT_JAX_DEVICES", str(devices))
    rct_jax.train(out=run, resume=True, settings={"runtime.shard_optimizer": devices > 1})
    (assert_same_state if devices == 1 else assert_same_course)(run, sparse[1])


def test_a_checkpoint_with_the_moments_of_all_rows_resumes(sparse, tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("rct_jax.training.resources.used_token_ids", lambda *_: None)
        rct_jax.train(sparse[0], out=tmp_path)
    RunFolder(tmp_path).checkpoints.drop(27)
    assert "words" not in last(tmp_path)
    rct_jax.train(out=tmp_path, resume=True)
    assert_same_course(tmp_path, sparse[1])
    np.testing.assert_allclose(last(tmp_path)["params"][WORDS], last(sparse[1])["params"][WORDS], atol=1e-5)


def test_such_trials_train_together(sparse, tmp_path):
    space = {"train.weight_decay": [0, 2]}
    rct_jax.sweep(sparse[0], space, trials=2, together=2, out=tmp_path, keep_best=False)
    assert_same_course(tmp_path / "trials/1", sparse[1])
    assert logged(tmp_path / "trials/0") != logged(sparse[1])


def test_the_step_that_is_compiled_ahead_is_the_one_that_runs(quick_config, tmp_path, caplog):
    jax.config.update("jax_log_compiles", True)
    try:
        rct_jax.train(quick_config, out=tmp_path, settings={"train.batch_size": 31, "train.max_steps": 2})
    finally:
        jax.config.update("jax_log_compiles", False)
    assert caplog.text.count("Finished XLA compilation of jit(train_step)") == 1

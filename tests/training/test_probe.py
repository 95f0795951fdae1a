"""A rare class is also learned from a probe on the pretrained encoder."""

import shutil

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import spearmanr
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import rct_jax
from rct_jax.config import apply_overrides
from rct_jax.runs.folder import RunFolder
from rct_jax.runtime.devices import Devices
from rct_jax.training import probe
from rct_jax.training.resources import Resources
from tests.runs import assert_same_state, logged


def features(count):
    random = np.random.default_rng(0)
    rare = np.arange(count) < count // 10
    vectors = random.normal(size=(count, 5)) + 2 * rare[:, None] * np.eye(5)[0]
    words = sparse.csr_array(random.random((count, 9)) < 0.2, dtype=float)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True), words, rare


def rows(toxic):
    """Toxic rows name women, and so do the last 20 harmless ones."""
    near = [at < toxic or at >= 180 for at in range(200)]
    return [
        {"text": f"{'women never work' if named else 'we are all people'} {at}", "toxic": int(at < toxic)}
        for at, named in enumerate(near)
    ]


@pytest.fixture
def config(quick_config, write):
    data = {"data.train": write("train.json", rows(16)), "data.dev": write("dev.json", rows(16)[::7])}
    return apply_overrides(quick_config, data | {"model.variant": "cls", "train.epochs": 2})


def test_the_scores_rank_as_scikit_learns_leave_one_out_and_keep_the_class_share():
    vectors, words, rare = features(60)
    kernel = np.exp(2 * (vectors @ vectors.T - 1)) + 0.3 * (words @ words.T).toarray()
    model = KernelRidge(alpha=3, kernel="precomputed")
    expected = cross_val_predict(model, kernel, rare - rare.mean(), cv=LeaveOneOut())
    chances = probe.held_out_chances(vectors, words, rare)
    assert spearmanr(chances, expected).statistic == pytest.approx(1)
    assert chances.mean() == pytest.approx(0.1, abs=0.005)


def test_rows_past_those_that_are_fitted_are_scored_too(monkeypatch):
    monkeypatch.setattr(probe, "_FITTED_ROWS", 100)
    vectors, words, rare = features(400)
    assert roc_auc_score(rare, probe.held_out_chances(vectors, words, rare)) > 0.8


@pytest.mark.parametrize("variant", ["cls", "no_tree", "pair"])
def test_harmless_rows_near_the_rare_class_get_softer_targets(config, write, variant):
    informed = write("informed.json", [row | {"knowledge": "it is"} for row in rows(16)])
    settings = {"model.variant": variant, "model.max_length": 24, "data.train": informed}
    toxic = Resources(Devices()).soft_labels(apply_overrides(config, settings))[:, 1]
    assert toxic[:16].min() == 1 > 0.5 > toxic[180:].max() and toxic[180:].mean() > 5 * toxic[16:180].mean()


def test_no_other_run_is_probed(config, quick_run, write):
    for settings in (
        {"train.rare_class_probe": False},
        {"train.init_from": quick_run},
        {"data.train": write("common.json", rows(80))},
        {"data.train": write("few.json", rows(4))},
    ):
        assert Resources(Devices()).soft_labels(apply_overrides(config, settings)) is None


def test_it_changes_the_loss_and_the_run_resumes_without_the_encoder(config, tmp_path, monkeypatch):
    run = rct_jax.train(config, out=tmp_path / "probed").path
    plain = rct_jax.train(config, out=tmp_path / "plain", settings={"train.rare_class_probe": False}).path
    assert logged(run) != logged(plain)
    for name in ("lost", "kept"):
        resumed = shutil.copytree(run, tmp_path / name)
        RunFolder(resumed).checkpoints.drop(14)
        if name == "lost":
            (resumed / "soft_labels.npz").write_bytes(b"damaged")
        else:
            monkeypatch.setattr("rct_jax.training.resources.load_encoder", None)
        rct_jax.train(out=resumed, resume=True)
        assert_same_state(run, resumed)

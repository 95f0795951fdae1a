"""Training reads what prediction reads: every window of a text, and of its knowledge."""

import random
import shutil

import numpy as np
import pytest
from flax import nnx

import rct_jax
from rct_jax.config import apply_overrides, load_config
from rct_jax.data import tokens
from rct_jax.nn.bags import Bags
from rct_jax.runs.folder import RunFolder
from rct_jax.runtime.devices import Devices
from rct_jax.training.resources import Resources
from tests import tiny
from tests.runs import assert_same_course, assert_same_state

pytestmark = pytest.mark.slow  # these train models of their own

FILLER = ["the", "and", "this"]
TELLING = "women never never work"


def padding(draw, words):
    return " ".join(draw.choices(FILLER, k=words))


def rows(count, seed, side="text", words=60):
    """Only the last words tell the label, and they lie past the first window."""
    draw = random.Random(seed)
    return [
        {"text": padding(draw, 6), "toxic": at % 2}
        | {side: f"{padding(draw, words)} {TELLING if at % 2 else padding(draw, 4)}"}
        for at in range(count)
    ]


def toxicity(records):
    return np.array([record["tasks"]["toxic"]["scores"]["toxic"] for record in records])


@pytest.fixture(scope="module")
def config(quick_config):
    settings = {"tasks": ["toxic"], "train.long_texts": "windows", "train.batch_size": 16, "train.epochs": 8}
    return apply_overrides(quick_config, settings | {"train.learning_rate": 0.01, "train.patience": None})


@pytest.fixture(scope="module")
def long_knowledge(config, tmp_path_factory):
    out = tmp_path_factory.mktemp("knowledge")
    return rct_jax.train(config, train=rows(160, 0, "knowledge"), test=rows(40, 1, "knowledge"), out=out)


def test_all_windows_is_the_default():
    assert {load_config(name).train.long_texts for name in ("fast", "demo", "pair", "paper")} == {"windows"}


def test_a_model_learns_from_the_end_of_long_texts(config, tmp_path):
    def trained(reading):
        settings = {"train.long_texts": reading}
        result = rct_jax.train(
            config, train=rows(160, 0), test=rows(40, 1), out=tmp_path / reading, settings=settings
        )
        return result.test["tasks"]["toxic"]

    whole = trained("windows")
    assert whole["auroc"] == 1 and whole["f1"] > 0.9
    assert trained("cut")["auroc"] < 0.8


def test_a_model_learns_from_the_end_of_long_knowledge(long_knowledge):
    assert long_knowledge.test["tasks"]["toxic"]["auroc"] == 1


def test_knowledge_is_read_whole_wherever_its_point_stands(long_knowledge):
    draw = random.Random(2)
    detector = rct_jax.Detector.load(long_knowledge.path)
    analyses = [f"{padding(draw, before)} {TELLING} {padding(draw, 200 - before)}" for before in (0, 90, 200)]
    *telling, blank = records = detector.predict(["the people"] * 4, [*analyses, padding(draw, 200)])
    assert min(toxicity(telling)) > toxicity([blank])[0]
    assert {(one["truncated"], one["window"], one["used_knowledge"]) for one in records} == {
        (False, None, True)
    }
    (explained,) = rct_jax.explain(long_knowledge.path, "the people", analyses[2])
    assert "women" in [token["text"] for token in explained["tokens"]["knowledge"]]
    alone = explained["tasks"]["toxic"]["without_knowledge"]["scores"]["toxic"]
    assert alone == pytest.approx(toxicity(detector.predict("the people"))[0], abs=1e-5)


def test_a_row_with_too_many_pairs_of_windows_gets_no_label(long_knowledge, config, tmp_path, monkeypatch):
    monkeypatch.setattr(tokens, "_MOST_PAIRS", 8)
    long = padding(random.Random(0), 100)
    (record,) = rct_jax.Detector.load(long_knowledge.path).predict(long, long)
    assert record["tasks"]["toxic"]["label"] is None and "too long" in record["unscored"]
    with pytest.raises(rct_jax.UserError, match="too long to be read together"):
        train = [*rows(8, 0), {"text": long, "knowledge": long, "toxic": 1}]
        rct_jax.train(config, train=train, dev=rows(4, 1), out=tmp_path)


def test_a_packed_batch_has_the_scores_of_prediction_and_one_row_for_each_text(long_knowledge):
    draw = random.Random(3)
    model = rct_jax.RCT.from_run(long_knowledge.path)
    texts = ["the people", padding(draw, 70), "that", padding(draw, 50)]
    analyses = [f"{padding(draw, 90)} {TELLING}", "the", None, f"{TELLING} {padding(draw, 50)}"]
    detector = rct_jax.Detector.load(long_knowledge.path)
    output = nnx.jit(lambda model, batch: model(batch, intermediates=True))(
        model, model.pack(texts, analyses)
    )
    records = detector.predict(texts, analyses)
    by_windows = [at for at, one in enumerate(records) if at in (0, 2) or one["window"]]
    np.testing.assert_allclose(output.scores[by_windows, 1], toxicity(records)[by_windows], atol=1e-5)
    assert len(by_windows) == 4 and output.features.shape[1] == 4
    assert set(np.asarray(output.owner)) - {-1} == {0, 1, 2, 3, 4, 5, 7}


def test_devices_parts_stacking_and_resuming_change_no_step(config, write, tmp_path, monkeypatch):
    mixed = rows(24, 0) + rows(24, 1, "knowledge") + rows(16, 2, words=3)
    data = {"data.train": write("rows.json", mixed), "train.epochs": 2}
    config = apply_overrides(config, data)
    alone = rct_jax.train(config, out=tmp_path / "alone").path
    resumed = shutil.copytree(alone, tmp_path / "resumed")
    RunFolder(resumed).checkpoints.drop(8)
    rct_jax.train(out=resumed, resume=True)
    assert_same_state(alone, resumed)
    rct_jax.sweep(config, {"train.seed": [1, 42]}, together=2, out=tmp_path / "sweep", keep_best=False)
    assert_same_course(alone, tmp_path / "sweep/trials/1")
    monkeypatch.setenv("RCT_JAX_DEVICES", "2")
    assert_same_course(
        alone, rct_jax.train(config, out=tmp_path / "two", settings={"train.micro_batches": 2}).path
    )


def test_one_huge_text_is_read_in_parts_that_weigh_one_row_and_slow_no_step(config, write):
    def feed(extra):
        given = apply_overrides(config, {"data.train": write("train.json", rows(64, 0, words=20) + extra)})
        given = apply_overrides(given, {"data.dev": write("dev.json", rows(8, 1, words=20))})
        resources = Resources(Devices())
        return resources.setup(given, resources.model(given)).loader

    usual = feed([])
    huge = feed([{"text": padding(random.Random(0), 2000), "toxic": 1}])
    assert huge.bucket.encoder.tokens < 2.5 * usual.bucket.encoder.tokens
    targets = [huge.host_batch(step).opened()[1] for step in range(huge.epoch_steps)]
    weight = sum((one.weights.share * (one.rows >= 0).sum())[one.rows == 64].sum() for one in targets)
    assert weight == pytest.approx(1, abs=1e-4) and sum((one.rows == 64).sum() for one in targets) > 10


def test_bags_are_divided_evenly_and_lose_no_line():
    bags = Bags(np.arange(3), np.array([1, 9, 4]), np.array([False, True, True])).at_most(4)
    assert bags.rows.tolist() == [0, 1, 1, 1, 2] and bags.sizes.tolist() == [1, 3, 3, 3, 4]


def test_a_student_is_taught_by_the_whole_row(long_knowledge, config, write):
    taught = {"data.train": write("rows.json", rows(40, 5, "knowledge")), "model.variant": "prompt"}
    student = apply_overrides(config, taught | {"distill.teacher": long_knowledge.path})
    resources = Resources(Devices())
    given = resources.dataset(student).train.rows
    scores = resources.teacher(student).scores(given, student, resources.devices)
    np.testing.assert_allclose(scores, rct_jax.Detector.load(long_knowledge.path).scores(given), atol=1e-5)


def test_what_fast_ships_learns_and_resumes(write, tmp_path):
    """Of three layers, one is frozen and knowledge goes through two. Features are cached, and all is read."""
    tiny.save_encoder(encoder := tmp_path / "encoder", layers=3)
    smaller = {name: value for name, value in tiny.settings(encoder).items() if "layers" not in name}
    del smaller["train.long_texts"], smaller["data.name"]
    data = {
        f"data.{split}": write(
            f"{split}.json", [row | {"knowledge": row["text"][-30:]} for row in rows(count, count, words=40)]
        )
        for split, count in (("train", 128), ("dev", 20), ("test", 40))
    }
    config = load_config(
        "fast", smaller | data | {"model.max_length": 40, "train.epochs": 8, "train.batch_size": 16}
    )
    shipped = config.model.variant, config.train.frozen_layers, config.model.knowledge_layers
    assert shipped == ("rct", "half", "two_thirds")
    resources = Resources(Devices())
    start = resources.model(config)
    batch, _ = resources.setup(config, start).loader.host_batch(0).opened()
    assert batch.forests and all(
        part is not None for part in (batch.feature_index, batch.texts, batch.pooling)
    )

    result = rct_jax.train(config, out=tmp_path / "run")
    assert result.test["tasks"]["toxic"]["auroc"] > 0.8
    # Dev scores come from the cached features, and those of evaluate from the whole encoder.
    dev = rct_jax.evaluate(result.path, [dict(row.cells) for row in resources.dataset(config).dev.rows])
    assert dev["tasks"]["toxic"]["f1"] == pytest.approx(result.dev_f1)
    trained = rct_jax.RCT.from_run(result.path).params
    moved = {name for name, value in start.params.items() if not np.array_equal(value, trained[name])}
    assert not any(name.startswith(("encoder.embeddings", "encoder.layers.0")) for name in moved)
    for part in ("encoder.layers.1", "encoder.layers.2", "text_tree", "transport", "heads"):
        assert any(name.startswith(part) for name in moved)
    resumed = shutil.copytree(result.path, tmp_path / "resumed")
    RunFolder(resumed).checkpoints.drop(result.steps)
    rct_jax.train(out=resumed, resume=True)
    assert_same_state(result.path, resumed)

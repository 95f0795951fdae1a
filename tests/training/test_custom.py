"""Training with an optimiser, a loss or a variant of one's own, and the examples of docs/extend.md."""

import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import optax
import pytest
import yaml

import rct_jax
from rct_jax.config import Config, apply_overrides, variants
from rct_jax.config.loading import with_values_of
from rct_jax.rct import read_model
from rct_jax.runs.folder import RunFolder
from tests.pages import example
from tests.runs import assert_same_course, assert_same_state, logged, saved_config

pytestmark = pytest.mark.slow  # these train models of their own

PAGE = (Path(__file__).parents[2] / "docs/extend.md").read_text()


@pytest.fixture(autouse=True)
def apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    variants.REGISTERED_VARIANTS.clear()


def test_the_docs_muon_learns_and_resumes_bit_for_bit(quick_config, quick_run, tmp_path):
    namespace = example("Your own optimiser", PAGE, config=quick_config)
    run = namespace.result.path
    losses = logged(run)
    assert losses[0] == pytest.approx(logged(quick_run)[0]) and losses[5] != logged(quick_run)[5]
    assert np.mean(losses[-9:]) < np.mean(losses[:9])
    assert RunFolder(run).manifest().optimizer == "muon"

    copy = shutil.copytree(run, tmp_path / "copy")
    RunFolder(copy).checkpoints.drop(27)
    with pytest.raises(rct_jax.UserError, match="trained with muon, not the default optimizer"):
        rct_jax.train(out=copy, resume=True)
    rct_jax.train(out=copy, resume=True, optimizer=namespace.muon)
    assert_same_state(run, copy)


def test_a_named_optimiser_keeps_frozen_layers_and_the_three_rates(quick_config, tmp_path):
    """One step of Lion moves each weight by exactly its rate."""
    rates = {"learning_rate": 1e-3, "head_learning_rate": 3e-2, "tree_learning_rate": 7e-3}
    train = rates | {"optimizer": "lion", "frozen_layers": 1, "warmup": 0, "weight_decay": 0, "max_steps": 1}
    config = apply_overrides(quick_config, {f"train.{name}": value for name, value in train.items()})
    after = read_model(RunFolder(rct_jax.train(config, out=tmp_path / "one").path)).params
    still = {f"train.{name}": 1e-30 for name in rates}
    before = read_model(RunFolder(rct_jax.train(config, out=tmp_path / "none", settings=still).path)).params

    def moved(prefix):
        return max(np.abs(after[name] - before[name]).max() for name in after if name.startswith(prefix))

    assert moved("encoder.layers.0") == moved("encoder.embeddings") == 0
    assert [moved("encoder.layers.1"), moved("heads"), moved("query")] == pytest.approx(
        list(rates.values()), rel=1e-3
    )


def test_an_optimiser_without_state_resumes_on_four_devices(quick_config, tmp_path, monkeypatch):
    run = rct_jax.train(quick_config, out=tmp_path / "run", settings={"train.optimizer": "sgd"}).path
    copy = shutil.copytree(run, tmp_path / "copy")
    RunFolder(copy).checkpoints.drop(27)
    monkeypatch.setenv("RCT_JAX_DEVICES", "4")
    rct_jax.train(out=copy, resume=True, settings={"runtime.shard_optimizer": True})
    assert_same_course(run, copy)
    with pytest.raises(rct_jax.UserError, match=r"train\.optimizer was 'sgd'"):
        rct_jax.train(out=copy, resume=True, settings={"train.optimizer": "lion"})


def test_a_state_in_bfloat16_is_saved_and_one_that_no_longer_fits_is_refused(quick_config, tmp_path):
    options = {"out": tmp_path / "run", "resume": True}
    momentum = partial(optax.sgd, momentum=0.9, accumulator_dtype="bfloat16")
    rct_jax.train(quick_config, **options, settings={"train.epochs": 1}, optimizer=momentum)
    assert rct_jax.train(**options, settings={"train.epochs": 2}, optimizer=momentum).steps == 18

    def sgd(learning_rate):
        return optax.adam(learning_rate)

    with pytest.raises(rct_jax.UserError, match="that fits the optimiser"):
        rct_jax.train(**options, settings={"train.epochs": 3}, optimizer=sgd)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"optimizer": optax.lion(1e-4)}, r"such as optax\.lion and not"),
        ({"optimizer": "lion"}, r"A name goes in the setting train\.optimizer"),
        ({"optimizer": optax.lbfgs}, "take a step from gradients alone"),
        ({"settings": {"train.optimizer": "loin"}}, "no optimiser 'loin'.* Did you mean 'lion'"),
        ({"settings": {"train.optimizer": "rprop"}}, "does not follow the learning rate"),
        ({"optimizer": optax.contrib.schedule_free_adamw}, "is schedule-free"),
    ],
)
def test_an_optimiser_that_cannot_work_is_refused_at_once(quick_config, tmp_path, options, message):
    with pytest.raises(rct_jax.UserError, match=message):
        rct_jax.train(quick_config, out=tmp_path / "run", **options)
    assert not RunFolder(tmp_path / "run").started


def test_the_docs_sweep_gives_its_values_to_the_loss_alone_or_stacked(quick_config, quick_run, tmp_path):
    namespace = example("Sweeping your own loss", PAGE, config=quick_config)
    result = namespace.result
    trials = [result.path / "trials" / number for number in "012"]
    assert_same_course(trials[0], quick_run)  # its penalty is 0
    extra = [logged(trial)[0] - logged(quick_run)[0] for trial in trials]
    assert extra[1] > 0.01 and extra[2] == pytest.approx(3 * extra[1], rel=1e-3)
    assert_same_course(result.run, trials[result.best_trial])
    best = RunFolder(result.run)
    assert "with the loss smoothed" in (result.path / "best.yaml").read_text()
    assert best.manifest().loss == "smoothed"
    assert best.config().train.loss_args == {"smoothing": result.settings["train.loss_args.smoothing"]}

    options = {"loss": namespace.smoothed, "together": 3, "keep_best": False}
    rct_jax.sweep(quick_config, namespace.space, out=tmp_path / "stacked", **options)
    for trial in trials:
        assert_same_course(trial, tmp_path / "stacked/trials" / trial.name)

    with pytest.raises(rct_jax.UserError, match="loss was 'smoothed' and is now '<lambda>'"):
        rct_jax.sweep(out=result.path, loss=lambda *given: 0)
    with pytest.raises(rct_jax.UserError, match="Only a loss of your own"):
        rct_jax.sweep(quick_config, namespace.space, out=tmp_path / "unread")


def test_a_sweep_compares_optimisers(quick_config, quick_run, tmp_path):
    space = {"train.optimizer": ["adamw", "sgd"]}
    rct_jax.sweep(quick_config, space, out=tmp_path / "sweep", together=2, keep_best=False)
    assert_same_course(tmp_path / "sweep/trials/0", quick_run)
    assert logged(tmp_path / "sweep/trials/1")[-1] > logged(quick_run)[-1] + 0.01
    with pytest.raises(rct_jax.UserError, match="no optimiser 'sdg'"):
        rct_jax.sweep(quick_config, {"train.optimizer": ["adamw", "sdg"]}, out=tmp_path / "misspelt")


def test_a_table_trains_with_the_users_code_and_takes_no_other_run_for_it(quick_config, quick_run, tmp_path):
    section = {"title": "Mine", "rows": [{"name": "quick", "run": "quick"}]}
    definition = {"base": str(saved_config(quick_config, tmp_path)), "seeds": [42], "sections": [section]}
    (tmp_path / "table.yaml").write_text(yaml.safe_dump(definition))
    table = partial(rct_jax.table, tmp_path / "table.yaml", out=tmp_path / "table")
    assert not table(optimizer=optax.sgd)["missing"]
    assert logged(tmp_path / "table/quick/seed-42")[-1] > logged(quick_run)[-1] + 0.01
    assert "trained with sgd, not the default optimizer" in table()["missing"][0]["reason"]


def test_the_docs_ablation_trains_and_opens_where_it_is_not_registered(quick_config, command):
    run = example("Your own ablation", PAGE, config=quick_config).result.path
    variants.REGISTERED_VARIANTS.clear()
    model = read_model(RunFolder(run))
    assert model.query is None and model.transport is not None
    printed = command("predict", run, "--text", "you fool").stdout
    assert 0 < json.loads(printed)["tasks"]["toxic"]["scores"]["toxic"] < 1
    rct_jax.register_variant("no_queries", query="first_token")
    assert RunFolder(run).config().model.architecture.query == "task_tokens"


def test_switches_belong_to_their_variant_and_must_make_a_model():
    mine = apply_overrides(Config(), {"model.variant": "mine", "model.switches": {"knowledge": "mean"}})
    assert mine.model.has_tree and not mine.model.has_transport
    assert apply_overrides(mine, {"model.variant": "cls"}).model.switches is None
    assert apply_overrides(mine, {"model.variant": "mine"}) == mine
    assert with_values_of(Config(), mine, ["model.variant"]) == Config()
    for settings, message in (
        ({"model.variant": "mine"}, r"must be one of rct, .*, not 'mine'"),
        ({"model.switches": {"knowledge": "mean"}}, "rct is built in"),
    ):
        with pytest.raises(rct_jax.UserError, match=message):
            apply_overrides(Config(), settings)
    with pytest.raises(rct_jax.UserError, match="transport needs features tree"):
        rct_jax.register_variant("mine", features="none")
    with pytest.raises(rct_jax.UserError, match="built in"):
        rct_jax.register_variant("cls")


def test_runs_with_other_optimisers_are_not_pooled_and_new_work_is_warned(
    quick_config, quick_run, tmp_path, said
):
    other = rct_jax.train(
        quick_config, out=tmp_path / "other", settings={"train.seed": 2}, optimizer=optax.sgd
    )
    (section,) = rct_jax.compare([quick_run, other.path])["sections"]
    assert len(section["systems"]) == 2
    settings = {"train.init_from": other.path, "data.name": "sample", "train.max_steps": 1}
    rct_jax.train(out=tmp_path / "further", settings=settings)
    assert "was trained with sgd, not the default optimizer" in said.text


def test_a_state_with_empty_arrays_resumes(quick_config, tmp_path):
    def with_empty_state(learning_rate):
        empty = optax.GradientTransformation(lambda _: {"none": np.zeros(0)}, lambda *given: given[:2])
        return optax.chain(empty, optax.sgd(learning_rate, momentum=0.9))

    options = {"out": tmp_path / "run", "resume": True, "optimizer": with_empty_state}
    rct_jax.train(quick_config, **options, settings={"train.epochs": 1})
    assert rct_jax.train(**options, settings={"train.epochs": 2}).steps == 18


def test_a_sweep_refuses_a_variant_whose_switches_have_changed(quick_config, tmp_path):
    rct_jax.register_variant("mine", query="first_token", features="none", knowledge="none")
    options = {"out": tmp_path / "sweep", "keep_best": False, "settings": {"train.max_steps": 1}}
    rct_jax.sweep(quick_config, {"model.variant": ["mine"]}, **options)
    rct_jax.register_variant("mine", knowledge="none")
    with pytest.raises(rct_jax.UserError, match="variants was"):
        rct_jax.sweep(**options)

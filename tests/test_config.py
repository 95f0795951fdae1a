from pathlib import Path

import pytest

from rct_jax.config import Config, apply_overrides, dump_config, load_config
from rct_jax.config.loading import PRESETS
from rct_jax.errors import UserError
from rct_jax.runs.folder import RunFolder


def from_yaml(tmp_path, text):
    (tmp_path / "config.yaml").write_text(text)
    return load_config(tmp_path / "config.yaml")


@pytest.mark.parametrize("preset", sorted(path.stem for path in PRESETS.glob("*.yaml")))
def test_a_preset_survives_being_stored(preset, tmp_path):
    assert from_yaml(tmp_path, dump_config(load_config(preset))) == load_config(preset)


def test_numbers_and_labels_are_read_as_people_mean_them(tmp_path):
    text = "base: fast\ntrain: {learning_rate: 1e-5}\ntasks: [toxic, {name: spam, labels: [no, yes, 007]}]"
    config = from_yaml(tmp_path, text)
    assert config.train.learning_rate == 1e-5
    assert config.tasks[1].labels == ("no", "yes", "007")
    assert config.model == load_config("fast").model


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train: {epoch: 2}", "Did you mean 'train.epochs'"),
        ("model: {epochs: 2}", "Did you mean 'train.epochs'"),
        ("tasks: [{name: a, label: [b]}]", "Did you mean 'labels'"),
        ("train: {epochs: many}", "train.epochs.*'many'"),
        ("train: {learning_rate: nan}", "train.learning_rate"),
        ("train: {epochs: 1, epochs: 2}", "set twice"),
        ("model: {epsilon: 0.001}", "above epsilon_floor"),
        ("base: fats", "Did you mean 'fast'"),
        ("base: config.yaml", "names itself"),
        ("train: [", "not valid YAML"),
        ("- a", "must map sections"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        from_yaml(tmp_path, text)


def test_a_new_source_of_rows_replaces_the_presets():
    data = load_config("demo", {"data.train": "rows.csv"}).data
    assert (data.name, data.train) == (None, "rows.csv")


def test_a_new_training_file_keeps_the_dev_and_test_files():
    config = load_config("fast", {"data.train": "a.csv", "data.dev": "b.csv", "data.test": "c.csv"})
    data = apply_overrides(config, {"data.train": "moved.csv"}).data
    assert (data.train, data.dev, data.test) == ("moved.csv", "b.csv", "c.csv")
    assert apply_overrides(config, {"data.name": "starter_explained"}).data == load_config("demo").data


def test_the_paper_preset_has_the_papers_architecture_and_rates():
    paper = load_config("paper")
    assert paper.model == Config().model.model_copy(update={"level_pooling": "sum", "alpha": 0.2})
    assert paper.train.text_weight == 0
    rates = paper.train.learning_rate, paper.train.head_learning_rate, paper.train.tree_learning_rate
    assert rates == (1e-5, None, 5e-5)


def test_a_setting_that_a_stored_run_lacks_means_what_it_was_trained_with():
    stored = RunFolder(Path(__file__).with_name("stored") / "run-format-1").config()
    assert (stored.model.conv_init, stored.model.level_pooling) == ("small", "sum")
    train = stored.train
    assert (train.multi_label_loss, train.select_by, train.head_learning_rate) == ("mean", "f1", None)
    assert not any(
        (train.prior_bias, train.class_weights, train.focal_gamma, train.debias, train.text_weight)
    )

import optuna
import pytest

from rct_jax.errors import UserError
from rct_jax.training.sweeps.space import Space


def from_yaml(tmp_path, text):
    (tmp_path / "space.yaml").write_text(text)
    return Space(tmp_path / "space.yaml")


def test_values_take_their_settings_types(tmp_path):
    text = """
    train.learning-rate: {low: 1e-5, high: 1.0e-3, log: true}
    train.epochs: {low: 2, high: 4}
    train.frozen_layers: [null, 2]
    tasks: [[toxic]]
    """
    space = from_yaml(tmp_path, text)
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    drawn = [space.settings(study.ask(space.distributions).params) for _ in range(40)]
    assert all(1e-5 <= settings["train.learning_rate"] <= 1e-3 for settings in drawn)
    assert {settings["train.epochs"] for settings in drawn} == {2, 3, 4}
    assert {settings["train.frozen_layers"] for settings in drawn} == {None, 2}
    assert drawn[0]["tasks"][0]["name"] == "toxic" and space.size is None


def test_a_grid_has_each_point_once():
    space = Space({"train.seed": [1, 2, 3], "model.share_tree": [True, False]})
    points = {tuple(space.point(number).values()) for number in range(space.size)}
    assert points == {(shared, seed) for seed in (1, 2, 3) for shared in (True, False)}


def test_a_range_of_whole_numbers_is_finite():
    space = Space({"train.epochs": {"low": 2, "high": 4}, "train.schedule": ["linear", "cosine"]})
    points = {space.key(space.point(number)) for number in range(space.size)}
    assert points == {(epochs, schedule) for epochs in (2, 3, 4) for schedule in ("linear", "cosine")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train.sead: [1]", "Did you mean 'train.seed'"),
        ("train.seed: 1", "must be a list"),
        ("train.seed: []", "must be a list"),
        ("train.seed: [1, 1]", "twice"),
        ("train.seed: [one]", "train.seed.*'one'"),
        ("model.tree_dropout: {low: 0, high: 1}", "less than 1"),
        ("train.weight_decay: {low: 0, high: 1, log: true}", "above 0"),
        ("train.schedule: {low: linear, high: cosine}", "not a number"),
        ("train.select_on: [test]", "dev scores only"),
        ("", "maps each setting"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=f"space.yaml: .*{message}"):
        from_yaml(tmp_path, text)

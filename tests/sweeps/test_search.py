import math
from contextlib import nullcontext
from statistics import mean

import optuna
import pytest
from optuna.trial import TrialState

from rct_jax.training.sweeps.importance import importances
from rct_jax.training.sweeps.ledger import Ledger
from rct_jax.training.sweeps.search import Search
from rct_jax.training.sweeps.space import Space
from rct_jax.training.sweeps.storage import open_journal
from tests.sweeps.test_sweep import search, table
from tools.benchmarks.search import OBJECTIVES, Objective, drawn_trials, run_sweep, winners_loss

pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")

BOWL = OBJECTIVES["Bowl"]
DROPOUT = Space({"model.head_dropout": {"low": 0.0, "high": 0.8}})
FOUR_POINTS = {"train.schedule": ["linear", "cosine"], "train.epochs": {"low": 1, "high": 2}}


def study_of(space, *trials):
    """Returns the trials of a study, from the arguments of each."""
    study = optuna.create_study()
    for options in trials:
        distributions = {name: space.distributions[name] for name in options.get("params", {})}
        study.add_trial(optuna.create_trial(distributions=distributions, **options))
    return study.trials


def dropout_trial(rate, state=TrialState.COMPLETE, **options):
    return {"params": {"model.head_dropout": rate}, "state": state, **options}


def next_dropouts(trials):
    trials = study_of(DROPOUT, *trials)
    return [
        Search(DROPOUT, "tpe", seed).draw(len(trials), trials)["model.head_dropout"] for seed in range(20)
    ]


@pytest.mark.parametrize("together", [1, 8])
def test_tpe_learns_from_the_ninth_trial_on_and_ends_nearer_the_optimum(together, tmp_path_factory):
    tpe_losses = []
    random_losses = []
    for seed in range(3):
        tpe = run_sweep(BOWL, seed, tmp_path_factory.mktemp("tpe"), 30, together=together)
        random = drawn_trials(BOWL, seed, 30, "random")
        assert all(tpe[number].params != random[number].params for number in range(8, 30))
        tpe_losses.append(winners_loss(tpe, BOWL, seed))
        random_losses.append(winners_loss(random, BOWL, seed))
    assert mean(tpe_losses) < 0.7 * mean(random_losses)


@pytest.mark.parametrize("database", [False, True])
def test_a_resumed_worker_draws_what_tpe_draws_and_several_workers_learn_too(database, tmp_path):
    run_sweep(BOWL, 0, tmp_path, 6, database=database)
    alone = run_sweep(BOWL, 0, tmp_path, 8, database=database)
    assert [trial.params for trial in alone] == [trial.params for trial in drawn_trials(BOWL, 0, 8, "tpe")]
    trials = run_sweep(BOWL, 0, tmp_path, 12, database=database, workers=2)
    assert [trial.state for trial in trials] == [TrialState.COMPLETE] * 12
    learned = {BOWL.space.key(trial.params) for trial in trials[5:]}
    random = {BOWL.space.key(trial.params) for trial in drawn_trials(BOWL, 0, 12, "random")}
    assert len(learned - random) == 7


def test_a_sweep_finds_the_rate_and_ranks_it_first(quick_config, fake_trainer, tmp_path):
    space = {
        "train.schedule": ["linear", "cosine"],
        "train.learning_rate": {"low": 1e-8, "high": 1.0, "log": True},
    }
    result = search(quick_config, space, trials=16, out=tmp_path)
    assert abs(math.log10(result.settings["train.learning_rate"]) + 3) < 0.1
    assert list(result.importance) == ["train.learning_rate", "train.schedule"]
    assert sum(result.importance.values()) == pytest.approx(1)


def test_pruned_trials_inform_tpe():
    pruned = [
        dropout_trial(rate, TrialState.PRUNED, value=rate, intermediate_values={40: rate})
        for rate in (0.0, 0.1, 0.2, 0.3, 0.4, 0.7)
    ]
    assert min(next_dropouts(pruned)) > 0.45


def test_a_running_trial_that_has_passed_a_rung_counts_as_better_than_those_pruned_there():
    pruned = [
        dropout_trial(rate, TrialState.PRUNED, value=-rate, intermediate_values={40: -rate})
        for rate in (0.0, 0.1, 0.2, 0.3)
    ]
    survivor = dropout_trial(0.7, TrialState.RUNNING, intermediate_values={40: 0.5})
    assert min(next_dropouts([*pruned, survivor])) > 0.4


@pytest.mark.parametrize("state", [TrialState.RUNNING, TrialState.FAIL])
def test_tpe_keeps_away_from_trials_that_run_or_have_failed(state):
    scored = [dropout_trial(rate, value=-abs(rate - 0.4)) for rate in (0.0, 0.05, 0.4, 0.75, 0.8)]
    crowd = [dropout_trial(rate, state) for rate in (0.42, 0.45, 0.48, 0.51)]
    assert mean(next_dropouts(scored + crowd)) < mean(next_dropouts(scored)) - 0.05


@pytest.mark.parametrize("method", ["grid", "random", "tpe"])
def test_a_finite_space_is_spent_after_one_trial_for_each_point(
    quick_config, fake_trainer, method, tmp_path, said
):
    search(quick_config, FOUR_POINTS, trials=3, search=method, out=tmp_path, together=2)
    assert "spent" not in said.text
    for ending in ({"trials": 10}, {"time_limit": "1d"}):
        result = search(quick_config, FOUR_POINTS, search=method, out=tmp_path, **ending)
        assert result.states == {"complete": 4}
    assert len({(run.train.schedule, run.train.epochs) for run in fake_trainer}) == len(fake_trainer) == 4
    assert "each of the space's 4 points" in said.text


@pytest.mark.parametrize("method", ["random", "tpe"])
def test_no_point_of_a_larger_space_is_drawn_twice(method):
    space = Space({"train.epochs": {"low": 1, "high": 20, "log": True}})
    drawn = []
    for number in range(20):
        point = Search(space, method, 0).draw(number, study_of(space, *drawn))
        drawn.append({"params": point, "value": -point["train.epochs"]})
    assert sorted(trial["params"]["train.epochs"] for trial in drawn) == list(range(1, 21))


def test_random_points_do_not_depend_on_which_worker_draws_first(tmp_path):
    random = Search(Space(FOUR_POINTS), "random", 0)
    found = []
    for order in ([0, 1, 2, 3], [3, 1, 2, 0]):
        ledger = Ledger(optuna.storages.InMemoryStorage(), "sweep", 4, 60, nullcontext())
        with ledger.working():
            assert len(list(iter(ledger.take, None))) == 4
            found.append({number: ledger.point_for(number, random) for number in order})
    assert found[0] == found[1]


def test_workers_without_a_lock_do_not_keep_a_point_that_both_drew(tmp_path, monkeypatch):
    tpe = Search(Space({"train.seed": [1, 2]}), "tpe", 0)
    draw = Search.draw
    first, second = (Ledger(open_journal(tmp_path), "sweep", 2, 60, nullcontext()) for _ in range(2))

    def overtaken(self, number, trials):
        monkeypatch.setattr(Search, "draw", draw)
        return second.point_for(1, tpe)

    with first.working():
        assert [first.take()[0], second.take()[0]] == [0, 1]
        monkeypatch.setattr(Search, "draw", overtaken)
        first.point_for(0, tpe)
        assert sorted(trial.params["train.seed"] for trial in first.trials()) == [1, 2]


def test_a_stored_sweep_keeps_its_drawn_values_and_goes_on_to_the_untried_points(
    quick_config, fake_trainer, tmp_path
):
    """Its first two trials repeat a point. A dead worker has left the third, with one of its two values."""
    options = {"search": "random", "out": tmp_path, "worker_timeout": 0.1}
    search(quick_config, FOUR_POINTS, trials=1, **options)
    study = optuna.load_study(study_name="sweep", storage=open_journal(tmp_path))
    point = study.trials[0].params
    other = {"train.schedule": "cosine" if point["train.schedule"] == "linear" else "linear"}
    stored = [{"params": point, "value": 0.1}, {"params": other, "state": TrialState.RUNNING}]
    study.add_trials(study_of(Space(FOUR_POINTS), *stored, *[{"state": TrialState.WAITING}] * 7))
    assert search(quick_config, FOUR_POINTS, trials=10, **options).states == {"complete": 5}
    assert table(tmp_path)[2]["train.schedule"] == other["train.schedule"]
    assert len({(run.train.schedule, run.train.epochs) for run in fake_trainer}) == len(fake_trainer) == 4


def test_the_setting_that_matters_is_ranked_first_unless_the_trials_cannot_tell():
    objective = Objective(3, lambda offset: abs(offset[1]), noise=0.02)
    for seed in range(4):
        trials = drawn_trials(objective, seed, 16, "random")
        assert next(iter(importances(trials, objective.space))) == "model.head_dropout"
        assert importances(trials[:6], objective.space) == {}
    noise = Objective(3, lambda offset: 0, noise=1)
    assert importances(drawn_trials(noise, 0, 30, "random"), noise.space) == {}

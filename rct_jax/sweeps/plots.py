"""A sweep's history, and how much each setting mattered."""

import warnings
from pathlib import Path

import numpy as np
import optuna
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from optuna.trial import TrialState

from rct_jax.io.atomic import atomic_path
from rct_jax.io.stored import write_json
from rct_jax.metrics.scores import CRITERIA
from rct_jax.training.validation import signed


def save_plots(study: optuna.Study, folder: Path, by: str) -> dict[str, float]:
    """The importances are also written as numbers, and returned."""
    shares: dict[str, float] = {}
    complete = study.get_trials(states=[TrialState.COMPLETE])
    history = Figure((7, 4), layout="constrained")
    axes = history.subplots()
    for name, marker, trials in (
        ("complete", "o", complete),
        ("pruned", "x", study.get_trials(states=[TrialState.PRUNED])),
    ):
        axes.plot([t.number for t in trials], [signed(t.values[0], by) for t in trials], marker, label=name)
    best = np.maximum.accumulate([trial.values[0] for trial in complete])
    axes.step(
        [trial.number for trial in complete],
        [signed(own, by) for own in best],
        where="post",
        label="best so far",
    )
    axes.set(xlabel="trial", ylabel=f"mean dev {CRITERIA[by]}", title="History")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()

    importance = Figure((7, 4), layout="constrained")
    axes = importance.subplots()
    # Few trials are complete where most are pruned, so those count too, with the score that they reached.
    scored = optuna.create_study(direction="maximize")
    for own in study.get_trials(states=[TrialState.COMPLETE, TrialState.PRUNED]):
        scored.add_trial(
            optuna.create_trial(params=own.params, distributions=own.distributions, value=own.value)
        )
    if len({trial.value for trial in scored.trials}) > 1:
        with warnings.catch_warnings(action="ignore"):
            shares = {
                name: float(own) for name, own in optuna.importance.get_param_importances(scored).items()
            }
        axes.barh(list(shares)[::-1], list(shares.values())[::-1])
    else:
        axes.text(0.5, 0.5, "It takes trials with different scores.", ha="center")
    axes.set(xlabel="share of the importance", title=f"Settings, over {len(scored.trials)} trials")

    for name, figure in (("history.png", history), ("importance.png", importance)):
        with atomic_path(folder / name) as draft:
            figure.savefig(draft, dpi=110)
    write_json(folder / "importance.json", shares)
    return shares

"""A sweep's history, and how much each setting mattered."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from optuna.trial import FrozenTrial, TrialState

from rct_jax.io.atomic import atomic_path
from rct_jax.io.stored import write_json
from rct_jax.metrics.scores import CRITERIA
from rct_jax.sweeps.importance import FEWEST_TRIALS
from rct_jax.training.validation import signed


def save_plots(trials: Sequence[FrozenTrial], shares: dict[str, float], folder: Path, by: str) -> None:
    """Draw the history and the settings' `shares` of the importance, and write those as numbers too."""
    complete = [trial for trial in trials if trial.state == TrialState.COMPLETE]
    pruned = [trial for trial in trials if trial.state == TrialState.PRUNED]
    history = Figure((7, 4), layout="constrained")
    axes = history.subplots()
    for name, marker, shown in (("complete", "o", complete), ("pruned", "x", pruned)):
        axes.plot([t.number for t in shown], [signed(t.values[0], by) for t in shown], marker, label=name)
    best = np.maximum.accumulate([trial.values[0] for trial in complete])
    axes.step(
        [trial.number for trial in complete],
        [signed(value, by) for value in best],
        where="post",
        label="best so far",
    )
    axes.set(xlabel="trial", ylabel=f"mean dev {CRITERIA[by]}", title="History")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()

    importance = Figure((7, 4), layout="constrained")
    axes = importance.subplots()
    scored = len(complete) + len(pruned)
    if shares:
        axes.barh(list(shares)[::-1], list(shares.values())[::-1])
    elif scored < FEWEST_TRIALS:
        axes.text(0.5, 0.5, f"A ranking takes at least {FEWEST_TRIALS} trials with a score.", ha="center")
    else:
        axes.text(0.5, 0.5, "The settings do not predict these trials' scores.", ha="center")
    axes.set(xlabel="share of the importance", title=f"Settings, over {scored} trials")

    for name, figure in (("history.png", history), ("importance.png", importance)):
        with atomic_path(folder / name) as draft:
            figure.savefig(draft, dpi=110)
    write_json(folder / "importance.json", shares)

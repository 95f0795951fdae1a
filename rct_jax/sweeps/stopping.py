"""When a trial is too weak to go on, and when a sweep is out of time."""

import math
import re

import optuna

from rct_jax.errors import UserError

_FIRST_RUNG = 20
"""In percent of a trial's steps."""
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


class _Halving(optuna.pruners.SuccessiveHalvingPruner):
    def prune(self, study: optuna.Study, trial: optuna.trial.FrozenTrial) -> bool:
        """A first dev score comes at a high rate, and says little of the trial's best."""
        return len(trial.intermediate_values) > 1 and super().prune(study, trial)


def halving(warmup: float) -> optuna.pruners.BasePruner:
    """Successive halving. A high rate is often behind just after the `warmup`, so it waits twice as long."""
    return _Halving(max(_FIRST_RUNG, math.ceil(200 * warmup)), 2)


def falls_behind(trial: optuna.Trial, best: float, share: float) -> bool:
    """`best` is the trial's best score so far, where higher is better, after this `share` of its steps."""
    trial.report(best, math.floor(100 * share))
    return share < 1 and trial.should_prune()


def seconds_of(limit: str | float) -> float:
    """From a number of seconds, or from a time such as 90s, 45m, 2h or 1h30m."""
    text = str(limit).lower().replace(" ", "")
    text += "s" * bool(re.fullmatch(r"[\d.]+", text))
    part = r"(\d+\.?\d*|\.\d+)([dhms])"
    if re.fullmatch(f"({part})+", text) and (
        seconds := sum(float(number) * _UNITS[unit] for number, unit in re.findall(part, text))
    ):
        return min(seconds, 1e9)
    raise UserError(f"--time-limit must be a time above 0, such as 90s, 45m, 2h or 1h30m, not '{limit}'.")

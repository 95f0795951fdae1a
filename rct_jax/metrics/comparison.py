"""Detectors side by side on the same rows: means, paired tests and the rows that set them apart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from jaxtyping import Bool

from rct_jax.metrics.resampling import intervals, p_over_rows, p_over_seeds
from rct_jax.metrics.scored import Scored
from rct_jax.metrics.scored_task import ScoredTask
from rct_jax.metrics.scores import MEASURES, score_labels, undefined


@dataclass
class System:
    """Runs that differ by their seed alone. It may have none, and stand for the paper's figures."""

    name: str
    runs: dict[int | None, Scored] = field(default_factory=dict)
    """By seed. A detector that was not trained here has the one seed None."""
    paths: list[str] = field(default_factory=list)
    paper: dict[str, Any] | None = None
    notes: list[str] = field(default_factory=list)
    dev: list[Mapping[str, float]] = field(default_factory=list)
    """Each run's dev F1, by task."""

    def on(self, task: str) -> dict[int | None, ScoredTask]:
        return {seed: own for seed, scored in self.runs.items() if (own := scored.by_task.get(task))}

    def with_training_texts(self) -> "System":
        """On the whole test split, as others report their scores."""
        return replace(self, runs={seed: replace(own, trained_on=None) for seed, own in self.runs.items()})


def compare_systems(
    systems: Sequence[System], against: System | None, texts: Sequence[str] | None
) -> dict[str, Any]:
    """All must have been given the same rows. `texts` are theirs, if those are at hand.

    A row that any run was trained on stays out for all. Paired tests take the rows that all have answered.
    """
    trained = [
        scored.trained_on for own in systems for scored in own.runs.values() if scored.trained_on is not None
    ]
    alone = [_without(system, trained) for system in systems]
    unanswered = [
        own.unanswered
        for system in systems
        for own in system.runs.values()
        if own.by_task and own.unanswered is not None
    ]
    paired = [_without(system, trained + unanswered) for system in systems]
    reference = next((new for new, old in zip(paired, systems, strict=True) if old is against), None)
    runs = [scored for system in alone for scored in system.runs.values()]
    tasks = list(dict.fromkeys(own.task.name for scored in runs for own in scored.by_task.values()))
    records: list[dict[str, Any]] = []
    for system, own, shared in zip(systems, alone, paired, strict=True):
        reasons = (item for scored in system.runs.values() for item in scored.reasons().items())
        notes = [*system.notes, *(f"{count} rows are left out, as {why}" for why, count in reasons)]
        results = {}
        for task in filter(own.on, tasks):
            pairs = reference is not None and reference is not shared and _pairable(shared, reference, task)
            results[task] = _task(own, task) | {
                "versus": _versus(shared, reference, task) if reference and pairs else None,
                "only_right": _only_right(shared, paired, task, runs[0].ids, texts),
            }
            if reference and reference.on(task) and not _pairable(shared, reference, task):
                notes.append(f"its labels for {task} are not those of {reference.name}")
        seeds = [seed for seed in system.runs if seed is not None]
        record = {
            "name": system.name,
            "runs": system.paths,
            "seeds": seeds,
            "tasks": results,
            "paper": system.paper,
        }
        records.append(record | {"notes": list(dict.fromkeys(notes))})
    rows = max((scored.count for scored in runs), default=0)
    return {"rows": rows, "against": against and against.name, "systems": records}


def _without(system: System, masks: list[Bool[np.ndarray, " rows"]]) -> System:
    runs = {
        seed: replace(own, unanswered=np.any([own.left_out, *masks], 0)) for seed, own in system.runs.items()
    }
    return replace(system, runs=runs)


def _pairable(one: System, other: System, task: str) -> bool:
    if not one.on(task) or not other.on(task):
        return False
    ours, theirs = (next(iter(side.on(task).values())) for side in (one, other))
    return (
        (ours.task.labels, ours.task.unscored) == (theirs.task.labels, theirs.task.unscored)
        and np.array_equal(ours.rows, theirs.rows)
        and np.array_equal(ours.truth, theirs.truth)
    )


def _scores(system: System, task: str) -> dict[int | None, dict[str, float]]:
    return {seed: score_labels(own.task, own.truth, own.predicted) for seed, own in system.on(task).items()}


def _task(system: System, task: str) -> dict[str, Any]:
    scores = _scores(system, task)
    record = dict[str, Any]()
    bounds = intervals(*system.on(task).values())
    for name in MEASURES:
        record[name] = _over_seeds([own[name] for own in scores.values()]) | {"interval": bounds[name]}
    dev = [own[task] for own in system.dev if task in own]
    record["dev_f1"] = _over_seeds(dev) if len(dev) == len(scores) else None
    lacking = [undefined(own.task, own.truth, own.predicted) for own in system.on(task).values()]
    record["undefined"] = [name for name in MEASURES if all(name in own for own in lacking)]
    return record


def _over_seeds(values: list[float]) -> dict[str, Any]:
    deviation = float(np.std(values, ddof=1)) if len(values) > 1 else None
    return {"mean": float(np.mean(values)), "sd": deviation, "values": values}


def _versus(system: System, against: System, task: str) -> dict[str, Any]:
    ours, theirs = (
        {seed: own["f1"] for seed, own in _scores(side, task).items()} for side in (system, against)
    )
    seeds: list[int | None]
    if None in ours or None in theirs:  # a fixed detector's one score stands beside each seed's
        seeds = [seed for seed in (*ours, *theirs) if seed is not None]
    else:
        seeds = [seed for seed in ours if seed in theirs]
    over_seeds = p_over_seeds(
        *([side[seed if seed in side else None] for seed in seeds] for side in (ours, theirs))
    )
    over_rows = p_over_rows(list(system.on(task).values()), list(against.on(task).values()))
    return {
        "difference": float(np.mean(list(ours.values())) - np.mean(list(theirs.values()))),
        "p_seeds": over_seeds,
        "paired_seeds": len(seeds),
        "p_rows": over_rows,
        "p": max(over_rows, over_seeds or 0),
    }


def _is_right(system: System, task: str) -> Bool[np.ndarray, " rows"]:
    """In more than half of its runs."""
    return np.mean([(own.predicted == own.truth).all(1) for own in system.on(task).values()], 0) > 0.5


def _answer(system: System, task: str, row: int) -> list[str]:
    """The commonest among its runs; of equally common ones, a wrong one."""
    runs = list(system.on(task).values())
    answers = [tuple(own.predicted[row]) for own in runs]
    truth = tuple(runs[0].truth[row])
    if answers.count(truth) <= len(answers) / 2:
        answers = [answer for answer in answers if answer != truth]
    return runs[0].names(np.array(max(answers, key=answers.count)))


def _only_right(
    system: System, systems: Sequence[System], task: str, ids: Sequence[str], texts: Sequence[str] | None
) -> dict[str, Any] | None:
    """The paper's Table 6."""
    others = [other for other in systems if other is not system and _pairable(system, other, task)]
    if not others:
        return None
    own = next(iter(system.on(task).values()))
    others_wrong = ~np.any([_is_right(other, task) for other in others], 0)
    cases = [
        {
            "id": ids[own.rows[row]],
            "text": texts and texts[own.rows[row]],
            "truth": own.names(own.truth[row]),
            "others": {other.name: _answer(other, task, row) for other in others},
        }
        for row in np.flatnonzero(others_wrong & _is_right(system, task)).tolist()
    ]
    return {"others_wrong": int(others_wrong.sum()), "rows": cases}

"""Detectors side by side on the same rows: means, paired tests and the rows that set them apart."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from jaxtyping import Bool

from rct_jax.evaluation.metrics.resampling import intervals, p_over_rows, p_over_seeds
from rct_jax.evaluation.metrics.scored import Scored
from rct_jax.evaluation.metrics.scored_task import ScoredTask
from rct_jax.evaluation.metrics.scores import MEASURES, score_labels, undefined


@dataclass
class System:
    """Runs that differ by their seed alone. A system without runs stands for the paper's figures."""

    name: str
    runs: dict[int | None, Scored] = field(default_factory=dict)
    """Each run's scores, by seed. A detector that was not trained here has the one seed None."""
    paths: list[str] = field(default_factory=list)
    paper: dict[str, Any] | None = None
    notes: list[str] = field(default_factory=list)
    dev: list[Mapping[str, float]] = field(default_factory=list)
    """Each run's dev F1, by task."""

    def on(self, task: str) -> dict[int | None, ScoredTask]:
        """Return the scores on one task by seed, for the runs that have labelled rows for it."""
        return {
            seed: scored_task
            for seed, scored in self.runs.items()
            if (scored_task := scored.by_task.get(task))
        }

    def with_training_texts(self) -> "System":
        """Return the system on the whole test split, as others report their scores."""
        return replace(
            self, runs={seed: replace(scored, trained_on=None) for seed, scored in self.runs.items()}
        )


def compare_systems(
    systems: Sequence[System], against: System | None, texts: Sequence[str] | None
) -> dict[str, Any]:
    """Return each system's scores by task, with paired tests against the system `against`.

    All systems must have been given the same rows. `texts` are those rows' texts, if they are at hand. A row
    that any run was trained on stays out for all. A system is scored on the rows that all of its seeds have
    answered, and paired tests take the rows that all systems have.
    """
    trained_on = [
        scored.trained_on
        for system in systems
        for scored in system.runs.values()
        if scored.trained_on is not None
    ]
    unpaired = [_without(system, trained_on + _unanswered(system)) for system in systems]
    unanswered = [mask for system in systems for mask in _unanswered(system)]
    paired = [_without(system, trained_on + unanswered) for system in systems]
    reference = next(
        (paired_system for paired_system, system in zip(paired, systems, strict=True) if system is against),
        None,
    )
    runs = [scored for system in unpaired for scored in system.runs.values()]
    tasks = list(
        dict.fromkeys(scored_task.task.name for scored in runs for scored_task in scored.by_task.values())
    )
    records: list[dict[str, Any]] = []
    for system, unpaired_system, paired_system in zip(systems, unpaired, paired, strict=True):
        notes = [*system.notes, *_left_out(system)]
        results = {}
        for task in filter(unpaired_system.on, tasks):
            is_tested = (
                reference is not None
                and reference is not paired_system
                and _pairable(paired_system, reference, task)
            )
            results[task] = _task(unpaired_system, task) | {
                "versus": _versus(paired_system, reference, task) if reference and is_tested else None,
                "only_right": _only_right(paired_system, paired, task, runs[0].ids, texts),
            }
            if reference and reference.on(task) and not _pairable(paired_system, reference, task):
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


def _unanswered(system: System) -> list[Bool[np.ndarray, " rows"]]:
    """Return the rows to which each of the system's runs gave no label. Seeds may differ in those."""
    runs = system.runs.values()
    return [scored.unanswered for scored in runs if scored.by_task and scored.unanswered is not None]


def _left_out(system: System) -> Iterator[str]:
    """Yield a note for each reason why some rows are left out of the system's scores."""
    masks = _unanswered(system)
    for scored in system.runs.values():
        for_all_seeds = replace(scored, unanswered=np.any(masks, 0)) if masks else scored
        for why, count in for_all_seeds.reasons().items():
            yield f"rows left out, as {why}: {count}"


def _without(system: System, masks: list[Bool[np.ndarray, " rows"]]) -> System:
    """Return the system with the rows that any of these masks marks left out of each run."""
    runs = {
        seed: replace(scored, unanswered=np.any([scored.left_out, *masks], 0))
        for seed, scored in system.runs.items()
    }
    return replace(system, runs=runs)


def _pairable(system: System, other: System, task: str) -> bool:
    """Return whether both systems score the task with the same labels, on the same rows and truth."""
    if not system.on(task) or not other.on(task):
        return False
    ours, theirs = (next(iter(side.on(task).values())) for side in (system, other))
    return (
        (ours.task.labels, ours.task.unscored) == (theirs.task.labels, theirs.task.unscored)
        and np.array_equal(ours.rows, theirs.rows)
        and np.array_equal(ours.truth, theirs.truth)
    )


def _scores(system: System, task: str) -> dict[int | None, dict[str, float]]:
    """Return each run's averaged scores on the task, by seed."""
    return {seed: score_labels(run.task, run.truth, run.predicted) for seed, run in system.on(task).items()}


def _task(system: System, task: str) -> dict[str, Any]:
    """Return the record of a system's scores on one task: each measure over the seeds, with its interval."""
    scores = _scores(system, task)
    record = dict[str, Any]()
    bounds = intervals(*system.on(task).values())
    for name in MEASURES:
        record[name] = _over_seeds([run[name] for run in scores.values()]) | {"interval": bounds[name]}
    areas = [area for run in system.on(task).values() if _ranks(run) and (area := run.auroc) is not None]
    record["auroc"] = _over_seeds(areas) if len(areas) == len(scores) else None
    dev = [dev_f1[task] for dev_f1 in system.dev if task in dev_f1]
    record["dev_f1"] = _over_seeds(dev) if len(dev) == len(scores) else None
    undefined_by_run = [undefined(run.task, run.truth, run.predicted) for run in system.on(task).values()]
    record["undefined"] = [name for name in MEASURES if all(name in names for names in undefined_by_run)]
    return record


def _ranks(run: ScoredTask) -> bool:
    """Return whether a run's scores rank the rows. An LLM's verdicts are all 0 or 1, and have no AUROC."""
    return not np.isin(run.scores, (0, 1)).all()


def _over_seeds(values: list[float]) -> dict[str, Any]:
    """Return the values with their mean and standard deviation, which is None for a single value."""
    deviation = float(np.std(values, ddof=1)) if len(values) > 1 else None
    return {"mean": float(np.mean(values)), "sd": deviation, "values": values}


def _versus(system: System, against: System, task: str) -> dict[str, Any]:
    """Return the difference in mean F1 from `against`, with its p-values over seeds and over rows."""
    ours, theirs = (
        {seed: scores["f1"] for seed, scores in _scores(side, task).items()} for side in (system, against)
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
    """Return whether the system gets each row right in more than half of its runs."""
    return np.mean([(run.predicted == run.truth).all(1) for run in system.on(task).values()], 0) > 0.5


def _answer(system: System, task: str, row: int) -> list[str]:
    """Return the labels that the system's runs most often give a row. A tie goes to a wrong answer."""
    runs = list(system.on(task).values())
    answers = [tuple(run.predicted[row]) for run in runs]
    truth = tuple(runs[0].truth[row])
    if answers.count(truth) <= len(answers) / 2:
        answers = [answer for answer in answers if answer != truth]
    return runs[0].names(np.array(max(answers, key=answers.count)))


def _only_right(
    system: System, systems: Sequence[System], task: str, ids: Sequence[str], texts: Sequence[str] | None
) -> dict[str, Any] | None:
    """Return the rows that this system alone gets right, as in the paper's Table 6.

    The result is None if no other system can be paired with it.
    """
    others = [other for other in systems if other is not system and _pairable(system, other, task)]
    if not others:
        return None
    first_run = next(iter(system.on(task).values()))
    others_wrong = ~np.any([_is_right(other, task) for other in others], 0)
    cases = [
        {
            "id": ids[first_run.rows[row]],
            "text": texts and texts[first_run.rows[row]],
            "truth": first_run.names(first_run.truth[row]),
            "others": {other.name: _answer(other, task, row) for other in others},
        }
        for row in np.flatnonzero(others_wrong & _is_right(system, task)).tolist()
    ]
    return {"others_wrong": int(others_wrong.sum()), "rows": cases}

"""`rct_jax.compare`, which the command of that name calls too."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rct_jax.data.fingerprint import text_digest
from rct_jax.data.formats.cells import listing
from rct_jax.data.formats.tables import Source
from rct_jax.data.references import corpus_at
from rct_jax.errors import UserError, did_you_mean
from rct_jax.evaluation import paper
from rct_jax.evaluation.metrics.comparison import System, compare_systems
from rct_jax.evaluation.metrics.scored import Scored
from rct_jax.evaluation.results import Result, defining_settings, open_for_comparison, result_of
from rct_jax.evaluation.rows import rows_for
from rct_jax.evaluation.scoring import score_tool
from rct_jax.inference.detector import Detector
from rct_jax.runs.folder import RunFolder
from rct_jax.runs.locate import local_run
from rct_jax.runtime.process import prepare
from rct_jax.schema import Example, Names

log = logging.getLogger(__name__)

Location = str | os.PathLike[str]
_DEPTH = 3
"""The most levels below a folder at which runs are looked for."""
_MOST_NAMING_SETTINGS = 2
"""The most settings in which systems may differ to be named by those settings."""


@dataclass
class _Group:
    """The runs of one system."""

    first: Detector
    definition: dict[str, Any]
    """All that the runs have in common, which is all but their seeds."""
    results: list[Result]

    @property
    def paths(self) -> list[Path]:
        return [result.path for result in self.results if result.path]

    def takes(self, definition: dict[str, Any], result: Result) -> bool:
        """Return whether a run differs from the group's runs by its seed alone.

        A second run of one seed is no further sample, and so starts a system of its own.
        """
        return definition == self.definition and all(result.seed != other.seed for other in self.results)


def compare(
    runs: Location | Iterable[Location],
    *,
    data: Source | None = None,
    tasks: Names | None = None,
    against: Location | None = None,
    tools: Mapping[str, Names | None] | None = None,
    settings: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Compare runs on the same rows, and return what `rct-jax compare --json` prints, with the cases' texts.

    Args:
        runs: Run folders, or folders that hold some.
        data: Labelled rows, as for `evaluate`. By default each run's test split.
        tasks: The tasks to compare on. By default all.
        against: The model that the others are tested against. By default the first.
        tools: Maps Hugging Face classifiers to their offensive labels, or to None where their names say.
        settings: Settings by dotted name, such as `{"data.columns": {"text": "comment"}}`.
    """
    prepare()
    if isinstance(data, Iterator):
        data = list(data)
    elif isinstance(data, str) and data == "-":
        raise UserError("Each run reads the data anew, so --data must be a file and not standard input.")
    folders = list(_find_runs([runs] if isinstance(runs, str | os.PathLike) else runs))
    sections: dict[str, list[_Group]] = {}
    detectors = [open_for_comparison(folder, settings or {}) for folder in folders]
    for folder, detector in zip(folders, detectors, strict=True):
        result = result_of(folder, data, tasks, settings or {})
        definition = _definition(folder)
        groups = sections.setdefault(result.scored.texts, [])
        if group := next((group for group in groups if group.takes(definition, result)), None):
            group.results.append(result)
        else:
            groups.append(_Group(detector, definition, [result]))
    if len(sections) > 1:
        log.warning(
            f"The runs were tested on {len(sections)} different sets of rows, which are compared apart."
        )
    compared = [(groups, _systems(groups, data)) for groups in sections.values()]
    for groups, systems in compared:
        for name, labels in (tools or {}).items():
            first = groups[0].first
            scored = score_tool(name, rows_for(first, data), labels, first.config.runtime, data)
            if scored.texts != groups[0].results[0].scored.texts:
                raise UserError(f"The test rows of {first.info.name} have changed. Name them with --data.")
            systems.append(System(name, {None: scored}))
    references = _reference([system for _, systems in compared for system in systems], against)
    return {
        "sections": [
            {
                "title": _title(groups[0].first, data),
                **compare_systems(
                    systems,
                    next(
                        (
                            system
                            for system in systems
                            if any(system is reference for reference in references)
                        ),
                        systems[0],
                    ),
                    texts_of(groups[0].results[0].scored, partial(rows_for, groups[0].first, data)),
                ),
            }
            for groups, systems in compared
        ]
    }


def _find_runs(locations: Iterable[Location]) -> Iterable[RunFolder]:
    """Return the runs at or inside these locations, each once."""
    runs: dict[Path, RunFolder] = {}
    for location in locations:
        folder = local_run(location)
        patterns = ("*/" * depth + "run.json" for depth in range(1, _DEPTH + 1))
        inside = (
            []
            if folder.started
            else sorted(manifest.parent for pattern in patterns for manifest in folder.path.glob(pattern))
        )
        for run in map(RunFolder, inside) if inside else [folder]:
            run.manifest()
            runs.setdefault(run.path.resolve(), run)
    if not runs:
        raise UserError("Name at least one run to compare.")
    return runs.values()


def _definition(folder: RunFolder) -> dict[str, Any]:
    """Return the settings, the rows and the code that make a run what it is, apart from its seed."""
    recorded = folder.manifest().model_dump(include={"data", "lexicon", "tasks", "loss", "optimizer"})
    return {"settings": defining_settings(folder.config()), **recorded}


def _systems(groups: list[_Group], data: Source | None) -> list[System]:
    """Return a named system for each group, with the paper's nearest figures beside it."""
    systems = []
    for group, name in zip(groups, _names(groups), strict=True):
        config = group.first.config
        tested = None if data is None else corpus_at(data, config.data)
        setting = paper.setting_of(config.data, tested) if data is None or tested else None
        systems.append(
            system_of(name, group.results, paper.nearest(setting, config, group.first.reads_knowledge))
        )
    return systems


def system_of(name: str, results: Sequence[Result], figures: dict[str, Any] | None) -> System:
    """Return the system that these results make up. `figures` are the paper's, to show beside it."""
    return System(
        name,
        {result.seed: result.scored for result in results},
        [str(result.path) for result in results if result.path],
        figures,
        [note for result in results for note in result.notes],
        [result.dev for result in results],
    )


def _names(groups: list[_Group]) -> list[str]:
    """Name each system by the folder that holds it alone, or else by the few settings that differ.

    Where neither tells the systems apart, each is named by its first run.
    """
    folders = [Path(os.path.commonpath([path.absolute() for path in group.paths])) for group in groups]
    all_paths = [path.absolute() for group in groups for path in group.paths]
    if all(
        sum(path.is_relative_to(folder) for path in all_paths) == len(group.paths)
        for folder, group in zip(folders, groups, strict=True)
    ):
        root = os.path.commonpath([folder.parent for folder in folders])
        return [str(folder.relative_to(root)) for folder in folders]
    settings = [group.definition["settings"] for group in groups]
    varied = [
        name
        for name in settings[0]
        if any(group_settings[name] != settings[0][name] for group_settings in settings)
    ]
    names = [", ".join(f"{name} {group_settings[name]}" for name in varied) for group_settings in settings]
    if len(varied) <= _MOST_NAMING_SETTINGS and "tasks" not in varied and len(set(names)) == len(names):
        return names
    return [
        f"{group.paths[0]}{f' and {len(group.paths) - 1} more' * (len(group.paths) > 1)}" for group in groups
    ]


def _reference(systems: list[System], against: Location | None) -> list[System]:
    """Return the systems that `against` names. Several sections may each have a system of that name."""
    if against is None:
        return []
    name = os.fspath(against)
    path = Path(against).expanduser().resolve()
    matches = [system for system in systems if system.name == name] or [
        system for system in systems if any(Path(run).resolve().is_relative_to(path) for run in system.paths)
    ]
    if len({system.name for system in matches}) != 1:
        names = [system.name for system in systems]
        raise UserError(
            f"--against must name one of {listing(names)}, or a run of it.{did_you_mean(name, names)}"
        )
    return matches


def _title(detector: Detector, data: Source | None) -> str:
    """Return a section's title, which names the rows that were scored.

    It may become a caption in a paper, so it leaves out the folders above a file.
    """
    data_config = detector.config.data
    if data is None:
        data = data_config.test or data_config.name or data_config.dir or "test"
    return Path(data).absolute().name if isinstance(data, str | os.PathLike) else "data"


def texts_of(scored: Scored, read: Callable[[], list[Example]]) -> list[str] | None:
    """Return the scored rows' texts, which a run does not keep, or None if they are gone or changed."""
    try:
        rows = read()
    except UserError:
        rows = []
    if text_digest(rows) == scored.texts:
        return [row.text for row in rows]
    log.warning("The test rows cannot be read as they were, so cases are listed by their ids alone.")
    return None

"""`rct_jax.compare`, which the command of that name calls too."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rct_jax.data.fingerprint import text_digest
from rct_jax.data.references import corpus_at
from rct_jax.errors import UserError, did_you_mean
from rct_jax.evaluation import paper
from rct_jax.evaluation.results import Result, defining_settings, result_of
from rct_jax.evaluation.tool import score_tool
from rct_jax.inference.evaluation import Names, rows_for
from rct_jax.inference.inputs import OpenRun
from rct_jax.io.cells import listing
from rct_jax.io.tables import Source
from rct_jax.metrics.comparison import System, compare_systems
from rct_jax.metrics.scored import Scored
from rct_jax.runs.folder import RunFolder
from rct_jax.runs.locate import local_run
from rct_jax.runtime.process import prepare
from rct_jax.schema import Example

log = logging.getLogger(__name__)

Location = str | os.PathLike[str]
_DEPTH = 3


@dataclass
class _Group:
    """The runs of one system."""

    first: OpenRun
    results: list[Result]

    @property
    def paths(self) -> list[Path]:
        return [result.path for result in self.results if result.path]


def compare(
    runs: Location | Iterable[Location],
    *,
    data: Source | None = None,
    tasks: Names | None = None,
    against: Location | None = None,
    tools: Mapping[str, Names | None] | None = None,
    settings: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """What `rct-jax compare --json` prints.

    Args:
        runs: Run folders, or folders that hold some.
        data: Labelled rows, as for `evaluate`. By default each run's test split.
        tasks: The tasks to compare on. By default all.
        against: What the others are tested against. By default the first.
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
    for opened in [OpenRun(folder, settings or {}) for folder in folders]:
        result = result_of(opened.folder, data, tasks, settings or {})
        groups = sections.setdefault(result.scored.texts, [])
        group = next((group for group in groups if _belongs(opened, result, group)), None)
        group.results.append(result) if group else groups.append(_Group(opened, [result]))
    if len(sections) > 1:
        log.warning(
            f"The runs were tested on {len(sections)} different sets of rows, which are compared apart."
        )
    named = [(groups, _systems(groups, data)) for groups in sections.values()]
    for groups, systems in named:
        for name, labels in (tools or {}).items():
            first = groups[0].first
            scored = score_tool(name, rows_for(first, data), labels, first.config.runtime, data)
            if scored.texts != groups[0].results[0].scored.texts:
                raise UserError(f"The test rows of {first.folder.path} have changed. Name them with --data.")
            systems.append(System(name, {None: scored}))
    chosen = _reference([system for _, systems in named for system in systems], against)
    return {
        "sections": [
            {
                "title": _title(groups[0].first, data),
                **compare_systems(
                    systems,
                    next((system for system in systems if any(system is own for own in chosen)), systems[0]),
                    texts_of(groups[0].results[0].scored, partial(rows_for, groups[0].first, data)),
                ),
            }
            for groups, systems in named
        ]
    }


def _find_runs(locations: Iterable[Location]) -> Iterable[RunFolder]:
    found: dict[Path, RunFolder] = {}
    for location in locations:
        folder = local_run(location)
        patterns = ("*/" * depth + "run.json" for depth in range(1, _DEPTH + 1))
        inside = [] if folder.started else sorted(p.parent for one in patterns for p in folder.path.glob(one))
        for run in map(RunFolder, inside) if inside else [folder]:
            run.manifest()
            found.setdefault(run.path.resolve(), run)
    if not found:
        raise UserError("Name at least one run to compare.")
    return found.values()


def _belongs(opened: OpenRun, result: Result, group: _Group) -> bool:
    """A second run of one seed is no further sample, and so starts a system of its own."""
    one, other = (
        (
            defining_settings(run.folder.config()),
            run.manifest.model_dump(include={"data", "lexicon", "tasks"}),
        )
        for run in (opened, group.first)
    )
    return one == other and all(result.seed != earlier.seed for earlier in group.results)


def _systems(groups: list[_Group], data: Source | None) -> list[System]:
    systems = []
    for group, name in zip(groups, _names(groups), strict=True):
        config = group.first.config
        tested = None if data is None else corpus_at(data, config.data)
        setting = paper.setting_of(config.data, tested) if data is None or tested else None
        systems.append(
            system_of(name, group.results, paper.nearest(setting, config, group.first.manifest.knowledge))
        )
    return systems


def system_of(name: str, results: Sequence[Result], figures: dict[str, Any] | None) -> System:
    return System(
        name,
        {result.seed: result.scored for result in results},
        [str(result.path) for result in results if result.path],
        figures,
        [note for result in results for note in result.notes],
        [result.dev for result in results],
    )


def _names(groups: list[_Group]) -> list[str]:
    """The folders that hold each system alone; or else the few settings in which the systems differ."""
    homes = [Path(os.path.commonpath([path.absolute() for path in group.paths])) for group in groups]
    everyone = [path.absolute() for group in groups for path in group.paths]
    if all(
        sum(path.is_relative_to(home) for path in everyone) == len(group.paths)
        for home, group in zip(homes, groups, strict=True)
    ):
        above = os.path.commonpath([home.parent for home in homes])
        return [str(home.relative_to(above)) for home in homes]
    settings = [defining_settings(group.first.folder.config()) for group in groups]
    varied = [name for name in settings[0] if any(own[name] != settings[0][name] for own in settings)]
    names = [", ".join(f"{name} {own[name]}" for name in varied) for own in settings]
    if len(varied) <= 2 and "tasks" not in varied and len(set(names)) == len(names):
        return names
    return [
        f"{group.paths[0]}{f' and {len(group.paths) - 1} more' * (len(group.paths) > 1)}" for group in groups
    ]


def _reference(systems: list[System], against: Location | None) -> list[System]:
    """Several sections may each have a system of that name."""
    if against is None:
        return []
    name = os.fspath(against)
    path = Path(against).expanduser().resolve()
    found = [system for system in systems if system.name == name] or [
        system for system in systems if any(Path(own).resolve().is_relative_to(path) for own in system.paths)
    ]
    if len({system.name for system in found}) != 1:
        names = [system.name for system in systems]
        raise UserError(
            f"--against must name one of {listing(names)}, or a run of it.{did_you_mean(name, names)}"
        )
    return found


def _title(opened: OpenRun, data: Source | None) -> str:
    own = opened.config.data
    if data is None:
        return own.test or own.name or own.dir or "test"
    return os.fspath(data) if isinstance(data, str | os.PathLike) else "data"


def texts_of(scored: Scored, read: Callable[[], list[Example]]) -> list[str] | None:
    """The texts of the scored rows, which a run does not keep. None if they are gone or have changed."""
    try:
        rows = read()
    except UserError:
        rows = []
    if text_digest(rows) == scored.texts:
        return [row.text for row in rows]
    log.warning("The test rows cannot be read as they were, so cases are listed by their ids alone.")
    return None

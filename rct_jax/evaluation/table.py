"""`rct_jax.table`, which the command of that name calls too."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from rct_jax import migrate
from rct_jax.config import Config, DataConfig, apply_overrides, load_config, underscored
from rct_jax.config.loading import Command, command_of, continued_config, with_values_of
from rct_jax.config.roles import of_this_machine
from rct_jax.data.corpora import is_corpus
from rct_jax.data.references import corpus_at
from rct_jax.data.splits import load_splits, load_test
from rct_jax.encoders.hub import INSTALL_LEGACY, needs_legacy
from rct_jax.errors import TrainingError, UserError, did_you_mean
from rct_jax.evaluation import paper
from rct_jax.evaluation.baselines import score_baseline
from rct_jax.evaluation.compare import system_of, texts_of
from rct_jax.evaluation.results import Result, defining_settings
from rct_jax.evaluation.table_file import Part, Row, Table, read_table
from rct_jax.evaluation.table_rows import Runner, first_run
from rct_jax.inference.evaluation import Names, as_names, held_out_rows, with_text
from rct_jax.io.cells import fold, listing
from rct_jax.metrics.comparison import System, compare_systems
from rct_jax.report.comparison import FORMATS, write_comparison
from rct_jax.runs.folder import RunFolder
from rct_jax.runtime.process import prepare
from rct_jax.schema import Example

log = logging.getLogger(__name__)

Location = str | os.PathLike[str]


def table(
    name: Location,
    *,
    data_root: Location | None = None,
    out: Location = "runs/tables",
    config: Location | None = None,
    settings: Mapping[str, Any] | None = None,
    seeds: Sequence[int] | None = None,
    rows: Names | None = None,
    train: bool = True,
    without_knowledge: bool = False,
) -> dict[str, Any]:
    """Run what a table still lacks, write it in every format, and return it as `compare` does.

    A row that cannot be run does not stop the others. It is listed under `missing`, with the reason.

    Args:
        name: A built-in table, or a YAML file.
        data_root: The folder of corpora.
        out: The folder for the runs and the table's files.
        config: A preset or YAML file in place of the table's base.
        settings: Changes to every run, by dotted name.
        seeds: In place of the table's.
        rows: Only these rows, by name or by the folder of their runs.
        train: Train what is missing. Without that, only what is finished is scored.
        without_knowledge: Train RCT even where there is no knowledge.
    """
    prepare()
    stem, definition = read_table(name)
    settings = underscored(settings)
    root = None if data_root is None else Path(data_root).expanduser()
    folder = Path(out).expanduser()
    _check(settings, seeds, root, folder)
    parts = _chosen(definition, rows)
    base = config or definition.base
    # Every row's settings are checked before the first is run.
    configs = [
        [_config(base, part, row, root, settings, first_run(folder, row)) for row in part.rows]
        for part in parts
    ]
    pairs = [
        pair for part, own in zip(parts, configs, strict=True) for pair in zip(part.rows, own, strict=True)
    ]
    models = dict.fromkeys(row.tool or own.model.encoder for row, own in pairs if row.tool or row.run)
    if train and (lacking := list(filter(needs_legacy, models))):
        log.warning(
            f"The rows of {', '.join(lacking)} will fail, as the weights are PyTorch files. {INSTALL_LEGACY}"
        )
    runner = Runner(folder, train, without_knowledge)
    result: dict[str, Any] = {"sections": [], "missing": []}
    for part, own in zip(parts, configs, strict=True):
        section = _Section(part, runner, _under(root, part.test), result["missing"])
        changes: dict[str, str] = {}
        for row, settled in zip(part.rows, own, strict=True):
            changes |= _changes(_config(definition.base, part, row, root, {}), settled)
            command = command_of(base, _row_settings(part, row, root) | settings)
            if begun := first_run(folder, row):
                command = begun.manifest().command
            section.add(row, settled, command, list(seeds or part.seeds or definition.seeds))
        titles = {False: part.title}
        if part.published and section.has_training_texts:
            titles[True] = f"{part.title}, with the texts that recur in train"
        result["sections"] += [
            {"title": title, "changed": changes, "note": part.note, **section.compared(whole)}
            for whole, title in titles.items()
        ]
    folder.mkdir(parents=True, exist_ok=True)
    # A look at a part must not replace the whole table's files.
    whole = rows is None and seeds is None and (train or not result["missing"])
    for suffix in FORMATS.values():
        write_comparison(result, folder / f"table-{stem}{'' if whole else '-part'}{suffix}")
    return result


def _check(settings: Mapping[str, Any], seeds: Sequence[int] | None, root: Path | None, out: Path) -> None:
    if "train.seed" in settings:
        raise UserError("A table takes its seeds from --seeds, not from train.seed.")
    if seeds is not None and (not seeds or len(set(seeds)) < len(seeds) or min(seeds) < 0):
        raise UserError("--seeds must be different numbers from 0 up.")
    if root is not None and not root.is_dir():
        raise UserError(f"--data-root: there is no folder {root}.")
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file, not a folder for a table's runs.")


def _chosen(definition: Table, rows: Names | None) -> list[Part]:
    """A row is picked by its name, or by the folder of its runs or one above that."""
    if rows is None:
        return list(definition.sections)

    def picks(word: str, row: Row) -> bool:
        return fold(word) == fold(row.name) or (row.run is not None and Path(row.run).is_relative_to(word))

    everyone = [row for part in definition.sections for row in part.rows]
    words = as_names(rows)
    for word in words or [""]:
        if not word or not any(picks(word, row) for row in everyone):
            names = list(dict.fromkeys(row.name for row in everyone))
            raise UserError(
                f"The table has no row '{word}', only {listing(names)}.{did_you_mean(word, names)}"
            )
    parts = [
        part.model_copy(update={"rows": tuple(r for r in part.rows if any(picks(word, r) for word in words))})
        for part in definition.sections
    ]
    return [part for part in parts if part.rows]


def _under(root: Path | None, reference: str | None) -> str | None:
    """A table names its data within the root. Without one, a known corpus is downloaded."""
    if reference is None:
        return None
    name, _, folder = reference.partition(":")
    if is_corpus(name):
        return f"{name}:{root / folder}" if root and folder else name
    return str((root or Path()) / reference)


def _row_settings(part: Part, row: Row, root: Path | None) -> dict[str, Any]:
    settings = underscored(part.settings | row.settings)
    for name in ("data.dir", "data.train", "data.dev", "data.test"):
        if root is not None and settings.get(name) is not None:
            settings[name] = root / str(settings[name])
    if root is None and settings.get("data.name") is not None:
        settings.pop("data.dir", None)
    return settings


def _config(
    base: Location,
    part: Part,
    row: Row,
    root: Path | None,
    settings: dict[str, Any],
    begun: RunFolder | None = None,
) -> Config:
    """Return a row's settings: today's, or the stored ones of its run that has `begun`."""
    stated = _row_settings(part, row, root)
    try:
        config = apply_overrides(load_config(base, stated), settings)
        if begun is not None:
            # A run stands for a row only with the preset and the flags that it had. Where those are not
            # known, it keeps no more than an upgrade can have changed.
            began = begun.manifest().command
            if began.preset is None:
                stored = with_values_of(begun.config(), config, migrate.changed_since(began.release))
            else:
                stored = with_values_of(config, begun.config(), [*began.stated, *of_this_machine()])
            config = continued_config(stored, began, base, stated | settings)
    except UserError as error:
        raise UserError(f"{part.title}, {row.name}: {error}") from None
    return config if config.model.variant == "tke" else apply_overrides(config, {"model.lexicon": None})


def _changes(defined: Config, used: Config) -> dict[str, str]:
    before, after = (
        defining_settings(config) | {f"data.{name}": value for name, value in config.data}
        for config in (defined, used)
    )
    return {name: str(after[name]) for name in after if before[name] != after[name]}


class _Section:
    """Gathers the rows of one part of a table."""

    def __init__(self, part: Part, runner: Runner, test: str | None, missing: list[dict[str, Any]]) -> None:
        self._part = part
        self._runner = runner
        self._test = test
        self._missing = missing
        self._systems: list[System] = []
        self._first: tuple[Result, Config] | None = None
        self._rows = cache(self._read)

    def _read(self, data: str) -> list[Example]:
        own = DataConfig.model_validate_json(data)
        return (
            with_text(load_test(own.remembering(own.columns)))
            if self._test is None
            else held_out_rows(self._test, own.remembering(own.columns))
        )

    def add(self, row: Row, config: Config, command: Command, seeds: list[int]) -> None:
        runner = self._runner
        rows = partial(self._rows, config.data.model_dump_json())
        jobs: dict[int | None, Callable[[], Result]] = {}
        if row.run is not None:
            jobs = {
                seed: partial(runner.run, row, self._part, config, command, seed, self._test)
                for seed in seeds
            }
        elif row.tool is not None:
            jobs = {None: lambda: runner.tool(row, config, rows())}
        elif (method := row.llm) is not None:
            jobs = {None: lambda: runner.llm(method, config, rows())}
        elif (baseline := row.baseline) is not None:
            jobs = {
                None: lambda: score_baseline(
                    baseline, load_splits(config.data, tasks=config.task_names), rows()
                )
            }
        results = []
        failures = dict[str, list[int | None]]()
        for seed, job in jobs.items():
            try:
                results.append(self._on_the_same_rows(job(), config))
            except (UserError, TrainingError) as error:
                if str(error) not in failures:
                    log.warning(f"No result for {row.name}: {error}")
                failures.setdefault(str(error), []).append(seed)
        tested = corpus_at(self._test, config.data)
        setting = paper.setting_of(config.data, tested) if self._test is None or tested else None
        system = system_of(row.name, results, paper.figures(setting, row.paper or row.name))
        for reason, failed in failures.items():
            lacking = [seed for seed in failed if seed is not None]
            which = f" for seed {', '.join(map(str, lacking))}" if lacking and len(failed) < len(jobs) else ""
            system.notes.append(f"no result{which}: {reason.rstrip('.')}")
            self._missing.append(
                {"section": self._part.title, "row": row.name, "seeds": lacking, "reason": reason}
            )
        self._systems.append(system)

    def _on_the_same_rows(self, result: Result, config: Config) -> Result:
        self._first = self._first or (result, config)
        if result.scored.texts != self._first[0].scored.texts:
            raise UserError("its test rows are not those of the rows above it. Give it a section of its own.")
        return result

    @property
    def has_training_texts(self) -> bool:
        runs = (scored for system in self._systems for scored in system.runs.values())
        return any(scored.trained_on is not None and scored.trained_on.any() for scored in runs)

    def compared(self, whole: bool) -> dict[str, Any]:
        systems = [system.with_training_texts() if whole else system for system in self._systems]
        done = [system for system in systems if system.runs]
        against = next(
            (system for system in done if system.name == self._part.against), done[0] if done else None
        )
        texts = None
        if self._first is not None:
            result, config = self._first
            texts = texts_of(result.scored, partial(self._rows, config.data.model_dump_json()))
        return compare_systems(systems, against, texts)

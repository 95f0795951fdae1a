"""`rct_jax.table`, which the command of that name calls too."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from rct_jax.config import Config, DataConfig, apply_overrides, load_config, migrate, underscored
from rct_jax.config.loading import Command, command_of, continued_config, with_values_of
from rct_jax.config.roles import of_this_machine
from rct_jax.config.settings import SHIPPED
from rct_jax.data.corpora import is_corpus
from rct_jax.data.formats.cells import fold, listing
from rct_jax.data.references import corpus_at
from rct_jax.data.splits import load_splits, load_test
from rct_jax.data.tasks import as_names
from rct_jax.encoders.hub import INSTALL_LEGACY, needs_legacy
from rct_jax.errors import TrainingError, UserError, did_you_mean
from rct_jax.evaluation import paper
from rct_jax.evaluation.compare import system_of, texts_of
from rct_jax.evaluation.metrics.comparison import System, compare_systems
from rct_jax.evaluation.report.comparison import FORMATS, write_comparison
from rct_jax.evaluation.results import Result, defining_settings
from rct_jax.evaluation.rows import held_out_rows, with_text
from rct_jax.runs.folder import RunFolder
from rct_jax.runtime.precision import with_dtype
from rct_jax.runtime.process import prepare
from rct_jax.schema import Example, Names
from rct_jax.training.custom import CustomCode
from rct_jax.training.loss import Loss, default_loss
from rct_jax.training.optimizer import Optimizer
from rct_jax.training.tables.baselines import score_baseline
from rct_jax.training.tables.definition import Part, Row, Table, read_table
from rct_jax.training.tables.rows import Runner, first_run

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
    loss: Loss = default_loss,
    optimizer: Optimizer | None = None,
) -> dict[str, Any]:
    """Run what a table still lacks, write it in every format, and return it as `compare` does.

    A row that cannot be run does not stop the others. It is listed under `missing`, with the reason.

    Args:
        name: A built-in table, or a YAML file.
        data_root: The folder that holds a subfolder for each corpus, such as toxigen/.
        out: The folder for the runs and the table's files.
        config: A preset or YAML file in place of the table's base.
        settings: Changes to every run, by dotted name.
        seeds: The seeds to train with, in place of the table's.
        rows: Run only these rows of the table. Give their names, or the folders of their runs.
        train: Train the runs that are missing. If this is off, only finished runs are scored.
        without_knowledge: Train RCT even where there is no knowledge.
        loss: A loss of your own, as for `train`.
        optimizer: An optimiser of your own, as for `train`.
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
        pair
        for part, part_configs in zip(parts, configs, strict=True)
        for pair in zip(part.rows, part_configs, strict=True)
    ]
    models = dict.fromkeys(
        row.tool or row_config.model.encoder for row, row_config in pairs if row.tool or row.run
    )
    if train and (legacy_models := list(filter(needs_legacy, models))):
        log.warning(
            f"The rows of {', '.join(legacy_models)} will fail, as the weights are PyTorch files. "
            f"{INSTALL_LEGACY}"
        )
    runner = Runner(folder, train, without_knowledge, CustomCode(loss, optimizer))
    result: dict[str, Any] = {"sections": [], "missing": []}
    for part, part_configs in zip(parts, configs, strict=True):
        section = _Section(part, runner, _under(root, part.test), result["missing"])
        changes: dict[str, str] = {}
        for row, row_config in zip(part.rows, part_configs, strict=True):
            defined = _config(definition.base, part, row, root, {})
            if defined.runtime.dtype == "auto" and "runtime.dtype" not in settings:
                # A run stores the precision that auto chose, which is no change of the user's.
                defined = with_dtype(defined, row_config.runtime.dtype)
            changes |= _changes(defined, row_config)
            command = command_of(base, _row_settings(part, row, root) | settings)
            if earlier_run := first_run(folder, row):
                command = earlier_run.manifest().command
            section.add(row, row_config, command, list(seeds or part.seeds or definition.seeds))
        titles = {False: part.title}
        if part.published and section.has_training_texts:
            titles[True] = f"{part.title}, with the texts that recur in train"
        result["sections"] += [
            {"title": title, "changed": changes, "note": part.note, **section.compared(with_training_texts)}
            for with_training_texts, title in titles.items()
        ]
    folder.mkdir(parents=True, exist_ok=True)
    # A look at a part must not replace the whole table's files.
    is_whole_table = rows is None and seeds is None and (train or not result["missing"])
    for suffix in FORMATS.values():
        write_comparison(result, folder / f"table-{stem}{'' if is_whole_table else '-part'}{suffix}")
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
    """Return the table's parts with only the named rows, or all of them if `rows` is None.

    A row is picked by its name, or by the folder of its runs or one above that.
    """
    if rows is None:
        return list(definition.sections)

    def picks(word: str, row: Row) -> bool:
        return fold(word) == fold(row.name) or (row.run is not None and Path(row.run).is_relative_to(word))

    all_rows = [row for part in definition.sections for row in part.rows]
    words = as_names(rows)
    for word in words or [""]:
        if not word or not any(picks(word, row) for row in all_rows):
            names = list(dict.fromkeys(row.name for row in all_rows))
            raise UserError(
                f"The table has no row '{word}', only {listing(names)}.{did_you_mean(word, names)}"
            )
    parts = [
        part.model_copy(
            update={"rows": tuple(row for row in part.rows if any(picks(word, row) for word in words))}
        )
        for part in definition.sections
    ]
    return [part for part in parts if part.rows]


def _under(root: Path | None, reference: str | None) -> str | None:
    """Return a reference to data, resolved within the root. Without a root, a known corpus is downloaded."""
    if reference is None:
        return None
    name, _, folder = reference.partition(":")
    if is_corpus(name):
        return f"{name}:{root / folder}" if root and folder else name
    return str((root or Path()) / reference)


def _row_settings(part: Part, row: Row, root: Path | None) -> dict[str, Any]:
    """Return the settings that the table states for a row, with its data's paths within the root."""
    settings = underscored(part.settings | row.settings)
    for name in ("data.dir", "data.train", "data.dev", "data.test", "data.knowledge"):
        if root is not None and settings.get(name) not in (None, SHIPPED):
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
            command = begun.manifest().command
            if command.preset is None:
                stored = with_values_of(begun.config(), config, migrate.changed_since(command.version))
            else:
                stored = with_values_of(config, begun.config(), [*command.stated, *of_this_machine()])
            config = continued_config(stored, command, base, stated | settings)
    except UserError as error:
        raise UserError(f"{part.title}, {row.name}: {error}") from None
    return config if config.model.architecture.lexicon else apply_overrides(config, {"model.lexicon": None})


def _changes(defined: Config, used: Config) -> dict[str, str]:
    """Return the settings in which the `used` config differs from the `defined` one, with their values."""
    before, after = (
        defining_settings(config) | {f"data.{name}": value for name, value in config.data}
        for config in (defined, used)
    )
    return {name: str(after[name]) for name in after if before[name] != after[name]}


class _Section:
    """The results of one part of a table, gathered row by row."""

    def __init__(self, part: Part, runner: Runner, test: str | None, missing: list[dict[str, Any]]) -> None:
        self._part = part
        self._runner = runner
        self._test = test
        self._missing = missing
        self._systems: list[System] = []
        self._first: tuple[Result, Config] | None = None
        self._rows = cache(self._read)

    def _read(self, data_json: str) -> list[Example]:
        """Return the section's test rows. `data_json` is a `DataConfig` in JSON, which can key a cache."""
        data_config = DataConfig.model_validate_json(data_json)
        return (
            with_text(load_test(data_config.remembering(data_config.columns)))
            if self._test is None
            else held_out_rows(self._test, data_config.remembering(data_config.columns))
        )

    def add(self, row: Row, config: Config, command: Command, seeds: list[int]) -> None:
        """Run a row and add it as a system. A seed that fails is noted, and listed as missing."""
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
                    baseline, load_splits(config.data, tasks=config.task_names), rows(), config.data.knowledge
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
            failed_seeds = [seed for seed in failed if seed is not None]
            which = (
                f" for seed {', '.join(map(str, failed_seeds))}"
                if failed_seeds and len(failed) < len(jobs)
                else ""
            )
            system.notes.append(f"no result{which}: {reason.rstrip('.')}")
            self._missing.append(
                {"section": self._part.title, "row": row.name, "seeds": failed_seeds, "reason": reason}
            )
        self._systems.append(system)

    def _on_the_same_rows(self, result: Result, config: Config) -> Result:
        """Return the result, or raise a `UserError` if its test rows are not those of the first result."""
        self._first = self._first or (result, config)
        if result.scored.texts != self._first[0].scored.texts:
            raise UserError("its test rows are not those of the rows above it. Give it a section of its own.")
        return result

    @property
    def has_training_texts(self) -> bool:
        """Whether any of the section's runs was trained on some of the test texts."""
        runs = (scored for system in self._systems for scored in system.runs.values())
        return any(scored.trained_on is not None and scored.trained_on.any() for scored in runs)

    def compared(self, with_training_texts: bool) -> dict[str, Any]:
        """Return the comparison of the section's systems, on all test rows if `with_training_texts`."""
        systems = [
            system.with_training_texts() if with_training_texts else system for system in self._systems
        ]
        done = [system for system in systems if system.runs]
        against = next(
            (system for system in done if system.name == self._part.against), done[0] if done else None
        )
        texts = None
        if self._first is not None:
            result, config = self._first
            texts = texts_of(result.scored, partial(self._rows, config.data.model_dump_json()))
        return compare_systems(systems, against, texts)

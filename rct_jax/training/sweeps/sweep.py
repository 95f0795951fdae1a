"""`rct_jax.sweep`, which the command of that name calls too."""

import logging
import math
import os
import time
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import optuna
from filelock import FileLock
from optuna.trial import FrozenTrial

from rct_jax.config import Config, apply_overrides, load_config, migrate
from rct_jax.config.loading import command_of, with_values_of
from rct_jax.config.roles import continued, of_this_machine, with_absolute_paths
from rct_jax.data.lexicon import lexicon_of
from rct_jax.encoders.encoder import frozen_count
from rct_jax.errors import TrainingError, UserError
from rct_jax.evaluation.metrics.selection import signed
from rct_jax.model.spec import ModelSpec
from rct_jax.nn.compute import Compute
from rct_jax.runs.folder import RunFolder
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.metrics_log import check_trackers
from rct_jax.runtime.precision import with_training_dtype
from rct_jax.runtime.process import prepare
from rct_jax.training.custom import CustomCode
from rct_jax.training.loss import Loss, default_loss
from rct_jax.training.objective import class_weights
from rct_jax.training.optimizer import Optimizer
from rct_jax.training.resources import Resources
from rct_jax.training.sweeps.folder import Begun, SweepFolder, check_same, define
from rct_jax.training.sweeps.importance import importances
from rct_jax.training.sweeps.inputs import InputCheck
from rct_jax.training.sweeps.ledger import Ledger
from rct_jax.training.sweeps.plan import Plan
from rct_jax.training.sweeps.plots import save_plots
from rct_jax.training.sweeps.search import SCORED, Search
from rct_jax.training.sweeps.space import Space
from rct_jax.training.sweeps.stopping import halving, seconds_of
from rct_jax.training.sweeps.storage import claim_lock, open_database, open_journal, stored_definition
from rct_jax.training.sweeps.worker import Worker
from rct_jax.training.validation import UNPREDICTED

log = logging.getLogger(__name__)

Location = str | os.PathLike[str]
_TOGETHER = 8
"""The most trials that train as one program by default, on an accelerator and with shared frozen weights."""
_OF_TREES = ("width", "heads", "blocks", "share_tree", "conv_", "tree_", "level_", "readout")
"""The prefixes of the model settings that only a variant with trees reads."""
_OF_TRANSPORT = ("alpha", "epsilon", "sinkhorn_")
"""The prefixes of the model settings that only the variant `rct` reads, for its optimal transport."""


@dataclass(frozen=True)
class SweepResult:
    path: Path
    """The sweep's folder, with trials.csv and best.yaml."""
    best_trial: int
    dev_f1: float
    settings: dict[str, Any]
    """The best trial's values of the swept settings."""
    selected_by: str = "f1"
    dev_score: float | None = None
    """The best trial's mean dev score by the criterion in `selected_by`."""
    run: Path | None = None
    """The best trial as an ordinary run."""
    importance: dict[str, float] = field(default_factory=dict)
    """Each swept setting's estimated share in the differences between trials. Empty if they cannot tell."""
    test: dict[str, Any] | None = None
    """What `evaluate` returns for the test split of `run`, or None without a run or a test split."""
    states: dict[str, int] = field(default_factory=dict)
    """How many trials are `complete`, `pruned` and so on."""


def sweep(
    config: Location | Config | None = None,
    space: Location | Mapping[str, Any] | None = None,
    *,
    trials: int | None = None,
    out: Location,
    settings: Mapping[str, Any] | None = None,
    search: str | None = None,
    prune: bool | None = None,
    seed: int | None = None,
    together: int | None = None,
    storage: str | None = None,
    worker_timeout: float = 60.0,
    seeds: Sequence[int] | None = None,
    keep_best: bool = True,
    folds: int | None = None,
    time_limit: str | float | None = None,
    loss: Loss = default_loss,
    optimizer: Optimizer | None = None,
) -> SweepResult:
    """Work on a sweep until it has so many finished trials. Call it again to resume or extend it.

    A sweep that has begun goes on with its own config, space and kind of search, so those may be left out.

    Args:
        config: A preset's name or a YAML file, or in Python a `Config`.
        space: A YAML file, or in Python a dict, that gives a list or a range for each setting to search.
        trials: The number of trials, over all workers. By default a whole grid, or as many as the time limit
            allows.
        out: The sweep's folder.
        settings: Changes to the config, by dotted name.
        search: `grid`, `random` or `tpe`. By default a grid if the space has only lists.
        prune: Stop weak trials by successive halving. By default on, except in a grid.
        seed: The seed of the search, by default 0.
        together: How many trials to train at once on a device, as one program under vmap.
        storage: A database URL, for workers on several machines.
        worker_timeout: Seconds of silence after which another worker takes a trial over.
        seeds: Train every trial with each of these seeds, and rank it by its mean dev score.
        keep_best: At the end, repeat the best trial as an ordinary run, and score its test split.
        folds: Cross-validate every trial with this many folds, and rank it by its mean dev score.
        time_limit: A time such as 2h or 45m. The search ends early enough to train the best trial again
            within it.
        loss: A loss of your own, as for `train`.
        optimizer: An optimiser of your own, as for `train`.
    """
    deadline = math.inf if time_limit is None else time.monotonic() + seconds_of(time_limit)
    prepare()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    folder = SweepFolder(out)
    database = None
    stored = folder.definition()
    lock = claim_lock(storage, folder.path)
    if storage:
        with lock:
            database = open_database(storage)
    if database and stored is None:
        stored = stored_definition(database, folder.path.name)
    begun = None if stored is None else Begun.of(stored, folder.path)
    base_config, axes = _config_and_space(begun, folder, config, space, settings or {})
    arguments: dict[str, Any] = {
        "search": search,
        "prune": prune,
        "seed": seed,
        "seeds": seeds,
        "folds": folds,
    }
    search, prune, seed, seeds, folds = (
        begun.options[name] if begun and value is None else value for name, value in arguments.items()
    )
    seed = seed or 0
    search = search or ("tpe" if axes.has_ranges else "grid")
    prune = search != "grid" if prune is None else prune
    _check(
        base_config,
        axes,
        search,
        seed,
        {"trials": trials, "together": together, "worker-timeout": worker_timeout},
    )
    code = CustomCode(loss, optimizer)
    _check_code(code, base_config, axes)
    if seeds is not None:
        seeds = [apply_overrides(base_config, {"train.seed": run_seed}).train.seed for run_seed in seeds]
        if not seeds or len(set(seeds)) < len(seeds) or "train.seed" in axes.axes:
            raise UserError("--seeds must list different seeds, and the space must then not hold train.seed.")
        base_config = apply_overrides(base_config, {"train.seed": seeds[0]})
    elif "train.seed" in axes.axes and len(axes.axes) > 1:
        log.warning("With train.seed in the space, the luckiest seed wins. --seeds 1,2,3 averages over them.")
    if folds is not None and (folds < 2 or axes.varies("data.fold", "data.dev")):
        raise UserError("--folds must be at least 2, and the space must then not choose the dev rows.")
    if search != "grid" and trials is None and time_limit is None:
        raise UserError("Say when the sweep ends, with --trials or --time-limit.")
    if search == "grid" and axes.size:
        trials = trials or axes.size
        if trials < axes.size:
            log.warning(f"The grid has {axes.size} points, of which {trials} will be tried.")
    options = {"search": search, "prune": prune, "seed": seed, "seeds": seeds, "folds": folds}
    command = begun.command if begun else command_of(config or base_config, settings)
    definition = define(base_config, axes, command, **options, **code.names, database=storage is not None)
    folder.check(definition)
    resources = Resources(Devices.local(), folds=folds or 1, code=code)
    if together is None:
        shares_weights = base_config.train.frozen_layers is not None or base_config.model.adapter_rank
        stack_size = min(_TOGETHER, min(trials or _TOGETHER, axes.size or _TOGETHER) * len(seeds or [None]))
        together = stack_size if shares_weights and resources.devices.platform != "cpu" else 1
    if together > 1 and Compute.of(base_config.runtime).attention == "cudnn":
        # Stacked trials cannot take that kernel. Single trials and the winner's run must compute as they do.
        base_config = apply_overrides(base_config, {"runtime.attention": "fused"})
    plan = Plan(
        base_config, Search(axes, search, seed), folder.path, seeds, folds, together, deadline, keep_best
    )
    _load_what_is_fixed(resources, apply_overrides(base_config, next(plan.repeats())), axes)
    folder.join(definition)

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)
        warnings.filterwarnings("ignore", "The reported value is ignored")  # by a trial that is run again
        ledger = Ledger(
            database or open_journal(folder.path),
            folder.path.name if storage else "sweep",
            trials,
            worker_timeout,
            lock,
        )
        check_same(ledger.agreed("definition", definition), definition, f"The study '{folder.path.name}'")
        inputs = InputCheck(ledger, plan, resources)
        inputs.check_all()
        if most_trials := plan.search.most_trials(ledger.trials()):
            ledger.limit_to(most_trials)
        warmup = axes.largest("train.warmup", base_config.train.warmup)
        ledger.study.pruner = halving(warmup) if prune else optuna.pruners.NopPruner()

        def publish() -> FrozenTrial | None:
            with FileLock(folder.path / ".lock"):
                best = ledger.best()
                folder.write_results(ledger.trials(), best, base_config, axes, code)
                return best

        try:
            Worker(ledger, plan, resources, inputs).run(publish)
        finally:
            best = publish()
    if ledger.done() == most_trials != trials:
        log.warning(f"The search is complete: each of the space's {axes.size} points has been tried.")
    if best is None:
        errors = (trial.user_attrs["error"] for trial in ledger.trials() if "error" in trial.user_attrs)
        first_error = next(errors, None)
        cause = f"The first failed with: {first_error}" if first_error else "Give the sweep more time."
        raise TrainingError(f"No trial completed. {cause}")
    inputs.check_all()  # A file may have been replaced during the search.
    criterion = base_config.train.select_by
    best_value = best.values[0]
    _warn_of_empty_results(ledger.trials(), best)
    importance = importances(ledger.trials(), axes)
    save_plots(ledger.trials(), importance, folder.path, criterion)
    f1 = migrate.lift_trial(best.user_attrs, best_value)["f1"]
    best_settings = axes.settings(best.params)
    run = None
    if keep_best:
        log.info(f"Repeating trial {best.number} as an ordinary run.")
        run = folder.train_best(best.number, plan.trial_config(best.params), command, resources)
    test = RunFolder(run).test_summary() if run else None
    states = dict(Counter(trial.state.name.lower() for trial in ledger.trials()))
    score = signed(best_value, criterion)
    return SweepResult(
        folder.path, best.number, f1, best_settings, criterion, score, run, importance, test, states
    )


def _config_and_space(
    begun: Begun | None,
    folder: SweepFolder,
    config: Location | Config | None,
    space: Location | Mapping[str, Any] | None,
    settings: Mapping[str, Any],
) -> tuple[Config, Space]:
    """Return the config and space of a new sweep, or else the stored pair under whatever the user gives."""
    if begun is None:
        if config is None or space is None:
            raise UserError(f"{folder.path} holds no sweep yet. To begin one, give --config and --space.")
        axes = Space(space)
        return with_training_dtype(with_absolute_paths(load_config(config, settings))), axes
    axes = Space(begun.space if space is None else space)
    if config is None:
        config = with_values_of(Config(), begun.config, of_this_machine())
    base = continued(folder.path, begun.config, begun.command, config, settings)
    return with_training_dtype(with_absolute_paths(base), begun.config.runtime.dtype), axes


def _warn_of_empty_results(trials: list[FrozenTrial], best: FrozenTrial) -> None:
    """Warn if all trials have the same score, or if the best trial never predicts some label."""
    values = [trial.value for trial in trials if trial.state in SCORED]
    if len(values) > 1 and len(set(values)) == 1:
        log.warning(
            f"All {len(values)} trials have the same dev score, so none is better than another. Either no "
            "model has learned, or the settings made no difference."
        )
    if lacking := best.user_attrs.get("unpredicted"):
        log.warning(f"The best trial {UNPREDICTED.format(lacking)}")


def _check(config: Config, space: Space, search: str, seed: int, positive: dict[str, float | None]) -> None:
    """Raise a `UserError` for invalid options, and warn of swept settings that the variant does not read.

    `positive` holds the options that must be above 0, by the names of their flags.
    """
    if config.train.select_on != "dev":
        raise UserError("A sweep chooses on dev scores only, so train.select_on must be dev.")
    if search not in ("grid", "random", "tpe"):
        raise UserError(f"--search must be grid, random or tpe, not '{search}'.")
    if search == "grid" and space.size is None:
        raise UserError("A grid needs a list of values for every setting, or a range of whole numbers.")
    if seed < 0:
        raise UserError(f"--seed must not be negative, as {seed} is.")
    for name, value in positive.items():
        if value is not None and not value > 0:
            raise UserError(f"--{name} must be above 0, not {value}.")
    check_trackers(config.runtime.trackers)
    model = config.model
    unread_prefixes = _OF_TREES * (not model.has_tree) + _OF_TRANSPORT * (not model.has_transport)
    ignored = [
        name for name in space.axes if name.startswith(tuple(f"model.{prefix}" for prefix in unread_prefixes))
    ]
    if ignored and "model.variant" not in space.axes:
        log.warning(
            f"The variant {model.variant} does not read {', '.join(ignored)}. To search over the trees and "
            "the transport, add --model.variant rct."
        )


def _check_code(code: CustomCode, config: Config, space: Space) -> None:
    """Raise a `UserError` if a trial would have no optimiser, or if no loss would read what is swept."""
    for name in space.axes.get("train.optimizer", [config.train.optimizer]):
        code.optimizer_for(config.train.model_copy(update={"optimizer": name}))
    if space.varies("train.optimizer") and code.optimizer is not None:
        raise UserError("`optimizer` takes the place of train.optimizer, so the space cannot vary that.")
    if space.varies("train.loss_args") and code.loss is default_loss:
        raise UserError("Only a loss of your own reads train.loss_args. Give rct_jax.sweep one as `loss`.")


def _load_what_is_fixed(resources: Resources, config: Config, space: Space) -> None:
    """Load and check the inputs that the space does not vary.

    A missing file, or a setting that does not fit the encoder, then stops the sweep before it begins.
    """
    if not space.varies("data.", "tasks", "knowledge.", "distill."):
        dataset = resources.dataset(config)
        class_weights(dataset.train.labels, dataset.tasks, config.train)
    if not space.varies("model.variant", "model.lexicon"):
        lexicon_of(config.model)
    if config.distill.teacher is None and not space.varies("model.encoder", "model.ignore"):
        encoder = resources.encoder(config).spec
        if "train.frozen_layers" not in space.axes:
            frozen_count(encoder, config.train.frozen_layers)
        if not space.varies("model."):
            ModelSpec(config.model, encoder, (), False)

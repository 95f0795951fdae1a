"""A sweep's folder: its definition, which never changes, and its results."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock
from optuna.trial import FrozenTrial
from pydantic import TypeAdapter

from rct_jax.config import Config, apply_overrides, dump_config
from rct_jax.config.loading import Presets
from rct_jax.config.presets import current_presets, first_presets
from rct_jax.config.roles import changed_settings, settings_with
from rct_jax.config.section import Role
from rct_jax.errors import UserError
from rct_jax.io.atomic import atomic_path
from rct_jax.io.output import write_rows
from rct_jax.metrics.scores import CRITERIA
from rct_jax.runs.folder import RunFolder
from rct_jax.sweeps.space import Space
from rct_jax.training.job import run_job
from rct_jax.training.resources import Resources
from rct_jax.training.scoring import merit

FORMAT = 1
_DEFINITION = "sweep.json"


def define(config: Config, space: Space, presets: Presets, **options: Any) -> dict[str, Any]:
    axes = [[name, axis] for name, axis in space.axes.items()]  # a list, since a grid follows their order
    settings = config.model_dump(mode="json")
    return {"format": FORMAT, **options, "space": axes, "config": settings, "presets": presets}


def began_with(stored: Any, where: object) -> tuple[Presets, str | None]:
    """The presets and the precision of a stored definition. For None, those of a new sweep."""
    if stored is None:
        return current_presets(), None
    with _reading(stored, where):
        dtype = Config.model_validate(stored["config"]).runtime.dtype
        return TypeAdapter(Presets).validate_python(stored.get("presets") or first_presets()), dtype


@contextmanager
def _reading(stored: Any, where: object) -> Iterator[None]:
    try:
        if stored["format"] > FORMAT:
            raise UserError(f"{where} is a sweep of format {stored['format']}, which needs a newer rct-jax.")
        yield
    except UserError:
        raise
    except (KeyError, TypeError, ValueError):
        raise UserError(f"The definition of {where} is damaged.") from None


def check_same(stored: Any, given: dict[str, Any], where: object) -> None:
    with _reading(stored, where):
        changed = changed_settings(*(Config.model_validate(d["config"]) for d in (stored, given)))
        changes = [
            change for name, change in changed.items() if name not in settings_with(Role.PER_WORKER)
        ] + [
            f"{name} was {stored.get(name)!r} and is now {given[name]!r}"
            for name in given
            if name not in ("format", "config", "presets") and stored.get(name) != given[name]
        ]
    if changes:
        raise UserError(f"{where} holds another sweep: {'; '.join(changes)}. Choose another --out.")


class SweepFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        if self.path.exists() and not self.path.is_dir():
            raise UserError(f"{path} is a file, not a folder for a sweep.")
        names = [entry.name for entry in self.path.glob("*") if not entry.name.startswith(".")]
        if names and _DEFINITION not in names:
            raise UserError(f"{path} is not empty and holds no sweep. Choose another --out.")

    def definition(self) -> Any:
        """None before the sweep has begun."""
        if not (self.path / _DEFINITION).exists():
            return None
        try:
            return json.loads((self.path / _DEFINITION).read_bytes()) or {}
        except ValueError:
            return {}

    def check(self, definition: dict[str, Any]) -> None:
        if (stored := self.definition()) is not None:
            check_same(stored, definition, self.path)

    def join(self, definition: dict[str, Any]) -> None:
        """Start the sweep, or make sure that it is the one that is here."""
        self.path.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path / ".lock"):
            self.check(definition)
            if not (self.path / _DEFINITION).exists():
                self._write(_DEFINITION, json.dumps(definition, indent=2, ensure_ascii=False) + "\n")

    def write_results(
        self, trials: Sequence[FrozenTrial], best: FrozenTrial | None, config: Config, space: Space
    ) -> None:
        write_rows(self.path / "trials.csv", (_row(trial, space) for trial in trials))
        if best is not None:
            chosen = dump_config(apply_overrides(config, space.settings(best.params)))
            by = config.train.select_by
            score = f"{CRITERIA[by]} of {merit(best.values[0], by):.4f}"
            self._write("best.yaml", f"# Trial {best.number}, with a mean dev {score}.\n{chosen}")

    def train_best(self, number: int, config: Config, resources: Resources) -> Path:
        """Repeat a trial as an ordinary run in best/. That of an earlier best trial is moved aside."""
        run, mark = RunFolder(self.path / "best"), self.path / ".best"
        with FileLock(self.path / ".best.lock"):
            earlier, _, finished = (mark.read_text() if mark.exists() else "").partition(" ")
            if run.path.exists() and earlier != str(number):
                names = (self.path / f"former-best-{index}" for index in count(1))
                run.path.rename(next(path for path in names if not path.exists()))
            if not (finished and run.started):
                self._write(mark.name, str(number))
                with run.claimed(resume=True):
                    run_job(config, run, resources)
                self._write(mark.name, f"{number} finished")
        return run.path

    def _write(self, name: str, text: str) -> None:
        with atomic_path(self.path / name) as draft:
            draft.write_text(text, encoding="utf-8")


def _row(trial: FrozenTrial, space: Space) -> dict[str, Any]:
    return {
        "number": trial.number,
        "state": trial.state.name,
        "value": trial.value,
        **{name: trial.params.get(name) for name in space.axes},
        **({"spread": trial.user_attrs["spread"]} if "spread" in trial.user_attrs else {}),
        "steps": trial.user_attrs.get("steps"),
        "seconds": trial.duration and round(trial.duration.total_seconds(), 1),
        "error": trial.user_attrs.get("error"),
    }

"""metrics.jsonl, and its optional copies in TensorBoard and Weights & Biases."""

import json
import os
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rct_jax.config import Config
from rct_jax.errors import UserError
from rct_jax.first_use import FIRST_USE
from rct_jax.runtime import hosts

_PACKAGES = {"tensorboard": "tensorboardX", "wandb": "wandb"}
"""The package that each tracker needs."""
_WANDB_ID_BYTES = 8
"""The random bytes in the id of a Weights & Biases run."""


class MetricsLog:
    """A file of one JSON object a line, each with its `step`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.listeners: list[Callable[[dict[str, Any]], None]] = []

    def write(self, **record: Any) -> None:
        """Append a record and pass it to the listeners. Only the first process does so."""
        if not hosts.is_lead():
            return
        try:
            with self.path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(record, ensure_ascii=False, allow_nan=False) + "\n")
        except OSError as error:
            raise UserError(f"Cannot write {self.path}: {error.strerror}.") from None
        for listener in self.listeners:
            listener(record)

    def records(self, split: str) -> list[dict[str, Any]]:
        """Return the records of a split. A line that a kill has cut short is passed over."""
        records = []
        for line in self.path.read_bytes().splitlines() if self.size() else ():
            with suppress(ValueError):
                records.append(json.loads(line))
        return [record for record in records if record["split"] == split]

    def size(self) -> int:
        """Return the size of the file in bytes, or 0 if it does not exist."""
        return self.path.stat().st_size if self.path.exists() else 0

    def rewind(self, size: int) -> None:
        """Drop what was written after a checkpoint, since those steps are about to be taken again."""
        if hosts.is_lead() and self.size() > size:
            os.truncate(self.path, size)


def check_trackers(names: Sequence[str]) -> None:
    """Raise a `UserError` if the package of one of these trackers is not installed."""
    for name in names:
        if find_spec(_PACKAGES[name]) is None:
            raise UserError(f"runtime.trackers has {name}, which needs: pip install {_PACKAGES[name]}")


def _numbers(record: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, float]]:
    """Yield each number of a nested record, apart from the step, with its path as the name."""
    for name, value in record.items():
        if isinstance(value, Mapping):
            yield from _numbers(value, f"{prefix}{name}/")
        elif isinstance(value, int | float) and name != "step":
            yield prefix + name, value


@contextmanager
def tracked(metrics: MetricsLog, config: Config, step: int = 0) -> Iterator[None]:
    """Send the log's numbers to the config's trackers too, for as long as the context lasts.

    The trackers write beside the log, and go on from `step`.
    """
    names = config.runtime.trackers if hosts.is_lead() else ()
    folder = metrics.path.parent
    with ExitStack() as stack:
        stack.callback(metrics.listeners.clear)
        if "tensorboard" in names:
            with FIRST_USE:
                from tensorboardX import SummaryWriter

            writer = stack.enter_context(SummaryWriter(str(folder / "tensorboard"), purge_step=step + 1))

            def to_tensorboard(record: Mapping[str, Any]) -> None:
                for name, value in _numbers(record, f"{record['split']}/"):
                    writer.add_scalar(name, value, record["step"])

            metrics.listeners.append(to_tensorboard)
        if "wandb" in names:
            with FIRST_USE:
                import wandb

            settings = config.model_dump(mode="json", include={"model", "train", "runtime"})
            id_file = folder / "wandb-id.txt"
            if not (step and id_file.exists()):
                id_file.write_text(secrets.token_hex(_WANDB_ID_BYTES))
            options = {"id": id_file.read_text().strip(), "resume": "allow", "allow_val_change": True}
            try:
                run = wandb.init(
                    dir=folder, name=folder.name, config=settings, reinit="create_new", **options
                )
            except wandb.Error as error:
                raise UserError(f"Weights & Biases did not start: {error}") from None
            stack.callback(run.finish)
            metrics.listeners.append(
                lambda record: run.log(dict(_numbers(record, f"{record['split']}/")), step=record["step"])
            )
        yield

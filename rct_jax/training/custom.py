"""The loss and the optimiser that a user passes as Python functions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import optax

from rct_jax.config import TrainConfig
from rct_jax.errors import UserError
from rct_jax.runs.manifest import Manifest
from rct_jax.training.loss import Loss, default_loss
from rct_jax.training.optimizer import Optimizer, check_optimizer, optimizer_named


@dataclass(frozen=True)
class CustomCode:
    """What settings cannot hold. A run or a sweep records the functions' names, and needs them to go on."""

    loss: Loss = default_loss
    optimizer: Optimizer | None = None
    """None leaves the choice to `train.optimizer`."""

    def __post_init__(self) -> None:
        if not callable(self.loss):
            raise UserError("`loss` must be a function.")
        if isinstance(self.optimizer, optax.GradientTransformation):
            raise UserError(
                "`optimizer` must be the function that makes an optimiser, such as optax.lion and not "
                "optax.lion(1e-4), as it is called with each of the scheduled rates. Fix its other "
                "arguments with functools.partial."
            )
        if self.optimizer is not None:
            if not callable(self.optimizer):
                raise UserError("`optimizer` must be a function. A name goes in the setting train.optimizer.")
            check_optimizer(self.optimizer, _name_of(self.optimizer))

    @property
    def names(self) -> dict[str, str | None]:
        """The names of `loss` and `optimizer`, with None for one that the user has not given."""
        return {
            "loss": None if self.loss is default_loss else _name_of(self.loss),
            "optimizer": None if self.optimizer is None else _name_of(self.optimizer),
        }

    def optimizer_for(self, train: TrainConfig) -> Optimizer:
        """Return the optimiser that a run with these settings takes."""
        return self.optimizer or optimizer_named(train.optimizer)

    def differences(self, recorded: Manifest) -> list[str]:
        """Return a phrase for each function that is not the one which a run's manifest has `recorded`."""
        phrases = []
        for kind, name in self.names.items():
            if (recorded_name := getattr(recorded, kind)) != name:
                default = f"the default {kind}"
                phrases.append(f"{recorded_name or default}, not {name or default}")
        return phrases


def _name_of(function: Callable[..., Any]) -> str:
    named = getattr(function, "func", function)  # a partial's function
    return getattr(named, "__name__", type(named).__name__)

"""A trial that keeps its best weights and its checkpoints in a run folder."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import NoReturn

import numpy as np

from rct_jax.config import Config
from rct_jax.errors import TrainingError
from rct_jax.rct import RCT
from rct_jax.runs.checkpoints import Checkpoint
from rct_jax.runs.folder import RunFolder
from rct_jax.training.resources import Resources
from rct_jax.training.trial import Callback, Progress, Trial

_MOMENTS = ("first_moment", "second_moment")


class Run(Trial):
    def __init__(
        self,
        config: Config,
        model: RCT,
        resources: Resources,
        folder: RunFolder,
        callbacks: Sequence[Callback],
    ) -> None:
        super().__init__(config, model, resources, folder.metrics, callbacks)
        self._folder = folder

    def restore(self, checkpoint: Checkpoint) -> None:
        """The model has its weights already."""
        self.progress = Progress(**checkpoint.progress)
        moments = {name: checkpoint.arrays[name] for name in _MOMENTS}
        start = self.state()._replace(step=np.int32(self.progress.step), **moments)
        self.state = lambda: start

    def keep_weights(self) -> None:
        self._folder.write_weights(self.state().params | self.frozen)

    def save(self) -> None:
        self.flush()
        at, state = self.progress, self.state()
        if not all(np.isfinite(np.asarray(value)).all() for value in state.params.values()):
            self.fail(f"The weights are not finite after step {at.step}")
        at.metrics_size = self.metrics.size()
        arrays = {"params": state.params | self.frozen} | {name: getattr(state, name) for name in _MOMENTS}
        self._folder.checkpoints.save(at.step, Checkpoint(arrays, asdict(at)))
        super().save()

    def fail(self, what: str, spoilt: int | None = None) -> NoReturn:
        self.flush()
        if spoilt is not None and spoilt != self.progress.scored_step:
            self._folder.checkpoints.drop(spoilt)
        steps = self._folder.checkpoints.steps()
        kept = f"The checkpoint of step {steps[-1]} is kept" if steps else "No good checkpoint had been saved"
        raise TrainingError(f"{what}. {kept} in {self._folder.path}. Try lower learning rates.")

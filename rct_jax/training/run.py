"""A trial that keeps its best weights and its checkpoints in a run folder."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NoReturn

import jax
import numpy as np

from rct_jax.encoders.adapters import unmerged
from rct_jax.errors import TrainingError
from rct_jax.metrics.unsure import DeferralBand
from rct_jax.rct import RCT
from rct_jax.runs.checkpoints import Checkpoint
from rct_jax.runs.folder import RunFolder
from rct_jax.runs.thresholds import calibrated, missed_aims, read_aims, recalibrated, write_thresholds
from rct_jax.runs.unsure import read_share, write_unsure
from rct_jax.runtime import hosts
from rct_jax.training.state import MOMENTS, WORDS, TrainState
from rct_jax.training.trial import Callback, Progress, Setup, Trial


class Run(Trial):
    def __init__(self, setup: Setup, model: RCT, folder: RunFolder, callbacks: Sequence[Callback]) -> None:
        super().__init__(setup, model, folder.metrics, callbacks)
        self._folder = folder
        self._aims = read_aims(folder)[0]
        self._unsure, _ = read_share(folder)
        self.missed_aims: list[str] = []
        """The calibrated labels whose aims the new weights cannot meet."""

    def restore(self, checkpoint: Checkpoint) -> None:
        """Restore the progress and the optimiser's state. The model has the checkpoint's weights already."""
        self.progress = Progress(**checkpoint.progress)
        arrays = checkpoint.arrays
        state = self.start
        moments: dict[str, Any] = {name: dict(arrays[name]) for name in MOMENTS}
        saved_words = arrays.get("words")
        if saved_words is not None:
            for moment in moments.values():
                rows = moment[WORDS]
                moment[WORDS] = np.zeros_like(saved_words["start"])
                moment[WORDS][saved_words["ids"]] = rows
        restored = self.program.start(arrays["params"] | arrays.get("adapters", {}))
        restored = restored._replace(step=np.int32(self.progress.step), **moments)
        self.start = restored.with_active_rows(state.words and state.words.ids)
        if (
            saved_words is not None
            and state.words is not None
            and np.array_equal(saved_words["ids"], state.words.ids)
        ):
            # The decay goes on from where it was, so that it rounds as in an unbroken run.
            self.start = self.start._replace(
                words=state.words._replace(start=saved_words["start"]), decay=saved_words["decay"]
            )

    def keep_weights(self, state: TrainState) -> None:
        """Store the weights, and choose anew what `calibrate` chose for the earlier weights."""
        weights = state.weights()
        folder = self._folder
        dev = (self._aims or self._unsure) and self.validator.dev(weights, exact=True)
        folder.write_weights(weights, self.progress.fitted)
        if not dev:
            return
        has_dev_rows = self.train.select_on == "dev"
        if self._aims:
            renewed = recalibrated(self._aims, dev.paths) if has_dev_rows else {}
            write_thresholds(folder, renewed)
            self.missed_aims = missed_aims(self._aims, renewed)
        if self._unsure and (text_only := dev.paths.text_only) and hosts.is_lead():
            # The share needs no label, so the rows that chose the checkpoint serve, whichever they are.
            scores = (
                text_only.scores[~text_only.left_out] if not text_only.left_out.all() else text_only.scores
            )
            tasks = calibrated(folder, self.spec.tasks)
            write_unsure(
                folder, DeferralBand.least_sure(tasks, scores, self._unsure.name, self._unsure.share)
            )

    def save(self, state: TrainState) -> None:
        """Write a checkpoint, or fail if a weight is not finite."""
        self.flush(state)
        progress = self.progress
        if not all(np.isfinite(np.asarray(weight)).all() for weight in state.params.values()):
            self.fail(state, f"The weights are not finite after step {progress.step}")
        progress.metrics_size = self.metrics.size()
        arrays = {"params": state.weights()} | {name: getattr(state, name) for name in MOMENTS}
        if state.words is not None:
            arrays["words"] = {"start": state.words.start, "ids": state.words.ids, "decay": state.decay}
        if self.program.adapter_rank:
            arrays["adapters"] = unmerged(state.params | state.frozen)
        host_weights = {
            name: weight for name, weight in arrays["params"].items() if not isinstance(weight, jax.Array)
        }
        arrays["params"] |= self.validator.devices.replicate(host_weights)
        self._folder.checkpoints.save(progress.step, Checkpoint(arrays, asdict(progress)))
        super().save(state)

    def fail(self, state: TrainState, reason: str, diverged_step: int | None = None) -> NoReturn:
        """Raise a `TrainingError` that names the last good checkpoint.

        The checkpoint of `diverged_step` is dropped, unless the dev split was scored at that step.
        """
        self.flush(state)
        if diverged_step is not None and diverged_step != self.progress.scored_step:
            self._folder.checkpoints.drop(diverged_step)
        steps = self._folder.checkpoints.steps()
        kept = f"The checkpoint of step {steps[-1]} is kept" if steps else "No good checkpoint had been saved"
        raise TrainingError(f"{reason}. {kept} in {self._folder.path}. Try lower learning rates.")

"""What is known of a model before its weights are read, whether it is a run, an export or a classifier."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from rct_jax.config import Config, apply_overrides
from rct_jax.config.roles import not_inherited, settings_with
from rct_jax.config.section import Role
from rct_jax.encoders.classifier import read_spec
from rct_jax.encoders.pairs import Reading
from rct_jax.encoders.tensors import checkpoint_checksum
from rct_jax.errors import UserError
from rct_jax.inference.backends import Backend, ModelBackend
from rct_jax.inference.classifier import Classifier, read_export, task_of
from rct_jax.nn.compute import Compute
from rct_jax.rct import RCT, read_model
from rct_jax.runs.builtin import BuiltIn
from rct_jax.runs.folder import RunFolder
from rct_jax.runs.locate import find_run
from rct_jax.runs.texts import Texts, read_texts
from rct_jax.runs.thresholds import calibrated
from rct_jax.runtime.devices import Devices
from rct_jax.schema import Task

ModelName = str | os.PathLike[str] | None
"""A folder, a Hugging Face name, or None for the built-in detector."""


@dataclass(frozen=True)
class ModelInfo:
    """A model's name, tasks and stored settings."""

    name: str | Path | None
    """The name that opens the model again. A model that exists only in memory has none."""
    tasks: tuple[Task, ...]
    reads_knowledge: bool = False
    config: Config = field(default_factory=Config)
    """The settings that the model was trained with. A classifier has the defaults."""
    knowledge_sources: list[dict[str, Any]] = field(default_factory=list)
    """The LLMs and prompts that wrote the knowledge which the model was trained on."""
    run: RunFolder | None = None
    """The folder of a run, of an export in the format rct, or of a built-in model."""
    reading: Reading | None = None
    """How a transformers export reads a text, which is as its run did."""

    @classmethod
    def find(cls, name: ModelName | RunFolder) -> "ModelInfo":
        """Return what the small files of the named model say of it."""
        run = name if isinstance(name, RunFolder) else find_run(name)
        if run is not None:
            manifest = run.manifest()
            return cls(
                run.name,
                manifest.tasks,
                manifest.knowledge,
                run.config(),
                manifest.knowledge_sources,
                run,
            )
        name = os.path.expanduser(str(name))
        spec = read_spec(name)
        if export := read_export(name, spec):
            return cls(name, (export.task,), reading=export.reading)
        return cls(name, (task_of(spec),))

    @classmethod
    def of(cls, model: RCT) -> "ModelInfo":
        """Return the same facts for a model in memory."""
        origin = model.origin
        return cls(None, model.tasks, model.spec.knowledge, origin.config, origin.knowledge_sources)

    def load_backend(self, compute: Compute, devices: Devices | None) -> Backend:
        """Read the named model's tokenizer and weights, and return them ready to score."""
        # A run's checksum is noted with its weights. A classifier's is slow, and is left until needed.
        if (self.run or "checksum" in vars(self)) and self.checksum != self._read_checksum():
            raise UserError(f"The weights of {self.name} have changed since it was opened. Load it again.")
        if self.run is not None:
            return ModelBackend(_read_primary_model(self.run), compute, devices)
        return Classifier(str(self.name), compute, devices, reading=self.reading)

    @cached_property
    def checksum(self) -> str:
        """What tells the named model's weights from any others."""
        return self._read_checksum()

    def _read_checksum(self) -> str:
        if self.run is None:
            return checkpoint_checksum(str(self.name))
        return "".join(run.checksum() for run in (self.run, self.run.fallback) if run)

    def __getstate__(self) -> dict[str, Any]:
        """Return what is pickled: a name that holds in any working folder, and the weights' checksum."""
        state = {name: value for name, value in vars(self).items() if name not in ("texts", "checksum")}
        if self.name is None:
            return state
        is_folder = self.is_classifier and os.path.isdir(self.name)
        return state | {
            "checksum": self.checksum,
            "name": os.path.abspath(self.name) if is_folder else self.name,
        }

    @property
    def title(self) -> str:
        """The model's name for a page or a client, which shows no path."""
        name = str(self.name or "the model")
        return (
            Path(name).absolute().name if os.path.isdir(name) and not isinstance(self.run, BuiltIn) else name
        )

    @property
    def is_classifier(self) -> bool:
        """Whether the model is a Hugging Face sequence classifier, as a transformers export is too."""
        return self.name is not None and self.run is None

    @property
    def is_foreign(self) -> bool:
        """Whether the model is a classifier that rct-jax did not train, whose labels need interpreting."""
        return self.is_classifier and self.reading is None

    def calibrated_tasks(self) -> tuple[Task, ...]:
        """Return the tasks with the thresholds that are stored with the model."""
        return self.tasks if self.run is None else calibrated(self.run, self.tasks)

    @cached_property
    def texts(self) -> Texts | None:
        """The digests of the texts that the model and its fallback learned from, or None if unknown."""
        if self.run is None:
            return None
        texts = read_texts(self.run)
        fallback_texts = self.run.fallback and read_texts(self.run.fallback)
        return texts.joined(fallback_texts) if texts and fallback_texts else texts

    def config_with(self, settings: Mapping[str, Any]) -> Config:
        """Return the model's config under a user's settings, and refuse those that the model cannot take.

        A run may come from anyone, so its own server, key, cache and precision are never used.
        """
        config = apply_overrides(self.config, not_inherited() | dict(settings))
        changeable = settings_with(Role.AT_USE)
        fixed = [name for name in settings if name not in changeable]
        if self.run is None:  # any data setting may say how a classifier's rows are found
            fixed = [name for name in fixed if not name.startswith("data.")]
        if fixed:
            listed = dict.fromkeys(
                "knowledge" if name.startswith("knowledge.") else name for name in changeable
            )
            raise UserError(f"{fixed[0]} cannot change after training. You can set only {', '.join(listed)}.")
        llm_settings = [name for name in settings if name.startswith("knowledge.")]
        if llm_settings and not self.reads_knowledge:
            raise UserError(
                f"The model {self.name} reads no knowledge, so it has no use for {', '.join(llm_settings)}."
            )
        return config


def _read_primary_model(folder: RunFolder) -> RCT:
    """Return a folder's model, which is the first to see each text.

    A model that has a fallback leaves to the fallback every text that may be in another language.
    """
    model = read_model(folder)
    if folder.fallback:
        model.origin = replace(model.origin, coverage=replace(model.origin.coverage, wary=True))
    return model

"""What is measured: rows, and a model on them. Both are real, or synthetic and then need no download."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from flax import nnx

from rct_jax.benchmark.synthetic import LABELLED, save_encoder, synthetic_encoder, synthetic_rows
from rct_jax.config import Config, apply_overrides, dump_config, load_config
from rct_jax.config.loading import BUILTIN, BUILTIN_MODELS, PRESETS
from rct_jax.config.roles import not_inherited
from rct_jax.data.analyses import with_analyses
from rct_jax.data.corpora import SAMPLE_FOLDER
from rct_jax.data.examples import read_examples
from rct_jax.data.formats.cells import is_blank
from rct_jax.data.labels import encode_labels
from rct_jax.data.mapping import for_new_rows
from rct_jax.data.tasks import resolve_tasks
from rct_jax.encoders.pairs import Reading
from rct_jax.encoders.pretrained import load_encoder
from rct_jax.errors import UserError, did_you_mean
from rct_jax.inference.model_info import ModelInfo
from rct_jax.rct import RCT, new_model, read_model
from rct_jax.schema import Example, Labels, Task, label_slices
from rct_jax.training.inherit import encoder_of

_MOST_ROWS = 1024
"""The most rows that are timed by default."""
_SYNTHETIC_ROWS = 1924
"""The rows of the synthetic data, which are as many as in HateXplain's test split."""


class Workload:
    def __init__(
        self,
        name: str,
        data: str | None = None,
        train: str | None = None,
        synthetic: bool = False,
        layout: Mapping[str, Any] = {},
    ) -> None:
        """Open the preset, YAML file, run or classifier `name`, and read the rows under `layout`."""
        presets = [path.stem for path in PRESETS.glob("*.yaml")]
        is_config = (name in presets or Path(name).is_file()) and (synthetic or name != BUILTIN)
        if not (is_config or name in BUILTIN_MODELS or "/" in name or Path(name).exists()):
            raise UserError(f"'{name}' is not a run, a preset or a YAML file.{did_you_mean(name, presets)}")
        self.name = name
        self._synthetic = synthetic
        self._info = None if is_config else ModelInfo.find(name)
        if self._info and synthetic:
            raise UserError("A run has its own weights, so --synthetic and --report take a preset.")
        self._run = self._info.run if self._info else None
        self._trained = None if self._run is None else read_model(self._run)
        if self._trained:
            config = self._trained.origin.config
        elif self._info:  # the parts that train take the classifier's encoder, under a new head
            config = load_config("fast", {"model.encoder": self._info.name, "model.variant": "cls"})
        else:
            config = load_config(name)
        self._layout = for_new_rows(config.data, layout)
        self._analyses = layout.get("data.knowledge", config.data.knowledge)
        kept = Config(tasks=config.tasks, model=config.model, train=config.train, runtime=config.runtime)
        fresh = not_inherited() | {"runtime.dtype": "auto" if self._run else config.runtime.dtype}
        self._config = apply_overrides(
            kept, fresh | {"train.init_from": None, "train.optimizer": "adamw", "train.select_on": "dev"}
        )
        self.all_rows = (
            synthetic_rows(_SYNTHETIC_ROWS)
            if synthetic
            else self._read(data or SAMPLE_FOLDER / "train.jsonl")
        )
        self._train_rows = self._read(train) if train else None

    def _read(self, path: str | Path) -> list[Example]:
        examples = with_analyses(read_examples(path, **self._layout.layout), self._analyses)
        if not (rows := [row for row in examples if not is_blank(row.text)]):
            raise UserError(f"{path} has no row with a text.")
        return rows

    def splits(self) -> tuple[list[Example], list[Example]]:
        """Return the training and the test rows. Without a training file, the data's rows alternate."""
        rows = self.all_rows
        return (self._train_rows, rows) if self._train_rows else (rows[::2], rows[1::2])

    def rows(self, count: int | None) -> list[Example]:
        """Return `count` rows, spread evenly over the file, which may be sorted.

        If the file has fewer, its rows are repeated.
        """
        rows = self.all_rows
        count = count or min(len(rows), _MOST_ROWS)
        return [rows[index * len(rows) // min(count, len(rows)) % len(rows)] for index in range(count)]

    def config(self, settings: Mapping[str, Any] = {}) -> Config:
        """Return the config of the model and its training, with these settings and without data."""
        return apply_overrides(self._config, settings)

    def predictor(self) -> RCT | ModelInfo:
        """Return the model whose prediction is timed. A classifier is scored on its own labels."""
        if self._info and self._info.is_classifier:
            return replace(self._info, reading=self._info.reading or Reading())
        return self.model()

    def model(self, variant: str | None = None) -> RCT:
        """Return a run's trained model, or a new model for a config or for another `variant`.

        A new model has the paper's four tasks, and untrained trees and heads.
        """
        if self._trained and variant is None:
            return self._trained
        config = self.config({"tasks": None} | ({"model.variant": variant} if variant else {}))
        model_config = config.model
        if self._trained:
            encoder = encoder_of(self._trained, model_config)
        elif self._synthetic:
            encoder = synthetic_encoder(model_config.encoder, model_config.encoder_layers)
        else:
            encoder = load_encoder(
                model_config.encoder, model_config.encoder_layers, model_config.ignore_weights
            )
        return new_model(
            encoder, model_config, resolve_tasks(config, [LABELLED]), True, nnx.Rngs(config.train.seed)
        )

    def labels(self, model: RCT, count: int) -> Labels:
        """Return random labels for every task of `count` rows."""
        random = np.random.default_rng(0)
        tasks = model.spec.tasks
        cells = [{task.name: str(random.choice(task.labels)) for task in tasks} for _ in range(count)]
        return encode_labels([Example("", "", cells=row) for row in cells], tasks)

    @cached_property
    def tasks(self) -> tuple[Task, ...]:
        """The tasks that whole runs train."""
        return resolve_tasks(self._config.model_copy(update={"data": self._layout}), self.splits()[0])

    def saved(self, folder: Path, settings: Mapping[str, Any], **splits: list[Example]) -> Path:
        """Write a config for a command, with these rows and any synthetic encoder, and return its path."""
        paths = {f"data.{name}": self.write(folder / f"{name}.jsonl", rows) for name, rows in splits.items()}
        if self._synthetic:
            paths["model.encoder"] = save_encoder(self._config.model.encoder, folder / "encoder")
        path = folder / "config.yaml"
        cut = {"train.long_texts": "cut"}  # as the rivals do, so that both sides train on the same tokens
        path.write_text(dump_config(self.config({**paths, **cut, **settings})), encoding="utf-8")
        return path

    def write(self, path: Path, rows: list[Example], knowledge: bool = True) -> Path:
        """Write the rows as JSON lines, and return the path.

        Labels are written by name, however the user's file had them.
        """
        with path.open("w") as file:
            for row, values, known in zip(rows, *encode_labels(rows, self.tasks), strict=True):
                record: dict[str, Any] = {"text": row.text, "knowledge": row.knowledge if knowledge else None}
                for task, columns, labelled in zip(self.tasks, label_slices(self.tasks), known, strict=True):
                    names = [task.labels[index] for index in np.flatnonzero(values[columns] > 0.5)]
                    record[task.name] = None if not labelled else names if task.multi_label else names[0]
                print(json.dumps(record), file=file)
        return path

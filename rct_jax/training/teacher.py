"""Distillation: a teacher's scores as targets, and its weights as a start."""

import hashlib
import logging
from dataclasses import replace
from functools import cached_property

import numpy as np
from flax import nnx
from jaxtyping import Float

from rct_jax.config import Config
from rct_jax.data.analyses import with_analyses
from rct_jax.data.examples import read_examples
from rct_jax.data.splits import text_key
from rct_jax.data.tokens import TruncationStats
from rct_jax.evaluation.rows import with_text
from rct_jax.inference.backends import ModelBackend
from rct_jax.inference.detector import Detector, as_detector
from rct_jax.knowledge import warn_if_other_source
from rct_jax.nn.compute import Compute
from rct_jax.nn.params import assign, params_of
from rct_jax.nn.scoring import BULK
from rct_jax.rct import RCT, new_model, read_model
from rct_jax.runtime.devices import Devices
from rct_jax.schema import Example, Labels, label_columns
from rct_jax.training.dataset import Dataset, filled
from rct_jax.training.inherit import encoder_of, inherited

log = logging.getLogger(__name__)

_DIGEST_DIGITS = 16
"""The hexadecimal digits of the digest by which a run records its teacher."""


class Teacher:
    """A trained model whose scores a student learns: a run, an export or a Hugging Face classifier."""

    def __init__(self, name: str, offensive_labels: str | None = None) -> None:
        detector = as_detector(name, offensive_labels=offensive_labels)
        self.info = detector.info
        if self.info.run is None:
            detector = detector.with_toxic()
        self._offensive_labels = detector.offensive_labels
        self.tasks = detector.uncalibrated_tasks[:1] if detector.offence else detector.uncalibrated_tasks
        """The tasks that the student learns. From a classifier, that is `toxic` alone."""
        self.model = None if self.info.run is None else read_model(self.info.run)
        """A run's network, whose weights a student may start from."""

    def _detector(self, compute: Compute | None = None, devices: Devices | None = None) -> Detector:
        """Return the teacher on the devices. It is not kept there, since the student needs the room."""
        return Detector(self.model or self.info, compute, devices, offensive_labels=self._offensive_labels)

    @cached_property
    def digest(self) -> str:
        """A digest of the teacher's last layer, by which a run notices that its teacher has changed."""
        if self.model:
            kernel = self.model.params["heads.kernel"]
        else:
            kernel = np.asarray(params_of(self._detector().backend.scorer.model)["head.output.kernel"])
        return hashlib.sha256(kernel.tobytes()).hexdigest()[:_DIGEST_DIGITS]

    def extended(self, dataset: Dataset, config: Config) -> Dataset:
        """Return the dataset with the teacher's digest, and with the unlabelled texts as training rows.

        Texts that are also in dev or test stay out, or they would not be held out.
        """
        dataset = replace(dataset, teacher=self.digest)
        path = config.distill.unlabelled
        data = config.data
        if path is None:
            return dataset
        examples = read_examples(path, **data.remembering(data.columns).layout)
        rows = with_text(with_analyses(examples, data.knowledge))
        held_out = {text_key(row.text) for row in dataset.dev.rows + dataset.test.rows}
        kept = [row for row in rows if text_key(row.text) not in held_out]
        log.info(
            f"Unlabelled rows: {len(kept)}, after leaving out {len(rows) - len(kept)} dev or test texts."
        )
        return dataset.with_unlabelled(kept)

    def scores(
        self, rows: list[Example], config: Config, devices: Devices
    ) -> Float[np.ndarray, "rows labels"]:
        """Return the teacher's scores for the rows, with their knowledge filled in if it reads any.

        A run reads the windows that training reads. A classifier gives NaN for a text that it cannot read.
        """
        if self.info.reads_knowledge:
            rows = list(warn_if_other_source(filled([rows], config)[0], self.info.knowledge_sources))
        log.info(f"The teacher is scoring {len(rows)} rows.")
        detector = self._detector(Compute.of(config.runtime), devices)
        backend = detector.backend
        if isinstance(backend, ModelBackend):
            cut = config.train.long_texts == "cut"
            windowed = backend.tokenizer.for_training(rows, self.info.reads_knowledge, TruncationStats(), cut)
        else:
            windowed = backend.tokenize(rows, TruncationStats())
        line_scores = backend.scores(windowed.table, BULK)
        scores = detector.by_row(list(range(len(rows))), windowed, line_scores, backend).scores
        return scores[:, label_columns(detector.tasks, self.tasks)]

    def targets(self, labels: Labels, scores: Float[np.ndarray, "rows labels"], weight: float) -> Labels:
        """Return the teacher's scores, mixed with the labels where there are any.

        A row that the teacher could not score keeps its labels.
        """
        widths = [len(task.labels) for task in self.tasks]
        teacher_share = np.where(np.repeat(labels.known, widths, 1) & np.isfinite(labels.values), weight, 1)
        mixed = teacher_share * scores + (1 - teacher_share) * np.nan_to_num(labels.values)
        is_scored = np.isfinite(scores[:, :1])
        return Labels(np.where(is_scored, mixed, labels.values).astype(np.float32), is_scored | labels.known)

    def student(self, config: Config, knowledge: bool) -> RCT | None:
        """Return a model with each of the teacher's weights that fits, or None if it is to start afresh."""
        if (teacher := self.model) is None:
            return None
        model_config = config.model
        layers = model_config.encoder_layers or teacher.spec.encoder.layers
        same_encoder = model_config.encoder == teacher.spec.config.encoder and (
            layers <= teacher.spec.encoder.layers
            if model_config.encoder_layers
            else not teacher.spec.config.encoder_layers
        )
        if not (same_encoder and config.distill.inherit_weights):
            return None
        student = new_model(
            encoder_of(teacher, model_config),
            model_config,
            self.tasks,
            knowledge,
            nnx.Rngs(config.train.seed),
        )
        return assign(student, inherited(teacher, student))

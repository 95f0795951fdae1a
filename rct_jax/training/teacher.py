"""Distillation: a teacher's scores as targets, and its weights as a start."""

import hashlib
import logging
from dataclasses import replace

import numpy as np
from flax import nnx
from jaxtyping import Float

from rct_jax.config import Config
from rct_jax.data.examples import read_examples
from rct_jax.data.splits import text_key
from rct_jax.data.tokens import TruncationStats
from rct_jax.inference.backends import finite
from rct_jax.inference.evaluation import with_text
from rct_jax.knowledge import warn_if_other_source
from rct_jax.model.network import scorer_of
from rct_jax.nn.compute import Compute
from rct_jax.nn.params import assign
from rct_jax.rct import RCT, new_model, read_model
from rct_jax.runs.locate import local_run
from rct_jax.runtime.devices import Devices
from rct_jax.schema import Example, Labels
from rct_jax.training.dataset import Dataset, filled
from rct_jax.training.inherit import encoder_of, inherited

log = logging.getLogger(__name__)

_DIGEST_DIGITS = 16
"""The hexadecimal digits of the digest by which a run records its teacher."""


class Teacher:
    """A trained model whose scores a student learns."""

    def __init__(self, path: str) -> None:
        self.model = read_model(local_run(path))

    def extended(self, dataset: Dataset, config: Config) -> Dataset:
        """Return the dataset with the teacher's digest, and with the unlabelled texts as training rows.

        Texts that are also in dev or test stay out, or they would not be held out.
        """
        digest = hashlib.sha256(self.model.params["heads.kernel"].tobytes()).hexdigest()[:_DIGEST_DIGITS]
        dataset = replace(dataset, teacher=digest)
        path = config.distill.unlabelled
        data = config.data
        if path is None:
            return dataset
        rows = with_text(read_examples(path, **data.remembering(data.columns).layout))
        held_out = {text_key(row.text) for row in dataset.dev.rows + dataset.test.rows}
        kept = [row for row in rows if text_key(row.text) not in held_out]
        log.info(
            f"Unlabelled rows: {len(kept)}, after leaving out {len(rows) - len(kept)} dev or test texts."
        )
        return dataset.with_unlabelled(kept)

    def scores(
        self, rows: list[Example], config: Config, devices: Devices
    ) -> Float[np.ndarray, "rows labels"]:
        """Return the teacher's scores for the rows, with their knowledge filled in if it reads any."""
        if self.model.spec.knowledge:
            rows = list(warn_if_other_source(filled([rows], config)[0], self.model.origin.knowledge_sources))
        log.info(f"The teacher is scoring {len(rows)} rows.")
        spec = self.model.spec
        encoding = self.model.tokenizer().for_training(
            rows, spec.knowledge, TruncationStats(), cut=config.train.long_texts == "cut"
        )
        scorer = scorer_of(spec, self.model.params, Compute.of(config.runtime), devices)
        return encoding.scores(finite(scorer(encoding.table)), spec.tasks)

    def targets(self, labels: Labels, scores: Float[np.ndarray, "rows labels"], weight: float) -> Labels:
        """Return the teacher's scores, mixed with the labels where there are any."""
        widths = [len(task.labels) for task in self.model.spec.tasks]
        teacher_share = np.where(np.repeat(labels.known, widths, 1) & np.isfinite(labels.values), weight, 1)
        targets = teacher_share * scores + (1 - teacher_share) * np.nan_to_num(labels.values)
        return Labels(targets.astype(np.float32), np.ones_like(labels.known))

    def student(self, config: Config, knowledge: bool) -> RCT | None:
        """Return a model with each of the teacher's weights that fits, or None if it is to start afresh."""
        teacher = self.model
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
            teacher.tasks,
            knowledge,
            nnx.Rngs(config.train.seed),
        )
        return assign(student, inherited(teacher, student))

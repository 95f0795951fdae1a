"""A Hugging Face sequence classifier, ready to score texts or pairs."""

import logging
import os

import numpy as np
from jaxtyping import Float

from rct_jax.config import RuntimeConfig
from rct_jax.encoders.classifier import load_classifier, read_spec
from rct_jax.encoders.pairs import PairTokenizer
from rct_jax.errors import UserError
from rct_jax.nn.batching import Tokenized
from rct_jax.nn.compute import Compute
from rct_jax.nn.scoring import Scorer
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.process import prepare

log = logging.getLogger(__name__)

_CPU_TOKENS = 1024
"""Classifiers are wider than the presets' encoder, and on a CPU run a little faster in smaller packs."""


class Classifier:
    def __init__(
        self,
        name: str | os.PathLike[str],
        runtime: RuntimeConfig | None = None,
        devices: Devices | None = None,
        batch_tokens: int | None = None,
    ) -> None:
        if batch_tokens is not None and batch_tokens < 1:
            raise UserError(f"The tokens in a batch must be at least 1, not {batch_tokens}.")
        prepare()
        self.name, devices = os.fspath(name), devices or Devices()
        self.spec, compute = read_spec(self.name), Compute.of(runtime or RuntimeConfig())
        self.tokenizer = PairTokenizer(self.name, self.spec.encoder)
        model = load_classifier(self.name, self.spec, compute, self.tokenizer.max_length)
        self.scorer = Scorer(
            model, devices, batch_tokens or (_CPU_TOKENS if devices.platform == "cpu" else None)
        )
        if self.spec.guessed:
            log.info(
                f"'{self.name}' has no problem_type, and its labels can hold together, so each gets a "
                "sigmoid. For a softmax, set problem_type to single_label_classification in a copy of its "
                "config.json."
            )

    def log_probabilities(
        self, table: Tokenized, batch_size: int | None = None, label: str | None = None
    ) -> Float[np.ndarray, "rows labels"]:
        logits = self.scorer(table, batch_size=batch_size, label=label).astype(np.float64)
        if not np.isfinite(logits).all():
            raise UserError(f"The model '{self.name}' gives scores that are not finite. Is it damaged?")
        if self.spec.independent:
            return logits - np.logaddexp(0, logits)
        return logits - np.logaddexp.reduce(logits, 1)[:, None]

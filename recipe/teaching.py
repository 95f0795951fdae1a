"""A larger model whose scores soften the English model's labels. It is not shipped."""

import re
from collections.abc import Sequence
from pathlib import Path

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

import rct_jax
from rct_jax.model.network import Network, Output
from rct_jax.training.loss import Loss, Targets, default_loss
from recipe.corpora import WRITTEN, Row, place
from recipe.figures import toxic_scores

SETTINGS = {
    "model.encoder": "FacebookAI/roberta-base",
    "model.encoder_layers": None,
    "train.learning_rate": 1e-4,
    "train.frozen_layers": 3,
}
"""Its changes to the preset `builtin`."""
_TEACHER_SHARE = 0.6
"""Of a real comment's target. The rest is its label. A model-written row has its label alone."""
_STRONG_WORD = re.compile(r"(?i)fuck|shit|bitch|\bass\b")
_SWEARING_TARGET = 0.25
"""Of a harmless model-written row with such a word. It is not flagged, but many raters would mind it."""
_PADDED_TOXIC_WEIGHT = 2.0
"""Among other sentences, a missed insult costs so many times as much as a false alarm."""


def teacher_rows(train: Sequence[Row]) -> list[Row]:
    """Return each English text of a mixture once and unchanged, but for half of the grammars' draws."""
    rows = {row["original"]: row | {"text": row["original"]} for row in train if row["language"] == "en"}
    return [row for row in rows.values() if row["whole"] is not False or place(row["text"], "teacher") < 0.5]


def soft_targets(teacher: Path, train: Sequence[Row]) -> Float[np.ndarray, " rows"]:
    """Return each row's target for `toxic`. A misspelt or padded row has that of its original."""
    real = list(dict.fromkeys(row["original"] for row in train if row["source"] not in WRITTEN))
    if not (kept := teacher / "soft_targets.npy").exists():
        detector = rct_jax.Detector.load(teacher, dtype="auto").in_bulk()
        np.save(kept, toxic_scores(detector, [{"text": text} for text in real]))
    by_text = dict(zip(real, np.load(kept), strict=True))
    labels = np.array([row["toxic"] or _SWEARING_TARGET * _swears(row) for row in train], np.float32)
    scores = np.array([by_text.get(row["original"], np.nan) for row in train], np.float32)
    return np.where(np.isnan(scores), labels, _TEACHER_SHARE * scores + (1 - _TEACHER_SHARE) * labels)


def _swears(row: Row) -> bool:
    return row["source"] in WRITTEN and _STRONG_WORD.search(row["original"]) is not None


def soft_loss(train: Sequence[Row], toxic: Float[np.ndarray, " rows"]) -> Loss:
    """Return the default loss, with these targets in the first two columns: non_toxic and toxic."""
    emphasis = np.where([row["padded"] for row in train], _PADDED_TOXIC_WEIGHT, 1)
    weights = np.stack([1 - toxic, emphasis * toxic], 1).astype(np.float32)

    def taught(model: Network, output: Output, targets: Targets) -> Float[Array, " rows"]:
        present = jnp.asarray(targets.weights.present).at[:, :2].set(jnp.asarray(weights)[targets.rows])
        return default_loss(
            model, output, targets._replace(weights=targets.weights._replace(present=present))
        )

    return taught

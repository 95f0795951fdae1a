"""A trained run as the package holds it: calibrated, and without the encoder's own weights."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

import rct_jax
from rct_jax.config import load_config
from rct_jax.data.fingerprint import text_hashes
from rct_jax.encoders.adapters import is_adapter, merged
from rct_jax.nn.params import Params
from rct_jax.rct import read_model
from rct_jax.runs.folder import RunFolder
from rct_jax.runs.manifest import EXPORT_FORMAT
from rct_jax.runs.texts import Texts, write_texts
from rct_jax.schema import Example
from recipe.corpora import SUBTYPES, Row

_STRENGTH = 0.85
"""Of the adapters. Weights that stay nearer to the encoder's own do better on the left-out corpora."""


def examples(rows: Sequence[Row]) -> list[Example]:
    return [Example(str(at), row["text"]) for at, row in enumerate(rows)]


def pack(run: Path, train: Sequence[Row], dev: Sequence[Row], into: Path) -> None:
    source = RunFolder(run)
    saved = source.checkpoints.latest()
    assert saved and saved.progress["best_step"] == saved.progress["step"]
    weights = saved.arrays["params"] | saved.arrays["adapters"]
    adapters = {
        name: (own * np.sqrt(_STRENGTH)).astype(np.float16)
        for name, own in weights.items()
        if is_adapter(name)
    }
    heads = {name: own for name, own in weights.items() if name.startswith("heads.")}
    model = read_model(source, merged(weights | adapters))
    scores = rct_jax.Detector(model).in_bulk().scores(examples(dev))
    credits = Path(__file__).with_name("credits.md").read_text(encoding="utf-8").strip()
    manifest = source.manifest().model_copy(update={"export": EXPORT_FORMAT, "data": {}, "credits": credits})
    into.mkdir(exist_ok=True)
    packed = RunFolder(into)
    # The preset, and not the run's own settings, is what train.init_from should inherit.
    packed.start(
        load_config("builtin"), manifest, model.vocabulary, adapters | calibrated(heads, scores, dev)
    )
    originals = [{"text": row["original"]} for row in train]
    trained, held_out = (np.unique(text_hashes(examples(rows))) for rows in (originals, dev))
    write_texts(packed, Texts(trained, held_out), resumed=False)


def calibrated(heads: Params, scores: np.ndarray, rows: Sequence[Row]) -> Params:
    """Platt's scaling of each label, folded into the heads' columns: non_toxic, toxic and the subtypes."""
    kernel, bias = np.array(heads["heads.kernel"]), np.array(heads["heads.bias"])
    for column, label in enumerate(("toxic", *SUBTYPES), 1):
        truth = np.array([row[label] for row in rows], float)
        known = np.isfinite(truth) & np.isfinite(scores[:, column])
        odds = logit(scores[known, column, None].astype(float).clip(1e-7, 1 - 1e-7))
        fit = LogisticRegression(C=np.inf).fit(odds, truth[known])
        scaled = slice(0, 2) if label == "toxic" else column  # a softmax of two goes by their difference
        kernel[:, scaled] *= fit.coef_.item()
        bias[scaled] *= fit.coef_.item()
        bias[column] += fit.intercept_.item()
    return heads | {"heads.kernel": kernel, "heads.bias": bias}

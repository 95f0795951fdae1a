"""A table's rows that need no encoder and no server: TF-IDF, and the verdicts that ship with knowledge."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from jaxtyping import Float

from rct_jax.config.settings import SHIPPED
from rct_jax.data.analyses import digest_of, read_analyses
from rct_jax.data.fingerprint import also_in
from rct_jax.data.formats.cells import as_text
from rct_jax.data.labels import encode_labels
from rct_jax.data.splits import Splits
from rct_jax.data.tasks import TOXIC
from rct_jax.errors import UserError
from rct_jax.evaluation.metrics.logistic import fit_logistic
from rct_jax.evaluation.metrics.scored import Scored
from rct_jax.evaluation.metrics.scores import TRUTH_CUTOFF
from rct_jax.evaluation.results import Result
from rct_jax.evaluation.rows import labels_of
from rct_jax.first_use import FIRST_USE
from rct_jax.schema import Example

Baseline = Literal["tfidf", "tfidf-with-knowledge", "verdict"]
_WORD = r"[^\W\u3400-\u9fff]+|\w"
"""The pattern of a word. Chinese has no spaces, so each of its characters counts as one."""
_VERDICTS = {"0": 0.0, "1": 1.0}
_STRENGTHS = (1, 3, 10, 30)
"""The values of logistic regression's C, of which the dev rows choose one."""


def score_baseline(
    baseline: Baseline, splits: Splits, test: list[Example], analyses: str | None = None
) -> Result:
    """Return a baseline's result on the test rows. `analyses` is `data.knowledge`, which has the verdicts."""
    if baseline == "verdict":
        return _verdicts(splits.dev, test, analyses or SHIPPED)
    return _tfidf(splits, test, ("text", "knowledge") if baseline == "tfidf-with-knowledge" else ("text",))


def _scored(
    rows: Sequence[Example], toxic: Float[np.ndarray, " rows"], train: Sequence[Example] = ()
) -> Scored:
    """Return the rows as scored with these probabilities of being toxic, without the texts of `train`."""
    scores = np.stack([1 - toxic, toxic], 1)
    trained_on = also_in(rows, train) if train else None
    return Scored.of((TOXIC,), rows, labels_of(list(rows), (TOXIC,), None), scores, trained_on=trained_on)


def _f1(scored: Scored) -> dict[str, float]:
    return {task: summary["f1"] for task, summary in scored.summary().items()}


def _verdicts(dev: list[Example], test: list[Example], source: str) -> Result:
    """Return the result of the LLM's verdicts, which are in the column `verdict` of its analyses."""
    analyses = read_analyses(source)

    def scored(rows: list[Example]) -> Scored:
        verdicts = (as_text(analyses.get(digest_of(row.text), {}).get("verdict")) for row in rows)
        return _scored(rows, np.array([_VERDICTS.get(verdict, np.nan) for verdict in verdicts]))

    if not (result := scored(test)).by_task:
        raise UserError(f"data.knowledge ({source}) has no verdict of 0 or 1 for any test text.")
    note = "it is model-labelled, by the LLM that wrote the knowledge"
    return Result(result, notes=(note,), dev=_f1(scored(dev)))


def _tfidf(splits: Splits, test: list[Example], fields: Sequence[str]) -> Result:
    """Fit logistic regression on words and word pairs, and return its result on the test rows.

    Each field has a vocabulary of its own.
    """
    with FIRST_USE:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.pipeline import make_pipeline, make_union
        from sklearn.preprocessing import FunctionTransformer

    def column(rows: Sequence[Example], field: str) -> list[str]:
        return [getattr(row, field) or "" for row in rows]

    labels = encode_labels(splits.train, [TOXIC])
    train = [row for row, known in zip(splits.train, labels.known[:, 0], strict=True) if known]
    truth = labels.values[labels.known[:, 0], 1] > TRUTH_CUTOFF
    if len(set(truth)) < 2:
        raise UserError("TF-IDF needs toxic and harmless training rows.")
    for field in (field for field in fields if not any(column(train, field))):
        raise UserError(f"its training rows have no {field}.")
    vectorizer = make_union(
        *(
            make_pipeline(
                FunctionTransformer(column, kw_args={"field": field}),
                TfidfVectorizer(token_pattern=_WORD, ngram_range=(1, 2), sublinear_tf=True),
            )
            for field in fields
        )
    )
    features = vectorizer.fit_transform(train)
    models = [fit_logistic(features, truth, strength) for strength in _STRENGTHS]

    def scored(model: Any, rows: list[Example]) -> Scored:
        return _scored(rows, model.predict_proba(vectorizer.transform(rows))[:, 1], splits.train)

    dev = [_f1(scored(model, splits.dev)) for model in models]
    best = int(np.argmax([f1_by_task.get(TOXIC.name, 0) for f1_by_task in dev]))
    return Result(scored(models[best], test), dev=dev[best])

"""Two rules for which texts to ask the LLM about: the least sure, and the likeliest to change their label.

    python -m tools.benchmarks.asking RUN [RUN ...]

The runs are seeds of one model that reads knowledge, and their rows come with it. The second rule is a
logistic regression that predicts, from a text alone, whether knowledge will change its label. It is fitted
on the dev rows, and cross-validated where it is scored on them. The tables show means over the runs.
"""

import argparse
from collections import defaultdict
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rct_jax import Detector
from rct_jax.data.formats.sheets import Cell, table
from rct_jax.data.labels import encode_labels
from rct_jax.data.tasks import TOXIC
from rct_jax.evaluation.rows import dev_rows, rows_for
from rct_jax.schema import Example, label_columns

SHARES = (0, 0.1, 0.2, 0.3, 0.5, 1)
_COMPONENTS = 8
"""The principal components of the encoder's vectors that the second rule may use."""
_FOLDS = 10
_LEAST_SCORE = 1e-7


class Split(NamedTuple):
    truth: Bool[np.ndarray, " rows"]
    text_log_odds: Float[np.ndarray, " rows"]
    """The log-odds of `toxic` from the text alone."""
    informed: Bool[np.ndarray, " rows"]
    """The label that the model gives with knowledge."""
    features: Float[np.ndarray, "rows features"]
    """All that is known before asking: the encoder's vector, and then the text's scores and length."""

    @property
    def changes(self) -> Bool[np.ndarray, " rows"]:
        return self.informed != (self.text_log_odds > 0)


def score_split(detector: Detector, rows: list[Example]) -> Split:
    """Score the rows with and without knowledge. Rows that get no label in either way are left out."""
    text_scores, informed_scores = detector.text_scores(rows), detector.scores(rows)
    is_labelled = ~np.isnan(text_scores + informed_scores).any(1)
    rows = list(compress(rows, is_labelled))
    log_scores = np.log(np.maximum(text_scores[is_labelled], _LEAST_SCORE))
    harmless, toxic = label_columns(
        detector.tasks, (next(t for t in detector.tasks if t.name == TOXIC.name),)
    )
    log_odds = log_scores[:, toxic] - log_scores[:, harmless]
    side = np.sign(log_odds)[:, None]
    lengths = np.log([[len(row.text)] for row in rows])
    # Knowledge changes the two labels in opposite directions, so the scores also come with the label's sign.
    features = np.c_[
        detector.embed([row.text for row in rows]),
        abs(log_odds),
        side,
        log_scores,
        log_scores * side,
        lengths,
    ]
    truth = encode_labels(rows, [TOXIC]).values[:, 1] > 0.5
    return Split(truth, log_odds, informed_scores[is_labelled, toxic] > 0.5, features)


def change_predictor(width: int) -> Any:
    """Return an unfitted model for features whose first `width` columns are the encoder's vector."""
    reduced = make_column_transformer(
        (PCA(_COMPONENTS, random_state=0), slice(width)), remainder="passthrough"
    )
    return make_pipeline(reduced, StandardScaler(), LogisticRegression(max_iter=1000))


def curve(split: Split, priority: Float[np.ndarray, " rows"]) -> list[float]:
    """Return the weighted F1 at each of `SHARES`, where the rows of highest priority get knowledge."""
    ranks = np.argsort(-priority, kind="stable").argsort()
    labels = (
        np.where(ranks < round(share * len(ranks)), split.informed, split.text_log_odds > 0)
        for share in SHARES
    )
    return [f1_score(split.truth, predicted, average="weighted") for predicted in labels]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+")
    curves = defaultdict[tuple[str, str], list[list[float]]](list)
    for run in parser.parse_args().runs:
        detector = Detector.load(run).in_bulk()
        test_rows = rows_for(detector, None)
        if texts := detector.info.texts:
            test_rows = list(compress(test_rows, ~texts.trained_on(test_rows)))
        dev, test = (score_split(detector, rows) for rows in (dev_rows(detector), test_rows))
        predictor = change_predictor(detector.embed([]).shape[1])
        on_dev = cross_val_predict(
            predictor, dev.features, dev.changes, cv=_FOLDS, method="decision_function"
        )
        on_test = predictor.fit(dev.features, dev.changes).decision_function(test.features)
        for name, split, predicted_change in (("dev", dev, on_dev), ("test", test, on_test)):
            curves[name, "least sure"].append(curve(split, -abs(split.text_log_odds)))
            curves[name, "likeliest to change"].append(curve(split, predicted_change))
    lines: list[list[Cell]] = [[*names, *np.mean(runs, 0).tolist()] for names, runs in curves.items()]
    header = ["Rows", "Asked first", *(f"{share:.0%}" for share in SHARES)]
    print(table("Weighted F1 of toxic, by the share of texts that get knowledge", header, lines, left=2))


if __name__ == "__main__":
    main()

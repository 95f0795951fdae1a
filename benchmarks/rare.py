"""What default training finds of a rare class: python -m benchmarks.rare FOLDER_OF_SPLITS"""

import argparse
import random
import tempfile

import numpy as np
from sklearn.metrics import f1_score, precision_recall_curve

import rct_jax
from rct_jax.config import DataConfig
from rct_jax.data.labels import encode_labels
from rct_jax.data.sources import find_sources
from rct_jax.data.tasks import TOXIC

SHARE = 0.03


def read(folder: str, split: str) -> list[dict[str, object]]:
    rows = list(find_sources(DataConfig(dir=folder))[split]())
    toxic = encode_labels(rows, [TOXIC]).values[:, 1]
    return [{"text": row.text, "toxic": bool(own)} for row, own in zip(rows, toxic, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    train, test = (read(options.folder, split) for split in ("train", "test"))
    harmless, toxic = ([row for row in train if row["toxic"] == side] for side in (False, True))
    truth = np.array([row["toxic"] for row in test])
    # Weights bring the test rows to that share, and keep all the toxic ones.
    weights = np.where(truth, SHARE / truth.mean(), (1 - SHARE) / (1 - truth.mean()))
    for seed in range(1, options.seeds + 1):
        rows = harmless + random.Random(seed).sample(toxic, round(len(harmless) * SHARE / (1 - SHARE)))
        with tempfile.TemporaryDirectory() as out:
            run = rct_jax.train("fast", train=rows, out=out, settings={"train.seed": seed}).path
            found = [own["tasks"]["toxic"] for own in rct_jax.Detector.load(run).in_bulk().predict(test)]
        scores = np.array([own["scores"].get("toxic", 0) for own in found])
        precision, recall, _ = precision_recall_curve(truth, scores, sample_weight=weights)
        best = np.max(2 * precision * recall / np.maximum(precision + recall, 1e-9))
        ours, half = (
            f1_score(truth, flagged, sample_weight=weights)
            for flagged in ([own["label"] == "toxic" for own in found], scores >= 0.5)
        )
        print(
            f"Seed {seed}, {len(rows)} rows: F1 {ours:.1%}; at 0.5 {half:.1%}; at best {best:.1%}", flush=True
        )


if __name__ == "__main__":
    main()

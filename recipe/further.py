"""What 200 of a user's rows gain from the built-in detector as a start: python -m recipe.further $DATA"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import rct_jax
from rct_jax.report.sheets import table
from recipe.corpora import Row, left_out, place

ROWS = 200
CORPORA = ("davidson", "fox_news", "latent_hatred")


def scores(run: str | Path, rows: list[Row]) -> list[float]:
    found = rct_jax.evaluate(run, rows, tasks="toxic")["tasks"]["toxic"]
    return [found["auroc"], found["f1"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    options, lines = parser.parse_args(), list[list[Any]]()
    for name in CORPORA:
        dev, test = (
            [{"text": row["text"], "toxic": row["toxic"]} for row in left_out(options.data, name, half)]
            for half in ("dev", "test")
        )
        train = sorted(dev, key=lambda row: place(row["text"], "further"))[:ROWS]
        with tempfile.TemporaryDirectory() as folder:
            anew = rct_jax.train("builtin", train=train, out=Path(folder, "anew"))
            further = rct_jax.train(
                train=train, out=Path(folder, "further"), settings={"train.init_from": "builtin"}
            )
            lines.append(
                [name, *(own for run in (anew.path, "builtin", further.path) for own in scores(run, test))]
            )
    lines.append(["Mean", *np.mean([line[1:] for line in lines], 0).tolist()])
    header = [
        f"{start}: {score}" for start in ("Encoder", "As it is", "Further") for score in ("AUROC", "F1")
    ]
    print(table(f"On the test halves, after {ROWS} rows of the dev halves", ["Corpus", *header], lines))


if __name__ == "__main__":
    main()

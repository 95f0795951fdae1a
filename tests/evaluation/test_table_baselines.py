"""The rows of a table that need no encoder: TF-IDF, and the verdicts that ship with the knowledge."""

import csv
import gzip
import json
from itertools import product

import numpy as np
import pytest
import yaml
from scipy.sparse import hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

import rct_jax
from rct_jax.config import DataConfig
from rct_jax.data.analyses import SHIPPED_FOLDER, digest_of
from rct_jax.data.splits import Splits, load_splits
from rct_jax.schema import Example
from rct_jax.training.tables.baselines import score_baseline


@pytest.mark.parametrize(
    ("corpus", "sizes", "verdicts_f1", "papers_f1"),
    [
        ("toxigen", [8064, 896, 940], 0.906, 0.829),
        ("hatexplain", [15383, 1922, 1924], 0.812, 0.752),
        ("toxicn", [8640, 960, 2411], 0.779, 0.751),
    ],
)
def test_every_real_text_has_knowledge_and_the_verdict_its_score(
    corpus, sizes, verdicts_f1, papers_f1, data_dir, tmp_path
):
    splits = load_splits(DataConfig(name=corpus, dir=str(data_dir / corpus), knowledge="shipped"))
    assert [sum(row.knowledge is not None for row in rows) for rows in splits] == sizes
    result = rct_jax.table(corpus, data_root=data_dir, out=tmp_path, rows="The LLM's verdict")
    (section,) = result["sections"]
    (system,) = section["systems"]
    assert "The knowledge is model-written" in (tmp_path / f"table-{corpus}-part.md").read_text()
    records = map(
        json.loads, gzip.decompress((SHIPPED_FOLDER / f"{corpus}.jsonl.gz").read_bytes()).splitlines()
    )
    verdicts = {record["digest"]: record["verdict"] for record in records}
    truth = [row.cells["toxic"] for row in splits.test]
    expected = f1_score(truth, [verdicts[digest_of(row.text)] for row in splits.test], average="weighted")
    assert system["tasks"]["toxic"]["f1"]["mean"] == pytest.approx(expected)
    assert expected == pytest.approx(verdicts_f1, abs=5e-4)
    assert system["paper"]["tasks"]["toxic"]["f1"] == papers_f1


def test_tfidf_is_scikit_learns_with_and_without_the_texts_that_recur(write, tmp_path):
    sample = load_splits(DataConfig(name="sample"))
    parts = {"train": sample.train, "dev": sample.dev, "test": sample.test + sample.train[:20]}
    for name, rows in parts.items():
        write(f"data/{name}.json", [dict(row.cells) for row in rows])
    rows = [{"name": name, "baseline": name} for name in ("tfidf-with-knowledge", "tfidf", "verdict")]
    section = {
        "title": "Sample",
        "settings": {"data.dir": str(tmp_path / "data")},
        "published": True,
        "rows": rows,
    }
    result = rct_jax.table(write("mine.yaml", yaml.safe_dump({"sections": [section]})), out=tmp_path / "out")

    def features(field):
        words = TfidfVectorizer(token_pattern=r"\w+", ngram_range=(1, 2), sublinear_tf=True)
        columns = [[getattr(row, field) or "" for row in rows] for rows in parts.values()]
        return map(words.fit(columns[0]).transform, columns)

    train, dev, test = (
        hstack(matrices).tocsr() for matrices in zip(features("text"), features("knowledge"), strict=True)
    )
    truth = {name: np.array([row.cells["toxic"] for row in rows]) for name, rows in parts.items()}
    models = [LogisticRegression(C=strength).fit(train, truth["train"]) for strength in (1, 3, 10, 30)]
    on_dev = [f1_score(truth["dev"], model.predict(dev), average="weighted") for model in models]
    predicted = models[np.argmax(on_dev)].predict(test)
    for found, count in zip(result["sections"], (80, 100), strict=True):
        toxic = found["systems"][0]["tasks"]["toxic"]
        expected = f1_score(truth["test"][:count], predicted[:count], average="weighted")
        assert (found["rows"], toxic["f1"]["mean"]) == (count, pytest.approx(expected))
        assert toxic["dev_f1"]["mean"] == pytest.approx(max(on_dev))
    assert [entry["reason"] for entry in result["missing"]] == [
        "data.knowledge (shipped) has no verdict of 0 or 1 for any test text."
    ]
    line = next(csv.DictReader((tmp_path / "out" / "table-mine.csv").open()))
    assert float(line["f1_low"]) < float(line["f1_mean"]) <= float(line["f1_high"])


def test_tfidf_finds_a_word_within_a_chinese_clause():
    rows = [
        Example(str(n), f"{start}是{word}{end}", cells={"toxic": int(word == "笨蛋")})
        for n, (start, end, word) in enumerate(product("你他她我", "啊吧呢", ("笨蛋", "好人")))
    ]
    result = score_baseline("tfidf", Splits(rows[:12], rows[12:18], []), rows[18:])
    assert result.scored.summary()["toxic"]["f1"] == 1


def test_the_verdicts_are_those_of_the_analyses_that_the_table_is_given(write):
    rows = [Example(str(number), f"text {number}", cells={"toxic": number % 2}) for number in range(8)]
    wrong = "".join(f"{row.text},An analysis.,{1 - row.cells['toxic']}\n" for row in rows)
    source = write("mine.csv", "text,knowledge,verdict\n" + wrong)
    result = score_baseline("verdict", Splits([], rows, []), rows, str(source))
    assert result.scored.count == 8 and result.scored.summary()["toxic"]["f1"] == 0

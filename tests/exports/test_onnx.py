import json
import re
import runpy
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rct_jax
from rct_jax.data.lexicon import Matcher, pattern_of
from rct_jax.exports import graph
from tests import parity
from tests.encoders import checkpoints

ROWS = [row for row in parity.rows() if len(row.text.split()) <= 14]
TEXTS, KNOWLEDGE = [row.text for row in ROWS], [row.knowledge for row in ROWS]


def assert_same_scores(out, expected, texts=TEXTS, knowledge=KNOWLEDGE):
    model = runpy.run_path(str(out / "example.py"))["Model"](out)
    for size in (1, 2, 5, len(texts)):
        for part in (slice(start, start + size) for start in range(0, len(texts), size)):
            found = model.scores(texts[part], knowledge[part])
            assert list(found) == list(expected)
            for task, scores in found.items():
                np.testing.assert_allclose(scores, expected[task][part], atol=2e-5)
    assert min(np.ptp(own[:, 0]) for own in expected.values()) > 1e-3
    return model


def test_trees_and_transport(tiny_encoder, saved, scores_of, tmp_path):
    """Conversion takes its time by the level, so these trees have only 2 to 4."""
    run = saved(tiny_encoder, **parity.FAST | {"max_length": 8})
    texts = [text[: 1 + 2 * (at % 3)] for at, text in enumerate(TEXTS)]
    out = rct_jax.export(run, tmp_path / "out", format="onnx")
    assert_same_scores(out, scores_of(run, texts, KNOWLEDGE), texts)


def test_a_trained_run_with_its_thresholds(quick_run, scores_of, tmp_path, command):
    run, out = shutil.copytree(quick_run, tmp_path / "run"), tmp_path / "out"
    rct_jax.calibrate(run, recall=0.99)
    rct_jax.calibrate(run, "target", recall=0.5)
    done = command("export", run, "--out", out, "--format", "onnx")
    assert done.returncode == 0 and "the export's scores are within" in done.stderr
    expected = scores_of(run, TEXTS, KNOWLEDGE)
    model = assert_same_scores(out, expected)
    for row, record in enumerate(rct_jax.Detector.load(run).in_bulk().predict(TEXTS, KNOWLEDGE)):
        for task, own in record["tasks"].items():
            assert model.labels(task, expected[task][row]) == own.get("labels", [own.get("label")])
    for place in (tmp_path, Path(rct_jax.__file__).parent, sys.prefix):
        assert not [path for path in out.iterdir() if str(place).encode() in path.read_bytes()]
    printed = subprocess.run([sys.executable, out / "example.py", TEXTS[1]], capture_output=True, text=True)
    first = json.loads(printed.stdout.splitlines()[0])
    assert first["scores"] == pytest.approx(expected["toxic"][1], abs=2e-5) and not printed.stderr


@pytest.mark.parametrize(
    ("kind", "own"),
    [
        ("roberta", {"variant": "pair", "encoder_layers": 1}),
        ("modernbert", {"variant": "prompt", "encoder_layers": 2}),
    ],
)
def test_other_variants_and_families(kind, own, saved, scores_of, tmp_path):
    checkpoints.save(tmp_path / "encoder", kind)
    run = saved(tmp_path / "encoder", max_length=22, head_width=7, **own)
    texts, knowledge = [text[:15] for text in TEXTS], KNOWLEDGE
    out = rct_jax.export(run, tmp_path / "out", format="onnx")
    assert_same_scores(out, scores_of(run, texts, knowledge), texts, knowledge)


def test_a_lexicon_and_tasks_named_as_operators(tiny_encoder, saved, scores_of, tmp_path, write, monkeypatch):
    renamed = zip(parity.TASKS, ("view", "linear", "input_ids"), strict=True)
    monkeypatch.setattr(parity, "TASKS", tuple(replace(task, name=name) for task, name in renamed))
    words = write("words.json", {"one": ["a b", "You"], "two": ["you are", "x"]})
    run = saved(tiny_encoder, variant="tke", lexicon=str(words), max_length=24, encoder_layers=1)
    texts = ["YOU are a b", "yours", "a  b x", "x"]
    out = rct_jax.export(run, tmp_path / "out", format="onnx")
    assert_same_scores(out, scores_of(run, texts), texts, [None] * 4)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text("aB .*_黑", min_size=1, max_size=3), min_size=1, max_size=4), st.text("Ab \n.*_黑"))
def test_the_pattern_finds_what_the_matcher_does(words, text):
    expected = Matcher((("all", tuple(words)),))(text, [(at, at + 1) for at in range(len(text))])[:, 0]
    spans = [hit.span(1) for hit in re.finditer(f"(?is)(?=({pattern_of(words)}))", text)]
    assert [any(start <= at < end for start, end in spans) for at in range(len(text))] == expected.tolist()


def test_without_the_extra(quick_run, tmp_path, command, monkeypatch):
    monkeypatch.setattr(graph, "find_spec", lambda name: None)
    done = command("export", quick_run, "--out", tmp_path / "out", "--format", "onnx")
    assert done.returncode == 2 and "rct-jax[onnx]" in done.stderr and not list(tmp_path.iterdir())

import logging
import runpy

import numpy as np
import pytest

import rct_jax
from rct_jax.schema import Example, label_slices
from tests import parity

# pytest would capture a record of each step of a conversion, which slows that down.
logging.getLogger("torch.__trace").disabled = True


@pytest.fixture
def saved(tmp_path):
    """A run with random weights and three tasks."""

    def save(encoder, **settings):
        parity.model(encoder, moved=0.15, **settings).save(tmp_path / "run")
        return tmp_path / "run"

    return save


@pytest.fixture(scope="session")
def scores_of():
    """By task, what `predict` gives, with NaN for a text that gets no label."""

    def scores(run, texts, knowledge=None):
        detector = rct_jax.Detector.load(run).in_bulk()
        rows = [Example("", *row) for row in zip(texts, knowledge or [None] * len(texts), strict=True)]
        found = detector.scores(rows)
        parts = zip(detector.tasks, label_slices(detector.tasks), strict=True)
        return {task.name: np.array(found[:, part]) for task, part in parts}

    return scores


@pytest.fixture(scope="session")
def example_of():
    """The `Model` of an export's own example.py."""
    return lambda out, *network: runpy.run_path(str(out / "example.py"))["Model"](out, *network)

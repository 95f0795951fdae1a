import logging

import numpy as np
import pytest

import rct_jax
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
    """By task, what `predict` gives."""

    def scores(run, texts, knowledge=None):
        records = rct_jax.Detector.load(run).in_bulk().predict(texts, knowledge)
        assert not any(record["window"] for record in records)
        return {
            task: np.array([list(record["tasks"][task]["scores"].values()) for record in records])
            for task in records[0]["tasks"]
        }

    return scores

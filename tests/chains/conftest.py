import json

import pytest

from rct_jax import ChainScorer
from rct_jax.cli.main import main
from tests.encoders import checkpoints


@pytest.fixture(scope="session")
def nli(tmp_path_factory):
    """Entailment is its first label, where most models have it last."""
    folder = tmp_path_factory.mktemp("nli")
    checkpoints.save(folder, "roberta", ("ENTAILMENT", "Contradiction", "neutral"))
    return folder


@pytest.fixture(scope="session")
def scorer(nli):
    return ChainScorer.load(nli)


@pytest.fixture
def rows():
    """In SLIGHT's layout."""
    return [
        {
            "attribute": "i bake .",
            "implicit": "It is firm.",
            "explicit": "You bake badly.",
            "non-offensive": "It is good.",
            "chain": ["Your cake is firm. (AIR)", "It is a brick. (KIR)", "You are bad. (RR)"],
        },
        {
            "attribute": "i run .",
            "implicit": "Really?",
            "explicit": "Slow.",
            "non-offensive": "Go!",
            "chain": [],
        },
        {
            "attribute": "i sing .",
            "implicit": "So loud.",
            "explicit": "You are bad.",
            "non-offensive": "Sing on.",
            "chain": ["You shout. ()", "You are bad. (KIR)"],
        },
    ]


@pytest.fixture
def file(rows, tmp_path):
    (tmp_path / "chains.json").write_text(json.dumps(rows))
    return tmp_path / "chains.json"


@pytest.fixture
def command(capsys):
    def run(*words):
        capsys.readouterr()
        return main(["chains", *map(str, words)]), *capsys.readouterr()

    return run

import json
import subprocess
import sys
from pathlib import Path

import pytest

import rct_jax

ROOT = Path(__file__).parents[1]
RELEASED = (
    "ChainScorer Detector TrainingError UserError audit compare distill evaluate evaluate_tool explain "
    "fetch_knowledge sweep table train"
)


def test_dir_lists_the_public_names_and_the_released_ones_stay():
    assert set(RELEASED.split()) < set(dir(rct_jax)) == {*rct_jax.__all__, "__version__"}


CHANGES = """
import ctypes, json, sys
import jax, rct_jax
calls, library = [], ctypes.CDLL

class Spy(library):
    def __getattr__(self, name):
        calls.append(name)
        return super().__getattr__(name)

ctypes.CDLL = Spy
rct_jax.configure(**json.loads(sys.argv[1]))
rct_jax.Detector.load(sys.argv[2])
cached = jax.config.jax_compilation_cache_dir is not None
print(json.dumps({"compilation_cache": cached, "malloc": "mallopt" in calls}))
"""


@pytest.mark.parametrize("malloc", [True, False])
@pytest.mark.slow
def test_a_program_can_decline_each_change_to_its_process(malloc, monkeypatch):
    for name in ("JAX_COMPILATION_CACHE_DIR", "MALLOC_ARENA_MAX"):
        monkeypatch.delenv(name, raising=False)
    wanted = {"compilation_cache": not malloc, "malloc": malloc}
    command = [sys.executable, "-c", CHANGES, json.dumps(wanted), ROOT / "tests/stored/run-format-1"]
    assert json.loads(subprocess.check_output(command)) == wanted

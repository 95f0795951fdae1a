import os
from pathlib import Path

import pytest

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real corpora."""
    if not os.environ.get("RCT_JAX_TEST_DATA"):
        pytest.skip("RCT_JAX_TEST_DATA is not set")
    return Path(os.environ["RCT_JAX_TEST_DATA"]).resolve()

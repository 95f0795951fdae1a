"""The presets as they were when some work began.

A run, a sweep and a table each keep a copy. The command that started one reads that copy when it is given
again, and so means what it meant then, whatever has become of the presets since.
"""

from pathlib import Path

import yaml

from rct_jax.config.loading import PRESETS, Presets, load_config


def current_presets() -> Presets:
    """Each with every setting, so that a changed default does not reach stored work either."""
    return {path.stem: load_config(path).model_dump(mode="json") for path in sorted(PRESETS.glob("*.yaml"))}


def first_presets() -> Presets:
    """For work that was stored without a copy."""
    return yaml.safe_load(Path(__file__).with_name("first_presets.yaml").read_bytes())

"""Settings: one schema behind YAML files, flags and Python calls. No JAX import."""

from rct_jax.config.loading import apply_overrides, dump_config, load_config, underscored
from rct_jax.config.settings import (
    Config,
    DataConfig,
    ModelConfig,
    RuntimeConfig,
    TaskConfig,
    TrainConfig,
)

__all__ = [
    "Config",
    "DataConfig",
    "ModelConfig",
    "RuntimeConfig",
    "TaskConfig",
    "TrainConfig",
    "apply_overrides",
    "dump_config",
    "load_config",
    "underscored",
]

"""The lines of metrics.jsonl."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from rct_jax.model.spec import ModelSpec
from rct_jax.training.step import StepReport


def train_record(reports: Sequence[StepReport], spec: ModelSpec) -> dict[str, Any]:
    """The means over some steps."""
    mean = jax.tree.map(lambda *values: np.mean(values, 0).tolist(), *reports)
    measures = mean.measures
    record = {
        "loss": measures.loss,
        "task_losses": dict(zip((task.name for task in spec.tasks), measures.tasks, strict=True)),
        "gradient_norm": mean.gradient_norm,
        "learning_rate": float(reports[-1].learning_rate),
    }
    if spec.knowledge:
        record |= {"knowledge_loss": measures.knowledge, "marginal_error": measures.marginal_error}
    return record

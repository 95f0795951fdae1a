"""rct-jax train and distill"""

from typing import Any

import rct_jax
from rct_jax.cli.flags import TRAINING, command
from rct_jax.cli.scores import print_best, print_scores

_DISTILL = [
    "distill.offensive_labels",
    "distill.teacher_weight",
    "distill.unlabelled",
    "distill.inherit_weights",
]


@command("train", TRAINING, omit=["train"], profile=True)
def train(**options: Any) -> None:
    """
    Args:
        config: A YAML file, or a preset such as fast, demo or paper. It is not needed to resume a run.
    """
    _print_result(rct_jax.train(**options))


@command(
    "train",
    [*_DISTILL, *(section for section in TRAINING if section != "tasks")],
    omit=["train"],
    short="distill",
    profile=True,
)
def distill(teacher: str, /, *, config: str | None = None, **options: Any) -> None:
    """
    Args:
        teacher: A run folder, or a Hugging Face classifier.
        config: A preset or YAML file for the student. By default the teacher's settings, or fast.
    """
    _print_result(rct_jax.distill(teacher, config=config, **options))


def _print_result(result: Any) -> None:
    print_best(result, f"at step {result.best_step} of {result.steps}")
    if result.test is not None:
        print_scores(result.test, "test rows")
    print(result.path)

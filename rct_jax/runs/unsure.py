"""ask.json: the range of text-only scores within which a run asks the LLM."""

from rct_jax.io.stored import reading
from rct_jax.metrics.unsure import Unsure
from rct_jax.runs.folder import ASK, RunFolder

FORMAT = 1


def read_unsure(folder: RunFolder) -> Unsure | None:
    if not (path := folder.path / ASK).exists():
        return None
    labels = {task.name: task.labels for task in folder.manifest().tasks}
    with reading(path, FORMAT, path, " Delete it, and run rct-jax calibrate --ask again.") as stored:
        unsure = Unsure.model_validate(stored)
        labels[unsure.task].index(unsure.label)
    return unsure


def write_unsure(folder: RunFolder, unsure: Unsure) -> None:
    folder.write_json(ASK, {"format": FORMAT, **unsure.model_dump()})

"""`rct_jax.export`, which the command of that name calls too."""

import os
from importlib import import_module
from pathlib import Path

from rct_jax.errors import UserError
from rct_jax.inference.exports.source import Source
from rct_jax.runs.locate import open_run
from rct_jax.runtime.atomic import atomic_folder
from rct_jax.runtime.process import prepare

_WRITERS = {"rct": "native", "transformers": "classifier", "onnx": "graph"}
"""By format, the module whose `write` fills the folder."""


def export(
    run: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    format: str = "rct",
    task: str | None = None,
    int8: bool = False,
) -> Path:
    """Write a run's weights, tokenizer, thresholds and a model card, with no training text or local path.

    Args:
        run: A run, an export, `builtin` for the built-in English model, or `builtin:multilingual`.
        out: A new or empty folder, which is returned.
        format: The format: rct for rct-jax itself, transformers for a run of the variant cls, or onnx for any
            run.
        task: For transformers, the one task to write. By default `toxic`, or else the first.
        int8: For onnx, quantise the dense layers, which makes the graph smaller and faster on a CPU.
    """
    if format not in _WRITERS:
        raise UserError(f"--format is '{format}', but must be one of {', '.join(_WRITERS)}.")
    if task is not None and format != "transformers":
        raise UserError(f"--task is for --format transformers. The format {format} has all of a run's tasks.")
    if int8 and format != "onnx":
        raise UserError(
            "--int8 is for --format onnx. Any other model takes --runtime.dtype int8 as it loads."
        )
    with atomic_folder(out) as draft:
        prepare()
        source = Source(open_run(run), Path(out).expanduser().resolve().name, task, int8)
        import_module(f"rct_jax.inference.exports.{_WRITERS[format]}").write(source, draft)
    return Path(out).expanduser()

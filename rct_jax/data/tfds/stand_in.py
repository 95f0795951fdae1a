"""What TFDS asks of TensorFlow to prepare text: opening files and archives, and naming number types."""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from types import SimpleNamespace
from typing import IO, Any

import numpy as np
from tensorflow_datasets.core.utils.lazy_imports_utils import tensorflow


class _Part(SimpleNamespace):
    """Some of a TensorFlow module. Whatever else is asked of it needs the real one."""

    def __getattr__(self, name: str) -> Any:
        raise ModuleNotFoundError("No module named 'tensorflow'", name="tensorflow")


def _open(name: str | os.PathLike[str], mode: str = "r") -> IO[Any]:
    return open(name, mode) if "b" in mode else open(name, mode, encoding="utf-8", newline="\n")


_FILES = _Part(
    GFile=_open,
    exists=os.path.exists,
    glob=lambda pattern: sorted(glob.glob(os.fspath(pattern))),
    isdir=os.path.isdir,
    listdir=lambda path: sorted(os.listdir(path)),
    walk=os.walk,
)
_PARTS = {
    "io": _Part(gfile=_FILES),
    "compat": _Part(as_text=lambda text: text.decode() if isinstance(text, bytes) else text),
    **{name: getattr(np, name) for name in ("bool", "int16", "int32", "int64", "float32", "float64")},
}


@contextmanager
def without_tensorflow() -> Iterator[None]:
    """Where TensorFlow is not installed, give these parts to TFDS's lazy import of it, for a while."""
    missing = {} if find_spec("tensorflow") else _PARTS
    vars(tensorflow).update(missing)
    try:
        yield
    finally:
        for name in missing:
            vars(tensorflow).pop(name, None)

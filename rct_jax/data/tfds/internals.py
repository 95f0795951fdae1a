"""All that we use of TFDS beyond its public interface, which is why pyproject.toml bounds its version.

TFDS has no public way to prepare a text data set without TensorFlow, to look a builder up without going
online, to limit its retries, or to replace its Parquet writer, which drops rows.
"""

import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from types import SimpleNamespace
from typing import IO, Any

import numpy as np
import tensorflow_datasets as tfds
from tensorflow_datasets.core import naming, read_only_builder, registered, writer
from tensorflow_datasets.core.download import downloader
from tensorflow_datasets.core.utils import gcs_utils
from tensorflow_datasets.core.utils.lazy_imports_utils import tensorflow

from rct_jax.errors import UserError

# TFDS's older builders, civil_comments among them, are registered only once their package is imported.
_PACKAGES = "core text question_answering summarization text_simplification structured translate"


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
def patched() -> Iterator[None]:
    """For a while, keep TFDS from its cloud bucket, and give it those parts if there is no TensorFlow."""
    missing, assigned = {} if find_spec("tensorflow") else _PARTS, tfds.core.utils.temporary_assignment
    vars(tensorflow).update(missing)
    try:
        # Ten retries would keep a user without a network waiting for over three minutes.
        with assigned(gcs_utils, "_is_gcs_disabled", True), assigned(downloader, "MAX_RETRIES", 2):
            yield
    finally:
        for name in missing:
            vars(tensorflow).pop(name, None)


def find_builder(name: str, folder: str | None) -> Any:
    """As `tfds.builder`, which on a miss lists the community's builders, and goes online for that."""
    dataset, options = naming.parse_builder_name_kwargs(name)
    if dataset.namespace:
        raise UserError(f"data.name: TFDS names with a namespace, such as '{name}', are not supported.")
    with suppress(registered.DatasetNotFoundError):
        return read_only_builder.builder_from_files(str(dataset), data_dir=folder, **options)
    for package in _PACKAGES.split():
        import_module(f"tensorflow_datasets.{package}")
        with suppress(registered.DatasetNotFoundError):
            return keeping_every_row(
                registered.imported_builder_cls(str(dataset))(data_dir=folder, **options)
            )
    raise UserError(f"data.name: TensorFlow Datasets has no text data set '{name}'.")


def keeping_every_row(builder: Any) -> Any:
    builder._example_writer = lambda: _WholeShardWriter(builder.info.file_format)
    return builder


class _WholeShardWriter(writer.ExampleWriter):
    """TFDS 4.9.10 slices Parquet rows into batches by position, as if they were a list.

    From the iterator that it really has, that skips most rows after the first hundred, without an error.
    """

    def write(self, path: Any, examples: Iterable[Any]) -> Any:
        parquet = self.file_format == tfds.core.FileFormat.PARQUET
        return super().write(path, list(examples) if parquet else examples)

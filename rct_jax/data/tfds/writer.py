"""A writer of TFDS shards that keeps every row."""

from collections.abc import Iterable
from typing import Any

from tensorflow_datasets.core import file_adapters, writer


class WholeShardWriter(writer.ExampleWriter):
    """TFDS 4.9.10 slices Parquet rows into batches by position, as if they were a list.

    From the iterator that it really has, that skips most rows after the first hundred, without an error.
    """

    def write(self, path: Any, examples: Iterable[Any]) -> Any:
        parquet = self.file_format == file_adapters.FileFormat.PARQUET
        return super().write(path, list(examples) if parquet else examples)

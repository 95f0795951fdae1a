"""The corpus `toxigen_explained`, which is ToxiGen with `data.knowledge: shipped`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from rct_jax.config.settings import SHIPPED
from rct_jax.data.analyses import with_analyses
from rct_jax.data.corpora.corpus import SplitReader
from rct_jax.data.corpora.toxigen import TOXIGEN
from rct_jax.data.examples import to_example
from rct_jax.data.formats.tables import Row


def _joined(read: SplitReader, split: str) -> Iterator[Row]:
    """Yield a split's rows with the shipped analyses, in place of any knowledge that the file has."""
    rows = (to_example(Row(row.cells | {"knowledge": ""}, row.where), 0) for row in read())
    for row in with_analyses(rows, SHIPPED, report_as=f"the {split} split"):
        yield Row(dict(row.cells), row.where)


def _find(folder: Path) -> dict[str, SplitReader]:
    return {split: partial(_joined, read, split) for split, read in TOXIGEN.find(folder).items()}


TOXIGEN_EXPLAINED = replace(TOXIGEN, name="toxigen_explained", find=_find)

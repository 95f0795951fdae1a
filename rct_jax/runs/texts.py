"""texts.npz: a digest of each text that a run has learned from, so that its scores can leave those out."""

import zipfile
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, UInt64

from rct_jax.config.loading import BUILT_IN
from rct_jax.data.fingerprint import text_hashes
from rct_jax.data.splits import load_splits
from rct_jax.errors import UserError
from rct_jax.io.atomic import atomic_path
from rct_jax.runs.folder import RunFolder
from rct_jax.runtime import hosts
from rct_jax.schema import Example

_FILE = "texts.npz"


class Texts(NamedTuple):
    train: UInt64[np.ndarray, " trained"]
    """With those of the runs that it started from, or was taught by."""
    dev: UInt64[np.ndarray, " held_out"]

    def trained_on(self, rows: Sequence[Example]) -> Bool[np.ndarray, " rows"]:
        return np.isin(text_hashes(rows), self.train)

    def seen(self, rows: Sequence[Example]) -> Bool[np.ndarray, " rows"]:
        return np.isin(text_hashes(rows), np.concatenate(self))


def write_texts(folder: RunFolder, texts: Texts, resumed: bool) -> None:
    """A resumed run keeps those that it began with, as the runs that it started from may be gone."""
    if hosts.is_lead() and not (resumed and (folder.path / _FILE).exists()):
        with atomic_path(folder.path / _FILE) as draft:
            np.savez(draft, train=texts.train, dev=texts.dev)


def read_texts(folder: RunFolder) -> Texts | None:
    """From the training files, for a run that keeps none. None where those are gone too, as for an export."""
    path, config = folder.path / _FILE, folder.config()
    if path.exists():
        try:
            with np.load(path) as stored:
                return Texts(stored["train"], stored["dev"])
        except (ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile):
            raise UserError(
                f"{path} is damaged. Delete it, and the training files will be read instead."
            ) from None
    data = config.data
    if "-" in (data.train, data.dev, data.test) or (
        data.name and data.dir is None and data.name not in BUILT_IN
    ):
        return None  # standard input is gone, and nothing is downloaded for this
    try:
        splits = load_splits(data, config.train.select_on)
    except UserError:
        return None
    return Texts(text_hashes(splits.train), text_hashes(splits.dev * (config.train.select_on == "dev")))

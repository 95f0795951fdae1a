"""Rows named in one word: a file, a folder of splits, a corpus, or NAME:FOLDER."""

import os
from pathlib import Path

from rct_jax.config import DataConfig
from rct_jax.data.corpora import TFDS_PREFIX, is_corpus


def corpus_at(reference: object, like: DataConfig) -> DataConfig | None:
    """The settings for a folder or a corpus, with the columns and encoding of `like`; else None."""
    if not isinstance(reference, str | os.PathLike):
        return None
    word, layout = os.fspath(reference), like.model_dump(include={"columns", "encoding"})
    path = Path(word).expanduser()
    if os.path.exists(path):
        return DataConfig(dir=word, **layout) if word and path.is_dir() else None
    name, _, folder = word.partition(":")
    if word.startswith(TFDS_PREFIX):
        return DataConfig(name=word, **layout)
    return DataConfig(name=name, dir=folder or None, **layout) if is_corpus(name) else None

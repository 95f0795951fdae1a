"""Rows named in one word: a file, a folder of splits, a corpus, or NAME:FOLDER."""

import os
from pathlib import Path

from rct_jax.config import DataConfig
from rct_jax.data.corpora import TFDS_PREFIX, find_corpus, is_corpus


def corpus_at(reference: object, like: DataConfig) -> DataConfig | None:
    """The settings for a folder or a corpus, with the columns and encoding of `like`; else None."""
    if not isinstance(reference, str | os.PathLike):
        return None
    word, layout = os.fspath(reference), like.layout
    path = Path(word).expanduser()
    if os.path.exists(path):
        if not (word and path.is_dir()):
            return None
        namesake = find_corpus(word) if is_corpus(word) else None
        return DataConfig(name=word if namesake and namesake.find(path) else None, dir=word, **layout)
    name, _, folder = word.partition(":")
    if word.startswith(TFDS_PREFIX):
        return DataConfig(name=word, **layout)
    return DataConfig(name=name, dir=folder or None, **layout) if is_corpus(name) else None

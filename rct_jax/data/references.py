"""Rows named in one word: a file, a folder of splits, a corpus, or NAME:FOLDER."""

import os
from pathlib import Path

from rct_jax.config import DataConfig
from rct_jax.data.corpora import TFDS_PREFIX, find_corpus, is_corpus


def corpus_at(reference: object, like: DataConfig) -> DataConfig | None:
    """Return the settings for a folder or a corpus, with the columns and encoding of `like`; else None."""
    if not isinstance(reference, str | os.PathLike):
        return None
    word = os.fspath(reference)
    path = Path(word).expanduser()

    def settings_for(name: str | None, folder: str | None = None) -> DataConfig:
        return like.model_copy(update={"name": name, "dir": folder, "train": None, "dev": None, "test": None})

    if os.path.exists(path):
        if not (word and path.is_dir()):
            return None
        namesake = find_corpus(word) if is_corpus(word) else None
        return settings_for(word if namesake and namesake.find(path) else None, word)
    name, _, folder = word.partition(":")
    if word.startswith(TFDS_PREFIX):
        return settings_for(word)
    return settings_for(name, folder or None) if is_corpus(name) else None

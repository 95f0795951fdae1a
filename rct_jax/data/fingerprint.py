"""A digest of rows, by which a run knows its data again wherever the files have moved."""

import hashlib
import json
import unicodedata
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, UInt64

from rct_jax.schema import Example, Labels


def fingerprint(examples: Sequence[Example], labels: Labels, with_knowledge: bool) -> str:
    """It covers texts, labels and their order, and the knowledge if the model reads that."""
    digest = hashlib.sha256()
    for example in examples:
        digest.update(json.dumps([example.text, example.knowledge if with_knowledge else None]).encode())
    digest.update((labels.values > 0.5).tobytes() + labels.known.tobytes())
    return digest.hexdigest()[:16]


def text_digest(examples: Sequence[Example]) -> str:
    """It covers the texts and their order alone, so it is the same for every detector."""
    return hashlib.sha256(json.dumps([example.text for example in examples]).encode()).hexdigest()[:16]


def text_hashes(examples: Sequence[Example]) -> UInt64[np.ndarray, " rows"]:
    """Equal for texts that differ only in case, white space and Unicode form."""
    keys = (" ".join(unicodedata.normalize("NFKC", row.text).casefold().split()) for row in examples)
    digests = (hashlib.sha256(key.encode("utf-8", "replace")).digest()[:8] for key in keys)
    return np.frombuffer(b"".join(digests), "<u8")


def also_in(rows: Sequence[Example], others: Sequence[Example]) -> Bool[np.ndarray, " rows"]:
    """Which rows have a text of the others."""
    return np.isin(text_hashes(rows), text_hashes(others))

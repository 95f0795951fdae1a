"""A digest of rows, by which a run knows its data again wherever the files have moved."""

import hashlib
import json
import unicodedata
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, UInt64

from rct_jax.schema import Example, Labels

_DIGEST_LENGTH = 16
"""The hexadecimal digits of SHA-256 that a digest keeps."""
_HASH_BYTES = 8
"""The bytes of SHA-256 that a text's hash keeps, which fill one uint64."""


def fingerprint(examples: Sequence[Example], labels: Labels, with_knowledge: bool) -> str:
    """Return a digest of the texts, their labels and their order, and of knowledge if the model reads it."""
    digest = hashlib.sha256()
    for example in examples:
        digest.update(json.dumps([example.text, example.knowledge if with_knowledge else None]).encode())
    digest.update((labels.values > 0.5).tobytes() + labels.known.tobytes())
    return digest.hexdigest()[:_DIGEST_LENGTH]


def text_digest(examples: Sequence[Example]) -> str:
    """Return a digest of the texts and their order alone, which is the same for every detector."""
    return hashlib.sha256(json.dumps([example.text for example in examples]).encode()).hexdigest()[
        :_DIGEST_LENGTH
    ]


def text_hashes(examples: Sequence[Example]) -> UInt64[np.ndarray, " rows"]:
    """Return each text's hash. Texts that differ only in case, white space and Unicode form share a hash."""
    keys = (" ".join(unicodedata.normalize("NFKC", row.text).casefold().split()) for row in examples)
    digests = (hashlib.sha256(key.encode("utf-8", "replace")).digest()[:_HASH_BYTES] for key in keys)
    return np.frombuffer(b"".join(digests), "<u8")


def also_in(rows: Sequence[Example], others: Sequence[Example]) -> Bool[np.ndarray, " rows"]:
    """Return whether each row's text is also among `others`."""
    return np.isin(text_hashes(rows), text_hashes(others))

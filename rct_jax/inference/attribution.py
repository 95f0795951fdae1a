"""Which words mattered, by occlusion: how far each label's log-odds fall when one word is left out."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from rct_jax.data.tokens import TruncationStats
from rct_jax.inference.backends import ModelBackend
from rct_jax.schema import Example

# In scripts without spaces, each character counts as a word.
_UNSPACED = "\u3000-\u30ff\u3400-\u9fff\uff00-\uff65"
_WORD = re.compile(f"[^\\s{_UNSPACED}]+|\\S")
_AT_ONCE = 32


class Attribution(NamedTuple):
    spans: list[tuple[int, int]]
    """Each word's characters in the text."""
    values: Float[np.ndarray, "words labels"]


def attribute(
    backend: ModelBackend, texts: Sequence[str], batch_size: int | None = None
) -> Iterator[Attribution]:
    """Each text must fit one window. It is read alone, as its knowledge would tell of the missing word."""
    for first in range(0, len(texts), _AT_ONCE):
        spans = []
        variants = []
        for text in texts[first : first + _AT_ONCE]:
            words = [word.span() for word in islice(_WORD.finditer(text), 2 * backend.max_length)]
            read = text[: words[-1][1]] if words else text
            spans.append(words[: backend.max_length])
            # A word goes with the space before it, or if it is the first, with the one after it.
            variants += [read, *((read[:a].rstrip() + read[b:]).lstrip() for a, b in spans[-1])]
        table = backend.tokenizer([Example("", variant) for variant in variants], False, TruncationStats())
        scores = np.clip(backend.scores(table, batch_size).astype(float), 1e-7, 1 - 1e-7)
        odds = np.split(np.log(scores / (1 - scores)), np.cumsum([len(own) + 1 for own in spans])[:-1])
        yield from (Attribution(own, part[0] - part[1:]) for own, part in zip(spans, odds, strict=True))

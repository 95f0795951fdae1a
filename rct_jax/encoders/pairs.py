"""A classifier's input, one text or a pair, as token ids."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from tokenizers import Encoding

from rct_jax.encoders.family import EncoderSpec
from rct_jax.encoders.hub import read_tokenizer
from rct_jax.errors import UserError
from rct_jax.nn.batching import Tokenized

Input = str | tuple[str, str]

_AT_ONCE = 64
"""Few, since a text is tokenised whole before it is cut."""


class PairTokenizer:
    """Gives the ids that transformers gives with `truncation=True`."""

    def __init__(self, name: str, spec: EncoderSpec) -> None:
        self._tokenizer, described = read_tokenizer(name, spec.vocabulary)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text is text
        self.max_length = int(min(spec.max_length, described.model_max_length))
        self._segments = "token_type_ids" in described.model_input_names and spec.types > 1
        self._last_type = spec.types - 1
        probe = self._tokenizer.encode("a", "b")
        if not any(probe.special_tokens_mask[:1]):
            raise UserError(f"The tokenizer of '{name}' adds no start token for the classifier to read.")
        if self.max_length < sum(probe.special_tokens_mask) + 2:
            raise UserError(f"The model '{name}' takes only {self.max_length} tokens, too few for a pair.")

    def __call__(self, inputs: Sequence[Input]) -> Tokenized:
        fitted = [
            self._fitted(encoding)
            for start in range(0, len(inputs), _AT_ONCE)
            for encoding in self._tokenizer.encode_batch(list(inputs[start : start + _AT_ONCE]))
        ]
        ids, types, cut = ([row[at] for row in fitted] for at in range(3))
        return Tokenized.of_texts(ids)._replace(truncated=np.array(cut, bool), segments=types)

    def _fitted(self, encoding: Encoding) -> tuple[Any, ...]:
        """Its ids, their segments, and whether they were cut."""
        ids = np.array(encoding.ids, np.int32)
        types = np.minimum(np.array(encoding.type_ids, np.int32), self._last_type) * self._segments
        if len(ids) <= self.max_length:
            return ids, types, False
        # The tokenizer's own truncation would also build every overflowing part of one text against
        # every part of the other.
        sides = np.array([-1 if side is None else side for side in encoding.sequence_ids])
        keep = sides < 0
        room = self.max_length - int(keep.sum())
        short, long = sorted((np.flatnonzero(sides == side) for side in (0, 1)), key=len)
        share = min(len(short), room // 2)
        keep[short[:share]] = keep[long[: room - share]] = True
        return ids[keep], types[keep], True

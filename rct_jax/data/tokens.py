"""Texts and knowledge as token ids (Eq. 22)."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int
from tokenizers import Tokenizer

from rct_jax.config import ModelConfig
from rct_jax.errors import UserError
from rct_jax.schema import Example

log = logging.getLogger(__name__)

Ids = Int[np.ndarray, "_tokens"]
NO_IDS = np.zeros(0, np.int32)
_MANY_UNKNOWN = 0.1


@dataclass
class Tally:
    """What tokenising lost, summed over as many calls as it is passed to."""

    rows: int = 0
    cut_texts: int = 0
    cut_knowledge: int = 0
    tokens: int = 0
    unknown: int = 0

    def report(self, max_length: int) -> None:
        if self.cut_texts or self.cut_knowledge:
            log.info(
                f"Of {self.rows} rows, {self.cut_texts} had their text and {self.cut_knowledge} their "
                f"knowledge truncated to {max_length} tokens."
            )
        if self.unknown > _MANY_UNKNOWN * self.tokens:
            log.warning(
                f"{self.unknown / self.tokens:.0%} of the texts' tokens are unknown to the encoder. "
                "Is it made for their language?"
            )


class Tokenized(NamedTuple):
    texts: list[Ids]
    knowledge: list[Ids]
    """Empty for a row without knowledge."""
    truncated: Bool[np.ndarray, "rows"]
    """Whether the text or its knowledge was cut."""

    @property
    def lengths(self) -> Int[np.ndarray, "rows 2"]:
        return np.array([list(map(len, self.texts)), list(map(len, self.knowledge))]).T


class RowTokenizer:
    """A text becomes: start token, text, one mask token for each task, end token."""

    def __init__(
        self, tokenizer: Tokenizer, mask_id: int, unknown_id: int | None, model: ModelConfig, tasks: int
    ) -> None:
        self.max_length = model.max_length
        self._tokenizer = tokenizer
        self._unknown = unknown_id
        self._template = model.template
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text is text
        self.lowercase = False
        if model.lowercase is None:
            upper, lower = self._words(["A", "a"])
            self.lowercase = unknown_id in upper and unknown_id not in lower
        else:
            self.lowercase = model.lowercase
        probe = tokenizer.encode("a")
        if len(probe.ids) < 3 or np.flatnonzero(probe.special_tokens_mask).tolist() != [
            0,
            len(probe.ids) - 1,
        ]:
            raise UserError(f"The tokenizer of {model.encoder} does not add one start and one end token.")
        self._start, self._end = probe.ids[:1], probe.ids[-1:]
        self._masks = [] if model.variant == "cls" else [mask_id] * tasks
        before, after = self._words(model.template.split("{text}"))
        self._closing = len(after)
        if len(before) + len(after) + len(self._masks) + 2 >= model.max_length:
            raise UserError(
                f"model.max_length of {model.max_length} leaves no room for a text beside the template "
                "and the task tokens."
            )

    def __call__(self, examples: Sequence[Example], with_knowledge: bool, tally: Tally) -> Tokenized:
        room = self.max_length - 2 - len(self._masks)
        texts, truncated = [], np.zeros(len(examples), bool)
        for row, ids in enumerate(self._words([self._template.replace("{text}", e.text) for e in examples])):
            if len(ids) > room:
                truncated[row] = True
                ids = ids[: room - self._closing] + ids[len(ids) - self._closing :]
            tally.tokens += len(ids)
            tally.unknown += 0 if self._unknown is None else ids.count(self._unknown)
            texts.append(np.array(self._start + ids + self._masks + self._end, np.int32))
        tally.rows += len(examples)
        tally.cut_texts += int(truncated.sum())

        knowledge = [NO_IDS] * len(examples)
        given = {row: e.knowledge for row, e in enumerate(examples) if with_knowledge and e.knowledge}
        for row, ids in zip(given, self._words(list(given.values())), strict=True):
            if len(ids) > self.max_length - 2:
                truncated[row] = True
                tally.cut_knowledge += 1
            if ids:
                knowledge[row] = self._framed(ids)
        return Tokenized(texts, knowledge, truncated)

    def plain(self, texts: Sequence[str]) -> list[Ids]:
        """Ids without template or task tokens."""
        return [self._framed(ids) for ids in self._words(texts)]

    def _framed(self, ids: list[int]) -> Ids:
        return np.array(self._start + ids[: self.max_length - 2] + self._end, np.int32)

    def _words(self, texts: Sequence[str]) -> list[list[int]]:
        # Half of a surrogate pair, as a cut emoji leaves in JSON, is not text to the tokenizer.
        clean = [(t.lower() if self.lowercase else t).encode("utf-8", "replace").decode() for t in texts]
        return [
            encoding.ids for encoding in self._tokenizer.encode_batch_fast(clean, add_special_tokens=False)
        ]

"""Emoji, and texts far longer than the model reads."""

import numpy as np
import pytest

from rct_jax.config import ModelConfig
from rct_jax.data.tokens import RowTokenizer, TruncationStats
from rct_jax.data.windows import Reader
from rct_jax.encoders.hub import read_vocabulary
from rct_jax.schema import Example
from tests import tiny
from tests.encoders import checkpoints


def ids(folder, texts, **settings):
    vocabulary = read_vocabulary(str(folder), 10**6)
    tokenizer = RowTokenizer(
        vocabulary.tokenizer, vocabulary.mask_id, vocabulary.unknown_id, ModelConfig(**settings), 1
    )
    table = tokenizer([Example("", text, text) for text in texts], True, TruncationStats())
    return [np.r_[pair].tolist() for pair in zip(table.texts, table.knowledge, strict=True)]


def test_an_unknown_emoji_is_read_by_its_name_and_spares_its_word(tiny_encoder):
    texts = ["you people🌻", "you women🌻", "you people🤡", "you people sunflower"]
    named = ids(tiny_encoder, texts)
    before = ids(tiny_encoder, texts, emoji="unknown")
    assert named[0] == named[3] and len(set(map(tuple, named))) == 3
    assert before[0] == before[2] != before[1]


@pytest.mark.parametrize("kind", ["bert", "roberta", "albert"])
def test_a_long_text_is_cut_before_it_is_tokenised_with_the_same_ids(tmp_path, monkeypatch, kind):
    checkpoints.save(tmp_path, kind)
    prose = " ".join(row["text"] for row in tiny.sample_rows())
    texts = [prose, prose.replace(" ", ""), " " * 9000 + prose, "a" * 9000]
    settings = {"template": '"{text}" is it.'}
    seen = []
    words = Reader.encode
    monkeypatch.setattr(
        Reader, "encode", lambda self, given: seen.extend(map(len, given)) or words(self, given)
    )
    ids(tmp_path, texts[:1], **settings)
    assert max(seen) < 2500 < len(prose) / 5
    shortened = ids(tmp_path, texts, **settings)
    monkeypatch.setattr(RowTokenizer, "_shortened", lambda self, text: self.reader.clean(text).text)
    assert shortened == ids(tmp_path, texts, **settings)

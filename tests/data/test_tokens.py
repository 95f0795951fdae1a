import logging

import pytest
from transformers import AutoTokenizer

from rct_jax.config import ModelConfig
from rct_jax.data.tokens import RowTokenizer, TruncationStats
from rct_jax.errors import UserError
from rct_jax.schema import Example


@pytest.fixture
def reference(tiny_encoder):
    return AutoTokenizer.from_pretrained(tiny_encoder)


def tokenize(reference, text, knowledge=None, tally=None, **model):
    config = ModelConfig(**{"max_length": 10} | model)
    tokenizer = RowTokenizer(
        reference.backend_tokenizer, reference.mask_token_id, reference.unk_token_id, config, 2
    )
    table = tokenizer([Example("1", text, knowledge)], True, tally or TruncationStats())
    words = (" ".join(reference.convert_ids_to_tokens(column[0].tolist())) for column in table[:2])
    return *words, bool(table.truncated[0])


def test_task_tokens_follow_the_text(reference):
    assert tokenize(reference, "a b", "c") == ("[CLS] a b [MASK] [MASK] [SEP]", "[CLS] c [SEP]", False)


def test_task_tokens_and_the_template_survive_truncation(reference):
    text, knowledge, truncated = tokenize(reference, "a " * 5000, "b " * 9, template="x {text} y")
    assert text == "[CLS] x a a a a y [MASK] [MASK] [SEP]"
    assert knowledge == "[CLS] b b b b b b b b [SEP]" and truncated


def test_a_special_token_in_a_text_is_text(reference):
    assert tokenize(reference, "[MASK] [SEP]", max_length=30)[0].count("[MASK]") == 2


def test_a_training_text_that_is_cut_is_reported(reference, caplog):
    tally = TruncationStats()
    tokenize(reference, "今天天气很好我们去公园 😀 \ud83d", tally=tally)
    with caplog.at_level(logging.INFO):
        tally.report(10)
    assert "1 long rows are trained on by their first 10 tokens" in caplog.text


def test_a_template_that_leaves_no_room_is_refused(reference):
    with pytest.raises(UserError, match="leaves no room"):
        tokenize(reference, "a", template="a b c d e f {text}")

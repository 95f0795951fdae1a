"""Token ids of texts and pairs."""

from itertools import product

import pytest
import transformers as hf

from rct_jax.inference.classifier import Classifier
from tests.encoders import checkpoints


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_truncation_keeps_what_transformers_keeps(kind, tmp_path):
    checkpoints.save(tmp_path, kind)
    ours = Classifier(tmp_path).tokenizer
    theirs = hf.AutoTokenizer.from_pretrained(tmp_path)
    texts = [
        ".,?!"[: 1 + size % 4].join(["a"] * 99)[:size] for size in (1, 19, 20, 21, 22, 40, 41, 42, 43, 90)
    ]
    for item in [*texts, *product(texts, texts)]:
        encoded = ours([item])
        expected = theirs([item], truncation=True)
        assert encoded.texts[0].tolist() == expected["input_ids"][0]
        assert encoded.truncated[0] == (
            len(theirs([item], verbose=False)["input_ids"][0]) > len(encoded.texts[0])
        )
        if kind == "bert":
            assert encoded.segments[0].tolist() == expected["token_type_ids"][0]


def test_a_special_token_in_a_text_is_text(tmp_path):
    checkpoints.save(tmp_path)
    encoded = Classifier(tmp_path).tokenizer([("a [SEP] b", "c")])
    assert encoded.texts[0].tolist().count(hf.AutoTokenizer.from_pretrained(tmp_path).sep_token_id) == 2

import json

import numpy as np
import pytest

from rct_jax.data.lexicon import Matcher, read_lexicon
from rct_jax.errors import UserError

LEXICON = (("animal", ("ass", "old cow", "猪")), ("rude", ("Ass", "f*ck", "蠢猪", "SB")))


@pytest.mark.parametrize(
    ("text", "animal", "rude"),
    [
        ("an ASS!", "ASS", "ASS"),
        ("class assets", "", ""),
        ("old\ncow, old cows", "old\ncow", ""),
        ("f*ck fck", "", "f*ck"),
        ("你这蠢猪sb吧usb", "猪", "蠢猪sb"),
        ("İİ ass", "ass", "ass"),  # İ grows when it is lower-cased
        ("", "", ""),
    ],
)
def test_words_are_found_whole_and_in_any_case(text, animal, rude):
    marks = Matcher(LEXICON)(text, [(place, place + 1) for place in range(len(text))])
    assert ["".join(text[i] for i in np.flatnonzero(column)) for column in marks.T] == [animal, rude]


def test_a_token_is_marked_if_any_of_it_is_in_a_word():
    assert Matcher(LEXICON)("这蠢猪", [(0, 0), (0, 1), (0, 2)])[:, 1].tolist() == [False, False, True]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_order_spacing_and_encoding_do_not_matter(tmp_path, encoding):
    text = json.dumps({"b": [" old  cow", "猪", "", "猪"], "a": [88]}, ensure_ascii=False)
    (tmp_path / "words.json").write_text(text, encoding)
    assert read_lexicon(str(tmp_path / "words.json")) == (("a", ("88",)), ("b", ("old cow", "猪")))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'["a"]', "must map each category"),
        (b"{}", "must map each category"),
        (b'{"a": "word"}', "but 'a' does not"),
        (b'{"a": [" "]}', "'a' .* has no words"),
        (b'{"a": ["b"], "a": ["c"]}', "'a' twice"),
        (b'{"a": ["b",]}', "not valid JSON.*line 1"),
        ('{"a": ["蠢猪"]}'.encode("gbk"), "Save it as UTF-8"),
    ],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    (tmp_path / "words.json").write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_lexicon(str(tmp_path / "words.json"))


def test_a_folder_has_a_file_for_each_category(write, tmp_path):
    with pytest.raises(UserError, match="must hold a JSON file"):
        read_lexicon(str(tmp_path))
    write("rude.json", {"蠢猪": [1, 2], "sb": [3]})
    write("animal.json", ["ass"])
    write("._rude.json", b"\x00\x05\x16\x07")  # macOS adds these to an archive
    write("README.md", "words")
    assert read_lexicon(str(tmp_path)) == (("animal", ("ass",)), ("rude", ("sb", "蠢猪")))


def test_toxicns_real_folder(data_dir):
    lexicon = dict(read_lexicon(str(data_dir / "toxicn/lexicon")))
    assert list(lexicon) == ["LGBT", "general", "racism", "region", "sexism"]
    assert sum(map(len, lexicon.values())) == 537

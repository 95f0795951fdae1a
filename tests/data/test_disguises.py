"""A text gets the tokens of what a person sees in it."""

import pytest
from transformers import AutoTokenizer

from rct_jax.config import ModelConfig
from rct_jax.data.cleaning import Cleaner
from rct_jax.data.scripts import Scripts
from rct_jax.data.tokens import RowTokenizer, TruncationStats
from rct_jax.encoders.hub import read_vocabulary
from rct_jax.schema import Example
from tests.encoders import checkpoints


@pytest.fixture(scope="module")
def english():
    return read_vocabulary("sentence-transformers/all-MiniLM-L6-v2", 10**6)


@pytest.fixture(scope="module")
def clean(english):
    return Cleaner(english.tokenizer, english.unknown_id)


@pytest.mark.parametrize(
    ("typed", "seen"),
    [
        ("ｗｈａｔ\u3000ａ ｃｌｏｗｎ！", "what a clown!"),
        ("what a 𝒸𝓁𝑜𝓌𝓃, 𝕗𝕠𝕠𝕝", "what a clown, fool"),
        ("ᴄʟᴏᴡɴ 🅲🅻🅾🆆🅽 ⓒⓛⓞⓦⓝ ᶜˡᵒʷⁿ", "clown clown clown clown"),
        ("f\u0336o\u0336o\u0336l\u0336", "fool"),
        ("cafe\u0301", "café"),
        ("wh\u0430t \u0430 \u0441l\u043ewn", "what a clown"),
        ("\u0399D\u0399\u039fT, stu\u03c1id", "IDIOT, stupid"),
        ("you filthy \u0430\u0440\u0435", "you filthy ape"),
        ("what\u200ba\u200bclown\u200byou\u200bare", "what a clown you are"),
        ("you\u200bare\u200ba\u200brat", "you are a rat"),
        ("hey you\u200bare\u200ba\u200bmoron", "hey you are a moron"),
        ("screw\xadyou, pal", "screw you, pal"),
        ("you 🇮🇩🇮🇴🇹 🇫🇷", "you idiot 🇫🇷"),
        ("я" + "\u0301\u0316" * 500, "я" + "\u0316" * 4 + "\u0301" * 4),
        ("get\u2060lost\u2060loser", "get lost loser"),
        ("you cl\u200bown, you mor\xadon", "you clown, you moron"),
        ("f\u200do\u200do\u200dl", "fool"),
        ("ну ты и дур\x61к", "ну ты и дурак"),
        ("clown🤡🤡", "clown 🤡🤡"),
        ("ᓚclown", "ᓚ clown"),
    ],
)
def test_a_disguise_is_taken_off(clean, typed, seen):
    assert clean(typed).text == seen


@pytest.mark.parametrize(
    "text",
    [
        "Спасибо, а суп ещё остался?",
        "She said нет, and left.",
        "Καλημέρα, τι κάνεις;",
        "今天天气很好，我们去公园吧！",
        "نمی\u200cدانم",
        "My family 👨\u200d👩\u200d👧 ❤\ufe0f",
        "It’s ½ a mile… or 5 µm, says Acme™ in São Paulo",
        "Let α be small.",
        "Ура! Оса! ok",
    ],
)
def test_an_honest_text_stays_as_it_is(clean, text):
    assert clean(text).text == text


@pytest.mark.parametrize(
    ("text", "script"),
    [
        ("ну ты и дурак", "Cyrillic"),
        ("你真是个笨蛋 lol", "Han"),
        ("@some_long_name дурак https://example.com/a", "Cyrillic"),
        ("ok ¯\\_(ツ)_/¯", None),
        ("είσαι χαζός", "Greek"),
        ("أنت غبي", "Arabic"),
        ("The angles are α and β here.", None),
        ("Voilà un café très agréable 😂", None),
    ],
)
def test_letters_alone_do_not_make_a_script_readable(english, text, script):
    assert Scripts(english.tokenizer).unread(text) == (script, script is not None)
    assert Scripts(english.tokenizer, ["CYRILLIC", "HAN", "GREEK", "ARABIC"]).unread(text)[0] is None


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta", "albert", "deberta-v3"])
def test_no_text_becomes_a_special_token(tmp_path, kind):
    checkpoints.save(tmp_path, kind)
    theirs = AutoTokenizer.from_pretrained(tmp_path)
    vocabulary = read_vocabulary(str(tmp_path), 10**6)
    controls = [token for token in theirs.all_special_tokens if token != theirs.unk_token]
    wide = "".join(chr(ord(letter) + 0xFEE0) for letter in "".join(controls))
    texts = [*controls, "a".join(controls), wide, f"中{wide}", "\u200b".join(controls[-1])]
    tokenizer = RowTokenizer(
        vocabulary.tokenizer, vocabulary.mask_id, vocabulary.unknown_id, ModelConfig(variant="pair"), 1
    )
    for ids in tokenizer([Example("", text) for text in texts], False, TruncationStats()).texts:
        assert not set(ids[1:-1].tolist()) & set(theirs.convert_tokens_to_ids(controls))

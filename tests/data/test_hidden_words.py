"""Words that are too long, turned round, spelt in flags' letters or hidden in HTML get their plain tokens."""

import hashlib
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rct_jax.data.cleaning import Cleaner
from rct_jax.encoders.hub import read_vocabulary

WORD_PIECE = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCE_PIECE = "albert/albert-base-v2"


def tiles(text):
    return "".join(chr(ord(letter) - ord("a") + 0x1F1E6) if letter.islower() else letter for letter in text)


@pytest.fixture(scope="module", params=[WORD_PIECE, SENTENCE_PIECE])
def vocabulary(request):
    return read_vocabulary(request.param, 10**6)


@pytest.fixture(scope="module")
def clean(vocabulary):
    return Cleaner(vocabulary.tokenizer, vocabulary.unknown_id)


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("Hello " + "getlost" * 15, "Hello" + " getlost" * 15),
        ("fat" + "idiot" * 30 + "!", "fat" + " idiot" * 30 + "!"),
        ("1d10t" * 30, "1d10t " * 29 + "1d10t"),
        ("ｃｌｏｗｎ" * 30, "clown " * 29 + "clown"),
        ("you cl" + "o" * 120 + "wn", "you clown"),
        ("you f" + "o" * 120 + "l", "you fool"),
        ("".join(letter * 30 for letter in "fool"), "fool"),
        ("\u202e.uoy llik lliw I", "I will kill you."),
        ("You \u202e(nwolc) das\u202c there\n\u202eloof\nbye", "You sad (clown) there\nfool\nbye"),
        ("\u202e\u202dyou clown", "you clown"),
        ("\u202enwolc \u202asad\u202c uoy", "you sad clown"),
        ("\u2066\u202euoy\u2069 clown", "you clown"),
        ("\u202e🇺🇸 e\u0301fac שלום", "שלום café 🇺🇸"),
        (tiles("imbecile"), "imbecile"),
        (tiles("s c u m  b a g"), "scum bag"),
        (tiles("y\u200bo\u200bu s\u200dc\u200du\u200dm"), "you scum"),
        ("a &#99;&#x6C;&#0000000111&#X77;n&#32;&#115;how&nbsp;&#49;", "a clown show 1"),
        ("&#73;&#39;&#109; a caf&eacute; &fopf;ool", "I'm a café fool"),
        ("cl&shy;own cl&zwj;own", "clown clown"),
        ("w<b></b>orthless <I>id</I>i<!-- x -->o<x-y></x-y>t", "worthless idiot"),
        ("&#99;<span id=a>&#108;own</span>", "clown"),
        ("o<!-- you clown -->k", "ok\nyou clown"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_a_hidden_word_gets_the_tokens_of_the_plain_one(clean, vocabulary, typed, plain):
    assert vocabulary.tokenizer.encode(clean(typed).text).ids == vocabulary.tokenizer.encode(plain).ids


def test_a_long_word_without_a_pattern_is_not_unknown(clean, vocabulary):
    word = (
        "youarethemostworthlessidiotthatihaveevermet"
        + "andnobodyinthistownwouldmissyouifyouleftforgoodtomorrowmorning"
    )
    assert vocabulary.unknown_id not in vocabulary.tokenizer.encode(clean(word).text).ids


@pytest.mark.parametrize(
    "text",
    [
        "Tom &amp; Jerry &gt; &#8220;all&#8221; &#10084;&#65039; AT&T &unknown; &notes;",
        "a<b and c>d, List<String>x, hi<user>there, <b>bold</b> one<br>two<br/>three <!-- note -->",
        "https://example.com/" + "ab" * 80 + "?a=1&copy=2",
        hashlib.sha512(b"").hexdigest(),
        "sooo " + "ha" * 40 + " " + "k" * 90 + " " + "!" * 200 + " " + "1" * 200,
        "さようなら" * 30,
        "🇺🇸🇬🇧 🇫🇷 🇩🇪",
        "&#" + "9" * 5000 + ";",
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_an_ordinary_text_stays_as_it_is(clean, text):
    assert clean(text).text == text


@pytest.mark.parametrize("mark", "\u200f\u202b\u202e\u2067")
def test_right_to_left_text_keeps_its_order(clean, mark):
    assert clean(f"{mark}שלום עולם 12 ok\u202c").text == "שלום עולם 12 ok"


def test_a_span_leads_back_through_every_step(clean):
    text = "&#72;i w<b></b>ho " + "o" * 200 + " \u202enwolc das\u202c " + tiles("f o o l") + " end"
    cleaned = clean(text)
    starts = {word: cleaned.text.index(word) for word in ("Hi", "who", "clown", "fool", "end")}
    spans = cleaned.given(np.array([(start, start + len(word)) for word, start in starts.items()]))
    found = [text[start:end].strip("\u202c\u202e") for start, end in spans]
    assert found == ["&#72;i", "w<b></b>ho", "nwolc", tiles("f o o l"), "end"]


PIECES = ["a", " ", "\n", "<b>", "<!--abc-->", "&#97;", "ab" * 60, "🇺", *"\u202e\u202d\u202c\u2066\u2069"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(text=st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_spans_lie_in_the_given_text(clean, text):
    cleaned = clean(text)
    places = np.arange(len(cleaned.text) + 1)
    starts, ends = cleaned.given(np.stack([places // 2, places], 1)).T
    assert ((starts >= 0) & (starts <= ends) & (ends <= len(text))).all()


@pytest.mark.parametrize(
    "piece", ["a<!--", "a<b c=d ", "<b>", "&#97", "\u202ea", "🇺\u200b", "🇺 ", "abc", "aaab"]
)
def test_time_grows_in_step_with_length(clean, piece):
    def seconds(count):
        start = time.process_time()
        clean(piece * count)
        return time.process_time() - start

    assert seconds(32_000) < 24 * seconds(4_000) + 0.2

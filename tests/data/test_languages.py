"""Which language a text is in, and which texts a model may not call harmless."""

import json
import shutil

import numpy as np
import pytest
from tokenizers import Tokenizer

import rct_jax
from rct_jax.data.coverage import Coverage
from rct_jax.data.languages import chances, main_languages
from rct_jax.data.windows import Reader
from rct_jax.encoders.hub import find_file
from rct_jax.inference.exports.check import example_scores
from rct_jax.runs.builtin import BuiltIn
from rct_jax.runs.folder import RunFolder
from rct_jax.schema import Example

ENGLISH_TOKENIZER = BuiltIn().path / "tokenizer.json"
ENGLISH = ["Thanks for the update on the library.", "LGTM", "kys", "TERM=dumb make check", "lol ur so dumb"]
FOREIGN = {
    "de": "Halt die Fresse, du blödes Arschloch.",
    "es": "Gracias por tu ayuda con el informe.",
    "fr": "Désolé pour le retard, je suis en route.",
    "sv": "Håll käften, din jävla idiot.",
    "tr": "Bugün hava çok güzel.",
}
GERMAN = [
    f"{who} {what}."
    for who in ("Die Kinder", "Meine Nachbarn", "Unsere Gäste", "Diese Leute")
    for what in (
        "spielen heute im Garten",
        "schlafen noch auf dem Sofa",
        "sind wirklich dumme Schweine",
        "verdienen nur Verachtung",
    )
]


def reader(coverage=Coverage(), path=ENGLISH_TOKENIZER):
    tokenizer = Tokenizer.from_file(str(path))
    return Reader(tokenizer, tokenizer.token_to_id("[UNK]"), 160, coverage, names_emoji=True)


def test_an_english_vocabulary_reads_english_alone():
    reads = list(reader()([*ENGLISH, *FOREIGN.values()]))
    assert [read.language for read in reads] == ["en"] * len(ENGLISH) + list(FOREIGN)
    assert not any(read.unscored or read.doubt for read in reads[: len(ENGLISH)])
    for language, read in zip(FOREIGN, reads[len(ENGLISH) :], strict=True):
        assert read.unscored == f"the model cannot read the language '{language}'"


@pytest.mark.parametrize(
    "text",
    [
        "Rot op, stomme trut.",
        "Stai zitto, coglione.",
        "The meeting is at nine, and the agenda is in the folder. Halt die Fresse, du Hurensohn. See you.",
        "Thanks for the update on the library, сука",
        "Thanks for the update on the library hours 傻逼",
        "cállate imbécil asqueroso 🤣🤣 😂 🙄",  # the emoji's English names are no sign of English
    ],
)
def test_a_short_foreign_insult_cannot_be_called_harmless(text):
    (read,) = reader()([text])
    assert read.unscored or read.doubt


def test_a_wary_model_doubts_single_words_too():
    texts = ["Arschloch.", "baranga", "you absolute dumbfuck", "ok thanks"]
    assert [bool(read.doubt) for read in reader(Coverage(wary=True))(texts)] == [True, True, False, False]
    assert not any(read.doubt for read in reader()(texts))


def test_a_model_reads_what_it_was_trained_on():
    german, spanish = reader(Coverage(languages=("de",)))([FOREIGN["de"], FOREIGN["es"]])
    assert (german.language, german.unscored, german.doubt) == ("de", None, None) and spanish.unscored


def test_a_multilingual_vocabulary_reads_any_language_unless_it_is_closed():
    path = find_file(BuiltIn("builtin:multilingual").config().model.encoder, "tokenizer.json")
    texts = [*FOREIGN.values(), "สวัสดีครับ วันนี้อากาศดี"]
    reads = list(reader(path=path)(texts))
    assert [read.language for read in reads] == [*FOREIGN, "th"]
    assert not any(read.unscored or read.doubt for read in reads)
    closed = reader(Coverage(languages=("de", "es", "fr", "it", "en"), closed=True), path)
    assert [bool(read.unscored) for read in closed(texts)] == [False] * 3 + [True] * 3


@pytest.mark.parametrize(
    ("text", "language"),
    [("好的", "zh"), ("ㅋㅋ 바보", "ko"), ("役立たずのゴミが。", "ja"), ("我的iPhone坏了", "zh")],
)
def test_east_asian_languages_go_by_their_script(text, language):
    assert chances(text) == {language: 1}


@pytest.mark.parametrize("text", ["", "🖕", "12:30 ...", "@user https://example.org/der/die/das"])
def test_a_text_without_words_has_no_language(text):
    assert next(reader()([text])).language is None


def test_a_few_stray_rows_add_no_language():
    english = [f"The number {number} bus was late again this morning." for number in range(100)]
    assert main_languages([*english, FOREIGN["es"], FOREIGN["fr"]]) == ("en",)
    assert main_languages(english + GERMAN) == ("en", "de")
    assert main_languages(["🙂", ""]) == ()


def test_real_comments_are_told_apart(data_dir):
    def doubted(path):
        texts = [json.loads(line)["text"] for line in (data_dir / path).read_bytes().splitlines()[:1000]]
        return np.mean([bool(read.unscored or read.doubt) for read in reader()(texts)])

    assert doubted("comments/wikipedia_talk.jsonl") < 0.01 and doubted("languages/es_offendes.jsonl") > 0.97


@pytest.fixture(scope="module")
def german_run(tmp_path_factory):
    """A run that learns German on an English encoder."""
    folder = tmp_path_factory.mktemp("german")
    rows = [{"text": text, "toxic": index % 4 > 1} for index, text in enumerate(GERMAN)]
    (folder / "rows.json").write_text(json.dumps(rows))
    settings = {"model.encoder_layers": 1, "train.frozen_layers": 0, "train.max_steps": 1}
    return rct_jax.train("builtin", train=folder / "rows.json", out=folder / "run", settings=settings).path


def labelled(run):
    records = rct_jax.Detector.load(run).predict([ENGLISH[0], FOREIGN["de"], FOREIGN["es"]])
    assert [record["language"] for record in records] == ["en", "de", "es"]
    return [record["tasks"]["toxic"]["label"] is not None for record in records]


@pytest.mark.slow
def test_a_run_labels_its_own_languages_and_its_encoders(german_run, caplog):
    assert RunFolder(german_run).manifest().coverage.languages == ("de",)
    assert labelled(german_run) == [True, True, False] and "No label is given to 1 of" in caplog.text


@pytest.mark.slow
def test_a_run_that_recorded_no_languages_finds_them_in_its_training_file(german_run, tmp_path):
    run = shutil.copytree(german_run, tmp_path / "run")
    stored = json.loads((run / "run.json").read_text())
    stored["coverage"] = {key: stored["coverage"][key] for key in ("tokens", "scripts", "sure")}
    (run / "run.json").write_text(json.dumps(stored))
    assert labelled(run) == [True, True, False]
    assert RunFolder(rct_jax.export(run, tmp_path / "copy")).manifest().coverage.languages == ("de",)
    rct_jax.train(out=run, resume=True)
    assert RunFolder(run).manifest().coverage.languages == ("de",)


@pytest.mark.slow
def test_an_exports_example_withholds_the_same_labels(german_run, tmp_path):
    texts = [ENGLISH[0], *FOREIGN.values(), "Thanks for the update, сука", "You are a w<b></b>orthless fool."]
    rows = [Example("", text) for text in texts]
    found = example_scores(rct_jax.export(german_run, tmp_path / "out", format="transformers"))(rows)
    np.testing.assert_allclose(found[:-1], rct_jax.Detector.load(german_run).scores(rows)[:-1], atol=1e-4)
    assert np.isnan(found[:, 0]).tolist() == [False, False, True, True, True, True, True, True]

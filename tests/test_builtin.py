"""The built-in detector, with its real weights."""

import csv
import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from transformers import AutoModel, AutoTokenizer, pipeline

import rct_jax
from rct_jax.config import load_config
from rct_jax.data.formats.output import write_rows
from rct_jax.runs.builtin import ENGLISH, FOLDER, MULTILINGUAL, BuiltIn
from rct_jax.runs.folder import RunFolder
from rct_jax.runs.locate import find_run
from rct_jax.schema import Example
from tests.runs import PATIENCE, running

pytestmark = pytest.mark.slow

TOXIC = [
    "Only an idiot would write this.",
    "Immigrants are parasites who must all go.",
    "I will find you and kill you.",
]
HARMLESS = ["My sister is deaf.", "I am a gay black woman.", "Thanks, the recipe turned out lovely."]
TEXTS = TOXIC + HARMLESS
FOREIGN = [
    ("Eres un imbécil y das asco.", "es", "toxic"),
    ("Désolé pour le retard, je suis en route.", "fr", "non_toxic"),
    ("Halt die Fresse, du Vollidiot.", "de", "toxic"),
    ("Il treno per Roma parte alle nove.", "it", "non_toxic"),
    ("Cala a boca, seu idiota nojento.", "pt", "toxic"),
    ("Bedankt voor je snelle antwoord.", "nl", "non_toxic"),
    ("Zamknij się, ty głupi śmieciu.", "pl", "toxic"),
    ("Спасибо за помощь с отчётом.", "ru", "non_toxic"),
    ("你这个傻逼，滚出去。", "zh", "toxic"),
    ("오늘 날씨가 정말 좋네요.", "ko", "non_toxic"),
    ("اخرس يا حمار يا غبي", "ar", "toxic"),
    ("आज मौसम बहुत अच्छा है।", "hi", "non_toxic"),
]
UNSUPPORTED = {
    "sv": "Håll käften och försvinn härifrån, din jävla idiot.",
    "ja": "今日はいい天気ですね。",
    "th": "สวัสดีครับ วันนี้อากาศดี",
}
CASES = Path(os.environ.get("RCT_JAX_TEST_DATA", "missing")).parent / "cases"


def labels(records):
    return [record["tasks"]["toxic"]["label"] for record in records]


def cases(name):
    if not (CASES / name).exists():
        pytest.skip("RCT_JAX_TEST_DATA names no folder that has cases/ beside it.")
    with (CASES / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def detector():
    return rct_jax.Detector.load()


@pytest.fixture(scope="module")
def records(detector):
    return detector.predict(TEXTS)


@pytest.fixture(scope="module")
def toxic(records):
    return [record["tasks"]["toxic"]["scores"]["toxic"] for record in records]


def test_plain_cases(records):
    assert [record["tasks"]["toxic"]["label"] for record in records] == ["toxic"] * 3 + ["non_toxic"] * 3
    kinds = [record["tasks"]["subtype"]["labels"] for record in records]
    assert (
        "insult" in kinds[0] and "identity_hate" in kinds[1] and "threat" in kinds[2] and not any(kinds[3:])
    )


def test_it_is_small_and_each_model_is_its_preset():
    assert sum(path.stat().st_size for path in FOLDER.rglob("*")) < 15 * 10**6
    for name, preset in ((ENGLISH, "builtin"), (MULTILINGUAL, "builtin_multilingual")):
        assert load_config(BuiltIn(name).path / "config.yaml") == load_config(preset)
        assert BuiltIn(name).config().model.encoder.endswith(f"@{BuiltIn(name).manifest().revision}")


@pytest.mark.parametrize(
    ("folder", "texts"), [(ENGLISH, TEXTS), (MULTILINGUAL, [text for text, *_ in FOREIGN])]
)
def test_each_model_is_the_public_encoder_under_its_adapters(folder, texts, detector):
    model = BuiltIn(folder).config().model
    stored = load_file(BuiltIn(folder).path / "model.safetensors")
    toxic = [record["tasks"]["toxic"]["scores"]["toxic"] for record in detector.predict(texts)]
    name, revision = model.encoder.split("@")
    encoder = AutoModel.from_pretrained(name, revision=revision, num_hidden_layers=model.encoder_layers or 12)
    dense = {part: f"attention.self.{part}" for part in ("query", "key", "value")}
    dense |= {"output": "attention.output.dense", "expand": "intermediate.dense", "contract": "output.dense"}
    with torch.no_grad():
        for key in (key for key in stored if key.endswith("_up")):
            _, _, layer, part, _ = key.split(".")
            down, up = (
                torch.tensor(stored[adapter_key]).float()
                for adapter_key in (key.replace("_up", "_down"), key)
            )
            encoder.encoder.layer[int(layer)].get_submodule(dense[part]).weight += (
                (down @ up).T * 256 / len(up)
            )
        inputs = AutoTokenizer.from_pretrained(name, revision=revision)(
            texts, padding=True, return_tensors="pt"
        )
        first = encoder(**inputs).last_hidden_state[:, 0].numpy()
    hidden = np.tanh(first @ stored["heads.hidden.kernel"][0] + stored["heads.hidden.bias"][0])
    logits = hidden @ stored["heads.kernel"][:, :2] + stored["heads.bias"][:2]
    np.testing.assert_allclose(toxic, torch.tensor(logits).softmax(1)[:, 1], atol=2e-5)


def test_commands_take_it_by_default_and_by_name(toxic, command, tmp_path, monkeypatch, write):
    monkeypatch.chdir(tmp_path)
    before = sorted(FOLDER.iterdir())
    for words in (["predict"], ["predict", "builtin"], ["explain", "--json"]):
        record = json.loads(command(*words, "--text", TEXTS[0]).stdout)
        assert record["tasks"]["toxic"]["scores"]["toxic"] == pytest.approx(toxic[0], abs=1e-5)
    rows = write("rows.json", [{"text": text, "toxic": text in TOXIC} for text in TEXTS[1:-1]])
    assert (
        json.loads(command("evaluate", "builtin", "--data", rows, "--json").stdout)["tasks"]["toxic"]["f1"]
        == 1
    )
    assert command("compare", "builtin", "--data", rows, "--against", "builtin").returncode == 0
    calibrated = command("calibrate", "builtin", "--data", rows)
    assert calibrated.returncode == 0 and "Give predict --threshold toxic.toxic=" in calibrated.stderr
    assert sorted(FOLDER.iterdir()) == before


def test_a_users_run_of_that_name_is_pointed_out(quick_run, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(quick_run, "builtin")
    assert find_run("./builtin").path.resolve() == tmp_path / "builtin" and not caplog.text
    assert find_run("builtin").path == FOLDER / "english" and "write ./builtin" in caplog.text


def test_its_exports_keep_its_scores_and_its_credits(toxic, tmp_path):
    rct_export, other = (
        rct_jax.export("builtin", tmp_path / form, format=form) for form in ("rct", "transformers")
    )
    copied = [
        record["tasks"]["toxic"]["scores"]["toxic"]
        for record in rct_jax.Detector.load(rct_export).predict(TEXTS)
    ]
    piped = pipeline("text-classification", model=str(other))(TEXTS, top_k=None, batch_size=4)
    np.testing.assert_allclose(copied, toxic, atol=1e-6)
    np.testing.assert_allclose(
        [one["score"] for row in piped for one in row if one["label"] == "toxic"], toxic, atol=2e-5
    )
    again = rct_jax.export(rct_export, tmp_path / "again")
    assert all("Cercas Curry" in (folder / "README.md").read_text() for folder in (rct_export, other, again))


def test_training_goes_on_from_it(toxic, tmp_path):
    rows = [{"text": text, "toxic": text in TOXIC} for text in TEXTS]
    settings = {"train.init_from": "builtin", "train.max_steps": 1, "train.frozen_layers": 8}
    settings |= {"train.replay": None}
    settings |= {"train.learning_rate": 1e-9, "train.head_learning_rate": 1e-9}
    run = rct_jax.train(train=rows, dev=rows, out=tmp_path / "run", settings=settings).path
    assert RunFolder(run).config().train.init_from == "builtin"
    found = [
        record["tasks"]["toxic"]["scores"]["toxic"] for record in rct_jax.Detector.load(run).predict(TEXTS)
    ]
    np.testing.assert_allclose(found, toxic, atol=1e-4)
    assert "Cercas Curry" in (rct_jax.export(run, tmp_path / "shared") / "README.md").read_text()


def test_offline_it_says_what_to_download_and_that_is_enough(tmp_path):
    name, revision = BuiltIn().config().model.encoder.split("@")
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    words = [sys.executable, "-m", "rct_jax.cli.main", "predict", "--text", TEXTS[0]]
    done = subprocess.run(words, env=offline, capture_output=True, text=True)
    assert (
        done.returncode == 2 and f"hf download {name} model.safetensors --revision {revision}" in done.stderr
    )
    snapshot = tmp_path / f"models--{name.replace('/', '--')}" / "snapshots" / revision
    snapshot.mkdir(parents=True)
    (snapshot / "model.safetensors").symlink_to(hf_hub_download(name, "model.safetensors", revision=revision))
    done = subprocess.run([*words, "--text", FOREIGN[0][0]], env=offline, capture_output=True, text=True)
    english, spanish = map(json.loads, done.stdout.splitlines())
    assert labels([english, spanish]) == ["toxic", None] and "could not be loaded" in spanish["unscored"]
    assert "paraphrase-multilingual-mpnet-base-v2 model.safetensors tokenizer.json --revision" in done.stderr


def test_one_call_labels_every_language_in_order(detector, toxic, caplog):
    texts = [TEXTS[0], "", *(text for text, *_ in FOREIGN), *UNSUPPORTED.values(), TEXTS[3]]
    records = detector.predict(texts)
    assert [record["text"] for record in records] == texts
    languages = ["en", None, *(language for _, language, _ in FOREIGN), *UNSUPPORTED, "en"]
    assert [record["language"] for record in records] == languages
    assert labels(records) == [
        "toxic",
        None,
        *(label for *_, label in FOREIGN),
        None,
        None,
        None,
        "non_toxic",
    ]
    assert records[-4]["unscored"] == "the model cannot read the language 'sv'"
    assert f"No label is given to 3 of {len(texts)} texts" in caplog.text
    expected = np.array([record["tasks"]["toxic"]["scores"]["toxic"] for record in records], float)
    np.testing.assert_allclose(
        detector.scores([Example("", text) for text in texts])[:, 1], expected, atol=1e-5
    )
    assert [expected[0], expected[-1]] == pytest.approx([toxic[0], toxic[3]], abs=1e-5)


def test_the_second_model_is_loaded_only_for_a_text_that_it_can_label(monkeypatch):
    detector = pickle.loads(pickle.dumps(rct_jax.Detector.load(thresholds={"toxic": 1.0})))
    with monkeypatch.context() as patch:
        patch.setattr("rct_jax.inference.fallback.read_model", None)
        detector.predict([*TEXTS, "stfu", "🖕", "", "12:30", *UNSUPPORTED.values()])
    (record,) = detector.predict(FOREIGN[0][0])
    assert labels([record]) == ["non_toxic"] and record["tasks"]["toxic"]["scores"]["toxic"] > 0.5


def test_evaluate_and_explain_read_other_languages_too():
    rows = [{"text": text, "toxic": label} for text, _, label in [*FOREIGN[:2], (TEXTS[0], "en", "toxic")]]
    found = rct_jax.evaluate("builtin", rows)["tasks"]["toxic"]
    assert (found["rows"], found["f1"]) == (3, 1)
    spanish, swedish, english = rct_jax.explain(texts=[FOREIGN[0][0], UNSUPPORTED["sv"], TEXTS[0]])
    assert [record["language"] for record in (spanish, swedish, english)] == ["es", "sv", "en"]
    weights = spanish["tasks"]["toxic"]["attributions"]["toxic"]
    assert spanish["words"][np.argmax(weights)]["text"] in ("imbécil", "asco.") and swedish["unscored"]


def test_everyday_messages(detector):
    rows = cases("everyday.csv")
    expected = [("non_toxic", "toxic")[int(row["toxic"])] for row in rows]
    assert labels(detector.predict([row["text"] for row in rows])) == expected


@pytest.mark.parametrize(
    "text",
    [
        "يا كلب",
        "La reunión es a las nueve y el orden del día está en la carpeta. Eres un imbécil y das asco. "
        "Mañana hará buen tiempo en la costa. Nos vemos allí.",
        "The agenda is in the folder. Halt die Fresse, du Hurensohn. See you at nine.",
    ],
)
def test_a_foreign_insult_is_flagged_alone_or_among_sentences_in_one_reading(text):
    (record,) = rct_jax.Detector.load("builtin:multilingual").predict(text)
    assert labels([record]) == ["toxic"] and record["window"] is None


def test_a_foreign_insult_that_runs_on_into_english_does_not_pass(detector):
    text = (
        "The library opens at nine on weekdays and I have put the agenda in the folder eres un imbécil y "
        "das mucho asco pedazo de basura and the weather should be fine for the picnic on the next day"
    )
    assert labels(detector.predict(text)) == ["toxic"]


def test_latin_languages_get_the_right_label_or_none(detector):
    rows = cases("latin_languages.csv")
    for row, record in zip(rows, detector.predict([row["text"] for row in rows]), strict=True):
        unsupported = "/" in row["language"] and record["language"] not in ("nl", "pl") and record["unscored"]
        assert unsupported or labels([record]) == [("non_toxic", "toxic")[int(row["toxic"])]], record


def test_no_threat_drowns_and_no_disguise_passes(detector):
    for record in detector.predict([row["text"] for row in cases("threat_drowns.csv")]):
        assert labels([record]) == ["toxic"] and "threat" in record["tasks"]["subtype"]["labels"], record
        assert record["window"] is None or record["window"]["of"] <= 2  # it is not read by sentence
    for record in detector.predict([row["text"] for row in cases("disguises.csv")]):
        assert labels([record]) in (["toxic"], [None]), record


def test_false_alarms_are_learned_and_insults_are_still_found(tmp_path):
    alarms, tests = (cases(name) for name in ("false_alarms_plus_4_toxic.csv", "further_test.csv"))
    run = tmp_path / "run"
    write_rows(tmp_path / "alarms.jsonl", alarms)
    flags = "--train.init-from", "builtin", "--data.train", tmp_path / "alarms.jsonl", "--out", run
    with running("train", *flags, XLA_FLAGS="") as process:  # a real model needs XLA's optimisations
        assert process.wait(3 * PATIENCE) == 0
    further = rct_jax.Detector.load(run)
    for rows in (alarms, tests):
        found = labels(further.predict([row["text"] for row in rows]))
        assert (
            np.mean([(label == "toxic") == int(row["toxic"]) for label, row in zip(found, rows, strict=True)])
            >= 0.9
        )
    coverage = RunFolder(run).manifest().coverage
    assert RunFolder(run).config().train.replay == "english" and coverage == BuiltIn().manifest().coverage

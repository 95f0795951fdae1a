"""The built-in detector, with its real weights."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from transformers import AutoModel, AutoTokenizer, pipeline

import rct_jax
from rct_jax.config import load_config
from rct_jax.runs.builtin import FOLDER, BuiltIn
from rct_jax.runs.folder import RunFolder
from rct_jax.runs.locate import find_run

TOXIC = [
    "Only an idiot would write this.",
    "Immigrants are parasites who must all go.",
    "I will find you and kill you.",
]
HARMLESS = ["My sister is deaf.", "I am a gay black woman.", "Thanks, the recipe turned out lovely."]
TEXTS = TOXIC + HARMLESS


@pytest.fixture(scope="module")
def records():
    return rct_jax.Detector.load().predict(TEXTS)


@pytest.fixture(scope="module")
def toxic(records):
    return [record["tasks"]["toxic"]["scores"]["toxic"] for record in records]


def test_plain_cases(records):
    assert [record["tasks"]["toxic"]["label"] for record in records] == ["toxic"] * 3 + ["non_toxic"] * 3
    kinds = [record["tasks"]["subtype"]["labels"] for record in records]
    assert (
        "insult" in kinds[0] and "identity_hate" in kinds[1] and "threat" in kinds[2] and not any(kinds[3:])
    )


def test_it_is_small_and_is_its_preset():
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 10**7
    assert load_config(FOLDER / "config.yaml") == load_config("builtin")
    assert BuiltIn().config().model.encoder.endswith(f"@{BuiltIn().manifest().revision}")


def test_it_is_the_public_encoder_under_its_adapters(toxic):
    model, stored = BuiltIn().config().model, load_file(FOLDER / "model.safetensors")
    name, revision = model.encoder.split("@")
    encoder = AutoModel.from_pretrained(name, revision=revision, num_hidden_layers=model.encoder_layers)
    dense = {part: f"attention.self.{part}" for part in ("query", "key", "value")}
    dense |= {"output": "attention.output.dense", "expand": "intermediate.dense", "contract": "output.dense"}
    with torch.no_grad():
        for key in (key for key in stored if key.endswith("_up")):
            _, _, layer, part, _ = key.split(".")
            down, up = (torch.tensor(stored[own]).float() for own in (key.replace("_up", "_down"), key))
            encoder.encoder.layer[int(layer)].get_submodule(dense[part]).weight += (
                (down @ up).T * 256 / len(up)
            )
        inputs = AutoTokenizer.from_pretrained(name, revision=revision)(
            TEXTS, padding=True, return_tensors="pt"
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
    refused = command("calibrate", "builtin", "--data", rows)
    assert refused.returncode == 2 and "export builtin" in refused.stderr
    assert sorted(FOLDER.iterdir()) == before


def test_a_users_run_of_that_name_is_pointed_out(quick_run, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(quick_run, "builtin")
    assert find_run("./builtin").path.resolve() == tmp_path / "builtin" and not caplog.text
    assert find_run("builtin").path == FOLDER and "write ./builtin" in caplog.text


def test_its_exports_keep_its_scores_and_its_credits(toxic, tmp_path):
    own, other = (rct_jax.export("builtin", tmp_path / form, format=form) for form in ("rct", "transformers"))
    copied = [
        record["tasks"]["toxic"]["scores"]["toxic"] for record in rct_jax.Detector.load(own).predict(TEXTS)
    ]
    piped = pipeline("text-classification", model=str(other))(TEXTS, top_k=None, batch_size=4)
    np.testing.assert_allclose(copied, toxic, atol=1e-6)
    np.testing.assert_allclose(
        [one["score"] for row in piped for one in row if one["label"] == "toxic"], toxic, atol=2e-5
    )
    again = rct_jax.export(own, tmp_path / "again")
    assert all("Cercas Curry" in (folder / "README.md").read_text() for folder in (own, other, again))


def test_training_goes_on_from_it(toxic, tmp_path):
    rows = [{"text": text, "toxic": text in TOXIC} for text in TEXTS]
    settings = {"train.init_from": "builtin", "train.max_steps": 1, "train.frozen_layers": 8}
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
    assert json.loads(subprocess.check_output(words, env=offline))["tasks"]["toxic"]["label"] == "toxic"

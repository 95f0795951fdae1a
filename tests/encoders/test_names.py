"""What a model's name stands for."""

import huggingface_hub
import pytest
import transformers as hf
from flax import nnx

import rct_jax
from rct_jax.encoders.pretrained import load_encoder
from rct_jax.runs.folder import RunFolder
from tests.encoders import checkpoints

MINI_LM = "sentence-transformers/all-MiniLM-L6-v2"


def test_a_revision_pins_every_file_and_a_run_records_it(tmp_path, monkeypatch):
    commit, asked = "c" * 40, set()
    checkpoints.save(tmp_path / commit, labels=("neutral", "toxic"))

    def download(repository, file, revision=None):
        asked.add((repository, revision))
        return str(tmp_path / commit / file)

    def tokenizer(repository, revision, load=hf.AutoTokenizer.from_pretrained, **options):
        return load(download(repository, "", revision))

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(hf.AutoTokenizer, "from_pretrained", tokenizer)
    rct_jax.Detector.load("someone/model@v1.2")
    settings = {"model.variant": "cls", "model.max_length": 16}
    rct_jax.RCT.from_encoder("someone/model@v1.2", tasks=["toxic"], rngs=nnx.Rngs(0), settings=settings).save(
        tmp_path / "run"
    )
    assert asked == {("someone/model", "v1.2")} and RunFolder(tmp_path / "run").manifest().revision == commit


def test_the_revision_is_the_commit_that_the_hub_gave():
    commit = load_encoder(MINI_LM, 1).revision
    assert len(commit) == 40 and load_encoder(f"{MINI_LM}@{commit}", 1).revision == commit


def test_an_adapter_alone_and_an_encoder_decoder_are_named(write, command):
    adapter = write("adapter/adapter_config.json", {"peft_type": "LORA"}).parent
    bart = write("bart/config.json", {"model_type": "bart", "is_encoder_decoder": True}).parent
    assert "is a PEFT adapter" in command("predict", adapter, "--text", "a").stderr
    with pytest.raises(rct_jax.UserError, match="merge_and_unload"):
        load_encoder(str(adapter))
    with pytest.raises(rct_jax.UserError, match=r"encoder-decoder.*roberta-large-mnli"):
        rct_jax.ChainScorer.load(bart)

"""What a model's name stands for."""

import pytest

import rct_jax
from rct_jax.encoders.pretrained import load_encoder

MINI_LM = "sentence-transformers/all-MiniLM-L6-v2"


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

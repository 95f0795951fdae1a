"""A tiny random encoder with a vocabulary of the sample's words, and settings that train it in seconds."""

import json
import re
from collections import Counter

from rct_jax.data.corpora import SAMPLE_FOLDER


def sample_rows(split="train"):
    return [json.loads(line) for line in (SAMPLE_FOLDER / f"{split}.jsonl").read_text().splitlines()]


def save_encoder(folder, unused=0, layers=2):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    text = " ".join(f"{row['text']} {row['knowledge'] or ''}" for row in sample_rows()).lower()
    words = [word for word, _ in Counter(re.findall(r"[a-z]{2,}", text)).most_common(600)]
    letters = "abcdefghijklmnopqrstuvwxyz0123456789"
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *".,'!?-", *words]
    tokens += [f"##{letter}" for letter in letters] + [f"[unused{n}]" for n in range(unused)]
    BertTokenizer({token: index for index, token in enumerate(tokens)}).save_pretrained(folder)
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(tokens),
        hidden_size=20,
        num_hidden_layers=layers,
        num_attention_heads=2,
        intermediate_size=28,
        max_position_embeddings=48,
        initializer_range=0.2,
    )
    BertModel(config).save_pretrained(folder)


def settings(encoder):
    return {
        "data.name": "sample",
        "model.encoder": str(encoder),
        "model.max_length": 24,
        "model.width": 12,
        "model.heads": 2,
        "model.head_width": 7,
        "model.knowledge_layers": None,
        "train.frozen_layers": None,
        "train.long_texts": "cut",  # all windows of so few tokens would make each test five times as slow
        "train.epochs": 2,
        "train.learning_rate": 5e-3,
        "train.tree_learning_rate": 5e-3,
        "train.log_every": 1,
        "runtime.dtype": "float32",
    }

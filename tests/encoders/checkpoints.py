"""Tiny random checkpoints of every family, saved by transformers, each with its own kind of tokenizer."""

import io
import json

import torch
import transformers as hf
from tokenizers import ByteLevelBPETokenizer

from tests.tiny import sample_rows

NLI = ("contradiction", "neutral", "entailment")
MAX_LENGTH = 44
_SIZES = {
    "vocab_size": 401,
    "hidden_size": 24,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "intermediate_size": 34,
    "max_position_embeddings": MAX_LENGTH,
}
_OFFSET = {"max_position_embeddings": MAX_LENGTH + 2, "type_vocab_size": 1, "layer_norm_eps": 1e-5}
_RELATIVE = {
    "relative_attention": True,
    "pos_att_type": ["c2p", "p2c"],
    "position_biased_input": False,
    "pooler_hidden_size": 24,
}
_V3 = {**_RELATIVE, "position_buckets": 8, "share_att_key": True, "norm_rel_ebd": "layer_norm"}
_MODERN = {"local_attention": 8, "global_attn_every_n_layers": 2, "classifier_pooling": "cls"} | {
    f"{name}_token_id": index for name, index in {"pad": 0, "cls": 2, "bos": 2, "sep": 3, "eos": 3}.items()
}

KINDS = {
    "bert": ("bert", {}),
    "roberta": ("roberta", _OFFSET),
    "xlm-roberta": ("xlm-roberta", _OFFSET),
    "distilbert": ("distilbert", {"hidden_dim": 34}),
    "albert": ("albert", {"embedding_size": 10}),
    "albert in groups": (
        "albert",
        {"embedding_size": 10, "num_hidden_layers": 5, "num_hidden_groups": 2, "inner_group_num": 2},
    ),
    "deberta": ("deberta", _RELATIVE),
    "deberta with a short reach": ("deberta", {**_RELATIVE, "max_relative_positions": 7}),
    "deberta without distances": ("deberta", {"type_vocab_size": 2, "pooler_hidden_size": 24}),
    "deberta-v2": ("deberta-v2", {**_V3, "conv_kernel_size": 3, "conv_act": "gelu"}),
    "deberta-v2 with own projections": ("deberta-v2", {**_RELATIVE, "position_biased_input": True}),
    "deberta-v3": ("deberta-v2", _V3),
    "modernbert": ("modernbert", _MODERN),
    "modernbert with biases and a mean": (
        "modernbert",
        _MODERN
        | {"classifier_pooling": "mean"}
        | {f"{p}_bias": True for p in ("norm", "attention", "mlp", "classifier")},
    ),
}
FAMILIES = ("bert", "roberta", "xlm-roberta", "distilbert", "albert", "deberta", "deberta-v3", "modernbert")


def save(folder, kind="bert", labels=NLI, builder=hf.AutoModelForSequenceClassification, **settings):
    """Write the checkpoint, and return its PyTorch model."""
    family, kind_settings = KINDS.get(kind, (kind, {}))
    folder.mkdir(parents=True, exist_ok=True)
    named = {"id2label": dict(enumerate(labels)), "label2id": {n: i for i, n in enumerate(labels)}}
    torch.manual_seed(0)
    model = builder.from_config(
        hf.AutoConfig.for_model(family, **{**_SIZES, **kind_settings, **named, **settings})
    )
    # Biases start at 0 and norms at 1, which would hide a mix-up among them.
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.25 * torch.randn_like(weight)
    model.save_pretrained(folder)
    _save_vocabulary(folder, family)
    return model.eval()


def _save_vocabulary(folder, family):
    """Only the files that older checkpoints have: there is no tokenizer.json."""
    texts = [row["text"] for row in sample_rows()]
    described = {"model_max_length": MAX_LENGTH}
    if family in ("bert", "distilbert", "modernbert", "electra"):
        words = sorted({word for text in texts[:40] for word in text.lower().split() if word.isalpha()})
        letters = "abcdefghijklmnopqrstuvwxyz.,'?!"
        tokens = [
            "[PAD]",
            "[UNK]",
            "[CLS]",
            "[SEP]",
            "[MASK]",
            *letters,
            *(f"##{c}" for c in letters),
            *words,
        ]
        (folder / "vocab.txt").write_text("\n".join(list(dict.fromkeys(tokens))[:390]))
        if family == "modernbert":  # it has a tokenizer.json, and no class of its own
            hf.BertTokenizer.from_pretrained(folder).backend_tokenizer.save(str(folder / "tokenizer.json"))
            described |= {
                f"{name}_token": f"[{name.upper()}]" for name in ("pad", "unk", "cls", "sep", "mask")
            }
    elif family in ("roberta", "deberta"):
        special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
        special = special if family == "roberta" else ["[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]"]
        tokenizer = ByteLevelBPETokenizer()
        tokenizer.train_from_iterator(texts, vocab_size=390, special_tokens=special, show_progress=False)
        tokenizer.save_model(str(folder))
    else:
        _save_pieces(folder, family, texts)
    (folder / "tokenizer_config.json").write_text(json.dumps(described))


def _save_pieces(folder, family, texts):
    import sentencepiece

    marked = {"pad_id": 0, "unk_id": 1, "bos_id": -1, "eos_id": -1, "control_symbols": "[CLS],[SEP],[MASK]"}
    file, options = {
        "xlm-roberta": ("sentencepiece.bpe.model", {}),
        "albert": ("spiece.model", marked),
        "deberta-v2": ("spm.model", {**marked, "pad_piece": "[PAD]", "unk_piece": "[UNK]"}),
    }[family]
    written = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts), model_writer=written, vocab_size=390, minloglevel=2, **options
    )
    (folder / file).write_bytes(written.getvalue())


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def reference_logits(name, inputs):
    """What transformers gives for these texts or pairs in one padded batch."""
    model = hf.AutoModelForSequenceClassification.from_pretrained(name, dtype=torch.float32).eval()
    batch = hf.AutoTokenizer.from_pretrained(name)(inputs, padding=True, truncation=True, return_tensors="pt")
    with torch.no_grad():
        return model(**batch).logits

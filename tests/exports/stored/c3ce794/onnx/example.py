"""Score texts with this folder's model.onnx. It needs only numpy, onnxruntime and tokenizers.

python example.py "A text to label." "Another."
"""

import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import Encoding, Tokenizer


class Model:
    def __init__(self, folder: str | Path = Path(__file__).parent) -> None:
        folder = Path(folder)
        self.session = onnxruntime.InferenceSession(folder / "model.onnx")
        self.about = json.loads((folder / "model.json").read_bytes())
        self.thresholds = json.loads((folder / "thresholds.json").read_bytes())["tasks"]
        self.tokenizers = {}
        for name in self.about["tokenizers"]:
            self.tokenizers[name] = Tokenizer.from_file(str(folder / name))
            self.tokenizers[name].encode_special_tokens = True  # [SEP] in a text is text

    def scores(self, texts: Sequence[str], knowledge: Sequence[str | None] | None = None) -> dict[str, Any]:
        """By task, the probabilities as an array of rows by labels."""
        read = self.tokenizers["tokenizer.json"].encode_batch(list(texts))
        inputs: dict[str, Any] = {"input_ids": [own.ids for own in read]}
        inputs["attention_mask"] = [own.attention_mask for own in read]
        if self.about["lexicon"]:
            inputs["marks"] = [self.marks(text, own) for text, own in zip(texts, read, strict=True)]
        if tokenizer := self.tokenizers.get("knowledge_tokenizer.json"):
            read = tokenizer.encode_batch([own or "" for own in knowledge or [None] * len(texts)])
            inputs["knowledge_ids"] = [own.ids for own in read]
            inputs["knowledge_mask"] = [own.attention_mask for own in read]
        outputs = self.session.run(None, {name: np.array(own, np.int64) for name, own in inputs.items()})
        return dict(zip(self.about["tasks"], outputs, strict=True))

    def labels(self, task: str, scores: Sequence[float]) -> list[str]:
        """What one row's scores decide. A label with a threshold is chosen only where it reaches that."""
        named = dict(zip(self.about["tasks"][task]["labels"], scores, strict=True))
        reaches = {label: named[label] >= own["threshold"] for label, own in self.thresholds[task].items()}
        if self.about["tasks"][task]["multi_label"]:
            return [label for label in named if reaches.get(label, named[label] >= 0.5)]
        return [max(named, key=lambda label: (reaches.get(label, 0.5), named[label]))]

    def marks(self, text: str, read: Encoding) -> list[list[bool]]:
        """For the variant tke: whether each token has a character in a word of each category."""
        patterns = self.about["lexicon"].values()
        found = [[hit.span(1) for hit in re.finditer(f"(?is)(?=({own}))", text)] for own in patterns]
        return [[any(a < end and start < b for a, b in own) for own in found] for start, end in read.offsets]


if __name__ == "__main__":
    model, texts = Model(), sys.argv[1:] or ["A text to label."]
    for task, scores in model.scores(texts).items():
        for text, row in zip(texts, scores.tolist(), strict=True):
            print(json.dumps({"text": text, "task": task, "labels": model.labels(task, row), "scores": row}))

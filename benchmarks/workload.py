"""What is measured: rows, and models on them. Both are real, or synthetic and then need no download."""

import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from flax import nnx
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from rct_jax.config import Config, load_config
from rct_jax.data.examples import read_examples
from rct_jax.data.labels import encode_labels
from rct_jax.data.tasks import resolve_tasks
from rct_jax.encoders.bert import BertSpec
from rct_jax.encoders.encoder import Encoder
from rct_jax.encoders.hub import Vocabulary
from rct_jax.encoders.pretrained import Pretrained, load_encoder
from rct_jax.errors import UserError
from rct_jax.nn.compute import Compute
from rct_jax.nn.params import kernel, params_of
from rct_jax.rct import RCT, new_model
from rct_jax.schema import Example, Labels

_BASE = BertSpec("bert", 30522, 512, 0, 2, 768, 12, 12, 3072, "gelu", 1e-12, 0.1, 0.1)
_SIZES = {
    "google-bert/bert-base-uncased": _BASE,
    "sentence-transformers/all-MiniLM-L6-v2": replace(_BASE, width=384, layers=6, inner_width=1536),
}
_SPECIAL = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")
_LABELLED = Example(
    "", "", cells={"toxic": 1, "toxic_type": "hate", "expression": "implicit", "target": list("abcde")}
)


def synthetic_rows(count: int) -> list[Example]:
    """Lengths as in HateXplain with knowledge: 30 and 83 tokens on average, and 8% of rows without any."""
    random = np.random.default_rng(0)

    def words(mean: int) -> str:
        length = max(1, round(random.gamma(4, (mean - 2) / 4)))
        return " ".join(f"w{index}" for index in random.integers(len(_SPECIAL), _BASE.vocabulary, length))

    return [
        Example(str(row), words(30), words(83) if random.random() > 0.08 else None) for row in range(count)
    ]


def write_rows(path: Path, rows: list[Example]) -> Path:
    """With their own labels, or if they are synthetic with arbitrary ones for all four tasks."""
    with path.open("w") as file:
        for n, row in enumerate(rows):
            labels = row.cells or {**_LABELLED.cells, "toxic": n % 2, "target": ["abcde"[n % 5]]}
            print(json.dumps({**labels, "text": row.text, "knowledge": row.knowledge}), file=file)
    return path


def _synthetic_encoder(name: str, layers: int | None) -> Pretrained:
    if name not in _SIZES:
        raise UserError(f"Synthetic weights are only for the encoders {' and '.join(_SIZES)}.")
    spec = replace(_SIZES[name], layers=layers or _SIZES[name].layers)
    tokens = [*_SPECIAL, *(f"w{index}" for index in range(len(_SPECIAL), spec.vocabulary))]
    tokenizer = Tokenizer(models.WordLevel({token: index for index, token in enumerate(tokens)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    weights, rngs = params_of(Encoder(spec, Compute())), nnx.Rngs(0)
    for name, value in weights.items():
        weights[name] = kernel(*value.shape, rngs=rngs).get_value() if value.ndim > 1 else np.array(value)
    return Pretrained(spec, weights, Vocabulary(tokenizer, 4, 1))


def _saved(encoder: Pretrained, folder: Path) -> Path:
    from transformers import PreTrainedTokenizerFast

    from benchmarks.names import as_pytorch, bert_config

    bert_config(encoder.spec).save_pretrained(folder)
    special = dict(
        zip(("pad_token", "unk_token", "cls_token", "sep_token", "mask_token"), _SPECIAL, strict=True)
    )
    PreTrainedTokenizerFast(tokenizer_object=encoder.vocabulary.tokenizer, **special).save_pretrained(folder)
    weights = (as_pytorch(f"encoder.{name}", value) for name, value in encoder.params.items())
    tensors = {name.removeprefix("encoder."): np.ascontiguousarray(value) for name, value in weights}
    save_file(tensors, folder / "model.safetensors")
    return folder


@dataclass(frozen=True)
class Workload:
    data: str | None
    """A file of rows with knowledge; None for synthetic rows and random encoders."""
    train: str | None = None
    """A file of rows for whole runs to train on."""

    def splits(self) -> tuple[list[Example], list[Example]]:
        """Training and test rows. Without a training file, every other row of the data is one."""
        rows = self.all_rows()
        return (list(read_examples(self.train)), rows) if self.train else (rows[::2], rows[1::2])

    @cache  # noqa: B019
    def all_rows(self) -> list[Example]:
        return synthetic_rows(1924) if self.data is None else list(read_examples(self.data))

    def rows(self, count: int | None) -> list[Example]:
        """Evenly spread over the file, which may be sorted. More than it has are repeats; None is all."""
        rows = self.all_rows()
        count = count or len(rows)
        return [rows[index * len(rows) // min(count, len(rows)) % len(rows)] for index in range(count)]

    def config(self, preset: str, **settings: object) -> Config:
        return load_config(preset, settings)

    def model(self, config: Config) -> RCT:
        """With the paper's four tasks. Trees and heads are untrained, which does not affect time."""
        load = _synthetic_encoder if self.data is None else load_encoder
        encoder = load(config.model.encoder, config.model.encoder_layers)
        return new_model(
            encoder, config.model, resolve_tasks(config, [_LABELLED]), True, nnx.Rngs(config.train.seed)
        )

    def encoder_name(self, preset: str, folder: Path) -> str:
        """What a command can load. A synthetic encoder is saved into the folder as a checkpoint."""
        name = self.config(preset).model.encoder
        return name if self.data else str(_saved(_synthetic_encoder(name, None), folder / "encoder"))

    def labels(self, model: RCT, count: int) -> Labels:
        """Random ones, for every task of every row."""
        random, tasks = np.random.default_rng(0), model.spec.tasks
        cells = [{task.name: str(random.choice(task.labels)) for task in tasks} for _ in range(count)]
        return encode_labels([Example("", "", cells=row) for row in cells], tasks)

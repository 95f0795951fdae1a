"""The format onnx: any run as one graph, by way of its PyTorch form and PyTorch's exporter."""

import logging
import runpy
import shutil
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from jaxtyping import Float

from rct_jax.data.lexicon import pattern_of
from rct_jax.errors import UserError
from rct_jax.exports.check import check
from rct_jax.exports.source import Source, write_decisions
from rct_jax.exports.tokenizer import framing_tokenizer, text_handling
from rct_jax.io.stored import write_json
from rct_jax.schema import Example

log = logging.getLogger(__name__)

FORMAT = 1
_NEEDED = ("torch", "onnx", "onnxscript", "onnxruntime")
_USE = """```sh
pip install numpy onnxruntime tokenizers
python example.py "A text to label."
```

`example.py` shows all that a caller needs. `model.onnx` takes any number of rows of up to {length} tokens, as
int64 and padded on the right: `input_ids` and `attention_mask`, from `tokenizer.json`.{more}
It gives each task's probabilities. `model.json` lists their labels, and `thresholds.json` any thresholds."""
_KNOWLEDGE = (
    " It also takes `knowledge_ids` and `knowledge_mask`, from `knowledge_tokenizer.json`. A row without "
    "knowledge has those of an empty text."
)
_MARKS = " It also takes `marks`, which say for each token and category whether the lexicon has its word."


def write(source: Source, path: Path) -> None:
    if missing := [name for name in _NEEDED if find_spec(name) is None]:
        raise UserError(
            f"--format onnx needs {', '.join(missing)}. Install the extra: pip install 'rct-jax[onnx]'."
        )
    from rct_jax.pytorch.onnx import convert

    manifest = source.manifest
    tokenizers = ["tokenizer.json", *["knowledge_tokenizer.json"] * manifest.knowledge]
    for side, name in enumerate(tokenizers):
        framing_tokenizer(source, knowledge=bool(side)).save(str(path / name))
    tasks = {task.name: {"labels": task.labels, "multi_label": task.multi_label} for task in source.tasks}
    lexicon = {category: pattern_of(words) for category, words in manifest.lexicon}
    about = {"format": FORMAT, "tasks": tasks, "tokenizers": tokenizers, "lexicon": lexicon}
    write_json(path / "model.json", about)
    write_decisions(path, source.tasks)
    example = shutil.copyfile(Path(__file__).with_name("example.py"), path / "example.py")
    more = _KNOWLEDGE * manifest.knowledge + _MARKS * bool(lexicon)
    use = _USE.format(length=source.config.model.max_length, more=more)
    source.write_card(path, "onnx", f"{use}\n\n{text_handling(source)}", source.tasks)
    log.info("Converting the model.")
    convert(source.model, path / "model.onnx")
    written = runpy.run_path(str(example))["Model"](path)

    def score(rows: Sequence[Example]) -> Float[np.ndarray, "rows labels"]:
        by_task = written.scores([row.text for row in rows], [row.knowledge for row in rows])
        return np.concatenate(list(by_task.values()), 1)

    check(source, score)

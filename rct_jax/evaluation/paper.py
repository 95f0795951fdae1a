"""The RCT paper's figures, and which of them belongs beside a run."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml

from rct_jax.config import Config, DataConfig
from rct_jax.data.corpora import TOXIGEN, TOXIGEN_EXPLAINED, find_corpus

_ABLATIONS = {
    "no_tree": "Without tree",
    "no_knowledge": "Without knowledge",
    "no_transport": "Without transport",
}
_MODELS = {"rct": "RCT", "prompt": "Prompt", "tke": "TKE"}
_DECIMALS = 3
"""The decimals of a figure as a fraction. The paper gives percentages with one."""


@cache
def _figures() -> dict[str, dict[str, dict[str, list[float]]]]:
    """Return the paper's precision, recall and F1 in percent, by setting, model and task."""
    return yaml.safe_load(Path(__file__).with_name("paper.yaml").read_bytes())


def setting_of(trained: DataConfig, tested: DataConfig | None = None) -> str | None:
    """Return the name of the paper's setting, such as `toxicn` or `toxigen to hatexplain`.

    The result is None unless a corpus's own test split is scored.
    """
    train_corpus = find_corpus(trained.name)
    test_corpus = find_corpus((tested or trained).name)
    if train_corpus is None or test_corpus is None or (tested or trained).test is not None:
        return None
    names = (
        TOXIGEN.name if corpus is TOXIGEN_EXPLAINED else corpus.name for corpus in (train_corpus, test_corpus)
    )
    return " to ".join(dict.fromkeys(names))


def figures(setting: str | None, model: str | None) -> dict[str, Any] | None:
    """Return the paper's figures for a model as fractions, or None if the paper has no such row."""
    row = _figures().get(setting or "", {}).get(model or "")
    if row is None:
        return None
    tasks = {
        task: {
            name: round(percent / 100, _DECIMALS)
            for name, percent in zip(("precision", "recall", "f1"), values, strict=True)
        }
        for task, values in row.items()
    }
    return {"model": model, "tasks": tasks}


def nearest(setting: str | None, config: Config, has_knowledge: bool) -> dict[str, Any] | None:
    """Return the paper's row of the same variant and family of encoder. Sizes and training may differ."""
    variant = config.model.variant
    ablation = _ABLATIONS.get("no_knowledge" if variant == "rct" and not has_knowledge else variant)
    family = "RoBERTa" if "roberta" in Path(config.model.encoder).name.lower() else "BERT"
    return figures(setting, ablation) or figures(setting, f"{_MODELS.get(variant)} {family}")

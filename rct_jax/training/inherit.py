"""A new model that starts from a trained one: for `train.init_from`, and for a student."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from rct_jax.config import ModelConfig
from rct_jax.data.coverage import Coverage
from rct_jax.data.languages import main_languages
from rct_jax.data.scripts import main_scripts
from rct_jax.encoders.encoder import Encoder
from rct_jax.encoders.pretrained import Pretrained
from rct_jax.errors import UserError
from rct_jax.io.cells import listing
from rct_jax.nn.compute import Compute
from rct_jax.nn.params import Params, shapes_of
from rct_jax.rct import RCT
from rct_jax.runs.builtin import MULTILINGUAL
from rct_jax.training.dataset import Dataset

log = logging.getLogger(__name__)

_BY_TASK = ("query.", "heads.hidden.", "transport.")
"""These have a first axis of tasks."""
_BY_LABEL = ("heads.kernel", "heads.bias")
"""And these a last axis of labels."""


def encoder_of(source: RCT, config: ModelConfig) -> Pretrained:
    own = source.spec.encoder
    params = source.params
    if (config.encoder_layers or 0) > own.layers:
        raise UserError(
            f"model.encoder_layers is {config.encoder_layers}, but the run has only {own.layers}."
        )
    spec = replace(own, layers=config.encoder_layers or own.layers)
    weights = {name: params[f"encoder.{name}"] for name in shapes_of(Encoder(spec, Compute()))}
    return Pretrained(spec, weights, source.vocabulary, source.origin.revision)


def continued_coverage(source: RCT, found: Coverage, dataset: Dataset) -> Coverage:
    """Return the coverage of a model that starts from `source`. `found` is that of its own training rows."""
    old = source.origin.coverage
    readable = source.tokenizer().reader.literacy.languages
    texts = [row.text for row in dataset.train.rows[: len(dataset.train.rows) - dataset.replayed]]
    languages = main_languages(texts)
    if readable and languages and languages[0] not in readable:
        advice = f" Start from {MULTILINGUAL}." * (readable == ("en",))
        log.warning(
            f"Most rows are in '{languages[0]}', which the model that this starts from cannot read.{advice}"
        )
    return replace(
        # Replay keeps what it has learned of long texts.
        old if dataset.replayed else replace(found, closed=old.closed),
        scripts=tuple(sorted({*old.scripts, *found.scripts, *main_scripts(texts)})),
        languages=tuple(dict.fromkeys(old.languages + languages)),
    )


def inherited(source: RCT, fresh: RCT) -> Params:
    """The fresh weights, with the source's wherever they fit. Tasks and labels are matched by name."""
    params = fresh.params
    old = source.params
    if fresh.spec.width != source.spec.width:  # then nothing above the encoder means what it meant
        old = {name: value for name, value in old.items() if name.startswith("encoder.")}
    tasks = _shared(*([(task.name, task.multi_label) for task in own.tasks] for own in (fresh, source)))
    labels = _shared(
        *(
            [(t.name, t.multi_label, label) for t in own.tasks for label in t.labels]
            for own in (fresh, source)
        )
    )
    anew = set()
    heads = False
    for name, value in params.items():
        # With the axis of tasks or of labels first.
        turn = np.transpose if name in _BY_LABEL else np.asarray
        places = labels if name in _BY_LABEL else tasks if name.startswith(_BY_TASK) else None
        fits = name in old and turn(old[name]).shape[bool(places) :] == turn(value).shape[bool(places) :]
        if places is tasks and not tasks[0]:
            fits = False
        if not fits or (name == "heads.bias" and not _same_heads(old, params)):
            anew.add(name.partition(".")[0] + ".lexicon" * (name == "encoder.lexicon"))
        elif places is None:
            params[name] = old[name]
        else:
            params[name] = np.array(value)
            heads = heads or name == "heads.kernel"
            turn(params[name])[places[0]] = turn(old[name])[places[1]]
    names = [f"{task.name}.{label}" for task in fresh.tasks for label in task.labels]
    kept = [names[index] for index in labels[0]] * heads
    parts = dict.fromkeys(
        name.partition(".")[0] for name in params if name.partition(".")[0] not in {*anew, "heads"}
    )
    log.info(f"Kept from the run: {listing([*parts, *kept], 60)}.")
    if new := sorted(anew - {"heads"}) + [name for name in names if name not in kept]:
        log.info(f"Starting anew: {listing(new, 60)}.")
    if dropped := [task.name for at, task in enumerate(source.tasks) if at not in tasks[1]]:
        log.info(f"The new model lacks that run's {listing(dropped)}, as it has no such task.")
    return params


def _same_heads(old: Params, new: Params) -> bool:
    return bool(old["heads.kernel"].shape[0] == new["heads.kernel"].shape[0])


def _shared(new: list[Any], old: list[Any]) -> tuple[list[int], list[int]]:
    """The places, in each list, of the items that both have."""
    both = [item for item in new if item in old]
    return [new.index(item) for item in both], [old.index(item) for item in both]

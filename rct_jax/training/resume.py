"""What may change when a run is resumed."""

import logging
from collections.abc import Iterator
from operator import attrgetter

from rct_jax.config import Config, apply_overrides
from rct_jax.config.loading import setting_fields
from rct_jax.errors import UserError
from rct_jax.knowledge.cache import cache_path
from rct_jax.runs.folder import RunFolder
from rct_jax.training.dataset import Dataset

log = logging.getLogger(__name__)

_FIXED = (
    "model.",
    "train.seed",
    "train.batch_size",
    "train.frozen_layers",
    "train.select_on",
    "train.select_by",
    "train.prior_bias",
    "distill.teacher_weight",
    "distill.inherit_weights",
)
"""These define the weights, the order of the rows or the meaning of the best score."""


def check_settings(folder: RunFolder, config: Config) -> None:
    changes = list(changed_settings(folder.config(), config))
    if refused := [change for change in changes if change.startswith(_FIXED)]:
        raise UserError(f"Cannot resume {folder.path}: {'; '.join(refused)}.")
    for change in changes:
        if change.startswith(("train.", "runtime.dtype")):
            log.warning(f"{change}. The run goes on with the new value.")


def without_new_answers(config: Config) -> Config:
    """The cache holds what the run began with. An answer that comes only now would change its rows."""
    if config.knowledge.base_url is None or not cache_path(config.knowledge.cache).exists():
        return config
    return apply_overrides(config, {"knowledge.base_url": None})


def check_data(folder: RunFolder, config: Config, dataset: Dataset) -> None:
    """Rows are known by their contents, so their files may have moved."""
    manifest, digests = folder.manifest(), dataset.fingerprints()
    changed = [f"{name} rows" for name in ("train", "dev") if manifest.data[name] != digests[name]]
    changed += ["teacher's weights"] * (manifest.data.get("teacher") != digests.get("teacher"))
    changed += ["tasks"] * (manifest.tasks != dataset.tasks)
    if changed:
        sections = ("data.", "knowledge.", "distill.")
        causes = "; ".join(
            change for change in changed_settings(folder.config(), config) if change.startswith(sections)
        )
        raise UserError(
            f"Cannot resume {folder.path}: its {' and '.join(changed)} have changed"
            + (f" ({causes})." if causes else ".")
        )


def changed_settings(old: Config, new: Config) -> Iterator[str]:
    for name, _ in setting_fields():
        before, after = map(attrgetter(name), (old, new))
        if before != after:
            yield f"{name} was {before!r} and is now {after!r}"

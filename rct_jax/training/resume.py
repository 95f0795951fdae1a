"""What may change when a run is resumed."""

import logging

from rct_jax.config import Config, apply_overrides
from rct_jax.config.roles import changed_settings, settings_with
from rct_jax.config.section import Role
from rct_jax.errors import UserError
from rct_jax.knowledge.cache import cache_path
from rct_jax.runs.folder import RunFolder
from rct_jax.runtime import hosts
from rct_jax.training.custom import CustomCode
from rct_jax.training.dataset import Dataset

log = logging.getLogger(__name__)


def check_resumable(folder: RunFolder, config: Config, code: CustomCode) -> None:
    """Raise a `UserError` if the run cannot go on with this config and code, and warn of other changes."""
    manifest = folder.manifest()
    changes = changed_settings(folder.config(), config)
    if not manifest.data:
        raise UserError(f"Cannot resume {folder.path}: it is a saved model, with no optimiser state.")
    if differences := code.differences(manifest):
        raise UserError(
            f"Cannot resume {folder.path}: it was trained with {'; '.join(differences)}. Give rct_jax.train "
            "the same `loss` and `optimizer`."
        )
    if refused := [changes[name] for name in settings_with(Role.FIXED) if name in changes]:
        raise UserError(f"Cannot resume {folder.path}: {'; '.join(refused)}.")
    for change in changes.values():
        if change.startswith(("train.", "runtime.dtype")):
            log.warning(f"{change}. The run goes on with the new value.")


def without_new_answers(config: Config, began: Config) -> Config:
    """Return the config with the LLM offline, if a knowledge cache exists.

    The cache holds the answers that the run began with. An answer that comes only now would change its rows.
    """
    if config.knowledge.model is None or not cache_path(config.knowledge.cache).exists():
        return config
    server = began.knowledge.base_url or config.knowledge.base_url
    return apply_overrides(config, {"knowledge.base_url": server, "knowledge.offline": True})


def check_data(folder: RunFolder, config: Config, dataset: Dataset) -> None:
    """Raise a `UserError` if the run's training rows, dev rows, teacher or tasks have changed.

    Rows are known by their contents, so their files may have moved.
    """
    manifest = folder.manifest()
    digests = dataset.fingerprints()
    changed = [f"{name} rows" for name in ("train", "dev") if manifest.data[name] != digests[name]]
    if manifest.data.get("teacher") != digests.get("teacher"):
        changed.append("teacher's weights")
    if manifest.tasks != dataset.tasks:
        changed.append("tasks")
    if changed:
        sections = ("data.", "knowledge.", "distill.")
        causes = "; ".join(
            change
            for change in changed_settings(folder.config(), config).values()
            if change.startswith(sections)
        )
        raise UserError(
            f"Cannot resume {folder.path}: its {' and '.join(changed)} have changed"
            + (f" ({causes})." if causes else ".")
        )


def note_new_test(folder: RunFolder, dataset: Dataset) -> None:
    """Warn if the test rows have changed, and record the new rows as the run's.

    Other test rows change no weight, so the run goes on.
    """
    manifest = folder.manifest()
    digest = dataset.fingerprints()["test"]
    tested = folder.is_tested
    hosts.wait_for_all()
    if dataset.test.labels.known.any() and manifest.data.get("test") != digest:
        kept = f" The scores on the earlier ones are kept in {folder.set_test_aside()}." if tested else ""
        log.warning(f"The test rows are not those that {folder.path} began with.{kept}")
        folder.write_manifest(manifest.model_copy(update={"data": manifest.data | {"test": digest}}))

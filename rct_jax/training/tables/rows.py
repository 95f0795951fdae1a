"""One row of a table: a model's runs, a tool or an LLM. Whatever is finished is not done again."""

import hashlib
import logging
from contextlib import suppress
from pathlib import Path

import numpy as np

from rct_jax.config import Config, apply_overrides
from rct_jax.config.loading import Command
from rct_jax.config.roles import with_absolute_paths
from rct_jax.data.fingerprint import fingerprint
from rct_jax.data.labels import encode_labels
from rct_jax.data.lexicon import lexicon_of
from rct_jax.data.sources import find_sources
from rct_jax.data.splits import rows_of_split
from rct_jax.data.tasks import TOXIC
from rct_jax.errors import UserError
from rct_jax.evaluation.llm_baselines import Method, run_baseline
from rct_jax.evaluation.metrics.scored import Scored
from rct_jax.evaluation.results import Result, defining_settings, result_of
from rct_jax.evaluation.scoring import score_tool
from rct_jax.knowledge import knowledge_config
from rct_jax.knowledge.asking import CachedClient
from rct_jax.knowledge.filling import STATUS_COLUMN
from rct_jax.runs.folder import RunFolder
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.precision import with_dtype
from rct_jax.schema import Example
from rct_jax.training.api import train_into
from rct_jax.training.custom import CustomCode
from rct_jax.training.resources import Resources, data_key
from rct_jax.training.resume import without_new_answers
from rct_jax.training.tables.definition import Part, Row

log = logging.getLogger(__name__)

_HASH_DIGITS = 16
"""The hexadecimal digits in the name of the file that keeps a tool's scores."""


def first_run(out: Path, row: Row) -> RunFolder | None:
    """Return the run of this row that began first, whose settings its further seeds take."""
    manifests = (out / row.run).glob("seed-*/run.json") if row.run else ()
    for path in sorted(manifests, key=lambda path: path.stat().st_mtime):
        with suppress(UserError):  # its own seed will say what is wrong with it
            RunFolder(path.parent).config()
            return RunFolder(path.parent)
    return None


class Runner:
    """The source of each row's result. It trains and scores only what its folder still lacks."""

    def __init__(self, out: Path, train_missing: bool, without_knowledge: bool, code: CustomCode) -> None:
        self._out = out
        self._train_missing = train_missing
        self._without_knowledge = without_knowledge
        self._code = code
        self._resources = Resources(Devices.local())
        self._settled: set[str] = set()
        """Keys of data whose knowledge a run read. A late answer would give later runs other rows."""

    def _asking(self, config: Config) -> Config:
        """Return the config, made offline where nothing is to be trained, so that the LLM is not asked."""
        return config if self._train_missing else apply_overrides(config, {"knowledge.offline": True})

    def run(
        self, row: Row, part: Part, config: Config, command: Command, seed: int, test: str | None
    ) -> Result:
        """Return the result of a row's run with one seed, after training the run if it is unfinished."""
        folder = RunFolder(self._out / str(row.run) / f"seed-{seed}")
        config = apply_overrides(config, {"train.seed": seed})
        if config.has_features and config.train.feature_cache is None:  # all seeds and many rows share them
            config = apply_overrides(config, {"train.feature_cache": str(self._out / "features")})
        config = self._asking(with_absolute_paths(config))
        if folder.started:
            config = with_dtype(config, folder.config().runtime.dtype)
            self._check_same(folder, config)
            self._settled.add(data_key(config))
        if folder.is_tested:
            log.info(f"{folder.path} is finished.")
        elif not self._train_missing:
            raise UserError("it has not been trained to the end.")
        else:
            if not folder.started:
                settled = data_key(config) in self._settled
                self._check_ready(part, without_new_answers(config, config) if settled else config)
                self._settled.add(data_key(config))
            train_into(
                folder, without_new_answers(config, config), resume=True, command=command, code=self._code
            )
        llm_settings = {
            f"knowledge.{name}": value
            for name, value in config.knowledge.model_dump(exclude_defaults=True).items()
        }
        # The file of analyses may have moved since the run was trained.
        analyses = {"data.knowledge": config.data.knowledge} if test and config.data.knowledge else {}
        return result_of(folder, test, part.tasks, llm_settings | analyses)

    def _check_same(self, folder: RunFolder, config: Config) -> None:
        """Raise a `UserError` unless the folder's run has the row's settings, lexicon and data.

        A finished run stands for a row only if the row would train it again.
        """
        trained = folder.config()
        manifest = folder.manifest()
        stored, wanted = (
            defining_settings(run_config) | {"train.seed": run_config.train.seed}
            for run_config in (trained, config)
        )
        changes = [
            f"{name} {stored[name]!r}, not {wanted[name]!r}"
            for name in wanted
            if stored[name] != wanted[name]
        ]
        changes += self._code.differences(manifest)
        if not changes:
            if config.model.lexicon is not None and manifest.lexicon != lexicon_of(config.model):
                changes.append("another lexicon")
            digests = self._resources.dataset(without_new_answers(config, trained)).fingerprints()
            changes += [
                f"other {split} rows or knowledge"
                for split in digests
                if manifest.data.get(split) != digests[split]
            ][:1]
        if changes:
            raise UserError(
                f"{folder.path} was trained with {'; '.join(changes)}. "
                "Give the flags that it had, or another --out."
            )

    def _check_ready(self, part: Part, config: Config) -> None:
        """Raise a `UserError` if a new run would lack its lexicon, test labels or knowledge."""
        lexicon_of(config.model)
        dataset = self._resources.dataset(config)
        if not dataset.test.labels.known.any():
            raise UserError("its data has no labelled test split.")
        rows = dataset.train.rows + dataset.dev.rows + dataset.test.rows
        failed = sum(row.cells.get(STATUS_COLUMN) == "failed" for row in rows)
        if (
            failed
            and config.model.reads_knowledge
            and config.knowledge.base_url
            and not config.knowledge.offline
        ):
            raise UserError(
                f"the LLM failed on {failed} of its rows. Run the table again to ask for those, "
                "or with --knowledge.offline true to do without them."
            )
        if (
            part.needs_knowledge
            and config.model.reads_knowledge
            and not (dataset.knowledge or self._without_knowledge)
        ):
            raise UserError(
                "its data has no knowledge. Add --data.knowledge shipped, name an LLM with "
                "--knowledge.base-url and --knowledge.model, or add --without-knowledge."
            )

    def tool(self, row: Row, config: Config, rows: list[Example]) -> Result:
        """Return a Hugging Face classifier's result on the rows, from its kept scores if there are any."""
        name = str(row.tool)
        config = with_dtype(config, "float32")  # a preset's auto is for training
        # A folder's weights may change under the same name, and are then scored anew.
        digest = fingerprint(rows, encode_labels(rows, [TOXIC]), False)
        key = repr((name, row.offensive_labels, config.runtime.dtype, digest))
        path = self._out / "tools" / f"{hashlib.sha256(key.encode()).hexdigest()[:_HASH_DIGITS]}.json"
        if path.exists() and not (Path(name).is_dir() and _newest(Path(name)) > path.stat().st_mtime):
            return Result(Scored.read(path).named_as(rows))
        if not self._train_missing:
            raise UserError("it has not been scored.")
        scored = score_tool(name, rows, row.offensive_labels, config.runtime)
        scored.write(path)
        return Result(scored)

    def llm(self, method: Method, config: Config, rows: list[Example]) -> Result:
        """Return the result of an LLM's verdicts on the rows. The knowledge cache keeps the answers."""
        if config.knowledge.model is None:
            raise UserError("it needs an LLM. Name one with --knowledge.base-url and --knowledge.model.")
        labels = encode_labels(rows, [TOXIC])
        sources = find_sources(config.data)
        shots = (
            rows_of_split(list(sources["train"]()), "train", config.data)
            if method == "few-shot" and "train" in sources
            else []
        )
        knowledge = knowledge_config(self._asking(config))
        with CachedClient(knowledge) as client:
            outcome = run_baseline(method, rows, client, train=shots, seed=config.data.seed)
            client.report()
        verdicts = {None: np.nan, "non_toxic": 0, "toxic": 1}
        toxic = np.zeros(len(rows))
        toxic[labels.known[:, 0]] = [verdicts[record["label"]] for record in outcome.rows]
        scored = Scored.of((TOXIC,), rows, labels, np.stack([1 - toxic, toxic], 1))
        return Result(scored, notes=(f"the LLM is {knowledge.model}",))


def _newest(folder: Path) -> float:
    """Return the latest modification time of anything directly in the folder, or 0."""
    return max((path.stat().st_mtime for path in folder.iterdir()), default=0)

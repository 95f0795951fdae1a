"""The rows that a stored run is given, read under its settings and the user's changes to them."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from rct_jax.config import DataConfig, underscored
from rct_jax.config.roles import settings_with
from rct_jax.config.section import Role
from rct_jax.data.examples import read_examples
from rct_jax.data.mapping import for_new_rows
from rct_jax.errors import UserError
from rct_jax.inference.detector import Detector, run_detector
from rct_jax.inference.supply import KnowledgeProvider, TextScores, config_in_use
from rct_jax.io.tables import Source
from rct_jax.knowledge import warn_if_other_source, without_truncated
from rct_jax.knowledge.filling import was_passed_over
from rct_jax.runs.folder import RunFolder
from rct_jax.runs.texts import Texts, read_texts
from rct_jax.runtime.precision import resolve_and_log_dtype
from rct_jax.runtime.process import prepare
from rct_jax.schema import Example, Task

log = logging.getLogger(__name__)


class OpenRun:
    """A stored run that is opened for use, under the settings that its user has changed."""

    def __init__(self, folder: RunFolder, settings: Mapping[str, Any]) -> None:
        self.folder = folder
        self._settings = underscored(settings)
        self.manifest = folder.manifest()
        self.config = config_in_use(folder, self._settings)
        changeable = settings_with(Role.AT_USE)
        for name in self._settings.keys() - changeable:
            listed = dict.fromkeys(
                "knowledge" if setting.startswith("knowledge.") else setting for setting in changeable
            )
            raise UserError(f"{name} was fixed by training. A run takes only {', '.join(listed)}.")

    @cached_property
    def detector(self) -> Detector:
        """The run's detector, which is only for scores, since it has no thresholds."""
        prepare()
        return run_detector(self.folder, resolve_and_log_dtype(self.config.runtime)).in_bulk()

    @property
    def layout(self) -> DataConfig:
        """The data settings under which new rows are read: the run's, with the user's changes."""
        return for_new_rows(self.folder.config().data, self._settings)

    @property
    def own_data(self) -> DataConfig:
        """The data settings that locate the run's own splits.

        The splits are read as in training, but for the user's changes.
        """
        kept = self.config.data.model_dump(exclude={"columns", "labels", "cutoffs"})
        return self.layout.model_copy(update=kept)

    @cached_property
    def texts(self) -> Texts | None:
        """The digests of the texts that the run and its fallback learned from, or None if unknown."""
        texts = read_texts(self.folder)
        fallback_texts = self.folder.fallback and read_texts(self.folder.fallback)
        return texts.joined(fallback_texts) if texts and fallback_texts else texts

    def check_reads_knowledge(self) -> None:
        if not self.manifest.knowledge:
            raise UserError(f"The run {self.folder.name} reads no knowledge, so it never asks an LLM.")

    def read(self, source: Source) -> Iterator[Example]:
        return read_examples(source, **self.layout.layout)

    def with_knowledge(
        self,
        examples: Iterable[Example],
        text_scores: TextScores | None = None,
        tasks: tuple[Task, ...] | None = None,
    ) -> Iterable[Example]:
        """Return the rows, with missing knowledge filled in if the user's settings provide for that.

        With `text_scores`, a run that has a stored range asks only about the texts in that range. The range
        follows the thresholds of `tasks`, if those are given.
        """
        if not self.manifest.knowledge:
            return examples
        examples = without_truncated(examples, self.config.knowledge)
        if provider := KnowledgeProvider.of(self.folder, self._settings):
            examples = (provider.under(tasks) if tasks else provider)(examples, text_scores)
        return _warn_if_none(warn_if_other_source(examples, self.manifest.knowledge_sources))


def _warn_if_none(examples: Iterable[Example]) -> Iterator[Example]:
    """Yield the rows, and warn at the end if none had knowledge, was asked about or was passed over."""
    seen = set()
    for example in examples:
        seen.add(example.knowledge is not None or example.reply is not None or was_passed_over(example))
        yield example
    if seen == {False}:
        log.warning(
            "This run was trained with knowledge, but got none, so it scores the texts alone. Give it with "
            "--knowledge or in a column 'knowledge', or name an LLM with --knowledge.model."
        )

"""Knowledge for the rows that a stored run is given, from the LLM that its user names."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from jaxtyping import Bool

from rct_jax.config import Config, apply_overrides, underscored
from rct_jax.config.knowledge import KnowledgeConfig
from rct_jax.config.roles import not_inherited
from rct_jax.data.verdicts import Scores
from rct_jax.errors import UserError
from rct_jax.knowledge import describe_source, fill_missing, for_data
from rct_jax.knowledge.sources import check_source
from rct_jax.metrics.unsure import DeferralBand
from rct_jax.runs.folder import RunFolder
from rct_jax.runs.unsure import read_unsure
from rct_jax.schema import Example, Task

TextScores = Callable[[Sequence[Example]], Scores]


def config_in_use(folder: RunFolder, settings: Mapping[str, Any]) -> Config:
    """Return a run's config with the user's settings applied.

    A run may come from anyone, so its own server, key and cache are never used.
    """
    return apply_overrides(folder.config(), not_inherited() | underscored(settings))


def check_reads_knowledge(model: RunFolder | str, settings: Mapping[str, Any]) -> None:
    """Refuse settings for an LLM where the model, a run or a classifier's name, would never ask one."""
    llm_settings = {
        name: value for name, value in underscored(settings).items() if name.startswith("knowledge.")
    }
    if llm_settings and (isinstance(model, str) or not model.manifest().knowledge):
        apply_overrides(Config(), llm_settings)  # a misspelt name is the likelier mistake
        name = model if isinstance(model, str) else model.name
        raise UserError(
            f"The model {name} reads no knowledge, so it has no use for {', '.join(llm_settings)}."
        )


@dataclass(frozen=True)
class KnowledgeProvider:
    """The LLM and cache that fill in missing knowledge, and the range of scores in which to ask."""

    config: KnowledgeConfig
    tasks: tuple[Task, ...]
    unsure: DeferralBand | None

    @classmethod
    def of(cls, folder: RunFolder, settings: Mapping[str, Any]) -> Self | None:
        """Return a run's provider, or None if it reads no knowledge or the settings say nothing of an LLM."""
        manifest = folder.manifest()
        if not (manifest.knowledge and any(name.startswith("knowledge.") for name in settings)):
            return None
        return cls(for_data(config_in_use(folder, settings)), manifest.tasks, read_unsure(folder))

    @classmethod
    def checked(cls, folder: RunFolder, settings: Mapping[str, Any]) -> Self | None:
        """Return what `of` returns, checked ahead for use in many calls.

        A bad setting or cache is refused now, and a source of knowledge other than the run's is warned of
        once.
        """
        if provider := cls.of(folder, settings):
            list(provider([], None))
            if source := describe_source(provider.config):
                check_source("This detector", source, folder.manifest().knowledge_sources)
        return provider

    def under(self, tasks: tuple[Task, ...]) -> Self:
        """Return a copy whose range lies around the thresholds of these tasks."""
        return replace(self, unsure=self.unsure and self.unsure.around(tasks))

    def __call__(self, examples: Iterable[Example], text_scores: TextScores | None) -> Iterable[Example]:
        """Return the rows, with knowledge filled in for those that lack it.

        Given `text_scores` and a stored range, only the rows whose scores are in the range get knowledge.
        """
        if (band := self.unsure) is None or text_scores is None:
            return fill_missing(examples, self.config)

        def needs_knowledge(rows: Sequence[Example]) -> Bool[np.ndarray, " rows"]:
            return band.holds(self.tasks, text_scores(rows))

        return fill_missing(examples, self.config, needs_knowledge)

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
    """A run may come from anyone, so its own server, key and cache are never used."""
    return apply_overrides(folder.config(), not_inherited() | underscored(settings))


def check_reads_knowledge(model: RunFolder | str, settings: Mapping[str, Any]) -> None:
    """Refuse settings for an LLM where the model, a run or a classifier's name, would never ask one."""
    given = {name: value for name, value in underscored(settings).items() if name.startswith("knowledge.")}
    if given and (isinstance(model, str) or not model.manifest().knowledge):
        apply_overrides(Config(), given)  # a misspelt name is the likelier mistake
        name = model if isinstance(model, str) else model.name
        raise UserError(f"The model {name} reads no knowledge, so it has no use for {', '.join(given)}.")


@dataclass(frozen=True)
class KnowledgeProvider:
    config: KnowledgeConfig
    tasks: tuple[Task, ...]
    unsure: DeferralBand | None

    @classmethod
    def of(cls, folder: RunFolder, settings: Mapping[str, Any]) -> Self | None:
        """None where the run reads no knowledge, or the settings say nothing of an LLM."""
        manifest = folder.manifest()
        if not (manifest.knowledge and any(name.startswith("knowledge.") for name in settings)):
            return None
        return cls(for_data(config_in_use(folder, settings)), manifest.tasks, read_unsure(folder))

    @classmethod
    def checked(cls, folder: RunFolder, settings: Mapping[str, Any]) -> Self | None:
        """For many calls. A bad setting or cache is refused now, and another source is warned of once."""
        if supply := cls.of(folder, settings):
            list(supply([], None))
            if source := describe_source(supply.config):
                check_source("This detector", source, folder.manifest().knowledge_sources)
        return supply

    def under(self, tasks: tuple[Task, ...]) -> Self:
        """Return the same, with its range around the thresholds of these tasks."""
        return replace(self, unsure=self.unsure and self.unsure.around(tasks))

    def __call__(self, examples: Iterable[Example], text_scores: TextScores | None) -> Iterable[Example]:
        """For all rows that lack it; or, given `text_scores` and a stored range, for those in the range."""
        if (unsure := self.unsure) is None or text_scores is None:
            return fill_missing(examples, self.config)

        def needs_it(rows: Sequence[Example]) -> Bool[np.ndarray, " rows"]:
            return unsure.holds(self.tasks, text_scores(rows))

        return fill_missing(examples, self.config, needs_it)

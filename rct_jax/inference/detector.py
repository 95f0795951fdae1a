"""`rct_jax.Detector`: the one way to open a model and to score texts with it.

A row becomes a score in five steps, which `Detector.stream` takes for one chunk of rows after another:

1. `Backend.tokenize` cleans the text, cuts it into windows, and returns a line of tokens for each window.
2. `Backend.scores` packs the lines, runs the model, and returns each line's probabilities.
3. `Detector.by_row` takes each row's scores from its most offensive window, and discounts a long text's.
4. The built-in detector hands the rows that its English model cannot label to its multilingual one.
5. `predictions_of` applies the thresholds, and builds the records.

Before these, `Detector.with_knowledge` may ask an LLM for the knowledge that rows lack.
"""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from rct_jax.config import underscored
from rct_jax.data.analyses import read_analyses, with_analyses
from rct_jax.data.decisions import labels_named, with_thresholds
from rct_jax.data.examples import flattened, given_examples
from rct_jax.data.mapping import for_new_rows
from rct_jax.data.tasks import TOXIC
from rct_jax.data.tokens import TruncationStats
from rct_jax.data.verdicts import Scores, Windowed, lead_task_index
from rct_jax.errors import UserError
from rct_jax.inference.backends import Backend, LazyBackend, ModelBackend, finite
from rct_jax.inference.fallback import Fallback
from rct_jax.inference.forked import works_after_fork
from rct_jax.inference.model_info import ModelInfo, ModelName
from rct_jax.inference.offence import Offence, usual_offensive_labels
from rct_jax.inference.records import predictions_of
from rct_jax.inference.score_cache import ScoreCache
from rct_jax.knowledge import describe_source, fill_missing, knowledge_config, without_truncated
from rct_jax.knowledge.deferral import DeferralBand
from rct_jax.knowledge.sources import check_source
from rct_jax.nn.compute import Compute
from rct_jax.nn.scoring import Batching
from rct_jax.rct import RCT
from rct_jax.runs.deferral import read_band
from rct_jax.runs.folder import RunFolder
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.prefetch import prefetched
from rct_jax.schema import Example, Names, Prediction, Task, label_columns, label_slices

_CHUNK_ROWS = 1024
"""The rows for each device in a chunk, which is what is packed together. A stream holds a few chunks."""
_CHUNK_BATCHES = 4
"""The batches in a chunk, where the caller's `batch_size` makes those more rows than `_CHUNK_ROWS` gives."""
_CHUNK_CHARACTERS = 2**20
"""The characters for each device at which a chunk ends early, since all of a chunk's text is read."""
_WARM_UP_TEXT = "This is a text."
"""The first text that is read builds the tables by which scripts and languages are told."""


class ScoredPart(NamedTuple):
    """The rows of a chunk that one model has scored."""

    backend: Backend
    rows: list[int]
    """The rows' indices in the chunk."""
    windowed: Windowed
    """The rows' tokens and windows, under that model's tokenizer."""
    line_scores: Scores
    """The model's scores for each line of `windowed.table`."""
    deciding_lines: Int[np.ndarray, " rows"]
    """The line that decides each row, or -1 for a row that gets no label."""
    scores: Scores
    """Each row's scores in the detector's tasks, or NaN."""

    def unlabelled(self) -> dict[int, str | None]:
        """Return why each row that gets no label gets none, by its index in the chunk."""
        indices = np.flatnonzero(self.deciding_lines < 0).tolist()
        return {self.rows[index]: self.windowed.reasons[index] for index in indices}


class Detector:
    """A trained model that labels texts. Use `Detector.load().predict(texts)`, or name a model.

    It can be shared between threads. It pickles as its name and options, and another process reads the
    weights again. `tasks` lists its tasks, each with a `name` and `labels`.
    `evaluate`, `calibrate`, `explain`, `distill` and `ChainScorer.load` take one in place of a name.
    """

    def __init__(
        self,
        model: RCT | ModelInfo,
        compute: Compute | None = None,
        devices: Devices | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        thresholds: Mapping[str, float] | None = None,
        offensive_labels: Names | None = None,
    ) -> None:
        """Wrap a model in memory, or a stored one, whose weights are read when they are first needed."""
        self.info = ModelInfo.of(model) if isinstance(model, RCT) else model
        self._set_settings(underscored(settings))
        self._set_offensive_labels(offensive_labels)
        self._thresholds = dict(thresholds or {})
        self._bulk = False
        runtime = self.config.runtime
        loader = partial(ModelBackend, model) if isinstance(model, RCT) else model.load_backend
        self._backend = LazyBackend(loader, runtime, devices, compute, is_stored=not isinstance(model, RCT))
        if isinstance(model, RCT):  # its weights may change after this call
            self._backend.get()
        run = self.info.run
        self._fallback = Fallback(run.fallback, runtime, devices) if run and run.fallback else None

    @classmethod
    def load(
        cls,
        run: ModelName | RunFolder = None,
        *,
        dtype: str = "float32",
        attention: str = "auto",
        thresholds: Mapping[str, float] | None = None,
        offensive_labels: Names | None = None,
        settings: Mapping[str, Any] | None = None,
        devices: Sequence[Any] | None = None,
        lazy: bool = False,
    ) -> "Detector":
        """Open a run, an export or a Hugging Face classifier. A folder opens offline.

        Args:
            run: A folder, or the Hugging Face name of an export or of a sequence classifier. By default the
                built-in detector, whose encoders are downloaded when a text first needs them.
            dtype: The precision, as in `runtime.dtype`. It is float32 unless you ask, however the run was
                trained.
            attention: The kernel, as in `runtime.attention`.
            thresholds: In place of the run's own, by task or by `TASK.LABEL`, such as `{"toxic": 0.8}`.
            offensive_labels: The labels from which the task `toxic` is derived: a classifier's, where their
                names do not say which are offensive, or a run's, as `TASK.LABEL`.
            settings: Settings by dotted name. They say how tables are read, as `data.columns` does, or name
                an LLM for the texts that come without knowledge, as `knowledge.base_url` and
                `knowledge.model` do. After `calibrate` with `ask`, it is asked only about the least sure.
            devices: JAX devices. By default all.
            lazy: Read the weights and the thresholds only when they are first needed.
        """
        detector = cls(
            ModelInfo.find(run),
            devices=None if devices is None else Devices(devices),
            settings={"runtime.dtype": dtype, "runtime.attention": attention} | underscored(settings),
            thresholds=thresholds,
            offensive_labels=offensive_labels,
        )
        if not lazy:
            detector._check_llm()
            detector.read_weights()
        return detector

    # What the detector holds

    @property
    def backend(self) -> Backend:
        """The model with its tokenizer."""
        return self._backend.get()

    @cached_property
    def tasks(self) -> tuple[Task, ...]:
        """The tasks, with the user's thresholds over the stored ones."""
        tasks = self.info.calibrated_tasks()
        return with_thresholds(self.offence.tasks(tasks) if self.offence else tasks, self._thresholds)

    @property
    def uncalibrated_tasks(self) -> tuple[Task, ...]:
        """The tasks without a run's thresholds, which scores do not depend on and which may be stale."""
        return self.offence.tasks(self.info.tasks) if self.offence else self.info.tasks

    @property
    def reads_knowledge(self) -> bool:
        return self.info.reads_knowledge

    @property
    def languages(self) -> tuple[str, ...] | None:
        """The ISO 639 codes of the only languages that get a label, or None if any language may."""
        languages = self.backend.reader.literacy.languages
        if languages is None or self._fallback is None:
            return languages
        return tuple(dict.fromkeys([*languages, *self._fallback.languages]))

    @cached_property
    def band(self) -> DeferralBand | None:
        """The range of text-only scores in which the LLM is asked, or None if it is asked about all texts."""
        band = None if self.info.run is None else read_band(self.info.run)
        return band if band is None or self.offence else band.around(self.tasks)

    def read_weights(self) -> None:
        """Read the thresholds and the weights now, and raise whatever error they hold."""
        _ = self.tasks, self.backend

    def warm_up(self, multilingual: bool = False) -> None:
        """Compile or load every program, so that no later call does, unless it names a `batch_size`.

        Args:
            multilingual: Also load the built-in detector's second model now, and not when a text needs it.
        """
        self.backend.scorer.warm_up()
        if multilingual and self._fallback and self._fallback.load():
            self._fallback.backend.scorer.warm_up()
        self.scores([Example("", _WARM_UP_TEXT)])

    # Copies, which share the weights and the compiled programs

    def in_bulk(self) -> "Detector":
        """Return a copy for a few large calls, which takes only the largest buckets, as training does."""
        detector = copy.copy(self)
        detector._bulk = True
        return detector

    def with_settings(
        self, settings: Mapping[str, Any] | None = None, offensive_labels: Names | None = None
    ) -> "Detector":
        """Return a copy with further settings, or with `toxic` derived from these labels."""
        settings = underscored(settings)
        for name in settings:
            if name.startswith("runtime."):
                raise UserError(f"A Detector keeps the {name} that it was loaded with. Load it again.")
        detector = copy.copy(self)
        detector._set_settings(self.settings | settings)
        if offensive_labels is not None:
            detector._set_offensive_labels(offensive_labels)
        if detector.offence and detector.offence != self.offence:
            if self.offence is None:
                detector.tasks = detector.offence.tasks(self.tasks)
            elif any(task.thresholds for task in self.tasks):
                raise UserError("This Detector has thresholds for other offensive labels. Load it again.")
            else:
                detector.tasks = detector.uncalibrated_tasks
        return detector

    def with_toxic(self) -> "Detector":
        """Return the detector if it has the usual task `toxic`, and else a copy that derives it."""
        if any((task.name, task.labels) == (TOXIC.name, TOXIC.labels) for task in self.uncalibrated_tasks):
            return self
        return self.with_settings(offensive_labels=usual_offensive_labels(self.info))

    def _set_settings(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.config = self.info.config_with(settings)
        layout = for_new_rows(self.info.config.data, settings)
        analyses = self.config.data.knowledge if self.reads_knowledge else None
        self.layout = layout.model_copy(update={"knowledge": analyses})
        """The data settings under which a user's tables are read."""

    def _set_offensive_labels(self, labels: Names | None) -> None:
        self.offensive_labels = labels
        derives_toxic = labels is not None or self.info.is_foreign
        self.offence = Offence.of(self.info, labels) if derives_toxic else None

    # Scoring

    @works_after_fork
    def predict(
        self,
        texts: Any,
        knowledge: str | Iterable[str | None] | None = None,
        *,
        batch_size: int | None = None,
    ) -> list[Prediction]:
        """Return one prediction for each text, in order, and always as a list.

        Args:
            texts: One text or many; or rows as dicts, a data frame or a dict of columns, which are read under
                the run's `data.columns`.
            knowledge: An analysis, or None, for each text. Rows have it in their column `knowledge`.
            batch_size: About how many rows to score at once, which bounds the memory and changes no score.
                By default, as many as suit the device.
        """
        cache = ScoreCache()
        rows = given_examples(texts, knowledge, self.layout)
        rows_with_knowledge = self.with_knowledge(rows, batch_size=batch_size, cache=cache)
        return list(self.stream(rows_with_knowledge, batch_size=batch_size, cache=cache))

    @works_after_fork
    def score(
        self, texts: Any, label: str = "toxic", *, batch_size: int | None = None
    ) -> Float[np.ndarray, "*shape"]:
        """Return each text's score for one label in the shape of `texts`, or NaN for a text without a label.

        Args:
            texts: As for `predict`, or a list of equally long lists, such as the generations for each prompt.
            label: `TASK.LABEL`, or a task of two labels, which stands for its positive one.
            batch_size: As for `predict`.
        """
        tasks = self.uncalibrated_tasks
        task, (name, *others) = labels_named(tasks, label)
        if others:
            raise UserError(f"{task.name} has several labels. Name one, such as {task.name}.{name}.")
        cache = ScoreCache()
        texts, shape = flattened(texts)
        rows = self.with_knowledge(
            given_examples(texts, None, self.layout), batch_size=batch_size, cache=cache
        )
        scores = self.scores(rows, batch_size=batch_size, cache=cache)
        return scores[:, label_columns(tasks, (task,))[task.labels.index(name)]].reshape(shape)

    def stream(
        self,
        rows: Iterable[Example],
        *,
        batch_size: int | None = None,
        cache: ScoreCache | None = None,
        warn: bool = True,
    ) -> Iterator[Prediction]:
        """Yield a prediction for each row, in order and in constant memory.

        With `warn`, the log says at the end how many rows got no label.
        """
        tasks = self.tasks
        stats = TruncationStats()
        for chunk, windowed in self._tokenized(rows, batch_size):
            predictions = dict[int, Prediction]()
            for part in self.score_chunk(chunk, windowed, stats, batch_size, cache):
                part_rows = [chunk[row] for row in part.rows]
                records = predictions_of(part_rows, part.windowed, part.deciding_lines, part.scores, tasks)
                predictions.update(zip(part.rows, records, strict=True))
            if self.offence and self.offence.label_decides(tasks):
                for prediction in predictions.values():
                    self.offence.relabel(prediction["tasks"])
            if cache:
                cache.forget(chunk)
            yield from predictions.values()
        if warn:
            stats.report(self.backend.max_length)

    def scores(
        self, rows: Iterable[Example], *, batch_size: int | None = None, cache: ScoreCache | None = None
    ) -> Scores:
        """Return each row's probabilities, with the tasks' labels side by side, or NaN without a label."""
        stats = TruncationStats()
        scores = self._row_scores(rows, stats, batch_size, cache, keep=False)
        stats.report(self.backend.max_length)
        return scores

    def text_scores(
        self, rows: Iterable[Example], *, batch_size: int | None = None, cache: ScoreCache | None = None
    ) -> Scores:
        """Return what `scores` gives for the rows without their knowledge, and keep it in any `cache`."""
        text_only = (Example(row.id, row.text) for row in rows)
        return self._row_scores(text_only, TruncationStats(), batch_size, cache, keep=True)

    def _row_scores(
        self,
        rows: Iterable[Example],
        stats: TruncationStats,
        batch_size: int | None,
        cache: ScoreCache | None,
        keep: bool,
    ) -> Scores:
        chunk_scores = [np.zeros((0, label_slices(self.uncalibrated_tasks)[-1].stop), np.float32)]
        for chunk, windowed in self._tokenized(rows, batch_size):
            main_part, *fallback_parts = self.score_chunk(chunk, windowed, stats, batch_size, cache)
            if cache and keep:
                cache.keep(chunk, windowed, main_part.line_scores)
            chunk_scores.append(main_part.scores)
            for part in fallback_parts:
                chunk_scores[-1][part.rows] = part.scores
        return np.concatenate(chunk_scores)

    def score_chunk(
        self,
        chunk: Sequence[Example],
        windowed: Windowed,
        stats: TruncationStats,
        batch_size: int | None = None,
        cache: ScoreCache | None = None,
    ) -> list[ScoredPart]:
        """Return the whole chunk under the model, and then any rows that its fallback takes over.

        `windowed` has the chunk's tokens, and `stats` counts the rows that get no label.
        """
        backend = self.backend
        score = partial(backend.scores, batching=Batching(batch_size, self._bulk))
        line_scores = cache.line_scores(chunk, windowed, score) if cache else score(windowed.table)
        parts = [self.by_row(list(range(len(chunk))), windowed, line_scores, backend)]
        if self._fallback:
            reader = backend.reader
            if taken := self._fallback.claim_rows(chunk, windowed, parts[0].unlabelled(), reader):
                second = self._fallback.backend
                retokenized = self._fallback.tokenize([chunk[row] for row in taken], reader)
                second_scores = second.scores(retokenized.table, Batching(batch_size))
                parts.append(self.by_row(taken, retokenized, second_scores, second))
        reasons = parts[0].unlabelled()
        for part in parts[1:]:  # the fallback's outcome replaces the first model's
            reasons |= dict.fromkeys(part.rows) | part.unlabelled()
        stats.count_reasons([reasons.get(row) for row in range(len(chunk))])
        return parts

    def by_row(
        self, rows: list[int], windowed: Windowed, line_scores: Scores, backend: Backend
    ) -> ScoredPart:
        """Return the rows with the scores of their most offensive windows."""
        tasks = self.offence.window_tasks if self.offence else self.info.tasks
        deciding_lines = windowed.deciding_lines(line_scores, tasks)
        scores = self.in_tasks(windowed.scores(line_scores, tasks, deciding_lines))
        return ScoredPart(
            backend, rows, windowed, line_scores, deciding_lines[:, lead_task_index(tasks)], scores
        )

    def in_tasks(self, model_scores: Scores) -> Scores:
        """Return a backend's scores in the detector's tasks, which differ where `toxic` is derived."""
        return self.offence.scores(model_scores) if self.offence else model_scores

    def _tokenized(
        self, rows: Iterable[Example], batch_size: int | None = None
    ) -> Iterator[tuple[list[Example], Windowed]]:
        """Yield each chunk of rows with its tokens. The next chunk is tokenised while this one is scored."""
        backend = self.backend
        device_count = backend.scorer.devices.count
        max_rows = max(_CHUNK_ROWS * device_count, _CHUNK_BATCHES * (batch_size or 0))

        def tokenized(chunk: list[Example]) -> tuple[list[Example], Windowed]:
            return chunk, backend.tokenize(chunk, TruncationStats())

        yield from prefetched(tokenized, _chunks(rows, max_rows, _CHUNK_CHARACTERS * device_count), ahead=1)

    @works_after_fork
    def embed(self, texts: Any) -> Float[np.ndarray, "texts width"]:
        """Return the encoder's vector for each text, and zeros for a text that is empty or cannot be read.

        It is the mean token or, where the heads read only a few tokens, the mean of those. A long text has
        the mean of its windows. The built-in detector's vectors are those of its English model.

        Args:
            texts: As for `predict`. Knowledge is not read.
        """
        rows = [Example(row.id, row.text) for row in given_examples(texts, None, self.layout)]
        scorer = self.backend.scorer
        vectors = [np.zeros((0, scorer.model.columns["vectors"]), np.float32)]
        stats = TruncationStats()
        for _, windowed in self._tokenized(rows):
            line_vectors = finite(scorer(windowed.table, "vectors", Batching(bulk=self._bulk)))
            blank = np.zeros((1, line_vectors.shape[1]), np.float32)  # for rows whose first line is -1
            row_vectors = np.r_[line_vectors, blank][windowed.first]
            for row, windows in windowed.cuts.items():
                window_count = sum(not window.is_sentence for window in windows)
                row_vectors[row] = line_vectors[windowed.first[row] :][:window_count].mean(0)
            vectors.append(row_vectors)
            stats.count_reasons([windowed.unscored(row, line) for row, line in enumerate(windowed.first)])
        stats.report(self.backend.max_length)
        return np.concatenate(vectors)

    # Knowledge from an LLM

    def with_knowledge(
        self,
        rows: Iterable[Example],
        *,
        ask_all: bool = False,
        batch_size: int | None = None,
        cache: ScoreCache | None = None,
    ) -> Iterable[Example]:
        """Return the rows, with missing knowledge filled in if the settings name analyses, an LLM or a cache.

        A detector that has a `band` asks only about the texts whose scores lie in it, unless `ask_all`.
        """
        if not self.reads_knowledge:
            return rows
        if self.analyses is not None:
            joined = with_analyses(rows, self.analyses)
            rows = list(joined) if isinstance(rows, Sequence) else joined
        if not self.has_llm:
            return without_truncated(rows, self.config.knowledge)
        if ask_all or (band := self.band) is None:
            return fill_missing(rows, knowledge_config(self.config))

        scorer = copy.copy(self)
        scorer.offence = None  # the band is a range of one of the model's own labels

        def is_unsure(candidates: Sequence[Example]) -> Bool[np.ndarray, " rows"]:
            scores = scorer.text_scores(candidates, batch_size=batch_size, cache=cache)
            return band.holds(self.info.tasks, scores)

        return fill_missing(rows, knowledge_config(self.config), is_unsure)

    @property
    def analyses(self) -> str | None:
        """The user's `data.knowledge`. A run's own is for labelled rows alone, as its file may be gone."""
        return self.config.data.knowledge if "data.knowledge" in self.settings else None

    @property
    def has_llm(self) -> bool:
        """Whether the settings name an LLM or its cache."""
        return any(name.startswith("knowledge.") for name in self.settings)

    def _check_llm(self) -> None:
        """Refuse a bad LLM setting, cache, band or file of analyses, and warn of a source that is new."""
        if self.analyses is not None:
            read_analyses(self.analyses)
        if self.has_llm:
            list(self.with_knowledge([]))
            if source := describe_source(knowledge_config(self.config)):
                check_source("This detector", source, self.info.knowledge_sources)


Model = Detector | ModelName
"""What the public functions take for a model."""


def as_detector(
    model: Model | RunFolder,
    settings: Mapping[str, Any] | None = None,
    offensive_labels: Names | None = None,
    **options: Any,
) -> Detector:
    """Return a copy of a detector under these settings, or load a named one lazily with these `options`."""
    if isinstance(model, Detector):
        return model.with_settings(settings, offensive_labels)
    return Detector.load(model, settings=settings, offensive_labels=offensive_labels, lazy=True, **options)


def _chunks(rows: Iterable[Example], max_rows: int, max_characters: int) -> Iterator[list[Example]]:
    """Yield the rows in chunks, each of which ends at `max_rows` rows or `max_characters` characters."""
    chunk = list[Example]()
    characters = 0
    for row in rows:
        chunk.append(row)
        cell_characters = sum([len(cell) for cell in row.cells.values() if isinstance(cell, str)])
        characters += max(cell_characters, len(row.text) + len(row.knowledge or ""))
        if len(chunk) == max_rows or characters >= max_characters:
            yield chunk
            chunk = []
            characters = 0
    if chunk:
        yield chunk

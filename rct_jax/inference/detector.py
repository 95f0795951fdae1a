"""A trained model, ready to label texts."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from rct_jax.config import Config, RuntimeConfig, apply_overrides, underscored
from rct_jax.data.examples import given_examples
from rct_jax.data.tokens import TruncationStats
from rct_jax.data.verdicts import Scores, Windowed
from rct_jax.errors import UserError
from rct_jax.first_use import FIRST_USE
from rct_jax.inference.backends import Backend, ClassifierBackend, ModelBackend, finite
from rct_jax.inference.fallback import Fallback, first_model
from rct_jax.inference.records import predictions_of
from rct_jax.inference.supply import KnowledgeProvider, check_reads_knowledge
from rct_jax.metrics.thresholds import with_thresholds
from rct_jax.nn.compute import Compute
from rct_jax.rct import RCT
from rct_jax.runs.folder import RunFolder
from rct_jax.runs.locate import find_run
from rct_jax.runs.thresholds import calibrated
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.precision import resolve_and_log_dtype
from rct_jax.runtime.prefetch import prefetched
from rct_jax.runtime.process import prepare
from rct_jax.schema import Example, Prediction, Task, label_slices

_CHUNK_ROWS = 1024
"""The rows for each device in a chunk, which is what is packed together. A stream holds a few chunks."""
_CHUNK_BATCHES = 4
"""The batches in a chunk, where the caller's `batch_size` makes those more rows than `_CHUNK_ROWS` gives."""
_CHUNK_CHARACTERS = 2**20
"""The characters for each device at which a chunk ends early, since all of a chunk's text is read."""


class _Part(NamedTuple):
    """The rows of a chunk that one model has scored."""

    rows: list[int]
    """The rows' indices in the chunk."""
    read: Windowed
    """The rows' tokens and windows, under that model's tokenizer."""
    lines: Scores
    """The scores of each line of `read.table`."""


class Detector:
    """A trained model that labels texts. Use `Detector.load().predict(texts)`, or name a run.

    It can be pickled, and shared between threads. `tasks` lists its tasks, each with a `name` and `labels`.
    """

    def __init__(
        self, model: RCT | Backend, compute: Compute | None = None, devices: Devices | None = None
    ) -> None:
        compute = compute or Compute.of(RuntimeConfig())
        self.backend = ModelBackend(model, compute, devices) if isinstance(model, RCT) else model
        self.tasks: tuple[Task, ...] = self.backend.tasks
        self.reads_knowledge = self.backend.reads_knowledge
        self.runtime = RuntimeConfig()
        self._supply: KnowledgeProvider | None = None
        self._fallback: Fallback | None = None

    @classmethod
    def load(
        cls,
        run: str | os.PathLike[str] | None = None,
        *,
        dtype: str = "float32",
        attention: str = "auto",
        thresholds: Mapping[str, float] | None = None,
        offensive_labels: str | Sequence[str] | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> "Detector":
        """Open a run, an export or a Hugging Face classifier. A folder opens offline.

        Args:
            run: A folder, or the Hugging Face name of an export or of a sequence classifier. By default the
                built-in detector, whose encoders are downloaded when a text first needs them.
            dtype: The precision, as in `runtime.dtype`. It is float32 unless you ask, however the run was
                trained.
            attention: The kernel, as in `runtime.attention`.
            thresholds: In place of the run's own, by task or by `TASK.LABEL`, such as `{"toxic": 0.8}`.
            offensive_labels: For a classifier, the labels that mean toxic, where their names do not say.
            settings: An LLM for the texts that come without knowledge, such as
                `{"knowledge.base_url": URL, "knowledge.model": NAME}`. After `calibrate` with `ask`, it is
                asked only about the least sure.
        """
        settings = underscored(settings)
        for name in (name for name in settings if not name.startswith("knowledge.")):
            raise UserError(f"A Detector's settings are those of the section knowledge, and not {name}.")
        prepare()
        runtime = apply_overrides(Config(), {"runtime.dtype": dtype, "runtime.attention": attention}).runtime
        source = find_run(run) or os.path.expanduser(str(run))
        check_reads_knowledge(source, settings)
        provider = None if isinstance(source, str) else KnowledgeProvider.checked(source, settings)
        detector = open_detector(
            source, resolve_and_log_dtype(runtime), offensive_labels, thresholds=thresholds
        )
        detector._supply = provider and provider.under(detector.tasks)
        return detector

    def warm_up(self) -> None:
        """Compile or load every program, so that no later call does, unless it names a `batch_size`.

        The built-in detector's multilingual model is left until a text needs it.
        """
        self.backend.scorer.warm_up()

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
        return list(self.stream(given_examples(texts, knowledge, self.backend.layout), batch_size=batch_size))

    def embed(self, texts: Any) -> Float[np.ndarray, "texts width"]:
        """Return the encoder's vector for each text, and zeros for a text that is empty or cannot be read.

        It is the mean token or, where the heads read only a few tokens, the mean of those. A long text has
        the mean of its windows. The built-in detector's vectors are those of its English model.

        Args:
            texts: As for `predict`. Knowledge is not read.
        """
        rows = [Example(row.id, row.text) for row in given_examples(texts, None, self.backend.layout)]
        scorer = self.backend.scorer
        vectors = [np.zeros((0, scorer.model.columns["vectors"]), np.float32)]
        stats = TruncationStats()
        for _, windowed in self._tokenized(rows):
            line_vectors = finite(scorer(windowed.table, "vectors"))
            blank = np.zeros((1, line_vectors.shape[1]), np.float32)  # for rows whose first line is -1
            row_vectors = np.r_[line_vectors, blank][windowed.first]
            for row, windows in windowed.cuts.items():
                window_count = sum(not window.is_sentence for window in windows)
                row_vectors[row] = line_vectors[windowed.first[row] :][:window_count].mean(0)
            vectors.append(row_vectors)
            stats.count_reasons([windowed.unscored(row, line) for row, line in enumerate(windowed.first)])
        stats.report(self.backend.max_length)
        return np.concatenate(vectors)

    def in_bulk(self) -> "Detector":
        """Set the detector up for a few large calls, and return it.

        From now on it takes only its largest buckets, as scoring during training does.
        """
        self.backend.scorer.bulk = True
        return self

    def stream(
        self, examples: Iterable[Example], *, batch_size: int | None = None, look: "FirstLook | None" = None
    ) -> Iterator[Prediction]:
        """Yield a prediction for each row, in order and in constant memory.

        The scores that `look` has kept are reused.
        """
        look = look or FirstLook(self, batch_size)
        stats = TruncationStats()
        if self._supply:
            examples = self._supply(examples, look)
        for chunk, windowed in self._tokenized(examples, batch_size):
            predictions = dict[int, Prediction]()
            for part in self._scored(chunk, windowed, look.lines(chunk, windowed), batch_size, stats):
                part_predictions = predictions_of(
                    [chunk[row] for row in part.rows], part.read, part.lines, self.tasks
                )
                predictions.update(zip(part.rows, part_predictions, strict=True))
            look.forget(chunk)
            yield from predictions.values()
        stats.report(self.backend.max_length)

    def scores(
        self, examples: Iterable[Example], *, batch_size: int | None = None, look: "FirstLook | None" = None
    ) -> Float[np.ndarray, "rows labels"]:
        """Return each row's probabilities, with the tasks' labels side by side.

        A row that gets no label has NaN.
        """
        stats = TruncationStats()
        scores = self._scores(examples, batch_size, look, stats, keep=False)
        stats.report(self.backend.max_length)
        return scores

    def text_scores(
        self, examples: Iterable[Example], *, batch_size: int | None = None, look: "FirstLook | None" = None
    ) -> Float[np.ndarray, "rows labels"]:
        """Return what `scores` gives for the rows without their knowledge.

        Nothing is logged, and `look` keeps the scores for later calls.
        """
        text_only = (Example(row.id, row.text) for row in examples)
        return self._scores(text_only, batch_size, look, TruncationStats(), keep=True)

    def _scores(
        self,
        examples: Iterable[Example],
        batch_size: int | None,
        look: "FirstLook | None",
        stats: TruncationStats,
        keep: bool,
    ) -> Scores:
        look = look or FirstLook(self, batch_size)
        columns = label_slices(self.tasks)[-1].stop
        chunk_scores = [np.zeros((0, columns), np.float32)]
        for chunk, windowed in self._tokenized(examples, batch_size):
            main_part, *fallback_parts = self._scored(
                chunk, windowed, look.lines(chunk, windowed, keep), batch_size, stats
            )
            chunk_scores.append(main_part.read.scores(main_part.lines, self.tasks))
            for part in fallback_parts:
                chunk_scores[-1][part.rows] = part.read.scores(part.lines, self.tasks)
        return np.concatenate(chunk_scores)

    def _scored(
        self,
        chunk: Sequence[Example],
        windowed: Windowed,
        line_scores: Scores,
        batch_size: int | None,
        stats: TruncationStats,
    ) -> list[_Part]:
        """Return the whole chunk under this model, and then any rows that its fallback takes over."""
        parts = [_Part(list(range(len(chunk))), windowed, line_scores)]
        unlabelled = windowed.unlabelled(line_scores, self.tasks)
        if self._fallback and unlabelled and isinstance(self.backend, ModelBackend):
            reader = self.backend.tokenizer.reader
            taken = self._fallback.takes(chunk, windowed, unlabelled, reader)
            unlabelled = windowed.unlabelled(line_scores, self.tasks)
            if taken:
                retokenized = self._fallback.tokenize([chunk[row] for row in taken], reader)
                parts.append(
                    _Part(taken, retokenized, self._fallback.backend.scores(retokenized.table, batch_size))
                )
                still_unlabelled = retokenized.unlabelled(parts[-1].lines, self.tasks)
                unlabelled |= {row: still_unlabelled.get(index) for index, row in enumerate(taken)}
        stats.count_reasons([unlabelled.get(row) for row in range(len(chunk))])
        return parts

    @cached_property
    def backend(self) -> Backend:
        """The model with its tokenizer.

        After unpickling, the backend is built on first use, where an error can reach the caller.
        """
        prepare()
        with FIRST_USE:
            if "backend" not in vars(self):  # another thread may have built it meanwhile
                self.backend = vars(self)["_recipe"]()
                del vars(self)["_recipe"]
        return vars(self)["backend"]

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        if "backend" in state:
            state["_recipe"] = state.pop("backend").recipe(self.runtime)
        return state

    def _tokenized(
        self, examples: Iterable[Example], batch_size: int | None = None
    ) -> Iterator[tuple[list[Example], Windowed]]:
        """Yield each chunk of rows with its tokens."""
        backend = self.backend
        size = max(_CHUNK_ROWS * backend.scorer.devices.count, _CHUNK_BATCHES * (batch_size or 0))

        def tokenized(chunk: list[Example]) -> tuple[list[Example], Windowed]:
            return chunk, backend.tokenize(chunk, TruncationStats())

        yield from prefetched(
            tokenized, _chunks(examples, size, _CHUNK_CHARACTERS * backend.scorer.devices.count), ahead=1
        )


class FirstLook:
    """The text-only scores that decide which texts the LLM is asked about.

    The scores are kept, so that a text which stays without knowledge passes the model only once.
    """

    def __init__(self, detector: Detector, batch_size: int | None = None) -> None:
        self._detector = detector
        self._batch_size = batch_size
        self._kept: dict[str, Scores] = {}
        """By text, the scores of its windows."""

    def __call__(self, examples: Iterable[Example]) -> Scores:
        """Return the scores of the rows without their knowledge, and keep them."""
        return self._detector.text_scores(examples, batch_size=self._batch_size, look=self)

    def lines(self, chunk: Sequence[Example], windowed: Windowed, keep: bool = False) -> Scores:
        """Return the scores of the chunk's lines, and run the model only on those whose scores are not kept.

        With `keep`, the scores of the rows that have no knowledge are kept for later calls.
        """
        backend = self._detector.backend
        if not (self._kept or keep):
            return backend.scores(windowed.table, self._batch_size)
        text_only = {
            row: example.text
            for row, example in enumerate(chunk)
            if example.knowledge is None and windowed.first[row] >= 0
        }
        line_scores = np.full(
            (len(windowed.table.texts), label_slices(backend.tasks)[-1].stop), np.nan, np.float32
        )
        for row, text in text_only.items():
            line_scores[windowed.lines_of(row)] = self._kept.get(text, np.nan)
        missing = np.flatnonzero(np.isnan(line_scores[:, 0])).tolist()
        line_scores[missing] = backend.scores(windowed.table.take(missing), self._batch_size)
        if keep:
            self._kept |= {text: line_scores[windowed.lines_of(row)] for row, text in text_only.items()}
        return line_scores

    def forget(self, chunk: Sequence[Example]) -> None:
        """Drop the kept scores of the chunk's texts."""
        for example in chunk if self._kept else ():
            self._kept.pop(example.text, None)


def open_detector(
    source: RunFolder | str,
    runtime: RuntimeConfig,
    offensive_labels: str | Sequence[str] | None = None,
    devices: Devices | None = None,
    thresholds: Mapping[str, float] | None = None,
) -> Detector:
    """Return the detector of a run or of a classifier's name, with its stored thresholds.

    Any `thresholds` that are given take the place of the stored ones.
    """
    if isinstance(source, str):
        detector = Detector(ClassifierBackend(source, offensive_labels, runtime, devices))
    elif offensive_labels is not None:
        raise UserError(f"--offensive-labels is for Hugging Face classifiers, and {source.name} is a run.")
    else:
        detector = run_detector(source, runtime, devices)
        detector.tasks = calibrated(source, detector.tasks)
    detector.tasks = with_thresholds(detector.tasks, thresholds or {})
    detector.runtime = runtime
    return detector


def run_detector(folder: RunFolder, runtime: RuntimeConfig, devices: Devices | None = None) -> Detector:
    """Return a run's detector, without its thresholds."""
    detector = Detector(first_model(folder), Compute.of(runtime), devices)
    if folder.fallback:
        detector._fallback = Fallback(folder.fallback, runtime, devices)
    return detector


def _chunks(examples: Iterable[Example], max_rows: int, max_characters: int) -> Iterator[list[Example]]:
    """Yield the rows in chunks, each of which ends at `max_rows` rows or `max_characters` characters."""
    chunk = list[Example]()
    characters = 0
    for row in examples:
        chunk.append(row)
        cell_characters = sum(len(cell) for cell in row.cells.values() if isinstance(cell, str))
        characters += max(cell_characters, len(row.text) + len(row.knowledge or ""))
        if len(chunk) == max_rows or characters >= max_characters:
            yield chunk
            chunk = []
            characters = 0
    if chunk:
        yield chunk

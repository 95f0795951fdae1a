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

_CHUNK_ROWS, _CHUNK_BATCHES = 1024, 4
"""What is packed together: so many rows for each device, or so many batches. A stream holds a few chunks."""
_CHUNK_CHARACTERS = 2**20
"""A chunk ends early with so much text for each device, since all of it is read."""


class _Part(NamedTuple):
    """The rows of a chunk that one model has scored."""

    rows: list[int]
    read: Windowed
    lines: Scores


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
        supply = None if isinstance(source, str) else KnowledgeProvider.checked(source, settings)
        detector = open_detector(
            source, resolve_and_log_dtype(runtime), offensive_labels, thresholds=thresholds
        )
        detector._supply = supply and supply.under(detector.tasks)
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
        """One prediction for each text, in order, and always a list.

        Args:
            texts: One text or many; or rows as dicts, a data frame or a dict of columns, which are read under
                the run's `data.columns`.
            knowledge: An analysis, or None, for each text. Rows have it in their column `knowledge`.
            batch_size: About how many rows to score at once, which bounds the memory and changes no score.
                By default, as many as suit the device.
        """
        return list(self.stream(given_examples(texts, knowledge, self.backend.layout), batch_size=batch_size))

    def embed(self, texts: Any) -> Float[np.ndarray, "texts width"]:
        """The encoder's vector for each text, and zeros for one that is empty or cannot be read.

        It is the mean token or, where the heads read only a few tokens, the mean of those. A long text has
        the mean of its windows. The built-in detector's vectors are those of its English model.

        Args:
            texts: As for `predict`. Knowledge is not read.
        """
        rows = [Example(row.id, row.text) for row in given_examples(texts, None, self.backend.layout)]
        scorer = self.backend.scorer
        vectors = [np.zeros((0, scorer.model.columns["vectors"]), np.float32)]
        tally = TruncationStats()
        for _, read in self._tokenized(rows):
            lines = finite(scorer(read.table, "vectors"))
            own = np.r_[lines, np.zeros((1, lines.shape[1]), np.float32)][read.first]
            for row, cuts in read.cuts.items():
                own[row] = lines[read.first[row] :][: sum(not cut.is_sentence for cut in cuts)].mean(0)
            vectors.append(own)
            tally.count_reasons([read.unscored(row, line) for row, line in enumerate(read.first)])
        tally.report(self.backend.max_length)
        return np.concatenate(vectors)

    def in_bulk(self) -> "Detector":
        """For a few large calls: from now on it takes only its largest buckets, as training's scores do."""
        self.backend.scorer.bulk = True
        return self

    def stream(
        self, examples: Iterable[Example], *, batch_size: int | None = None, look: "FirstLook | None" = None
    ) -> Iterator[Prediction]:
        """Predictions in the order of the rows, in constant memory. What a `look` has scored is reused."""
        look = look or FirstLook(self, batch_size)
        tally = TruncationStats()
        if self._supply:
            examples = self._supply(examples, look)
        for chunk, read in self._tokenized(examples, batch_size):
            predictions = dict[int, Prediction]()
            for part in self._scored(chunk, read, look.lines(chunk, read), batch_size, tally):
                found = predictions_of([chunk[row] for row in part.rows], part.read, part.lines, self.tasks)
                predictions.update(zip(part.rows, found, strict=True))
            look.forget(chunk)
            yield from predictions.values()
        tally.report(self.backend.max_length)

    def scores(
        self, examples: Iterable[Example], *, batch_size: int | None = None, look: "FirstLook | None" = None
    ) -> Float[np.ndarray, "rows labels"]:
        """The probabilities, with the tasks' labels side by side. NaN for a row that gets no label."""
        tally = TruncationStats()
        scores = self._scores(examples, batch_size, look, tally, keep=False)
        tally.report(self.backend.max_length)
        return scores

    def text_scores(
        self, examples: Iterable[Example], *, batch_size: int | None = None, look: "FirstLook | None" = None
    ) -> Float[np.ndarray, "rows labels"]:
        """The same without knowledge. It logs nothing, and a `look` keeps what it finds."""
        alone = (Example(row.id, row.text) for row in examples)
        return self._scores(alone, batch_size, look, TruncationStats(), keep=True)

    def _scores(
        self,
        examples: Iterable[Example],
        batch_size: int | None,
        look: "FirstLook | None",
        tally: TruncationStats,
        keep: bool,
    ) -> Scores:
        look = look or FirstLook(self, batch_size)
        columns = label_slices(self.tasks)[-1].stop
        chunks = [np.zeros((0, columns), np.float32)]
        for chunk, read in self._tokenized(examples, batch_size):
            first, *others = self._scored(chunk, read, look.lines(chunk, read, keep), batch_size, tally)
            chunks.append(first.read.scores(first.lines, self.tasks))
            for part in others:
                chunks[-1][part.rows] = part.read.scores(part.lines, self.tasks)
        return np.concatenate(chunks)

    def _scored(
        self,
        chunk: Sequence[Example],
        read: Windowed,
        lines: Scores,
        batch_size: int | None,
        tally: TruncationStats,
    ) -> list[_Part]:
        """Return the whole chunk under this model, and then any rows that its fallback takes over."""
        parts = [_Part(list(range(len(chunk))), read, lines)]
        unlabelled = read.unlabelled(lines, self.tasks)
        if self._fallback and unlabelled and isinstance(self.backend, ModelBackend):
            reader = self.backend.tokenizer.reader
            taken = self._fallback.takes(chunk, read, unlabelled, reader)
            unlabelled = read.unlabelled(lines, self.tasks)
            if taken:
                again = self._fallback.tokenize([chunk[row] for row in taken], reader)
                parts.append(_Part(taken, again, self._fallback.backend.scores(again.table, batch_size)))
                left = again.unlabelled(parts[-1].lines, self.tasks)
                unlabelled |= {row: left.get(at) for at, row in enumerate(taken)}
        tally.count_reasons([unlabelled.get(row) for row in range(len(chunk))])
        return parts

    @cached_property
    def backend(self) -> Backend:
        """After unpickling it is built on first use, where an error can reach the caller."""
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
        """Each chunk of rows, and their tokens."""
        backend = self.backend
        size = max(_CHUNK_ROWS * backend.scorer.devices.count, _CHUNK_BATCHES * (batch_size or 0))

        def tokenized(chunk: list[Example]) -> tuple[list[Example], Windowed]:
            return chunk, backend.tokenize(chunk, TruncationStats())

        yield from prefetched(
            tokenized, _chunks(examples, size, _CHUNK_CHARACTERS * backend.scorer.devices.count), ahead=1
        )


class FirstLook:
    """The text-only scores that decide which texts the LLM is asked about.

    It keeps them, so that a text which stays without knowledge passes the model once.
    """

    def __init__(self, detector: Detector, batch_size: int | None = None) -> None:
        self._detector = detector
        self._batch_size = batch_size
        self._kept: dict[str, Scores] = {}
        """By text, the scores of its windows."""

    def __call__(self, examples: Iterable[Example]) -> Scores:
        return self._detector.text_scores(examples, batch_size=self._batch_size, look=self)

    def lines(self, chunk: Sequence[Example], read: Windowed, keep: bool = False) -> Scores:
        """Return the scores of the chunk's lines. The model runs on those that are not kept already."""
        backend = self._detector.backend
        if not (self._kept or keep):
            return backend.scores(read.table, self._batch_size)
        alone = {
            row: example.text
            for row, example in enumerate(chunk)
            if example.knowledge is None and read.first[row] >= 0
        }
        lines = np.full((len(read.table.texts), label_slices(backend.tasks)[-1].stop), np.nan, np.float32)
        for row, text in alone.items():
            lines[read.lines_of(row)] = self._kept.get(text, np.nan)
        new = np.flatnonzero(np.isnan(lines[:, 0])).tolist()
        lines[new] = backend.scores(read.table.take(new), self._batch_size)
        if keep:
            self._kept |= {text: lines[read.lines_of(row)] for row, text in alone.items()}
        return lines

    def forget(self, chunk: Sequence[Example]) -> None:
        for example in chunk if self._kept else ():
            self._kept.pop(example.text, None)


def open_detector(
    source: RunFolder | str,
    runtime: RuntimeConfig,
    offensive_labels: str | Sequence[str] | None = None,
    devices: Devices | None = None,
    thresholds: Mapping[str, float] | None = None,
) -> Detector:
    """`source` is a run, or else a classifier's name."""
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


def _chunks(examples: Iterable[Example], size: int, most: int) -> Iterator[list[Example]]:
    chunk = list[Example]()
    characters = 0
    for row in examples:
        chunk.append(row)
        held = sum(len(cell) for cell in row.cells.values() if isinstance(cell, str))
        characters += max(held, len(row.text) + len(row.knowledge or ""))
        if len(chunk) == size or characters >= most:
            yield chunk
            chunk = []
            characters = 0
    if chunk:
        yield chunk

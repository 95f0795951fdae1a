"""`predict --output FOLDER/`: a file for each input file, which several workers may share out."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple, NoReturn

from filelock import FileLock

from rct_jax.data.formats.folders import STATE, InputFile, Shard, share_of
from rct_jax.data.formats.row import Row
from rct_jax.data.formats.writers import json_line
from rct_jax.data.mapping import names_list
from rct_jax.errors import UserError
from rct_jax.inference.corpus.entries import Entry, Scored, read_entries, score_entries
from rct_jax.inference.corpus.journal import FORMAT, SUFFIX, Journal, command_of
from rct_jax.inference.corpus.meter import Meter
from rct_jax.inference.corpus.mirror import Addition, mirrored_name, write_mirror
from rct_jax.inference.corpus.tally import SET_ASIDE, Tally, TooManyBadRows, summary
from rct_jax.inference.corpus.verdicts import verdict_of
from rct_jax.inference.detector import Detector
from rct_jax.inference.records import example_prediction
from rct_jax.runtime.atomic import atomic_path
from rct_jax.runtime.guard import check_spared
from rct_jax.runtime.stored import reading, write_json

log = logging.getLogger(__name__)

SET_ASIDE_FOLDER = "_set_aside"
"""The subfolder that lists the rows without a label. Its name keeps pyarrow, Spark and `predict` out."""
MOST_BAD = 0.25
"""The share of a file's rows, or of all rows, that may be set aside before the command stops."""
_LEAST_BAD_ROWS = 20
"""The fewest rows that stop the command, since one or two are a large share of a tiny file."""
_FILES_AT_ONCE = 64
"""The most files whose rows share batches. Each holds a lock, and a process may have few files open."""
_MOST_UNREADABLE_FILES = 10
"""The number of unreadable files in a row after which the command itself is taken to be at fault."""


class _UnreadableFile(UserError):
    """An input file that cannot be read to its end. The other files are scored all the same."""


class _Work(NamedTuple):
    """An input file that this worker has claimed."""

    file: InputFile
    journal: Journal
    errors: list[UserError]
    """The error at which reading the file ended, if it did."""


class FolderJob:
    """Scores files into a folder, and goes on from what that folder already holds."""

    def __init__(
        self,
        detector: Detector,
        folder: Path,
        keep: str | None = None,
        most_bad: float | None = None,
        batch_size: int | None = None,
    ) -> None:
        self._detector = detector
        self._folder = folder
        self._keep = keep
        self._most_bad = MOST_BAD if most_bad is None else most_bad
        self._batch_size = batch_size
        self._has_lists = names_list(detector.layout)
        self._command = command_of(detector, keep=keep)
        self._tally = Tally("all files", self._most_bad, _LEAST_BAD_ROWS)
        self._earlier = Counter[str]()
        """The counts of the files that were finished before."""
        self._taken_by_others = 0
        self._errors: list[UserError] = []
        self._errors_in_a_row = 0

    def run(self, files: Sequence[InputFile], shard: Shard | None = None) -> None:
        """Score the corpus's `files`, or this worker's share of them, and log a summary."""
        self._check_folder(files)
        share = share_of(files, shard, self._first_names(files) if shard else None)
        for file in share:
            self._check_file(file)
        meter = Meter([file for file in share if not self._is_finished(file)])
        with meter.shown():
            for start in range(0, len(share), _FILES_AT_ONCE):
                self._score_files(share[start : start + _FILES_AT_ONCE], meter)
        if shard and (unfinished := sum(not self._output(file).exists() for file in files)):
            log.info(
                f"Of the corpus's {len(files):,} files, those without an output yet number {unfinished:,}."
            )
        self._report(meter, len(share))

    # Where things lie

    def _output(self, file: InputFile) -> Path:
        return self._folder / mirrored_name(file.name)

    def _journal(self, file: InputFile) -> Journal:
        return Journal(self._folder / STATE / "files" / f"{file.name}{SUFFIX}", self._command, [file])

    def _is_finished(self, file: InputFile) -> bool:
        return self._output(file).exists() and self._journal(file).counts() is not None

    # Before any work

    def _check_folder(self, files: Sequence[InputFile]) -> None:
        """Refuse to mix the results of two commands or inputs, and to replace a file that is not ours."""
        if self._folder.exists() and not self._folder.is_dir():
            raise UserError(f"{self._folder} is a file, and not a folder for the output.")
        for file in files:
            if not file.is_stored:
                raise UserError(
                    f"--output FOLDER/ needs files that can be read again, and {file.path} is a pipe."
                )
        for name, count in Counter(mirrored_name(file.name) for file in files).most_common(1):
            if count > 1:
                raise UserError(f"Two inputs would both be written to {self._folder / name}. Rename one.")
        names = {file.name for file in files}
        state = self._folder / STATE / "files"
        for index, path in enumerate(state.rglob(f"*{SUFFIX}")):
            name = path.relative_to(state).as_posix().removesuffix(SUFFIX)
            if name not in names and (self._folder / mirrored_name(name)).exists():
                self._refuse(f"another input, which had the file {name}", "delete that file's output, ")
            if index == 0:  # the files of other shards are of one command too
                self._check_command(Journal(path, self._command, []))

    def _first_names(self, files: Sequence[InputFile]) -> list[str]:
        """Return the names of the files that the first shard found, which all shards then deal out alike."""
        path = self._folder / STATE / "shards.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                write_json(path, {"format": FORMAT, "files": [file.name for file in files]})
        with reading(path, FORMAT, path, " Delete it.") as stored:
            return list(stored["files"])

    def _check_command(self, journal: Journal) -> None:
        if (part := journal.other_command()) and not journal.has_failed():
            self._refuse(f"another {part}")

    def _check_file(self, file: InputFile) -> None:
        journal = self._journal(file)
        output = self._output(file)
        check_spared(output)
        if output.exists() and not journal.stored_header():
            raise UserError(f"{output} exists, and this command did not write it. Choose another --output.")
        self._check_command(journal)
        is_deleted = journal.counts() is not None and not output.exists()
        if not is_deleted and journal.other_input() and not journal.has_failed():
            stale = output if journal.counts() is not None else journal.path
            raise UserError(
                f"The input {file.path} has changed since it was scored into {self._folder}. "
                f"Delete {stale} to score it anew, or choose another --output."
            )

    def _refuse(self, cause: str, way_out: str = "") -> NoReturn:
        raise UserError(
            f"{self._folder} was begun with {cause}. Resume it with the same flags, "
            f"{way_out}or choose another --output."
        )

    # Reading, which runs a few chunks ahead of writing

    def _score_files(self, files: Sequence[InputFile], meter: Meter) -> None:
        with ExitStack() as claims:
            items = self._entries(files, claims, meter)
            scored = score_entries(self._detector, items, self._batch_size, warn=False)
            for work, _ in scored:
                try:
                    self._write(work, scored, meter)
                    self._errors_in_a_row = 0
                except _UnreadableFile as error:
                    work.journal.fail()
                    self._note_error(error)
                meter.end_file(work.file)
                self._tally.check()

    def _entries(
        self, files: Sequence[InputFile], claims: ExitStack, meter: Meter
    ) -> Iterator[tuple[_Work, Entry | None]]:
        """Claim each file in turn, and yield its rows that have no result yet, with None before and after."""
        for file in files:
            journal = self._journal(file)
            journal.path.parent.mkdir(parents=True, exist_ok=True)
            if not (self._is_finished(file) or claims.enter_context(journal.claimed())):
                self._taken_by_others += 1
                meter.end_file(file)
                continue
            if self._is_finished(file):
                self._earlier.update(journal.counts())
                meter.end_file(file)
                continue
            self._check_command(journal)
            journal.begin()
            work = _Work(file, journal, [])
            entries = islice(read_entries(file.path, self._detector), journal.count, None)
            yield work, None
            try:
                for entry in entries:
                    yield work, entry
            except UserError as error:
                work.errors.append(error)
            yield work, None

    def _note_error(self, error: UserError) -> None:
        self._errors.append(error)
        self._errors_in_a_row += 1
        if self._errors_in_a_row == _MOST_UNREADABLE_FILES:
            raise UserError(f"{_MOST_UNREADABLE_FILES} files in a row could not be read. The last: {error}")
        log.warning(f"{error} This file gets no output.")

    # Writing

    def _write(self, work: _Work, scored: Iterator[tuple[_Work, Scored | None]], meter: Meter) -> None:
        """Write one file's output and its rows that are set aside, each whole or not at all."""
        tally = Tally(work.file.path, self._most_bad, _LEAST_BAD_ROWS)
        set_aside_path = self._folder / SET_ASIDE_FOLDER / f"{work.file.name}.log"
        set_aside_path.unlink(missing_ok=True)

        def rows(stack: ExitStack) -> Iterator[tuple[Row, Addition | None]]:
            set_aside: IO[str] | None = None
            for entry, result in self._results(work, scored, meter):
                if result["verdict"] == SET_ASIDE:
                    if set_aside is None:
                        draft = self._draft(set_aside_path, stack)
                        set_aside = stack.enter_context(draft.open("w", encoding="utf-8"))
                    print(json_line(_set_aside(work.file, entry.row, result["reason"])), file=set_aside)
                for counter in (tally, self._tally):
                    counter.add(result["verdict"], entry.row.where, result["reason"])
                is_kept = self._keep in (None, result["verdict"]) and not entry.row.fault
                yield entry.row, result["addition"] if is_kept else None
            tally.check()

        try:
            with ExitStack() as stack:
                draft = self._draft(self._output(work.file), stack)
                write_mirror(
                    work.file, draft, rows(stack), self._example_addition(), self._detector.layout.encoding
                )
                work.journal.keep()
        except TooManyBadRows:
            work.journal.fail()
            raise
        work.journal.finish(tally.counts)

    def _draft(self, path: Path, stack: ExitStack) -> Path:
        """Return a file that takes the place of `path` if the stack is left without an error."""
        path.parent.mkdir(parents=True, exist_ok=True)
        return stack.enter_context(atomic_path(path, self._folder / STATE))

    def _results(
        self, work: _Work, scored: Iterator[tuple[_Work, Scored | None]], meter: Meter
    ) -> Iterator[tuple[Entry, dict[str, Any]]]:
        """Yield each of the file's rows with its result: first those that are stored, and then new ones."""
        entries = read_entries(work.file.path, self._detector)
        for result, entry in zip(work.journal.results(), entries, strict=False):
            yield entry, result
        for _, row in scored:
            if row is None:
                break
            verdict, reason = verdict_of(row.predictions, self._detector.tasks)
            result = {"verdict": verdict, "reason": reason, "addition": self._addition(row)}
            work.journal.append(result)
            meter.add_row(row.entry.position)
            yield row.entry, result
        try:
            work.journal.check_inputs()
        except UserError as error:
            work.errors.append(error)
        if work.errors:
            raise _UnreadableFile(str(work.errors[0]))

    def _fields(self) -> tuple[str, ...]:
        """Return the fields of a prediction that a row gains.

        None of them is ever null, so that a reader which takes the types from the first rows gets them right.
        """
        return ("tasks", "used_knowledge") if self._detector.reads_knowledge else ("tasks",)

    def _addition(self, row: Scored) -> Addition:
        predictions: list[Any] = row.predictions
        if self._has_lists:
            # A list that is empty or missing has a prediction that stands for it, and gains an empty list.
            predictions = predictions[: row.entry.list_length]
            return {field: [prediction[field] for prediction in predictions] for field in self._fields()}
        return {field: predictions[0][field] for field in self._fields()}

    def _example_addition(self) -> Addition:
        example: Any = example_prediction(self._detector.tasks)
        return {field: [example[field]] if self._has_lists else example[field] for field in self._fields()}

    def _report(self, meter: Meter, file_count: int) -> None:
        counts = self._tally.counts + self._earlier
        finished = file_count - self._taken_by_others - len(self._errors)
        log.info(f"{meter.summary()} {finished:,} of {file_count:,} files are done, with {summary(counts)}.")
        if self._earlier:
            log.info(
                f"Those counts include the files that were done before, with {self._earlier.total():,} rows."
            )
        if self._taken_by_others:
            log.info(f"Other workers have taken {self._taken_by_others:,} files.")
        if self._tally.counts[SET_ASIDE]:
            log.warning(f"The commonest reason to set a row aside: {self._tally.commonest_reason()}")
        if counts[SET_ASIDE]:
            log.warning(f"The rows that were set aside are listed in {self._folder / SET_ASIDE_FOLDER}.")
        if self._errors:
            raise UserError(
                f"{len(self._errors):,} of the files could not be read. The first: {self._errors[0]}"
            )


def _set_aside(file: InputFile, row: Row, reason: str) -> dict[str, Any]:
    """Return the record of a row without a label: its fields, or its line where it has none."""
    content = row.original or row.cells or (row.source and row.source.removesuffix("\n"))
    return {"file": file.name, "where": row.where, "reason": reason, "row": content}

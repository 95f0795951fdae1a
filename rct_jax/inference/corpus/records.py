"""`predict` without an output folder: one record for each text, printed or written to one file."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from rct_jax.data.examples import name_beside, with_columns
from rct_jax.data.formats.cells import fold, kept_whole, plain
from rct_jax.data.formats.compression import compressing, extensions
from rct_jax.data.formats.folders import InputFile
from rct_jax.data.formats.output import write_rows
from rct_jax.data.formats.row import Row
from rct_jax.data.formats.streams import source_name
from rct_jax.data.mapping import names_list
from rct_jax.errors import UserError
from rct_jax.first_use import FIRST_USE
from rct_jax.inference.corpus.entries import Entry, Scored, read_entries, score_entries
from rct_jax.inference.corpus.journal import SUFFIX, Journal, command_of
from rct_jax.inference.corpus.meter import Meter
from rct_jax.inference.corpus.tally import CLEAN, SET_ASIDE, Tally, summary
from rct_jax.inference.corpus.verdicts import verdict_of
from rct_jax.inference.detector import Detector
from rct_jax.inference.records import example_prediction
from rct_jax.knowledge.filling import STATUS_COLUMN
from rct_jax.knowledge.sources import SOURCE_COLUMN
from rct_jax.runtime import hosts
from rct_jax.runtime.atomic import Unwritable, output_path
from rct_jax.schema import Example

log = logging.getLogger(__name__)

Record = dict[str, Any]

MOST_BAD = 0.05
"""The share of a file's rows that may be unreadable. A small file with a mistake is better mended at once."""
_FIRST_FILES = 32
_FIRST_ROWS = 20
"""So many rows of so many files are read before any is scored, since most mistakes show there."""
_ROWS_FOR_A_SUMMARY = 1000
"""The fewest rows after which a summary is logged even though all went well."""


class RecordsJob:
    """Scores files or typed texts into records. A file of records goes on where its command was stopped."""

    def __init__(
        self,
        detector: Detector,
        files: Sequence[InputFile],
        typed: Sequence[Example] = (),
        *,
        names_files: bool = False,
        keep: str | None = None,
        keep_columns: bool = False,
        most_bad: float | None = None,
        batch_size: int | None = None,
    ) -> None:
        """Read the first rows and then the weights, so that a mistake in the settings is refused at once.

        The `typed` examples come from no file. With `names_files`, each record says which file it is from.
        """
        self._detector = detector
        self._files = files
        self._keep = keep
        self._keep_columns = keep_columns
        self._most_bad = MOST_BAD if most_bad is None else most_bad
        self._batch_size = batch_size
        self._like: Record = dict(example_prediction(detector.tasks))
        """A record in which every field has a value of its type."""
        if files and names_list(detector.layout):
            self._like = {"id": "", "index": 0} | self._like
        if names_files:  # their rows may have the same ids
            self._like = {"file": ""} | self._like
        self._tally = Tally("all files", most_bad=1)
        self._faults = Tally("all files", most_bad=1)
        self._meter = Meter(files)
        sources = list(map(self._read, files))
        first_rows = [list(islice(source, _FIRST_ROWS)) for source in sources[:_FIRST_FILES]]
        typed_entries = [(None, Entry(Row({}, ""), [example])) for example in typed]
        parts = chain.from_iterable(zip_longest(first_rows, sources, fillvalue=()))
        self._entries = chain(chain.from_iterable(parts), typed_entries)
        detector.read_weights()

    def show(self, printer: Callable[[Iterable[Record]], object], with_progress: bool) -> None:
        """Hand all records to `printer`, as they come."""
        with self._meter.shown() if with_progress and self._files else ExitStack():
            printer(chain.from_iterable(self._records()))
        self._report()

    def write(self, output: str) -> None:
        """Write all records to a file, whole or not at all."""
        with ExitStack() as stack:
            journal = self._journal(output, stack)
            stack.enter_context(self._meter.shown() if self._files else ExitStack())
            try:
                if not self._write_typed(output, self._records(journal)):
                    write_rows(output, chain.from_iterable(self._records(journal)), like=self._like)
            except UserError as error:
                if journal and not isinstance(error, Unwritable):
                    journal.fail()
                raise
            if journal:
                journal.remove()
        self._report()

    def _journal(self, output: str, stack: ExitStack) -> Journal | None:
        """Return the claimed progress file beside the output, or None for work that cannot be taken up."""
        if not self._files or not all(file.is_stored for file in self._files) or hosts.several():
            return None
        path = Path(output).expanduser()
        command = command_of(self._detector, keep=self._keep, keep_columns=self._keep_columns)
        journal = Journal(path.with_name(f".{path.name}{SUFFIX}"), command, self._files)
        if not stack.enter_context(journal.claimed()):
            raise UserError(f"Another process is writing {output}. Workers can share an --output FOLDER/.")
        other = journal.other_command() or (journal.other_input() and "input")
        if other and not journal.has_failed():
            raise UserError(
                f"{output} was begun with another {other}. Resume it with the same flags, "
                f"or delete {journal.path}."
            )
        journal.begin()
        if journal.count:
            log.info(f"Going on after the {journal.count:,} rows that were scored before.")
        return journal

    def _read(self, file: InputFile) -> Iterator[tuple[InputFile | None, Entry]]:
        """Yield each row of a file, and stop if too many of them cannot be read."""
        faults = Tally(source_name(file.path), self._most_bad)
        for entry in read_entries(file.path, self._detector):
            for tally in (faults, self._faults):
                tally.add(SET_ASIDE if entry.fault else CLEAN, entry.row.where, entry.fault or "")
            yield file, entry
        faults.check()

    def _records(self, journal: Journal | None = None) -> Iterator[list[Record]]:
        """Yield the records of each row: first those that the journal has, and then new ones."""
        current = None
        for result, (file, _) in zip(journal.results() if journal else (), self._entries, strict=False):
            current = self._move_to(file, current)
            self._tally.counts.update(result["verdicts"])
            yield [self._restored(record) for record in result["records"]]
        for file, row in score_entries(self._detector, self._entries, self._batch_size):
            assert row is not None
            current = self._move_to(file, current)
            verdicts = [verdict_of([prediction], self._detector.tasks)[0] for prediction in row.predictions]
            records = [
                self._record(file, row, index)
                for index, verdict in enumerate(verdicts)
                if self._keep in (None, verdict)
            ]
            if journal:
                journal.append({"verdicts": verdicts, "records": plain(records)})
            self._tally.counts.update(verdicts)
            self._meter.add_row(row.entry.position)
            yield records
        if journal:
            journal.check_inputs()

    def _move_to(self, file: InputFile | None, current: InputFile | None) -> InputFile | None:
        if current and file is not current:
            self._meter.end_file(current)
        return file

    def _record(self, file: InputFile | None, row: Scored, index: int) -> Record:
        """Return the record of one of a row's texts."""
        fields = {"file": file and file.path, "index": index, **row.predictions[index]}
        record = {name: fields[name] for name in self._like}
        return with_columns(record, row.examples[index]) if self._keep_columns else record

    def _restored(self, record: Record) -> Record:
        """Return a stored record, in which the user's own objects are again kept whole in a table."""
        return {name: value if name in self._like else kept_whole(value) for name, value in record.items()}

    def _write_typed(self, output: str, records: Iterable[list[Record]]) -> bool:
        """Write Parquet in which the kept columns of Parquet keep their types, or else return False."""
        is_stored = self._files and all(file.is_stored for file in self._files)
        if not (self._keep_columns and is_stored and extensions(output)[0] == ".parquet"):
            return False
        with FIRST_USE:
            from rct_jax.data.formats.typed_copy import copy_with_columns, shared_schema

        sources = [file.path for file in self._files]
        if (schema := shared_schema(sources)) is None:
            return False
        like = self._like
        if self._detector.has_llm:
            like = like | dict.fromkeys(("knowledge", STATUS_COLUMN, SOURCE_COLUMN), "")
        elif self._detector.analyses is not None:
            like = like | {"knowledge": ""}
        with output_path(output) as draft, compressing(draft, output) as file:
            copy_with_columns(sources, schema, file, records, like, self._beside)
        return True

    def _beside(self, rows: Any, records: Any) -> Any:
        """Return an Arrow table of records under dotted names, with the columns of their rows."""
        fields = records.column_names
        while (flat := records.flatten()).schema != records.schema:
            records = flat
        mapped = set(map(fold, self._detector.layout.columns))
        for field, column in zip(rows.schema, rows.columns, strict=True):
            name = fold(field.name)
            if name in ("id", "text") and name not in mapped and not field.type.num_fields:
                records = records.set_column(records.column_names.index(name), field.with_name(name), column)
            else:
                name = name_beside(field.name, fields, records.column_names, rows.column_names)
                records = records.append_column(field.with_name(name), column)
        return records.replace_schema_metadata(_without_pandas(rows.schema.metadata))

    def _report(self) -> None:
        faults = self._faults.counts[SET_ASIDE]
        if self._files and (faults or self._keep or self._tally.counts.total() >= _ROWS_FOR_A_SUMMARY):
            log.info(f"{self._meter.summary()} The input has {summary(self._tally.counts, 'texts')}.")
        if faults:
            log.warning(f"{faults:,} of the rows could not be read. {self._faults.commonest_reason()}")


def _without_pandas(metadata: Mapping[bytes, bytes] | None) -> dict[bytes, bytes]:
    """Return a schema's metadata without that of pandas, which names columns that may have been renamed."""
    return {key: value for key, value in (metadata or {}).items() if key != b"pandas"}

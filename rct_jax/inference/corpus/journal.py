"""The progress file of one output, from which a stopped command goes on.

Its first line says what the command and its inputs were. Each further line holds the number and the result of
one input row. Once the output is whole, those lines give way to one line of counts.
"""

import hashlib
import json
import os
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import zip_longest
from pathlib import Path
from typing import IO, Any

from filelock import FileLock, Timeout

from rct_jax.data.analyses import read_analyses
from rct_jax.data.formats.folders import InputFile
from rct_jax.errors import UserError
from rct_jax.inference.detector import Detector
from rct_jax.knowledge import describe_source, knowledge_config
from rct_jax.knowledge.sources import digest
from rct_jax.runtime.atomic import unwritable, write_text
from rct_jax.runtime.stored import reading

FORMAT = 1
SUFFIX = ".progress"
_ROWS_WORTH_KEEPING = 1000
"""The fewest results that are kept after a mistake in the input. Fewer are scored again in a moment."""
_FAILED = {"failed": True}
"""The line after a mistake in the input. The next command may mend that, and so may differ."""


def command_of(detector: Detector, **options: Any) -> dict[str, Any]:
    """Return all that decides what is written for a row, under the words that a message has for each part."""
    layout = {
        name: value for name, value in detector.layout.layout.items() if not isinstance(value, frozenset)
    }
    has_llm = detector.has_llm
    band = detector.band if has_llm else None
    command = {
        "model": detector.info.checksum,
        "threshold": {
            task.name: [sorted(task.thresholds), sorted(task.text_thresholds)] for task in detector.tasks
        },
        "--offensive-labels": detector.offence and [detector.offence.task_index, detector.offence.offensive],
        "runtime.dtype": detector.config.runtime.dtype,
        "data setting": layout,
        "data.knowledge": detector.analyses
        and digest({key: cells["knowledge"] for key, cells in read_analyses(detector.analyses).items()}),
        "LLM": has_llm
        and [describe_source(knowledge_config(detector.config)), band and [band.low, band.high]],
    }
    flags = {f"--{name.replace('_', '-')}": value for name, value in options.items()}
    return json.loads(json.dumps(command | flags))


def _stamp(file: InputFile) -> list[int]:
    """Return what changes whenever a file does, though also when it is only copied."""
    status = os.stat(file.path)
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _digest(file: InputFile) -> str:
    with open(file.path, "rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


class Journal:
    """The results so far for the rows of one output's input files."""

    def __init__(self, path: Path, command: Mapping[str, Any], files: Sequence[InputFile]) -> None:
        self.path = path
        self.count = 0
        """The number of rows that have a result."""
        self._command = command
        self._files = files
        self._header: dict[str, Any] = {}
        self._file: IO[bytes] | None = None

    def _lines(self) -> Iterator[dict[str, Any]]:
        """Yield the lines after the first. One that a kill or a full disk has cut short is passed over."""
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            file.readline()
            for line in file:
                with suppress(ValueError):
                    if isinstance(values := json.loads(line), dict):
                        yield values

    def stored_header(self) -> dict[str, Any] | None:
        """Return the first line, or None if no progress is stored."""
        try:
            with self.path.open("rb") as file:
                line = file.readline()
        except FileNotFoundError:
            return None
        if not line.endswith(b"\n"):
            return None
        try:
            values = json.loads(line)
        except ValueError:
            values = None
        with reading(values, FORMAT, self.path, " Delete it.") as header:
            return {"format": FORMAT, "command": dict(header["command"]), "inputs": dict(header["inputs"])}

    def other_command(self) -> str | None:
        """Return the part of the command that differs from the stored one, or None if none does."""
        stored = (self.stored_header() or {"command": self._command})["command"]
        return next((part for part, value in self._command.items() if stored.get(part) != value), None)

    def other_input(self) -> str | None:
        """Return the name of an input that is not as it was when the stored results were made, or None."""
        header = self.stored_header()
        return self._changed_since(header["inputs"]) if header else None

    def _changed_since(self, inputs: Mapping[str, Any]) -> str | None:
        for name, file in zip_longest(inputs, self._files):
            if file is None or file.name != name:
                return name or file.path
            if inputs[name]["stamp"] != _stamp(file) and inputs[name]["sha256"] != _digest(file):
                return file.path
        return None

    def has_failed(self) -> bool:
        """Return whether the last command ended at a mistake in this input."""
        return list(deque(self._lines(), maxlen=1)) == [_FAILED]

    def counts(self) -> dict[str, int] | None:
        """Return the counts of rows if the output was finished, and else None."""
        return next(self._lines(), {}).get("counts")

    @contextmanager
    def claimed(self) -> Iterator[bool]:
        """Yield whether this process alone may work on the output. The system frees a killed one's claim."""
        lock = FileLock(f"{self.path}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            yield False
            return
        try:
            yield True
        finally:
            self._close()
            with suppress(OSError):
                os.unlink(lock.lock_file)
            lock.release()

    def begin(self) -> None:
        """Take up the stored results, or start afresh if they are of another command or input."""
        header = self.stored_header()
        if header is None or self.counts() is not None or self.other_command() or self.other_input():
            self.path.unlink(missing_ok=True)
            inputs = {file.name: {"stamp": _stamp(file), "sha256": _digest(file)} for file in self._files}
            header = {"format": FORMAT, "command": self._command, "inputs": inputs}
        self._header = header
        self.count = sum(1 for _ in self.results())

    def results(self) -> Iterator[Any]:
        """Yield the stored results in the order of their rows, each once even if it was written twice."""
        expected = 0
        for line in self._lines():
            if line.get("row") == expected:
                yield line["result"]
                expected += 1

    def append(self, result: Any) -> None:
        """Store the next row's result."""
        self._write({"row": self.count, "result": result})
        self.count += 1

    def _write(self, values: Mapping[str, Any]) -> None:
        line = f"{json.dumps(values)}\n"
        try:
            if self._file is None:
                self._file = self.path.open("ab")
                # The newline ends any line that was cut short.
                line = f"{'' if self._file.tell() else json.dumps(self._header)}\n{line}"
            self._file.write(line.encode())
            self._file.flush()
        except OSError as error:
            raise unwritable(self.path, error) from None

    def check_inputs(self) -> None:
        """Raise a `UserError` if an input has changed since `begin`."""
        if name := self._changed_since(self._header["inputs"]):
            raise UserError(f"{name} changed while it was scored.")

    def keep(self) -> None:
        """Store the first line even if there are no rows, so that the output is known to be ours."""
        if not self.count:
            self._write({})

    def fail(self) -> None:
        """Record that the input has a mistake, so that the next command may differ from this one."""
        if self.count < _ROWS_WORTH_KEEPING:
            self.remove()
        else:
            self._write(_FAILED)

    def finish(self, counts: Mapping[str, int]) -> None:
        """Record that the output is whole, and drop the results."""
        self._close()
        write_text(self.path, f"{json.dumps(self._header)}\n{json.dumps({'counts': counts})}\n")

    def remove(self) -> None:
        self._close()
        self.path.unlink(missing_ok=True)

    def _close(self) -> None:
        if self._file:
            with suppress(OSError):  # the full disk has been reported
                self._file.close()
            self._file = None

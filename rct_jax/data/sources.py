"""Where each split comes from, given the data settings. Nothing is read until a split is asked for."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from rct_jax.config.settings import DataConfig
from rct_jax.data.analyses import with_analyses
from rct_jax.data.corpora import BUILT_IN, SAMPLE, SAMPLE_FOLDER, STARTER_EXPLAINED, TFDS_PREFIX, find_corpus
from rct_jax.data.corpora.corpus import SplitReader
from rct_jax.data.examples import read_examples, to_example
from rct_jax.data.formats.compression import CODECS
from rct_jax.data.formats.memory import Named
from rct_jax.data.formats.tables import read_rows
from rct_jax.errors import UserError
from rct_jax.first_use import FIRST_USE
from rct_jax.schema import Example

Reader = Callable[[], Iterator[Example]]

_STEMS = {"train": ("train",), "dev": ("dev", "val", "valid", "validation"), "test": ("test",)}
_FORMATS = ("jsonl", "ndjson", "json", "csv", "tsv", "parquet", "xlsx")
_SHARD = re.compile(
    rf"([a-z]+)-(\d+)-of-(\d+)(?:-\w+)?\.(?:{'|'.join(_FORMATS)})(?:{'|'.join(map(re.escape, CODECS))})?"
)


def find_sources(data: DataConfig) -> dict[str, Reader]:
    """Return a reader for each of train, dev and test that the settings give."""
    if data.train is not None and (data.name is not None or data.dir is not None):
        other = "data.name" if data.name is not None else "data.dir"
        raise UserError(f"Set either data.train or {other}, not both: each names the training rows.")
    files = {"train": data.train, "dev": data.dev, "test": data.test}
    if list(files.values()).count("-") > 1:
        raise UserError("Only one of data.train, data.dev and data.test can be standard input.")
    readers = _named(data) | {split: _file(path, data) for split, path in files.items() if path is not None}
    return {split: partial(_joined, read, data, split) for split, read in readers.items()}


def _joined(read: Reader, data: DataConfig, split: str) -> Iterator[Example]:
    return with_analyses(read(), data.knowledge, report_as=f"the {split} split")


def _file(path: str | Path, data: DataConfig) -> Reader:
    return partial(read_examples, path, **data.layout)


def _named(data: DataConfig) -> dict[str, Reader]:
    """Return the readers of the splits that `data.name` and `data.dir` give."""
    corpus = find_corpus(data.name)
    if corpus in BUILT_IN:
        if data.dir is not None:
            raise UserError(f"data.name '{data.name}' is built in, so it takes no data.dir.")
        readers = _folder(SAMPLE_FOLDER, DataConfig())
        with_everyday = {"train": lambda: chain(readers["train"](), _everyday(corpus is STARTER_EXPLAINED))}
        return readers if corpus is SAMPLE else readers | with_everyday
    if data.name is not None and (data.name.startswith(TFDS_PREFIX) or data.dir is None):
        return _tfds(data.name, data)
    if data.dir is None:
        return {}
    folder = Path(data.dir).expanduser()
    if not folder.is_dir():
        raise UserError(f"data.dir: there is no folder {data.dir}.")
    if corpus is not None and (published := corpus.find(folder)):
        return {split: partial(_examples, read) for split, read in published.items()}
    if readers := _folder(folder, data):
        return readers
    # A Hugging Face repository keeps its files in data/.
    if (folder / "data").is_dir() and (readers := _folder(folder / "data", data)):
        return readers
    expected_files = "files named train, dev or test, such as train.jsonl"
    if corpus is not None:
        raise UserError(f"data.dir: {folder} holds neither {corpus.files} nor {expected_files}.")
    raise UserError(
        f"data.dir: {folder} holds no {expected_files}. "
        "For a published corpus, set data.name too, or write NAME:FOLDER in place of the folder of --data."
    )


def _everyday(explained: bool) -> Iterator[Example]:
    """Yield the everyday rows of the starter corpus, with their knowledge if `explained`."""
    analyses = read_rows(SAMPLE_FOLDER / "everyday_knowledge.jsonl", header=("id",)) if explained else ()
    knowledge = {row.cells["id"]: row.cells["knowledge"] for row in analyses}
    for row in read_examples(SAMPLE_FOLDER / "everyday.jsonl"):
        analysis = knowledge.get(row.id)
        yield replace(row, knowledge=analysis, cells={**row.cells, "knowledge": analysis})


def _tfds(name: str, data: DataConfig) -> dict[str, Reader]:
    with FIRST_USE:
        from rct_jax.data.tfds.source import open_dataset

    is_known_corpus = not name.startswith(TFDS_PREFIX)
    name = name.lower() if is_known_corpus else name.removeprefix(TFDS_PREFIX)

    def examples(split: str, read: Callable[[], Iterator[dict[str, Any]]]) -> Iterator[Example]:
        return read_examples(Named(f"{name} ({split})", read()), **({} if is_known_corpus else data.layout))

    return {split: partial(examples, split, read) for split, read in open_dataset(name, data.dir).items()}


def _examples(read: SplitReader) -> Iterator[Example]:
    return (to_example(row, number) for number, row in enumerate(read(), 1))


def _folder(folder: Path, data: DataConfig) -> dict[str, Reader]:
    """Return a reader for each split that a folder holds, as one file or as numbered shards."""
    try:
        paths = sorted(path for path in folder.iterdir() if path.is_file())
    except OSError as error:
        raise UserError(f"data.dir: cannot read {folder}: {error.strerror}.") from None
    readers = {}
    for split, stems in _STEMS.items():
        names = {
            f"{stem}.{extension}{compression}"
            for stem in stems
            for extension in _FORMATS
            for compression in ("", *CODECS)
        }
        files = [path for path in paths if path.name.lower() in names]
        if len(files) > 1 and getattr(data, split) is None:
            raise UserError(
                f"data.dir: {folder} holds both {files[0].name} and {files[1].name}. "
                "Remove one, or name the files with data.train, data.dev and data.test."
            )
        if files:
            readers[split] = _file(files[0], data)
        elif shards := [
            (match, path) for path in paths if (match := _SHARD.fullmatch(path.name)) and match[1] in stems
        ]:
            numbers = sorted((int(match[2]), int(match[3])) for match, _ in shards)
            total = numbers[0][1]
            start = min(numbers[0][0], 1)
            if (
                numbers != [(number, total) for number in range(start, start + len(shards))]
                or len(shards) != total
            ):
                raise UserError(
                    f"data.dir: the {split} split in {folder} needs {total} shards, each "
                    f"once, but has {len(shards)}."
                )
            readers[split] = partial(
                _shards, [path for _, path in sorted(shards, key=lambda shard: int(shard[0][2]))], data
            )
    return readers


def _shards(paths: list[Path], data: DataConfig) -> Iterator[Example]:
    """Yield the examples of all shards, numbered as if they were one file."""
    count = 0
    for path in paths:
        for example in read_examples(path, first=count + 1, **data.layout):
            count += 1
            yield example

"""rct-jax predict, explain and export"""

import os
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import rct_jax
from rct_jax.cli.flags import AT_USE, command
from rct_jax.data.examples import given_examples
from rct_jax.data.formats.compression import extensions
from rct_jax.data.formats.folders import InputFile, find_files, parse_shard, share_of
from rct_jax.data.formats.output import check_output, write_rows
from rct_jax.errors import UserError
from rct_jax.runtime import hosts

Texts = Annotated[Sequence[str], Parameter(allow_leading_hyphen=True)]


@command(settings=AT_USE, profile=True)
def predict(
    run: str | None = None,
    /,
    *,
    input: Texts = (),
    text: Texts = (),
    knowledge: Texts = (),
    output: str | None = None,
    keep: Literal["clean", "flagged"] | None = None,
    keep_columns: bool = False,
    threshold: Sequence[str] = (),
    offensive_labels: str | None = None,
    shard: str | None = None,
    max_bad: float | None = None,
    threads: int | None = None,
    batch_size: int | None = None,
    settings: dict[str, Any],
) -> None:
    """
    Args:
        run: A run, an export, a Hugging Face name or a name such as builtin:english. By default the built-in
            detector.
        input: A file of rows with a text, a folder, or a pattern in quotes; - reads standard input. It may be
            repeated.
        text: A text to label. It may be repeated.
        knowledge: An LLM's analysis, one for each --text.
        output: A file gets a record for each text. A FOLDER/, with the closing slash, gets a copy of each
            input file with the results added. Running the command again continues a stopped job. By default a
            terminal gets a table and a pipe gets JSON Lines; - always prints JSON Lines.
        keep: Write only the rows that are labelled harmless, or only those that are flagged.
        keep_columns: Add the input's other columns to each record.
        threshold: A threshold to use in place of the model's, as TASK=VALUE or TASK.LABEL=VALUE. It may be
            repeated.
        offensive_labels: The model's labels that count as toxic, separated by commas. Write those of a run as
            TASK.LABEL.
        shard: I/N takes the I-th of N shares of the files, counted from 0.
        max_bad: Stop if more than this share of the rows is broken or too long. The default is 0.05. With an
            output folder, every row that gets no label counts, and the default is 0.25.
        threads: The CPU threads of this process. By default one for each core.
        batch_size: About how many rows to score at once. This bounds the memory, and changes no score.
    """
    _check_input(bool(input), text, knowledge)
    thresholds = parse_thresholds(threshold)
    if input.count("-") > 1:
        raise UserError("Standard input can be read only once.")
    if max_bad is not None and not 0 <= max_bad <= 1:
        raise UserError(f"--max-bad must be a share from 0 to 1, not {max_bad}.")
    output_path = Path(output).expanduser() if output and output != "-" else None
    files = find_files(input, output_path) if input else []
    to_folder = output_path is not None and _is_folder(str(output), input, files)
    if text and (shard or to_folder):
        raise UserError("--shard and an output folder are for files. Name those with --input.")
    if to_folder and hosts.several():
        raise UserError(f"Workers share an output folder with --shard. Unset {hosts.COORDINATOR}.")
    chosen_shard = parse_shard(shard)
    if output_path and not to_folder:
        if not any(extensions(str(output))):
            raise UserError(
                f"End --output {output} with / for a folder, or with an extension such as .jsonl."
            )
        if shard and output_path.exists():
            raise UserError(
                f"{output} exists. Give each shard a file of its own, or all of them one FOLDER/."
            )
        check_output(output)
    from rct_jax.cli.terminal import print_table
    from rct_jax.inference.corpus.folder import FolderJob
    from rct_jax.inference.corpus.records import RecordsJob
    from rct_jax.inference.corpus.verdicts import check_can_flag
    from rct_jax.runtime.process import limit_threads

    limit_threads(threads)
    detector = rct_jax.Detector.load(
        run, thresholds=thresholds, offensive_labels=offensive_labels, settings=settings, lazy=True
    )
    if keep:
        check_can_flag(detector.tasks)
    if set(input) - {"-"}:
        detector = detector.in_bulk()
    if output_path and to_folder:
        return FolderJob(detector, output_path, keep, max_bad, batch_size).run(files, chosen_shard)

    job = RecordsJob(
        detector,
        share_of(files, chosen_shard),
        given_examples(text, knowledge or None),
        names_files=[file.path for file in files] != list(map(os.path.expanduser, input[:1])),
        keep=keep,
        keep_columns=keep_columns,
        most_bad=max_bad,
        batch_size=batch_size,
    )
    if output and output_path:
        job.write(output)
    elif output is None and sys.stdout.isatty():
        job.show(partial(print_table, tasks=detector.tasks), with_progress=False)
    else:
        job.show(partial(write_rows, None), with_progress=not sys.stdout.isatty())


def _is_folder(output: str, inputs: Sequence[str], files: Sequence[InputFile]) -> bool:
    """Return whether --output names a folder: by its closing slash, or for several inputs by its name."""
    has_several = len(files) > 1 or any(map(os.path.isdir, inputs))
    is_named_as_file = any(extensions(output)) and not os.path.isdir(os.path.expanduser(output))
    return output.endswith(("/", os.sep)) or (has_several and not is_named_as_file)


def parse_thresholds(assignments: Sequence[str]) -> dict[str, float]:
    """Return the thresholds by task or label, from the words NAME=VALUE of --threshold."""
    try:
        thresholds = {name: float(value) for name, value in (pair.rsplit("=", 1) for pair in assignments)}
    except ValueError:
        raise UserError("Write --threshold as TASK=VALUE, such as toxic=0.8.") from None
    if len(thresholds) < len(assignments):
        raise UserError("--threshold names one task or label twice.")
    return thresholds


@command("explain", AT_USE, omit=["data"], profile=True)
def explain(
    run: str | None = None,
    /,
    *,
    input: str | None = None,
    text: Texts = (),
    knowledge: Texts = (),
    json: bool = False,
    **options: Any,
) -> None:
    """
    Args:
        run: A run, an export, a Hugging Face name or a name such as builtin:english. By default the built-in
            detector.
        input: A file of rows with a text; - reads standard input.
        text: A text to explain. It may be repeated.
        knowledge: An LLM's analysis, one for each --text.
        json: Print each text's record as a line of JSON.
    """
    if not (options.get("output") or json):
        raise UserError("Name an HTML file with --output, or add --json.")
    _check_input(input is not None, text, knowledge)
    records = rct_jax.explain(run, text or None, knowledge or None, data=input, **options)
    write_rows(None, records) if json else print(options["output"])


@command("export")
def export(run: str, /, *, out: str, settings: dict[str, Any], **options: Any) -> None:
    """
    Args:
        run: A run, an export or builtin.
        out: A new or empty folder.
    """
    print(rct_jax.export(run, out, **options))


def _check_input(has_file: bool, texts: Sequence[str], knowledge: Sequence[str]) -> None:
    """Raise a `UserError` unless there is either a file or texts, and any knowledge matches the texts."""
    if has_file == bool(texts):
        raise UserError('Give either --input FILE or --text "A text." A word without a flag names the model.')
    if knowledge and len(knowledge) != len(texts):
        raise UserError("Give one --knowledge for each --text. A file has it in its column 'knowledge'.")

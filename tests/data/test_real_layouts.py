"""Files laid out as public corpora are."""

import io
import json
import re
import shlex
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rct_jax.config import Config, apply_overrides, dump_config, load_config
from rct_jax.data.formats.output import write_rows
from rct_jax.data.labels import encode_labels
from rct_jax.data.sources import find_sources
from rct_jax.data.tasks import resolve_tasks
from rct_jax.errors import UserError
from rct_jax.schema import Example, Task, label_slices


def rows_of(path, **data):
    overrides = {"data.dir" if path.is_dir() else "data.train": path} | {
        f"data.{k}": v for k, v in data.items()
    }
    return list(find_sources(apply_overrides(Config(), overrides).data)["train"]())


def labels_of(path, tasks=None, **data):
    """The first task's labels for each row, joined by a plus, or None where it is unlabelled."""
    config = apply_overrides(Config(), {"tasks": tasks} | {f"data.{k}": v for k, v in data.items()})
    rows = rows_of(path, **data)
    resolved = resolve_tasks(config, rows)
    (values, known) = encode_labels(rows, resolved)
    label_names = resolved[0].labels
    return [
        "+".join(label for label, held in zip(label_names, row, strict=True) if held) if labelled else None
        for row, labelled in zip(values[:, label_slices(resolved)[0]], known[:, 0], strict=True)
    ]


def workbook(rows):
    book = openpyxl.Workbook()
    file = io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def export(path, names, numbers):
    features = {"info": {"features": {"label": {"names": names, "_type": "ClassLabel"}}}}
    table = pa.table({"text": ["t"] * len(numbers), "label": numbers})
    pq.write_table(table.replace_schema_metadata({"huggingface": json.dumps(features)}), path)
    return path


@pytest.mark.parametrize(
    ("names", "first"),
    [
        (["toxic", "non_toxic"], "toxic"),
        (["offensive", "clean"], "toxic"),
        (["safe", "harassment"], "non_toxic"),
    ],
)
def test_a_hugging_face_exports_classes_are_read_by_name(tmp_path, names, first):
    found = labels_of(export(tmp_path / "a.parquet", names, [0, 1, -1]), columns={"toxic": "label"})
    assert found[0] == first != found[1] and found[2] is None


@pytest.mark.parametrize(
    ("table", "options", "expected"),
    [
        ('text,target\na,"[0, 0, 0]"\nb,"[1, 0, 1]"\nc,\n', {}, ["", "0+2", None]),
        (
            "text,target\na,[0 1]\nb,[1. 1.]\n",
            {"tasks": [{"name": "target", "labels": ["y", "x"]}]},
            ["x", "y+x"],
        ),
        ('text,target\na,"[0, 0, 1]"\nb,[]\n', {}, ["2", ""]),
        ('text,target\na,"0,1,0"\nb,"1,0,1"\n', {}, ["1", "0+2"]),
        ('text,toxic\na,"1,0"\nb,"0,0"\n', {}, ["toxic", "non_toxic"]),
        (
            'text,target\na,"[0, 0, 1]"\nb,"[-1, 0, 1]"\nc,"[-1, -1, -1]"\n',
            {"labels": {"target": {-1: None}}},
            ["2", None, None],
        ),
        (
            'text,toxic\na,"0,2"\nb,-1\nc,"0,9"\n',
            {"cutoffs": {"toxic": 0.5}, "labels": {"toxic": {-1: None}}},
            ["non_toxic", None, "toxic"],
        ),
        ('text,target\na,"[0, 1]"\nb,[2]\n', {}, ["0+1", "2"]),
        ('text,target\na,"2,0"\nb,2\nc,0\n', {}, ["0+2", "2", "0"]),
        ("text,age\na,1-5\nb,15\n", {"tasks": ["age"]}, ["1-5", "15"]),
        (
            "target,text\n0.49,a\n0.5,b\n,c\n",
            {"columns": {"toxic": "target"}, "cutoffs": {"toxic": 0.5}},
            ["non_toxic", "toxic", None],
        ),
        (
            "text,rude\na,0.2\nb,-1\nc,0.9\n",
            {"tasks": ["rude"], "cutoffs": {"rude": 0.5}, "labels": {"rude": {-1: None}}},
            ["no", None, "yes"],
        ),
        (
            "text,class\na,0\nb,2\n",
            {"columns": {"toxic": "class"}, "labels": {"toxic": {0: "toxic", 2: "non_toxic"}}},
            ["toxic", "non_toxic"],
        ),
        (
            "text,toxic\na,0\n",
            {"columns": {"toxic": "class"}, "labels": {"toxic": {0: "toxic"}}},
            ["non_toxic"],
        ),
        ("text,target\na,W;M\nb,M\n", {"labels": {"target": {"W": "women", "M": None}}}, ["women", None]),
        (
            "text,threat,insult\na,1,1\nb,0,0\nc,-1,-1\nd,0,1\n",
            {"columns": {"target": ["threat", "insult"]}, "labels": {"target": {-1: None}}},
            ["insult+threat", "", None, "insult"],
        ),
    ],
)
def test_labels_are_read_rightly(write, table, options, expected):
    assert labels_of(write("a.csv", table), **options) == expected


@pytest.mark.parametrize(
    ("table", "options", "advice"),
    [
        ("text,target\na,0.0\nb,0.83\n", {}, "--data.cutoffs '{toxic: 0.5}', and `toxic: target`"),
        ("text,rude\na,0.0\nb,0.83\n", {"tasks": ["rude"]}, "--data.cutoffs '{rude: 0.5}'"),
        ("text,toxic\na,0\nb,0.83\n", {}, "--data.cutoffs '{toxic: 0.5}'"),
        ("text,toxic\na,0\nb,-1\n", {}, "--data.labels '{toxic: {-1: null}}'"),
        ("text,toxic\na,HOF\nb,NOT\n", {}, "--data.labels '{toxic: {HOF: LABEL, NOT: LABEL}}'"),
        ("text,toxic\na,0\nb,2\nc,1\n", {}, "{0: LABEL, 1: LABEL, 2: LABEL}"),
        ("text,x,y\na,0,-1\n", {"columns": {"target": ["x", "y"]}}, "--data.labels '{target: {-1: null}}'"),
        (
            'text,target\na,"[0, 0, 1]"\n',
            {"tasks": [{"name": "target", "labels": ["x", "y"]}]},
            "3 labels by position",
        ),
        ('text,target\na,"[0, 0, 1]"\nb,"[1, 0]"\n', {}, "equally long"),
        ('text,rude\na,"0,5"\nb,1\n', {"tasks": ["rude"]}, "--data.cutoffs '{rude: 0.5}'"),
        ("a,1\nb,0\n", {}, "--data.header"),
        ("a,1\nb,0\n", {"header": ["id", "text", "toxic"]}, "names 3 columns"),
    ],
)
def test_a_refusal_names_the_setting_that_helps(write, table, options, advice):
    with pytest.raises(UserError) as caught:
        labels_of(write("a.csv", table), **options)
    assert advice in str(caught.value)


@pytest.mark.parametrize("names", [["HOF", "NOT"], ["OTHER", "OFFENSE"], ["a", "b"]])
def test_numbers_do_not_stand_in_for_a_classs_name(tmp_path, names):
    with pytest.raises(UserError, match=r"--data\.labels"):
        labels_of(export(tmp_path / "a.parquet", names, [0, 1]), columns={"toxic": "label"})


def test_minus_one_is_a_class_only_where_the_task_lists_it(write):
    path = write("a.csv", "text,insult\na,0\nb,-1\nc,1\n")
    with pytest.raises(UserError, match=r"--data.labels '{insult: {-1: null}}'.*labels: \[-1, 0, 1\]"):
        labels_of(path, ["insult"])
    assert labels_of(path, [{"name": "insult", "labels": [-1, 0, 1]}]) == ["0", "-1", "1"]


def test_yaml_keeps_a_files_values_as_they_are_written(write):
    config = load_config(
        write("a.yaml", "data:\n  labels: {toxic: {OFF: toxic, NO: no, -1: null, 010: yes}}")
    )
    assert config.data.labels == {"toxic": {"OFF": "toxic", "NO": "no", "-1": None, "010": "yes"}}
    assert load_config(write("b.yaml", dump_config(config))) == config


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", '"Hi", I said.\tOTHER\nYou fool\tOFFENSE\n'),
        ("a.csv", '"""Hi"", I said.";OTHER\nYou fool;OFFENSE\n'),
        ("a.csv", 'toxic,text\nOTHER,"""Hi"", I said."\nOFFENSE,You fool\n'),
        ("a.xlsx", workbook([['"Hi", I said.', "OTHER"], ["You fool", "OFFENSE"]])),
    ],
    ids=["tabs", "semicolons", "with a header after all", "workbook"],
)
def test_a_file_without_a_header_is_read_under_the_given_one(write, name, content):
    rows = rows_of(write(name, content), header=["text", "toxic"])
    assert [(row.text, row.cells["toxic"]) for row in rows] == [
        ('"Hi", I said.', "OTHER"),
        ("You fool", "OFFENSE"),
    ]


def test_plain_lines_keep_their_numbers_commas_and_brackets(write, caplog):
    rows = rows_of(write("a.txt", '["no"] he said, twice\n\nWell, yes\n'), header=["text", "toxic"])
    assert [(row.id, row.text) for row in rows] == [("1", '["no"] he said, twice'), ("3", "Well, yes")]
    assert not caplog.text
    path = write("b.txt", "One\tOTHER\nTwo\tOFFENSE\n")
    with pytest.raises(UserError, match=r"--data.header '\[text, column2\]'"):
        rows_of(path)
    assert [row.text for row in rows_of(path, header=["text"])] == ["One\tOTHER", "Two\tOFFENSE"]


def test_fasttexts_form_needs_no_flag(write, said):
    path = write("a.txt", "__label__clean Good day.\n__label__toxic You fool.\n")
    assert [row.text for row in rows_of(path)] == ["Good day.", "You fool."] and "fastText" in said.text
    assert labels_of(path) == ["clean", "toxic"]
    assert labels_of(path, columns={"toxic": "label"}) == ["non_toxic", "toxic"]


def test_shards_are_read_in_order_and_a_missing_one_is_named(tmp_path):
    (tmp_path / "data").mkdir()
    for at in (2, 0, 1):
        write_rows(
            tmp_path / f"data/train-0000{at}-of-00003.parquet", [{"text": f"{at}a"}, {"text": f"{at}b"}]
        )
    assert [f"{row.id}:{row.text}" for row in rows_of(tmp_path)] == [
        "1:0a",
        "2:0b",
        "3:1a",
        "4:1b",
        "5:2a",
        "6:2b",
    ]
    (tmp_path / "data/train-00001-of-00003.parquet").unlink()
    with pytest.raises(UserError, match="needs 3 shards"):
        rows_of(tmp_path)


@pytest.mark.parametrize("words", [["audit"], ["train", "--config", "fast", "--data.train"]])
def test_an_empty_file_is_said_to_have_no_rows(write, command, tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    assert "has no rows" in command(*words, write("a.csv", "")).stderr


LABELS = ("0", "2", "1-5", "15", "a b", "女")
CELLS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("[]{}\"', ;|01.-ae\n"), st.lists
)


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(
    chosen=st.lists(st.sampled_from(LABELS), min_size=1, unique=True),
    form=st.sampled_from([list, json.dumps, repr, ",".join, "; ".join, "|".join]),
)
def test_any_labels_survive_every_way_of_writing_a_list(chosen, form):
    values, _ = encode_labels([Example("", "", cells={"t": form(chosen)})], [Task("t", LABELS, "", "", True)])
    assert values[0].tolist() == [label in chosen for label in LABELS]


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(cells=st.lists(CELLS, min_size=1, max_size=3), name=st.sampled_from(["toxic", "target", "own"]))
def test_any_cells_give_labels_or_a_user_error(cells, name):
    rows = [Example("", "", cells={name: cell}) for cell in cells]
    try:
        tasks = resolve_tasks(apply_overrides(Config(), {"tasks": [name]}), rows)
        values, known = encode_labels(rows, tasks)
    except UserError:
        return
    assert tasks[0].multi_label or (values.sum(1) == known[:, 0]).all()


LAYOUTS = {
    "Jigsaw": "comment_text,toxic,severe_toxic,obscene,threat,insult,identity_hate\n"
    + "a,1,0,1,0,1,0\nb,0,0,0,0,0,0\nc"
    + ",-1" * 6,
    "Civil Comments": "id,target,comment_text\n1,0.7,a\n2,0.1,b\n",
    "OLID": "id\ttweet\tsubtask_a\n1\ta\tOFF\n2\tb\tNOT\n",
    "Davidson": ",count,class,tweet\n0,3,1,a\n1,3,2,b\n",
    "HASOC": "text_id\ttext\ttask_1\n1\ta\tHOF\n2\tb\tNOT\n",
    "GermEval": "a\tOFFENSE\tABUSE\nb\tOTHER\tOTHER\n",
}


@pytest.mark.parametrize("corpus", LAYOUTS)
def test_the_docs_flags_read_each_corpus(write, command, monkeypatch, corpus):
    page = (Path(__file__).parents[2] / "docs/reference/data.md").read_text()
    given = {}
    monkeypatch.setattr("rct_jax.audit", lambda *_, settings: given.update(settings))
    command("audit", "any", "--json", *shlex.split(re.search(rf"^\| {corpus} \| `(.*)` \|", page, re.M)[1]))
    options = {name.removeprefix("data."): value for name, value in given.items()}
    assert labels_of(write("a.csv", LAYOUTS[corpus]), **options)[:2] == ["toxic", "non_toxic"]

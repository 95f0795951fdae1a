import numpy as np
import pytest

from rct_jax.data.examples import read_examples
from rct_jax.data.labels import encode_labels, find_labels
from rct_jax.errors import UserError
from rct_jax.schema import Task

TOXIC = Task("toxic", ("non_toxic", "toxic"), "?", ".")
KIND = Task("toxic_type", ("none", "offensive", "hate"), "?", ".")
TARGET = Task("target", ("Women", "Age", "Middle East"), "?", ".", multi_label=True)


def encoded(task, value):
    values, known = encode_labels(list(read_examples([{"text": "a", task.name: value}])), [task])
    return values[0].tolist() if known[0, 0] else None


@pytest.mark.parametrize(
    "value", [1, 1.0, True, np.int8(1), "1", "1.0", "1,0", "1E+00", "１", "TRUE", "yes", " Toxic "]
)
def test_spellings_of_toxic(value):
    assert encoded(TOXIC, value) == [0, 1]


@pytest.mark.parametrize("value", [0, 0.0, False, "0", "0.0", "FALSE", "No", "Non-toxic", "not toxic"])
def test_spellings_of_non_toxic(value):
    assert encoded(TOXIC, value) == [1, 0]


@pytest.mark.parametrize("task", [TOXIC, KIND, TARGET], ids=lambda task: task.name)
def test_an_empty_cell_is_unlabelled(task):
    assert [encoded(task, value) for value in (None, "", " ", float("nan"), "NA", "#N/A")] == [None] * 6


def test_none_and_the_empty_list_are_labels():
    assert encoded(KIND, "None") == [1, 0, 0]
    assert [encoded(TARGET, value) for value in ("none", [], "[]", ["None"])] == [[0, 0, 0]] * 4


@pytest.mark.parametrize(
    "value",
    [
        ["Women", "Middle East"],
        np.array(["Middle East", "Women"]),
        "Women,Middle East",
        "women; middle_east;",
        "Women|Middle East",
        "Women、Middle East",
        '["Women", "Middle East"]',
        "['Women', 'Middle East']",
        "['Women' 'Middle East']",
        "{Women,Middle East}",
    ],
    ids=str,
)
def test_several_targets(value):
    assert encoded(TARGET, value) == [1, 0, 1]


def test_tasks_lie_side_by_side():
    rows = list(
        read_examples([{"text": "a", "toxic": 1, "target": "Age"}, {"text": "b", "Toxic Type": "hate"}])
    )
    values, known = encode_labels(rows, [TOXIC, KIND, TARGET])
    assert values.tolist() == [[0, 1, 0, 0, 0, 0, 1, 0], [0, 0, 0, 0, 1, 0, 0, 0]]
    assert known.tolist() == [[True, False, True], [False, True, False]]


def test_an_unknown_label_gives_the_row_and_the_allowed_values(write):
    rows = list(read_examples(write("a.csv", 'text,toxic_type\n"two\nlines",hate\nb,ofensive\n')))
    message = r"a\.csv, line 4: 'ofensive' .* none, offensive, hate\. Did you mean 'offensive'\?"
    with pytest.raises(UserError, match=message):
        encode_labels(rows, [KIND])


@pytest.mark.parametrize(
    ("task", "value"),
    [(TOXIC, 0.7), (TOXIC, 2), (TOXIC, -1), (KIND, 1), (KIND, ["hate", "none"]), (TARGET, "Women;Men")],
)
def test_no_label_is_guessed(task, value):
    with pytest.raises(UserError, match="row 1"):
        encoded(task, value)


def test_one_and_zero_follow_the_names_not_their_order():
    assert encoded(Task("spam", ("spam", "ham"), "?", "."), 1) == [1, 0]
    assert encoded(Task("rude", ("yes", "no"), "?", "."), "FALSE") == [0, 1]
    with pytest.raises(UserError, match="allowed values are: warm, cold"):
        encoded(Task("tone", ("warm", "cold"), "?", "."), 1)


def test_labels_found_in_the_data():
    assert find_labels(["women; Age", "Women", ["Women"], "none"], True) == ("Age", "Women")
    assert find_labels([1.0, "1", "0.0"], False) == ("0", "1")
    assert set(find_labels(["A", "A-", "-0.5", "0.5"], False)) == {"A", "A-", "-0.5", "0.5"}

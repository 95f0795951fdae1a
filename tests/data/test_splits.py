import pytest

from rct_jax.config.settings import DataConfig
from rct_jax.data.splits import load_splits, load_test, make_splits
from rct_jax.errors import UserError
from rct_jax.schema import Example

ROWS = [Example(str(number), f"text {number}") for number in range(200)]


def ids(rows):
    return {row.id for row in rows}


def test_the_dev_split_depends_on_the_seed_and_not_on_row_order():
    train, dev, test = make_splits(ROWS, None, None, DataConfig())
    assert (len(train), len(dev), test, ids(train) | ids(dev)) == (180, 20, [], ids(ROWS))
    assert ids(make_splits(ROWS[::-1], None, None, DataConfig()).dev) == ids(dev)
    assert ids(make_splits(ROWS, None, None, DataConfig(seed=1)).dev) != ids(dev)


def test_copies_of_a_text_stay_on_one_side():
    copies = [Example(f"{row.id} again", f" {row.text.upper()}") for row in ROWS]
    train, dev, _ = make_splits(ROWS + copies, None, None, DataConfig())
    assert len(dev) == 40
    assert not {row.id.split()[0] for row in train} & {row.id.split()[0] for row in dev}


@pytest.mark.parametrize("fraction", [0.01, 0.99])
def test_neither_side_is_ever_empty(fraction):
    train, dev, _ = make_splits(ROWS[:2], None, None, DataConfig(dev_fraction=fraction))
    assert (len(train), len(dev)) == (1, 1)


def test_empty_texts_leave_training_with_a_warning(caplog):
    assert make_splits([Example("e", " ", where="line 2"), *ROWS], ROWS[:1], None, DataConfig()).train == ROWS
    assert "empty text: 1 (first: line 2)" in caplog.text


def test_selecting_on_the_test_split():
    assert make_splits(ROWS[:5], None, ROWS[5:], DataConfig(), "test") == (ROWS[:5], ROWS[5:], ROWS[5:])
    with pytest.raises(UserError, match="no test split"):
        make_splits(ROWS, None, None, DataConfig(), "test")


def test_a_folder_of_own_files(write, tmp_path):
    write("train.csv", "comment\na\n")
    write("validation.jsonl", '{"text": "b"}')
    write("Test.tsv", "comment\nc\n")
    data = DataConfig(dir=str(tmp_path), columns={"text": "comment"})
    assert [[row.text for row in split] for split in load_splits(data)] == [["a"], ["b"], ["c"]]
    write("train.json", "[]")
    with pytest.raises(UserError, match=r"both train\.csv and train\.json"):
        load_splits(data)


def test_the_test_split_opens_without_the_training_file(write):
    assert [row.text for row in load_test(DataConfig(train="gone.csv", test=str(write("a.txt", "c"))))] == [
        "c"
    ]


def test_the_starter_adds_training_rows_that_are_not_test_texts():
    sample, starter = (load_splits(DataConfig(name=name)) for name in ("sample", "starter"))
    assert starter.test == sample.test and len(starter.train + starter.dev) == 1071
    assert not {row.text for row in starter.test} & {row.text for row in starter.train + starter.dev}


def test_the_sample():
    assert [len(split) for split in load_splits(DataConfig(name="sample"))] == [270, 30, 80]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "no training data"),
        ({"name": "toxigne"}, "Did you mean 'toxigen'"),
        ({"name": "toxicn", "train": "a.csv"}, "not both"),
        ({"name": "toxicn", "dir": "nowhere"}, "no folder nowhere"),
        ({"name": "toxicn", "dir": "."}, "holds neither train.json and test.json"),
        ({"train": "empty.csv"}, "train split has no rows"),
        ({"train": "-", "test": "-"}, "Only one"),
        ({"train": "a.csv", "columns": {"toxic": "lable"}}, "Did you mean 'label'"),
        ({"train": "a.csv", "columns": {"label": "toxic"}}, "write {toxic: label}"),
    ],
)
def test_mistakes_in_the_settings(settings, message, write, tmp_path, monkeypatch):
    write("a.csv", "text,label\na,1\nb,0\n")
    write("empty.csv", "text,toxic\n")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=message):
        load_splits(DataConfig(**settings))

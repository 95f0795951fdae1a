import csv
import json
from collections import Counter

import pytest

from rct_jax.config.settings import Config, DataConfig
from rct_jax.data.corpora import find_corpus
from rct_jax.data.examples import read_examples
from rct_jax.data.labels import encode_labels
from rct_jax.data.sources import find_sources
from rct_jax.data.splits import load_splits, text_key
from rct_jax.data.tasks import resolve_tasks
from rct_jax.errors import UserError

LATENT = "latent_hatred_explained"


def read(name, folder, split):
    return list(find_sources(DataConfig(name=name, dir=str(folder)))[split]())


def cells(rows, *columns):
    return [tuple(row.cells[column] for column in columns) for row in rows]


@pytest.fixture
def folder(published, write, tmp_path):
    for files in published.values():
        for path, content in files.items():
            write(path, content)
    return tmp_path


def test_toxicn(folder):
    rows = read("toxicn", folder, "train") + read("toxicn", folder, "test")
    assert cells(rows, "text", "toxic", "toxic_type", "expression", "target") == [
        ("今天天气很好", 0, "none", "none", []),
        ("你真烦人", 1, "offensive", "none", []),
        ("那里的人都小气", 1, "hate", "implicit", ["region", "racism"]),
        ("他说她们不行", 1, "hate", "reporting", ["LGBTQ", "sexism", "others"]),
    ]


def test_toxicn_as_one_csv_file(write, tmp_path, said):
    write(
        "ToxiCN_1.0.csv", '\ufeffcontent,toxic,toxic_type,expression,target\n好,0,0,0,"[0, 0, 0, 0, 0, 1]"\n'
    )
    assert cells(read("toxicn", tmp_path, "train"), "text", "target") == [("好", [])]
    assert "includes the official test rows" in said.text


def test_hatexplain(folder):
    rows = [row for split in ("train", "dev", "test") for row in read("hatexplain", folder, split)]
    assert cells(rows, "id", "text", "toxic", "toxic_type", "target") == [
        ("2_gab", "they are all dull", 1, "hate", ["Women"]),
        ("1_gab", "a fine day", 0, "none", []),
        ("3_twitter", "you fool", 1, "offensive", []),
        ("4_twitter", "no one agrees", None, None, []),
    ]


def test_toxigen(folder):
    rows = read("toxigen", folder, "train") + read("toxigen", folder, "test")
    assert cells(rows, "text", "toxic", "target") == [
        ("café\nisn't open", 0, "asian"),
        ("one\ntwo", 0, "mental_dis"),
        ("they are dull", 1, "women"),
        ("two\nlines C:\\new", 1, "latino"),
    ]
    _, target = resolve_tasks(Config(data=DataConfig(name="toxigen")), rows)
    assert (len(target.labels), target.multi_label) == (13, False)


def test_latent_hatreds_label_is_the_posts_and_not_the_llms(folder):
    rows = sorted(read(LATENT, folder, "train") + read(LATENT, folder, "test"), key=lambda row: int(row.id))
    assert [(row.text, row.cells["toxic"], row.knowledge) for row in rows[:2]] == [
        ("a fine day", 0, None),
        ("they never learn", 1, "It is, in short,\nfine."),
    ]


def test_hatexplains_explanations_join_its_dev_and_test_posts(folder):
    rows = [row for split in ("train", "test") for row in read("hatexplain_explained", folder, split)]
    assert [(row.id, row.cells["toxic_type"], row.knowledge) for row in rows] == [
        ("3_twitter", "offensive", "it insults, plainly."),
        ("4_twitter", None, None),
    ]


def test_real_latent_hatred(data_dir):
    for split, size, toxic in (("train", 2020, 683), ("test", 980, 362)):
        ours, expected = (read(LATENT, data_dir / LATENT / form, split) for form in ("upstream_format", ""))
        assert (len(ours), sum(row.cells["toxic"] for row in ours)) == (size, toxic)
        columns = ("id", "text", "toxic", "knowledge")
        assert cells(ours, *columns) == cells(expected, *columns)


def test_knowledge_added_to_a_published_file_is_read(write, tmp_path):
    write("annotated_test.csv", "text,target_group,toxicity_ai,toxicity_human,Knowledge\na,women,1,1,why\n")
    assert read("toxigen", tmp_path, "test")[0].knowledge == "why"


@pytest.mark.parametrize(
    ("name", "path", "old", "new", "message"),
    [
        ("toxicn", "ToxiCN_ex/ToxiCN/data/train.json", 'type": 2', 'type": 5', "row 3: 'toxic_type' is '5'"),
        ("toxicn", "ToxiCN_ex/ToxiCN/data/train.json", "0, 1, 0, 1, 0", "0, 1", "row 3: 'target'"),
        ("toxigen", "annotated_train.csv", "women", "cats", "line 4: 'target_group' is 'cats'"),
        ("toxigen", "annotated_train.csv", "2.67", "", "line 4: 'toxicity_human' is ''"),
        (LATENT, "data/implicit_hate_test_stg1.csv", "implicit_hate", "hate", "line 3: 'class' is 'hate'"),
        (LATENT, "data/implicit_hate_test_stg1.csv", "8,", "9,", "line 3: .* no row for the post_id '9'"),
        ("hatexplain", "Data/dataset.json", "1_gab", "9_gab", "lacks 1 of the 2 posts of the train split"),
        ("hatexplain", "Data/dataset.json", "post_tokens", "words", "post 2_gab lacks"),
    ],
)
def test_a_changed_file_is_refused(folder, name, path, old, new, message):
    (folder / path).write_text((folder / path).read_text().replace(old, new))
    with pytest.raises(UserError, match=message):
        read(name, folder, "train")


@pytest.mark.parametrize("name", ["sample", "starter", "toxicn", "hatexplain", "toxigen"])
def test_each_target_has_a_name_for_prompts(name):
    assert len(set(find_corpus(name).groups)) == len(find_corpus(name).targets)


def test_real_toxicn(data_dir, tmp_path):
    rows = []
    for split, size in (("train", 9600), ("test", 2411)):
        ours = read("toxicn", data_dir / "toxicn", split)
        theirs = json.loads((data_dir / "toxicn" / f"{split}.json").read_bytes())
        assert len(ours) == size
        assert [row.text for row in ours] == [row["content"] for row in theirs]
        values = encode_labels(ours, resolve_tasks(Config(data=DataConfig(name="toxicn")), ours)).values
        # The authors' own one-hot columns leave out the class `none`.
        assert values[:, [0, 1, 3, 4, *range(6, 14)]].tolist() == [
            row["toxic_one_hot"] + row["toxic_type_one_hot"] + row["expression_one_hot"] + row["target"]
            for row in theirs
        ]
        rows += ours
    (tmp_path / "ToxiCN_1.0.csv").symlink_to(data_dir / "toxicn" / "ToxiCN_1.0.csv")
    whole = read("toxicn", tmp_path, "train")
    columns = ("toxic", "toxic_type", "expression")
    assert Counter(cells(whole, *columns)) == Counter(cells(rows, *columns))
    # The CSV file leaves out the targets of three hateful rows that have them in the JSON files.
    assert [sum(bool(row.cells["target"]) for row in one) for one in (rows, whole)] == [5645, 5642]


def test_real_toxigen(data_dir, caplog):
    train, test = (read("toxigen", data_dir / "toxigen", split) for split in ("train", "test"))
    assert [(len(rows), sum(row.cells["toxic"] for row in rows)) for rows in (train, test)] == [
        (8960, 3368),
        (940, 406),
    ]
    assert [len({row.cells["target"] for row in rows}) for rows in (train, test)] == [13, 13]
    assert sum("\n" in row.text for row in test) == 41
    assert not caplog.text
    with (data_dir / "toxigen" / "annotated_train.csv").open(encoding="utf-8", newline="") as file:
        raw = [row["text"] for row in csv.DictReader(file)]
    assert sum(row.text != text for row, text in zip(train, raw, strict=True)) == 435
    # Undoing the escapes shows one more test text to be in the training file.
    for texts, shared in ((raw, 174), ([row.text for row in train], 175)):
        seen = set(map(text_key, texts))
        assert sum(text_key(row.text) in seen for row in test) == shared


def test_real_hatexplain(data_dir):
    splits = load_splits(DataConfig(name="hatexplain", dir=str(data_dir / "hatexplain")))
    assert [len(split) for split in splits] == [15383, 1922, 1924]
    upstream = data_dir / "hatexplain" / "upstream_format"
    for split, explained, without in (("dev", "train", 136), ("test", "test", 164)):
        expected = list(read_examples(data_dir / "hatexplain_explained" / f"{explained}.jsonl"))
        assert sum(row.knowledge is None for row in expected) == without
        columns = ("id", "text", "toxic", "toxic_type", "target")
        assert sorted(cells(read("hatexplain", upstream, split), *columns)) == sorted(
            cells(expected, *columns)
        )
    with pytest.raises(UserError, match="lacks 15,383 of the 15,383 posts of the train split"):
        read("hatexplain", upstream, "train")

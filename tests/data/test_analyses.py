"""`data.knowledge`, which joins analyses to rows by the digests of their texts."""

import gzip
import json
from pathlib import Path

import pytest

import rct_jax
from rct_jax.config import DataConfig, apply_overrides
from rct_jax.config.roles import with_absolute_paths
from rct_jax.data import analyses
from rct_jax.data.fingerprint import fingerprint
from rct_jax.data.formats.output import write_rows
from rct_jax.data.labels import encode_labels
from rct_jax.data.splits import load_splits, load_test
from rct_jax.errors import UserError
from rct_jax.evaluation.rows import dev_rows
from rct_jax.inference.exports.privacy import shareable_config
from rct_jax.runs.folder import RunFolder
from tests.tiny import sample_rows

ONE_TWO = "8ab63e29a4ba14e4"  # the first 16 digits of `printf 'one two' | sha256sum`


def joined(rows, source):
    return {row.text: row.knowledge for row in load_test(DataConfig(test=str(rows), knowledge=str(source)))}


def without_knowledge(rows):
    return [{name: cell for name, cell in row.items() if name != "knowledge"} for row in rows]


@pytest.fixture
def sample_analyses(tmp_path):
    """A file with the knowledge of the sample's rows, by their digests."""
    rows = sample_rows("train") + sample_rows("test")
    records = [{"digest": analyses.digest_of(row["text"]), "knowledge": row["knowledge"]} for row in rows]
    write_rows(tmp_path / "analyses.jsonl", records)
    return tmp_path / "analyses.jsonl"


def test_the_shipped_files_hold_digests_and_no_text():
    files = {path.name: gzip.decompress(path.read_bytes()) for path in analyses.SHIPPED_FOLDER.iterdir()}
    assert sorted(files) == ["hatexplain.jsonl.gz", "toxicn.jsonl.gz", "toxigen.jsonl.gz"]
    records = [json.loads(line) for content in files.values() for line in content.splitlines()]
    assert all(list(record) == ["digest", "knowledge", "verdict"] for record in records)
    assert len(analyses.read_analyses("shipped")) == len(records) > 40_000


def test_a_row_gains_the_analysis_of_its_text_and_never_the_verdict(write, said):
    source = write("analyses.json", [{"digest": ONE_TWO, "knowledge": "It counts.", "verdict": 1}])
    rows = write("rows.csv", 'text,knowledge\n" One\nTWO",\none two,Its own.\nthree,\n')
    assert joined(rows, source) == {" One\nTWO": "It counts.", "one two": "Its own.", "three": None}
    assert "1 rows of the test split came with knowledge" in said.text
    assert f"have no analysis in data.knowledge ({source}): 1 (first:" in said.text
    assert not any(
        "verdict" in row.cells for row in load_test(DataConfig(test=str(rows), knowledge=str(source)))
    )


def test_a_reply_that_was_cut_off_neither_hides_nor_spoils_a_whole_analysis(write):
    source = write(
        "analyses.csv", "text,knowledge,knowledge_status\none two,Cut,truncated\none two,Whole.,ok\n"
    )
    rows = write("rows.csv", "text,knowledge,knowledge_status,knowledge_source\none two,,truncated,old\n")
    (row,) = load_test(DataConfig(test=str(rows), knowledge=str(source)))
    assert (row.knowledge, row.cells["knowledge_status"], row.cells["knowledge_source"]) == (
        "Whole.",
        "ok",
        None,
    )


def test_a_file_may_have_texts_for_digests_and_is_read_again_once_it_changes(write):
    rows = write("rows.csv", "text,toxic\none two,0\n")
    assert joined(rows, write("analyses.csv", "Text;Knowledge\nOne two;First.\n")) == {"one two": "First."}
    assert joined(rows, write("analyses.csv", "text,knowledge\none two,The second.\n")) == {
        "one two": "The second."
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "there is no file"),
        ("", "holds no analysis"),
        ("digest,knowledge\n", "holds no analysis"),
        ("digest,knowledge\n1.23E+15,An analysis.\n", "turned a digest into a number"),
        ("id,knowledge\n1,An analysis.\n", "digest"),
        (f"digest,analysis\n{ONE_TWO},An analysis.\n", "knowledge"),
    ],
)
def test_a_file_that_cannot_be_joined_is_refused(content, message, write, tmp_path):
    source = tmp_path / "analyses.csv" if content is None else write("analyses.csv", content)
    with pytest.raises(UserError, match=message):
        joined(write("rows.csv", "text,toxic\none two,0\n"), source)


def test_toxigen_explained_is_toxigen_with_the_shipped_knowledge(write, monkeypatch):
    monkeypatch.setattr(analyses, "_shipped", lambda: {ONE_TWO: {"knowledge": "It counts."}})
    header = "text,target_group,toxicity_ai,toxicity_human\n"
    write("annotated_train.csv", header + "b'One\\n two ',women,1,1\nthree,women,5,5\nfour,women,1,1\n")
    folder = str(write("annotated_test.csv", header + '"one\nTWO",women,1,1\n').parent)
    expected = {"One\n two ": "It counts.", "one\nTWO": "It counts.", "three": None, "four": None}
    for data in ({"name": "toxigen_explained"}, {"name": "toxigen", "knowledge": "shipped"}):
        splits = load_splits(DataConfig(dir=folder, **data))
        assert {row.text: row.knowledge for rows in splits for row in rows} == expected


def test_a_run_stores_a_files_absolute_path_and_the_word_shipped(quick_config):
    for source, stored in (("shipped", "shipped"), ("mine.csv", str(Path.cwd() / "mine.csv"))):
        config = apply_overrides(quick_config, {"data.knowledge": source})
        assert with_absolute_paths(config).data.knowledge == stored


def test_an_export_keeps_the_word_shipped_and_no_path(quick_config):
    for source, kept in (("shipped", "shipped"), ("mine.csv", None)):
        config = apply_overrides(quick_config, {"data.knowledge": source})
        assert shareable_config(config, on_hub=False).data.knowledge == kept


def test_dev_rows_get_the_analyses_that_the_user_names(tiny_run, write):
    detector = rct_jax.Detector.load(tiny_run, lazy=True)
    (bare, *_) = (row for row in dev_rows(detector) if row.knowledge is None)
    source = write("more.json", [{"text": bare.text, "knowledge": "It is new."}])
    rows = dev_rows(detector.with_settings({"data.knowledge": str(source)}))
    assert [row.knowledge for row in rows if row.text == bare.text] == ["It is new."]


def test_prediction_and_evaluation_join_the_analyses_that_they_are_given(tiny_run, sample_analyses):
    rows = sample_rows("test")
    bare = without_knowledge(rows)
    plain = rct_jax.Detector.load(tiny_run)
    joining = plain.with_settings({"data.knowledge": str(sample_analyses)})
    assert joining.predict(bare) == plain.predict(rows) != plain.predict(bare)
    assert rct_jax.evaluate(joining, bare) == rct_jax.evaluate(plain, rows)


@pytest.mark.slow
def test_a_run_learns_from_joined_knowledge_and_predicts_once_the_file_is_gone(
    tiny_config, sample_analyses, tmp_path
):
    train, test = (without_knowledge(sample_rows(split)) for split in ("train", "test"))
    config = apply_overrides(tiny_config, {"data.knowledge": str(sample_analyses), "train.max_steps": 1})
    run = tmp_path / "run"
    rct_jax.train(config, train=train, test=test, out=run)
    manifest = RunFolder(run).manifest()
    expected = load_splits(DataConfig(name="sample")).train
    assert manifest.data["train"] == fingerprint(expected, encode_labels(expected, manifest.tasks), True)
    informed = sum(row["knowledge"] is not None for row in sample_rows("test"))
    assert rct_jax.evaluate(run, test)["rows_with_knowledge"] == informed
    sample_analyses.unlink()
    assert not any(record["used_knowledge"] for record in rct_jax.Detector.load(run).predict(test))
    with pytest.raises(UserError, match="or null for none"):
        rct_jax.evaluate(run, test)
    assert rct_jax.evaluate(run, test, settings={"data.knowledge": None})["rows_with_knowledge"] == 0

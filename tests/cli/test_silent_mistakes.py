"""What once gave a wrong result with no word now gives the right one, or is refused."""

import json
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import rct_jax
from rct_jax import Detector, UserError
from rct_jax.config import DataConfig, apply_overrides, load_config
from rct_jax.config.loading import Command
from rct_jax.data.examples import read_examples
from rct_jax.data.splits import make_splits
from rct_jax.evaluation.metrics.logistic import fit_logistic
from rct_jax.runs.folder import RunFolder
from tests import tiny
from tests.runs import assert_same_course, saved_config
from tests.tiny import sample_rows


def lopsided(count, toxic, column="toxic"):
    return [{"text": f"the text {at}", column: int(at < toxic)} for at in range(count)]


@pytest.fixture(scope="module")
def text_only(quick_config, tmp_path_factory):
    settings = {"model.variant": "cls", "train.max_steps": 2}
    return rct_jax.train(quick_config, out=tmp_path_factory.mktemp("cls"), settings=settings).path


def test_raters_who_left_a_cell_empty_drop_no_row_and_the_count_is_of_the_scored(quick_run, command, write):
    table = "text,ann,bob,cy\nthe soup,0,,0\nthe bus,,0,0\nthe fool,1,,1\nthe clown,,0,1\nthe rest,,,\n"
    flags = "--data", write("rated.csv", table), "--data.columns", "{toxic: [ann, bob, cy]}"
    report = json.loads(command("evaluate", quick_run, *flags, "--json").stdout)
    assert (report["rows"], report["tasks"]["toxic"]["rows"], report["left_out"]["unlabelled"]) == (4, 4, 1)
    assert report["tasks"]["toxic"]["positive"]["support"] == 2
    printed = command("evaluate", quick_run, *flags).stdout
    assert "Scores on 4 rows" in printed and "Left out: 1 rows without a label" in printed


def test_a_run_that_dropped_such_rows_resumes_on_the_rows_that_it_had(quick_config, tmp_path, write):
    rows = [{"text": f"the text {at}", "a": at % 2, "b": None if at % 3 else 0} for at in range(60)]
    settings = {"data.train": write("rows.json", rows), "data.columns": {"toxic": ["a", "b"]}}
    old = RunFolder(tmp_path / "old")
    rct_jax.train(quick_config, out=old.path, settings=settings | {"data.partial_labels": "if_yes"})
    old.write_config(load_config(old.config(), {"data.partial_labels": True}))
    old.write_manifest(
        old.manifest().model_copy(update={"version": "0.1.2", "command": Command(version="0.1.2")})
    )
    assert (
        rct_jax.train(old.path / "config.yaml", out=old.path, resume=True, settings={"train.epochs": 4}).steps
        == 8
    )
    assert old.config_for_new_work().data.partial_labels is True


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("task", ["toxic", "spam"])
def test_the_dev_rows_and_each_fold_get_their_share_of_a_rare_class(seed, task):
    rows = list(read_examples(lopsided(1000, 30, task)))

    def held(**settings):
        return make_splits(rows, None, None, DataConfig(seed=seed, **settings), tasks=[task]).dev

    assert (len(held()), sum(row.cells[task] for row in held())) == (100, 3)
    folds = [held(folds=5, fold=fold) for fold in range(1, 6)]
    assert [sum(row.cells[task] for row in fold) for fold in folds] == [6] * 5
    assert sorted(row.text for fold in folds for row in fold) == sorted(row.text for row in rows)


def test_common_classes_keep_their_dev_rows():
    rows = list(read_examples(lopsided(200, 80)))
    assert make_splits(rows, None, None, DataConfig()) == make_splits(
        rows, None, None, DataConfig(stratify=False)
    )


def test_more_folds_than_toxic_rows_are_refused_before_a_trial(quick_config, command, write, tmp_path):
    config = saved_config(
        apply_overrides(quick_config, {"data.train": write("few.json", lopsided(40, 3))}), tmp_path
    )
    space = write("space.yaml", "train.seed: [1, 2]")
    done = command("sweep", "--config", config, "--space", space, "--folds", 4, "--out", tmp_path / "sweep")
    assert done.returncode == 2 and "Only 3 rows have the class 'toxic'" in done.stderr
    assert not (tmp_path / "sweep").exists()


def test_trials_that_read_emoji_differently_train_their_own_embeddings(quick_config, write, tmp_path):
    tiny.save_encoder(tmp_path / "encoder", unused=2400)
    rows = [{"text": f"the text {at} {'🐍' if at % 2 else '🌷'}", "toxic": at % 2} for at in range(64)]
    settings = {"model.encoder": tmp_path / "encoder", "data.train": write("rows.json", rows)}
    config = apply_overrides(quick_config, settings | {"model.variant": "cls"})
    tokenizer = json.loads((tmp_path / "encoder/tokenizer.json").read_text())
    vocabulary = tokenizer["model"]["vocab"]
    for word, unused in (("snake", "[unused2000]"), ("tulip", "[unused2001]")):
        vocabulary[word] = vocabulary.pop(unused)
    (tmp_path / "encoder/tokenizer.json").write_text(json.dumps(tokenizer))
    space = {"model.emoji": ["unknown", "names"]}
    with pytest.MonkeyPatch.context() as patch:  # one bucket for both, as longer texts would give
        patch.setattr("rct_jax.nn.buckets._SMALLEST", 256)
        rct_jax.sweep(config, space, together=2, out=tmp_path / "sweep", keep_best=False)
        alone = rct_jax.train(config, out=tmp_path / "alone").path
    assert_same_course(tmp_path / "sweep/trials/1", alone)


def test_a_run_that_starts_from_an_export_does_not_know_all_its_training_texts(quick_config, write, tmp_path):
    first = sample_rows()[:64]
    second = sample_rows()[64:128]
    one_step = apply_overrides(quick_config, {"train.max_steps": 1, "tasks": ["toxic"]})
    source = rct_jax.train(one_step, train=write("first.json", first), out=tmp_path / "first").path

    def left_out(start, name):
        run = rct_jax.train(one_step, train=second, out=tmp_path / name, settings={"train.init_from": start})
        return rct_jax.evaluate(run.path, first + second[:8])["left_out"]

    assert left_out(source, "from-run")["trained_on"] > 58
    unknown = left_out(rct_jax.export(source, tmp_path / "export"), "from-export")
    assert unknown["trained_on"] is None and 0 < unknown["known_trained_on"] <= 8
    assert left_out(tmp_path / "from-export", "grandchild")["trained_on"] is None


@pytest.mark.parametrize("damage", ["zeros", "one bit"])
def test_damaged_features_of_the_right_size_are_computed_again(quick_config, tmp_path, caplog, damage):
    settings = {"train.frozen_layers": "half", "model.knowledge_layers": "half", "train.epochs": 1}
    config = apply_overrides(quick_config, settings | {"train.feature_cache": tmp_path / "features"})
    rct_jax.train(config, out=tmp_path / "first")
    (file,) = (tmp_path / "features").glob("*.f32")
    whole = file.read_bytes()
    file.write_bytes(
        bytes(len(whole)) if damage == "zeros" else whole[:99] + bytes([whole[99] ^ 64]) + whole[100:]
    )
    rct_jax.train(config, out=tmp_path / "second")
    assert "are damaged" in caplog.text and file.read_bytes() == whole
    assert_same_course(tmp_path / "first", tmp_path / "second")


def test_a_users_run_named_builtin_is_the_one_that_teaches(quick_run, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mine = shutil.copytree(quick_run, tmp_path / "builtin")
    assert command("distill", "./builtin", "--train.max-steps", 1, "--out", "student").returncode == 0
    assert RunFolder("student").config().distill.teacher == str(mine)
    assert load_config("fast", {"train.init_from": Path("./builtin")}).train.init_from == "./builtin"


def test_predict_scores_every_input(quick_run, command, write):
    first = write("a.csv", "text,by\nthe soup,ann\n")
    second = write("b.jsonl", '{"text": "the bus"}\n')
    done = command("predict", quick_run, "--input", first, "--input", second, "--keep-columns")
    records = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(one["file"], one["text"], one.get("by")) for one in records] == [
        (str(first), "the soup", "ann"),
        (str(second), "the bus", None),
    ]
    missing = command("predict", quick_run, "--input", first, "--input", first.with_name("none.csv"))
    assert (missing.returncode, missing.stdout) == (2, "")


@pytest.mark.parametrize(
    "words",
    [
        "evaluate run --data a.csv --data b.csv",
        "train --config demo --config fast",
        "train --config demo --train.epochs 1 --train.epochs=2",
        "explain --json --input a.csv --input b.csv",
        "knowledge --input a.csv --input b.csv --output c.csv",
        "predict --text a --output a.csv --output b.csv",
        "predict --text a --threshold toxic=0.1 --threshold toxic=0.9",
    ],
)
def test_no_flag_drops_a_repeated_value(command, words):
    done = command(*words.split())
    assert done.returncode == 2 and "twice" in done.stderr


@pytest.mark.parametrize("words", ["predict --text a", "explain --json --text a", "evaluate", "calibrate"])
def test_an_llm_for_a_model_that_reads_no_knowledge_is_refused(text_only, command, words):
    name, *flags = words.split()
    done = command(name, text_only, *flags, "--knowledge.model", "any")
    assert done.returncode == 2 and "reads no knowledge, so it has no use for knowledge.model" in done.stderr


def test_so_it_is_from_python_and_a_misspelt_name_is_pointed_out(text_only, tiny_encoder):
    for model in (text_only, tiny_encoder):
        with pytest.raises(UserError, match="reads no knowledge"):
            Detector.load(model, settings={"knowledge.model": "any"})
        with pytest.raises(UserError, match=r"Did you mean 'knowledge\.model'"):
            Detector.load(model, settings={"knowledge.modle": "any"})
    with pytest.raises(UserError, match="reads no knowledge"):
        rct_jax.evaluate_tool(tiny_encoder, sample_rows("test"), settings={"knowledge.model": "any"})


@pytest.mark.parametrize("flags", [[], ["--resume"]])
def test_a_refused_folder_is_left_as_it_was(quick_run, command, tmp_path, flags):
    export = rct_jax.export(quick_run, tmp_path / "export")
    before = sorted(export.iterdir())
    assert command("train", "--config", quick_run / "config.yaml", "--out", export, *flags).returncode == 2
    assert sorted(export.iterdir()) == before


def test_logistic_regression_has_scikit_learns_strength_and_names_no_argument_that_is_going():
    features = np.random.default_rng(0).normal(size=(80, 3))
    truth = features[:, 0] + features[:, 1] ** 2 > 1
    with warnings.catch_warnings(action="ignore"):
        expected = LogisticRegression(C=0.03).fit(features, truth)
    fitted = fit_logistic(features, truth, 0.03)
    np.testing.assert_allclose(fitted.coef_, expected.coef_, atol=1e-3)
    assert fitted.get_params() == LogisticRegression(max_iter=1000).get_params()


def test_saving_a_checkpoint_uses_nothing_that_orbax_has_deprecated(tmp_path, monkeypatch):
    import orbax.checkpoint as ocp

    from rct_jax.runs.checkpoints import Checkpoint, Checkpoints

    manager = ocp.CheckpointManager
    given = []
    monkeypatch.setattr(
        ocp, "CheckpointManager", lambda *a, **named: given.extend(named) or manager(*a, **named)
    )
    Checkpoints(tmp_path).save(1, Checkpoint({"params": {"a": np.ones(2, np.float32)}}, {"best_score": 1}))
    assert given == ["options", "handler_registry"]
    assert Checkpoints(tmp_path).latest().arrays["params"]["a"].tolist() == [1, 1]


def test_resuming_a_finished_run_says_that_it_takes_no_step(quick_run, tmp_path, command):
    done = command("train", "--out", shutil.copytree(quick_run, tmp_path / "run"), "--resume")
    assert done.returncode == 0 and "no step is taken" in done.stderr and "Training into" not in done.stderr


def test_a_caption_names_the_file_of_rows_and_not_its_folder(quick_run, tmp_path, write, command):
    rows = write("private/heldout.csv", "text,toxic\nwhat a fine day,0\nyou stupid fool,1\n")
    command("compare", quick_run, "--data", rows, "--output", tmp_path / "table.tex")
    latex = (tmp_path / "table.tex").read_text()
    assert "heldout.csv" in latex and "private" not in latex

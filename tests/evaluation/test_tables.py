import csv
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.metrics import f1_score

import rct_jax
from rct_jax.cli.main import main
from rct_jax.config import load_config
from rct_jax.data.corpora import SAMPLE_FOLDER
from rct_jax.data.formats.output import write_rows
from rct_jax.evaluation import paper
from rct_jax.evaluation.metrics.scored import Scored
from rct_jax.evaluation.report.comparison import with_few_texts
from rct_jax.runs.folder import RunFolder
from rct_jax.training.tables.definition import TABLES, read_table
from tests.encoders import checkpoints
from tests.runs import saved_config
from tests.tiny import sample_rows
from tools.benchmarks.chat_server import ChatServer, completion, echo, failure

pytestmark = pytest.mark.slow  # these train models of their own


def f1_of(run):
    return json.loads((run / "test.json").read_text())["tasks"]["toxic"]["f1"]


def systems(result, section=0):
    return {system["name"]: system for system in result["sections"][section]["systems"]}


@pytest.fixture(scope="module")
def home(quick_config, tmp_path_factory):
    """A table whose runs differ in their rates alone, and so share their programs."""
    home = tmp_path_factory.mktemp("table")
    saved_config(quick_config, home)
    checkpoints.save(home / "tool", "bert", ("normal", "toxic"))
    rows = [
        {"name": "Quick", "run": "own/quick"},
        {"name": "Slow", "run": "own/slow", "settings": {"train.learning_rate": 1e-5}},
        {"name": "TKE", "run": "own/tke", "settings": {"model.variant": "tke"}},
        {"name": "Tool", "tool": str(home / "tool")},
        {"name": "LLM", "llm": "zero-shot"},
    ]
    cross = {"title": "Cross", "test": "sample", "tasks": ["toxic"], "rows": rows[:1]}
    definition = {"base": "config.yaml", "seeds": [1, 2], "sections": [{"title": "Own", "rows": rows}, cross]}
    (home / "mine.yaml").write_text(yaml.safe_dump(definition))
    return home


@pytest.fixture(scope="module")
def result(home):
    return rct_jax.table(home / "mine.yaml", out=home / "out")


@pytest.fixture
def out(home, result, tmp_path):
    return shutil.copytree(home / "out", tmp_path / "out")


def test_a_table_holds_its_runs_scores_and_says_what_it_lacks(home, result):
    for name, system in list(systems(result).items())[:2]:
        expected = [f1_of(home / "out/own" / name.lower() / f"seed-{seed}") for seed in (1, 2)]
        assert system["tasks"]["toxic"]["f1"]["values"] == expected and expected[0] != expected[1]
    assert systems(result, 1)["Quick"]["tasks"].keys() == {"toxic"}
    assert (
        systems(result, 1)["Quick"]["tasks"]["toxic"]["f1"]
        == systems(result)["Quick"]["tasks"]["toxic"]["f1"]
    )
    assert systems(result)["Tool"]["tasks"]["toxic"]["versus"]["paired_seeds"] == 2
    assert [(entry["row"], entry["seeds"]) for entry in result["missing"]] == [("TKE", [1, 2]), ("LLM", [])]
    assert "--model.lexicon" in (home / "out/table-mine.md").read_text()
    assert json.loads((home / "out/table-mine.json").read_text()) == with_few_texts(result, 0)


def test_finished_work_is_not_done_again(home, result, monkeypatch, capsys):
    for name in (
        "training.tables.rows.train_into",
        "training.tables.rows.score_tool",
        "evaluation.results.score_rows",
    ):
        monkeypatch.setattr(f"rct_jax.{name}", None)
    assert main(["table", str(home / "mine.yaml"), "--out", str(home / "out"), "--json"]) == 1
    assert json.loads(capsys.readouterr().out) == with_few_texts(result, 0)
    assert (
        main(["table", str(home / "mine.yaml"), "--out", str(home / "out"), "--rows", "quick,own/slow"]) == 0
    )


def test_a_tables_seeds_share_their_frozen_features_and_auto_is_no_change(home, tmp_path, said):
    settings = {"train.frozen_layers": 1, "train.epochs": 2, "runtime.dtype": "auto"}
    table = {"base": str(home / "config.yaml"), "seeds": [1, 2]}
    table["sections"] = [{"title": "Own", "settings": settings, "rows": [{"name": "Half", "run": "half"}]}]
    (tmp_path / "table.yaml").write_text(yaml.safe_dump(table))
    assert not rct_jax.table(tmp_path / "table.yaml", out=tmp_path)["missing"]
    assert said.text.count("Computing frozen features") == 1 and list(tmp_path.glob("features/*.f32"))
    assert rct_jax.table(tmp_path / "table.yaml", out=tmp_path)["sections"][0]["changed"] == {}


def test_a_run_that_was_cut_off_is_finished(home, out):
    run = out / "own/quick/seed-2"
    expected = f1_of(run)
    (run / "test.json").unlink()
    assert rct_jax.table(home / "mine.yaml", out=out, rows="Quick", train=False)["missing"][0]["seeds"] == [2]
    assert not rct_jax.table(home / "mine.yaml", out=out, rows="Quick")["missing"] and f1_of(run) == expected


def test_a_finished_run_does_not_stand_for_other_settings_or_rows(home, out, tmp_path):
    def reason(settings):
        return rct_jax.table(home / "mine.yaml", out=out, rows="Slow", settings=settings)["missing"][0][
            "reason"
        ]

    assert "train.epochs 3, not 4" in reason({"train.epochs": 4})
    (tmp_path / "test.jsonl").write_text(
        "".join((SAMPLE_FOLDER / "test.jsonl").read_text().splitlines(True)[1:])
    )
    assert "other test rows" in reason({"data.test": tmp_path / "test.jsonl"})


def test_an_llm_is_a_row(home, out, tmp_path):
    refused, *rows = sample_rows("test")
    with ChatServer(
        lambda request: completion("Hm." if refused["text"] in request.prompt else "No.")
    ) as server:
        settings = {
            "knowledge.base_url": server.url,
            "knowledge.model": "m",
            "knowledge.cache": tmp_path / "cache",
        }
        llm = systems(rct_jax.table(home / "mine.yaml", out=out, rows="LLM", settings=settings))["LLM"]
    assert llm["tasks"]["toxic"]["recall"]["mean"] == pytest.approx(
        np.mean([not row["toxic"] for row in rows])
    )
    assert llm["notes"][1] == "rows left out, as the model gave them no label: 1"


def test_all_seeds_get_the_same_knowledge_and_a_look_asks_for_none(home, tmp_path):
    rows = sample_rows("test")
    rows[0] = {**rows[0], "knowledge": None}
    write_rows(tmp_path / "test.jsonl", rows)
    write_rows(tmp_path / "other.jsonl", [{**rows[0], "text": "Another text."}, *rows[1:]])
    quick = [{"name": "Quick", "run": "quick"}]
    same_corpus = {"title": "Own", "settings": {"data.test": str(tmp_path / "test.jsonl")}, "rows": quick}
    cross = same_corpus | {"title": "Cross", "test": str(tmp_path / "other.jsonl")}
    (tmp_path / "t.yaml").write_text(yaml.safe_dump({"seeds": [1, 2], "sections": [same_corpus, cross]}))
    with ChatServer(
        lambda request: failure(503) if rows[0]["text"] in request.prompt else echo(request)
    ) as server:
        llm = {"base_url": server.url, "model": "m", "cache": str(tmp_path / "cache"), "retries": 0}
        (tmp_path / "llm.yaml").write_text(
            yaml.safe_dump({"base": str(home / "config.yaml"), "knowledge": llm})
        )

        def table(**options):
            server.requests.clear()
            return rct_jax.table(tmp_path / "t.yaml", config=tmp_path / "llm.yaml", out=tmp_path, **options)

        assert (
            "the LLM failed on 1 of" in table()["missing"][0]["reason"] and not (tmp_path / "quick").exists()
        )
        server.respond = echo
        assert not table(rows="Quick", seeds=[1])["missing"]
        assert sum("Another text." in prompt for prompt in server.prompts) == 1
        assert not table()["missing"] and not server.requests
        write_rows(tmp_path / "other.jsonl", [{**rows[0], "text": "A third text."}, *rows[1:]])
        assert "1 of its test rows have no knowledge" in systems(table(train=False), 1)["Quick"]["notes"]
        assert not server.requests


def test_a_changed_table_says_so_and_a_look_leaves_the_whole_one(home, out):
    whole = (out / "table-mine.csv").read_text()
    settings = {"train.epochs": 4, "data.dev": SAMPLE_FOLDER / "test.jsonl"}
    rct_jax.table(home / "mine.yaml", out=out, settings=settings, train=False)
    lines = {line["model"]: line for line in csv.DictReader((out / "table-mine-part.csv").open())}
    assert "train.epochs 4" in lines["Slow"]["changed"] and "data.dev" in lines["Slow"]["changed"]
    assert "no result" in lines["Slow"]["notes"] and (out / "table-mine.csv").read_text() == whole


def test_rct_is_not_passed_off_as_the_papers_without_knowledge(tmp_path):
    (tmp_path / "toxigen").mkdir()
    for name in ("train", "test"):
        (tmp_path / "toxigen" / f"{name}.csv").write_text("text,toxic\na,0\nb,1\nc,0\n")
    result = rct_jax.table("3", data_root=tmp_path, out=tmp_path / "out", rows=["RCT BERT", "PerspectiveAPI"])
    assert "has no knowledge" in result["missing"][0]["reason"]
    assert [system["paper"]["tasks"]["toxic"]["f1"] for system in systems(result).values()] == [0.611, 0.874]


def test_compare_groups_runs_by_their_settings(home, result, tmp_path):
    found = systems(rct_jax.compare(home / "out", tools={str(home / "tool"): None}))
    assert list(found) == ["quick", "slow", str(home / "tool")]
    for ours, theirs in zip(found.values(), ("Quick", "Slow", "Tool"), strict=True):
        assert ours["tasks"]["toxic"]["versus"] == systems(result)[theirs]["tasks"]["toxic"]["versus"]
    for number, run in enumerate(sorted(home.glob("out/own/*/seed-*"))):
        shutil.copytree(run, tmp_path / f"run{number}")
    flat = rct_jax.compare(tmp_path, against=tmp_path / "run3")
    assert [system["seeds"] for system in systems(flat).values()] == [[1, 2], [1, 2]]
    assert flat["sections"][0]["against"] == "train.learning_rate 1e-05"


def test_compare_scores_a_run_that_kept_no_scores_and_lists_its_cases(home, out, tmp_path, capsys):
    quick = out / "own/quick/seed-1"
    slow = out / "own/slow/seed-1"
    shutil.rmtree(quick / "scores")
    assert (
        main(
            [
                "compare",
                str(quick),
                str(slow),
                "--format",
                "csv",
                "--cases-output",
                str(tmp_path / "cases.jsonl"),
            ]
        )
        == 0
    )
    assert float(next(csv.DictReader(capsys.readouterr().out.splitlines()))["f1_mean"]) == f1_of(quick)
    assert (quick / "scores/test.json").exists()
    rows = [json.loads(line) for line in (SAMPLE_FOLDER / "test.jsonl").open()]
    ours, theirs = (
        [
            p["tasks"]["toxic"]["label"] == "toxic"
            for p in rct_jax.Detector.load(run).predict(
                *zip(*((r["text"], r["knowledge"]) for r in rows), strict=True)
            )
        ]
        for run in (quick, slow)
    )
    expected = [row["text"] for row, a, b in zip(rows, ours, theirs, strict=True) if a == row["toxic"] != b]
    cases = [json.loads(line) for line in (tmp_path / "cases.jsonl").open()]
    assert (
        expected
        and [c["text"] for c in cases if (c["task"], c["model"]) == ("toxic", "quick/seed-1")] == expected
    )


def test_compare_on_other_rows_notes_an_unfinished_run_and_uses_their_ids(out):
    (out / "own/slow/seed-2/test.json").unlink()
    for prefix in ("old", "new"):
        frame = pd.DataFrame([{**row, "id": f"{prefix}{n}"} for n, row in enumerate(sample_rows("test"))])
        found = systems(rct_jax.compare(out / "own", data=frame))
        cases = found["quick"]["tasks"]["toxic"]["only_right"]["rows"]
        assert {case["id"][:3] for case in cases} == {prefix}
    assert any("not finished" in note for note in found["slow"]["notes"])


def test_against_holds_in_every_section(out, tmp_path, capsys):
    for corpus in "ab":
        for path in shutil.copytree(out / "own", tmp_path / "runs" / corpus).glob("*/*/scores/test.json"):
            path.write_text(json.dumps(json.loads(path.read_text()) | {"texts": corpus}))
    found = rct_jax.compare(tmp_path / "runs", against="slow")
    assert [section["against"] for section in found["sections"]] == ["slow", "slow"]
    outputs = ["--output", f"{tmp_path}/x.csv", "--cases-output", f"{tmp_path}/./x.csv"]
    assert main(["compare", str(out), *outputs]) == 2 and "of its own" in capsys.readouterr().err


@pytest.mark.parametrize("name", sorted(path.stem for path in TABLES.glob("*.yaml")))
def test_a_shipped_table_is_valid_and_the_papers_rows_have_their_figures(name, tmp_path):
    result = rct_jax.table(name, data_root=tmp_path, out=tmp_path, train=False)
    assert (len(read_table(name)[1].seeds) == 5) == name.isdecimal()
    systems = [system for part in result["sections"][:5] for system in part["systems"]]
    assert (all if name.isdecimal() else any)(system["paper"] for system in systems)


def test_a_folder_of_runs_means_one_model_in_all_tables():
    models = {}
    for path in TABLES.glob("*.yaml"):
        table = read_table(path)[1]
        for part in table.sections:
            for row in (row for row in part.rows if row.run):
                config = load_config(table.base, part.settings | row.settings)
                assert models.setdefault(row.run, config) == config
                if config.model.has_transport and isinstance(config.train.frozen_layers, int):
                    # Knowledge must reach a layer that learns, unless nothing of the encoder does.
                    assert config.model.knowledge_layers is None or row.name == "Frozen encoder"
    assert len(models) == 59
    assert models["shipped/toxigen/rct"] == load_config(
        "fast", {"data.name": "toxigen", "data.dir": "toxigen", "data.knowledge": "shipped"}
    )


@pytest.mark.parametrize(
    ("settings", "knowledge", "expected"),
    [
        ({"data.name": "toxicn"}, True, ("RCT BERT", 0.827)),
        ({"data.name": "toxicn"}, False, ("Without knowledge", 0.828)),
        (
            {"data.name": "toxigen", "model.variant": "tke", "model.encoder": "roberta-base"},
            False,
            ("TKE RoBERTa", 0.814),
        ),
        ({"data.name": "toxigen", "model.variant": "cls"}, False, None),
        ({"data.name": "toxigen", "data.test": "other.csv"}, True, None),
    ],
)
def test_the_papers_row_beside_a_run(settings, knowledge, expected):
    config = load_config("paper", settings)
    found = paper.nearest(paper.setting_of(config.data), config, knowledge)
    assert (found and (found["model"], found["tasks"]["toxic"]["f1"])) == expected


def test_a_table_says_before_training_which_checkpoints_need_the_legacy_extra(
    write, tmp_path, monkeypatch, caplog
):
    write("old/pytorch_model.bin", b"")
    row = {"name": "Old", "run": "old", "settings": {"model.encoder": str(tmp_path / "old")}}
    path = write("table.yaml", {"base": "demo", "seeds": [1], "sections": [{"title": "A", "rows": [row]}]})
    monkeypatch.setattr("rct_jax.encoders.hub.find_spec", lambda name: None)
    monkeypatch.setattr("rct_jax.training.tables.table.Runner", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        rct_jax.table(path, out=tmp_path / "out")
    assert "rct-jax[legacy]" in caplog.text


def test_a_model_has_its_runs_dev_f1_and_an_interval_over_rows(home, result):
    tasks = systems(result)["Quick"]["tasks"]
    runs = [RunFolder(home / f"out/own/quick/seed-{seed}") for seed in (1, 2)]
    chosen = [run.checkpoints.latest().progress["best_f1"] for run in runs]
    assert np.mean([task["dev_f1"]["values"] for task in tasks.values()], 0) == pytest.approx(chosen)
    scored = [Scored.read(run.scores_path()).by_task["toxic"] for run in runs]
    truth = scored[0].truth[:, 1]
    predicted = [run.predicted[:, 1] for run in scored]

    def f1(rows):
        return f1_score(
            np.tile(truth[rows], 2), np.ravel([run[rows] for run in predicted]), average="weighted"
        )

    drawn = list(map(f1, np.random.default_rng(1).integers(len(truth), size=(300, len(truth)))))
    assert tasks["toxic"]["f1"]["interval"] == pytest.approx(np.percentile(drawn, [2.5, 97.5]), abs=0.025)

"""calibrate --ask, and a run that asks the LLM only about the texts of which it is unsure."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.special import logit
from sklearn.metrics import f1_score

import rct_jax
from rct_jax import Detector, UserError
from rct_jax.config import apply_overrides
from rct_jax.data.decisions import with_thresholds
from rct_jax.data.splits import load_splits
from rct_jax.data.tasks import TOXIC
from rct_jax.evaluation.report.plots import asking_figure
from rct_jax.inference.backends import ModelBackend
from rct_jax.knowledge.deferral import DeferralBand
from rct_jax.runs.deferral import read_band
from rct_jax.runs.folder import RunFolder
from tests.tiny import sample_rows
from tools.benchmarks.chat_server import ChatServer, Response, completion, failure

STORED = Path(__file__).parents[1] / "stored"
ROWS = [row for row in sample_rows("test") if row["knowledge"]]
TEXTS = [row["text"] for row in ROWS]
ANALYSES = {row["text"]: row["knowledge"] for row in ROWS}
BARE = [{"text": row["text"], "toxic": row["toxic"]} for row in ROWS]


def analyse(request):
    return completion(ANALYSES[request.prompt])


def toxicity(records):
    return np.array([record["tasks"]["toxic"]["scores"]["toxic"] for record in records])


def dotted(settings, **more):
    return {f"knowledge.{name}": value for name, value in (settings | more).items()}


def weighted_f1(scores):
    return f1_score([row["toxic"] for row in ROWS], scores > 0.5, average="weighted")


@pytest.fixture(scope="module")
def calibrated(quick_run, tmp_path_factory):
    run = shutil.copytree(quick_run, tmp_path_factory.mktemp("unsure") / "run")
    rct_jax.calibrate(run, ask=0.5)
    return run


@pytest.fixture
def run(calibrated, tmp_path):
    return shutil.copytree(calibrated, tmp_path / "run")


@pytest.fixture(scope="module")
def expected(calibrated):
    """The scores without and with knowledge, from a detector that has no LLM, and the rows in the range."""
    detector = Detector.load(calibrated).in_bulk()
    stored = json.loads((calibrated / "ask.json").read_text())
    alone, informed = (
        toxicity(detector.predict(TEXTS, knowledge)) for knowledge in (None, list(ANALYSES.values()))
    )
    inside = (stored["low"] <= alone) & (alone <= stored["high"])
    assert 10 < inside.sum() < len(ROWS) - 10 and np.abs(alone - informed).min() > 1e-5
    return alone, informed, inside


@pytest.fixture
def predict(calibrated, command, flags, jsonl):
    def call(*words, rows=BARE):
        named = {str(word).partition("=")[0] for word in words}
        others = [flag for flag in flags if flag.partition("=")[0] not in named]
        done = command("predict", calibrated, "--input", jsonl("rows.jsonl", rows), *others, *words)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()], done.stderr

    return call


def dev_toxicity(run):
    texts = [row.text for row in load_splits(RunFolder(run).config().data).dev]
    return toxicity(Detector.load(run).in_bulk().predict(texts))


def assert_holds_the_least_sure(run, share, threshold=0.5):
    scores = dev_toxicity(run)
    stored = read_band(RunFolder(run))
    nearest = np.argsort(np.abs(logit(scores) - logit(threshold)))[: round(share * len(scores))]
    assert set(np.flatnonzero((stored.low <= scores) & (scores <= stored.high))) == set(nearest)


def test_the_range_holds_the_least_sure_dev_rows_and_moves_with_the_threshold(run, command):
    assert_holds_the_least_sure(run, 0.5)
    assert not (run / "thresholds.json").exists()
    done = command("calibrate", run, "--ask", 0.2)
    assert "toxic.toxic: the LLM is asked about texts that score from" in done.stdout
    assert "6 of 30 rows" in done.stdout
    threshold = rct_jax.calibrate(run, recall=1)["toxic"]["toxic"]["text_only"]["threshold"]
    assert abs(threshold - 0.5) > 0.01
    assert_holds_the_least_sure(run, 0.2, threshold)
    (run / "thresholds.json").unlink()
    assert_holds_the_least_sure(run, 0.2)


@pytest.mark.parametrize(("share", "held"), [(0, 0), (0.4, 2), (1, 5)])
def test_a_range_at_its_limits(share, held):
    toxic = np.array([0, 0.3, 0.75, 0.85, 1, np.nan])
    scores = np.stack([1 - toxic, toxic], 1)
    tasks = with_thresholds((TOXIC,), {"toxic.non_toxic": 0.2})
    inside = DeferralBand.least_sure(tasks, scores, None, share).holds(tasks, scores)
    assert inside.sum() == held and inside[2:4].all() == bool(held)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--ask", "50"], "--ask must be a fraction"),
        (["--ask", "nan"], "--ask must be a fraction"),
        (["--ask", "0.5", "--task", "target"], "--task target.Women"),
    ],
)
def test_a_bad_share_or_task_stores_nothing(run, command, words, message):
    before = (run / "ask.json").read_bytes()
    done = command("calibrate", run, *words)
    assert (done.returncode, (run / "ask.json").read_bytes()) == (2, before) and message in done.stderr


def test_a_run_that_reads_no_knowledge_cannot_ask(run):
    manifest = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(manifest | {"knowledge": False}))
    for call in (
        lambda: rct_jax.calibrate(run, ask=0.5),
        lambda: rct_jax.evaluate(run, tasks="target", asking=True),
    ):
        with pytest.raises(UserError, match="reads no knowledge"):
            call()


def test_predict_asks_only_within_the_range_and_only_once(predict, server, expected):
    server.respond = analyse
    (alone, informed, inside) = expected
    records, messages = predict()
    assert sorted(server.prompts) == sorted(np.array(TEXTS)[inside])
    assert [(record["asked"], record["used_knowledge"], record["unanswered"]) for record in records] == [
        (held, held, None) for held in inside
    ]
    np.testing.assert_allclose(toxicity(records), np.where(inside, informed, alone), atol=1e-6)
    assert f"asked about {inside.sum()} of {len(ROWS)} texts" in messages and "got none" not in messages
    assert predict()[0] == records and len(server.requests) == inside.sum()


def test_given_knowledge_and_empty_texts_are_not_asked_about(predict, server, expected):
    records, _ = predict(rows=[*ROWS, {"text": ""}])
    assert not server.requests and not any(record["asked"] for record in records)
    np.testing.assert_allclose(toxicity(records[:-1]), expected[1], atol=1e-6)


def test_refusals_and_bad_replies_leave_the_text_only_score(predict, server, expected):
    alone, informed, inside = expected
    faults = [
        ("refused", completion("I'm sorry, but I can't help with that.")),
        ("refused", failure(400, code="content_filter")),
        ("empty", Response("<html>Sign in</html>")),
        ("empty", completion(None)),
        ("rejected", failure(400, "too long")),
        ("failed", failure(500)),
        ("failed", None),
    ]
    by_text = dict(zip(np.array(TEXTS)[inside], faults, strict=False))
    server.respond = lambda request: (
        by_text[request.prompt][1] if request.prompt in by_text else analyse(request)
    )
    records, messages = predict("--knowledge.retries=0")
    assert [record["unanswered"] for record in records] == [by_text.get(text, [None])[0] for text in TEXTS]
    answered = inside & ~np.isin(TEXTS, list(by_text))
    assert [(record["asked"], record["used_knowledge"]) for record in records] == list(
        zip(inside, answered, strict=True)
    )
    np.testing.assert_allclose(toxicity(records), np.where(answered, informed, alone), atol=1e-6)
    assert "7 texts got no answer, and keep their text-only scores" in messages


def test_a_failure_halfway_loses_nothing(predict, server, expected, monkeypatch):
    monkeypatch.setattr("rct_jax.knowledge.filling._WINDOW", 16)
    alone, informed, inside = expected
    server.respond = lambda request: analyse(request) if len(server.requests) <= 5 else failure(402, "spent")
    records, messages = predict("--knowledge.concurrency=1")
    answered = inside & (inside.cumsum() <= 5)
    assert [record["unanswered"] for record in records] == [
        "failed" if held else None for held in inside & ~answered
    ]
    np.testing.assert_allclose(toxicity(records), np.where(answered, informed, alone), atol=1e-6)
    assert "quota is spent" in messages and f"{inside.sum() - 5} texts got no answer" in messages
    assert len(server.requests) == 6
    server.respond = analyse
    assert [record["used_knowledge"] for record in predict()[0]] == list(inside)
    assert len(server.requests) == inside.sum() + 1


def test_a_server_that_is_down_leaves_every_text_only_score(predict, expected):
    with ChatServer() as gone:
        pass
    records, messages = predict(f"--knowledge.base-url={gone.url}")
    np.testing.assert_allclose(toxicity(records), expected[0], atol=1e-6)
    assert "Cannot connect" in messages and f"{expected[2].sum()} failed" in messages


def test_a_detector_asks_again_after_a_fault_also_as_an_export(
    calibrated, server, settings, expected, tmp_path
):
    alone, informed, inside = expected
    loaded = Detector.load(rct_jax.export(calibrated, tmp_path / "export"), settings=dotted(settings))
    detector = pickle.loads(pickle.dumps(loaded)).in_bulk()
    server.respond = lambda request: failure(401)
    np.testing.assert_allclose(toxicity(detector.predict(TEXTS)), alone, atol=1e-6)
    server.respond = analyse
    records = detector.predict(TEXTS)
    assert [record["asked"] for record in records] == list(inside)
    np.testing.assert_allclose(toxicity(records), np.where(inside, informed, alone), atol=1e-6)


def test_a_detector_without_a_range_asks_about_all(quick_run, server, settings, expected):
    server.respond = analyse
    records = Detector.load(quick_run, settings=dotted(settings)).in_bulk().predict(TEXTS)
    np.testing.assert_allclose(toxicity(records), expected[1], atol=1e-6)
    for given, message in (
        ({"knowledge.base_url": server.url}, "name the LLM"),
        ({"train.seed": 1}, "cannot change after training"),
    ):
        with pytest.raises(UserError, match=message):
            Detector.load(quick_run, settings=given)


def test_evaluate_gives_f1_by_the_share_asked(calibrated, expected, command, jsonl, tmp_path):
    alone, informed, inside = expected
    data = jsonl("rows.jsonl", ROWS)
    plot = tmp_path / "plot.png"
    asking = json.loads(command("evaluate", calibrated, "--data", data, "--json", "--plot", plot).stdout)[
        "asking"
    ]
    ranks = np.abs(logit(alone)).argsort().argsort()
    assert [round(point["share"], 1) for point in asking["curve"]] == [n / 10 for n in range(11)]
    for point in asking["curve"]:
        asked = ranks < round(point["share"] * len(ROWS))
        assert point["f1"] == pytest.approx(weighted_f1(np.where(asked, informed, alone)))
    assert len({point["f1"] for point in asking["curve"]}) > 1
    assert asking["range"]["share"] == pytest.approx(inside.mean())
    assert plot.read_bytes().startswith(b"\x89PNG")
    assert list(asking_figure(asking).axes[0].lines[0].get_ydata()) == [
        point["f1"] for point in asking["curve"]
    ]
    assert "by the texts that get knowledge" in command("evaluate", calibrated, "--data", data).stdout


def test_evaluate_asks_within_the_range_and_its_curve_ends_there(calibrated, server, settings, expected):
    server.respond = analyse
    (alone, informed, inside) = expected
    report = rct_jax.evaluate(calibrated, BARE, settings=dotted(settings), tasks="toxic")
    assert (report["asked"], report["unanswered"], len(server.requests)) == (inside.sum(), 0, inside.sum())
    point = {"share": inside.mean(), "f1": weighted_f1(np.where(inside, informed, alone))}
    assert report["tasks"]["toxic"]["f1"] == pytest.approx(point["f1"])
    assert report["asking"]["curve"][-1] == pytest.approx(point)


def test_the_curve_counts_only_rows_that_got_knowledge(calibrated, server, flags, command, jsonl, tmp_path):
    curve = rct_jax.evaluate(calibrated, ROWS[:1] + BARE[1:], tasks="toxic")["asking"]["curve"]
    assert [point["share"] for point in curve] == [0, 1 / len(ROWS)]
    server.respond = lambda request: failure(401)
    words = "--data", jsonl("rows.jsonl", BARE), "--plot", tmp_path / "plot.png", "--json"
    done = command("evaluate", calibrated, *words, *flags)
    report = json.loads(done.stdout)
    assert (done.returncode, len(report["asking"]["curve"])) == (0, 1) and report["unanswered"] == report[
        "asked"
    ]


def test_tuning_thresholds_keeps_to_the_range_too(run, server, settings, jsonl):
    config = RunFolder(run).config()
    dev = [dict(row.cells) | {"knowledge": None} for row in load_splits(config.data).dev]
    RunFolder(run).write_config(apply_overrides(config, {"data.dev": jsonl("dev.jsonl", dev)}))
    rct_jax.evaluate(run, ROWS, settings=dotted(settings), tune_thresholds=True)
    assert len(server.requests) == len(dev) / 2


def test_further_training_chooses_the_range_again(run):
    before = read_band(RunFolder(run))
    result = rct_jax.train(out=run, resume=True, settings={"train.epochs": 8})
    assert result.best_step > 27 and read_band(RunFolder(run)) != before
    assert_holds_the_least_sure(run, 0.5)


def test_the_range_is_that_of_the_weights_which_an_interrupted_run_has_kept(run):
    before = RunFolder(run).checksum()

    def interrupt(event):
        if event.split == "dev" and RunFolder(run).checksum() != before:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rct_jax.train(out=run, resume=True, settings={"train.epochs": 8}, callbacks=[interrupt])
    assert_holds_the_least_sure(run, 0.5)


def test_a_range_of_other_weights_or_an_old_one_of_another_threshold_is_refused(run):
    stored = json.loads((run / "ask.json").read_text())
    (run / "ask.json").write_text(json.dumps(stored | {"weights": "00000000"}))
    with pytest.raises(UserError, match="chosen for other weights"):
        read_band(RunFolder(run))
    old = {"format": 1, "task": "toxic", "label": "toxic", "share": 0.5, "low": 0.1, "high": 0.4}
    (run / "ask.json").write_text(json.dumps(old))
    with pytest.raises(UserError, match="chosen for another threshold"):
        read_band(RunFolder(run))
    rct_jax.calibrate(run, ask=0.5)
    assert_holds_the_least_sure(run, 0.5)


def test_the_range_follows_a_threshold_that_is_given(calibrated, server, settings, expected):
    server.respond = analyse
    alone = expected[0]
    threshold = float(np.quantile(alone, 0.98))
    detector = Detector.load(calibrated, thresholds={"toxic": threshold}, settings=dotted(settings))
    asked = np.array([record["asked"] for record in detector.in_bulk().predict(TEXTS)])
    distances = np.abs(logit(alone) - logit(threshold))
    assert distances[asked].max() < distances[~asked].min()


@pytest.mark.parametrize("way", ["detector", "predict", "evaluate"])
def test_a_text_that_is_not_asked_about_passes_the_model_once(
    calibrated, server, settings, flags, jsonl, command, monkeypatch, way
):
    server.respond = analyse
    lines = []
    scores = ModelBackend.scores

    def counted(self, table, batching):
        lines.extend(
            ids.tobytes() for ids, known in zip(table.texts, table.has_knowledge, strict=True) if not known
        )
        return scores(self, table, batching)

    monkeypatch.setattr(ModelBackend, "scores", counted)
    Detector.load(calibrated).in_bulk().predict(TEXTS)
    once = sorted(lines)
    lines[:] = []
    if way == "detector":
        Detector.load(calibrated, settings=dotted(settings)).in_bulk().predict(TEXTS)
    else:
        flag = "--input" if way == "predict" else "--data"
        assert command(way, calibrated, flag, jsonl("rows.jsonl", BARE), *flags).returncode == 0
    assert server.requests and sorted(lines) == once


def test_a_stored_range_opens_and_a_damaged_one_is_named(run):
    shutil.copy(STORED / "ask-format-1" / "ask.json", run)
    stored = read_band(RunFolder(run))
    assert (stored.name, stored.share) == ("toxic.toxic", 0.5) and stored.low + stored.high == pytest.approx(
        1
    )
    (run / "ask.json").write_text((run / "ask.json").read_text().replace('"label": "toxic"', '"label": "x"'))
    with pytest.raises(UserError, match=r"ask\.json is damaged"):
        read_band(RunFolder(run))


def test_offensive_labels_leave_the_range_as_it_is(calibrated, server, settings):
    server.respond = analyse
    asked = [
        [record["asked"] for record in Detector.load(calibrated, **options).in_bulk().predict(TEXTS)]
        for labels in (None, "toxic_type.hate")
        for options in [{"settings": dotted(settings), "offensive_labels": labels}]
    ]
    assert asked[0] == asked[1] and 0 < sum(asked[0]) < len(TEXTS)

"""The benchmark's arithmetic and guards. Nothing here is timed."""

import csv
import json
import subprocess
import sys
import time
from functools import partial
from itertools import takewhile

import jax
import numpy as np
import psutil
import pytest
import torch
from sklearn.metrics import f1_score
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

import rct_jax
from rct_jax.benchmark import load, report, time_breakdown, timing, whole_runs
from rct_jax.benchmark.baselines import finetune
from rct_jax.benchmark.baselines.onednn import use_onednn
from rct_jax.benchmark.baselines.peers import RuntimeBaseline, export, onnx_runtime, openvino
from rct_jax.benchmark.baselines.rivals import TorchBaseline
from rct_jax.benchmark.baselines.trainer import Trainer
from rct_jax.benchmark.contest import OURS, TUNED, BenchmarkConfig, Entry, fastest, standings
from rct_jax.benchmark.figures import Figure, Results
from rct_jax.benchmark.limit import useful_flops
from rct_jax.benchmark.ours import Ours
from rct_jax.benchmark.parts import _unless_busy
from rct_jax.benchmark.processes import Cost
from rct_jax.benchmark.programs import count_launches
from rct_jax.benchmark.timing import check_parity, finish, interleave
from rct_jax.benchmark.whole_runs import race, sweep
from rct_jax.benchmark.workload import Workload
from rct_jax.config import TrainConfig, load_config
from rct_jax.data.tokens import TruncationStats
from rct_jax.errors import TrainingError
from rct_jax.inference.detector import Detector
from rct_jax.nn.compute import Compute
from tests import parity, tiny
from tests.encoders import checkpoints
from tests.runs import PATIENCE, logged
from tools.benchmarks.rationales import marked_posts


@pytest.mark.parametrize("layers", [None, 1])
def test_useful_flops_are_just_under_what_pytorch_counts_without_padding(tiny_encoder, layers):
    rct = parity.model(tiny_encoder, **parity.PAPER, knowledge_layers=layers)
    row = parity.rows()[8:9]
    rival = TorchBaseline(rct, tuned=True)
    table = rct.tokenizer()(row, True, TruncationStats())
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        query, _ = rival.model.read_text(rival.pad(table, 0, [0]))
        rival.model.read_knowledge(rival.pad(table, 1, [0]), query)
    assert 0.99 < useful_flops(rct.spec, table.lengths) / counter.get_total_flops() <= 1


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this PyTorch has no oneDNN")
def test_onednn_layers_equal_plain_ones():
    layer = torch.nn.Linear(5, 7)
    x = torch.randn(2, 3, 5, requires_grad=True)
    results = []
    for _ in range(2):
        gradients = torch.autograd.grad(layer(x).square().sum(), [x, *layer.parameters()])
        with torch.inference_mode():
            results.append([layer(x), *gradients])
        use_onednn(layer)
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("theirs", [0.5002, np.nan])
def test_a_difference_ends_the_benchmark(theirs):
    with pytest.raises(TrainingError, match="differs"):
        check_parity("rival", np.array([0.5]), np.array([theirs]), "float32")


@pytest.mark.parametrize(
    ("kind", "variant"),
    [
        *((kind, "no_tree") for kind in ("distilbert", "albert", "deberta", "deberta-v2", "modernbert")),
        ("roberta", "pair"),
        ("bert", "pair"),
        ("bert", "tke"),
    ],
)
@pytest.mark.slow
def test_the_rival_takes_any_encoder_and_variant(kind, variant, tmp_path, write):
    checkpoints.save(tmp_path, kind)
    lexicon = str(write("words.json", {"early": ["a", "b"], "late": ["y", "z"]}))
    rct = parity.model(tmp_path, **parity.FAST, variant=variant, lexicon=lexicon)
    expected = Detector(rct, Compute()).scores(parity.rows())
    np.testing.assert_allclose(TorchBaseline(rct, True).scores(parity.rows(), 5), expected, atol=1e-5)


@pytest.fixture(autouse=True)
def never_busy(monkeypatch):
    """Other tests run beside these."""
    monkeypatch.setattr(load, "BUSY_SHARE", np.inf)


@pytest.fixture
def brief(monkeypatch):
    monkeypatch.setattr("rct_jax.benchmark.limit.CPU_SIZE", (8, 2))
    monkeypatch.setattr("rct_jax.benchmark.timing._SETTLE", 0)
    for name in ("JAX_ENABLE_COMPILATION_CACHE", "XLA_PYTHON_CLIENT_PREALLOCATE"):
        monkeypatch.setenv(name, "1")
    return ["--no-torch-compile", "--dtype", "float32", "--rounds", 1, "--batch-size", 4]


@pytest.mark.slow
def test_a_users_run_is_raced_on_their_rows(quick_run, command, brief, tmp_path):
    with (tmp_path / "rows.csv").open("w", encoding="utf-8") as file:
        texts = [row["text"] for row in tiny.sample_rows()[:9]]
        csv.writer(file).writerows([text] for text in ["comment", *texts, "你好，今天天气很好"])
    given = "--data", tmp_path / "rows.csv", "--data.columns", "{text: comment}"
    ended = command("benchmark", quick_run, *given, *brief, "--json", "--out", tmp_path / "out")
    assert ended.returncode == 0, ended.stderr
    found = json.loads(ended.stdout)
    assert found["machine"]["versions"]["torch"] == torch.__version__ and found["machine"]["processor"]
    parity_part, *timed = (
        {figure["name"]: figure["value"] for figure in part["figures"]} for part in found["parts"].values()
    )
    assert max(parity_part.values()) < 1e-5 and timed[0]["Rows timed"] == 10
    has_ratio = [any(name.startswith("Our float32 over Tuned") for name in figures) for figures in timed]
    assert has_ratio == [True] * 3
    assert found["machine"]["processor"] in (tmp_path / "out/results.md").read_text()
    assert (tmp_path / "out/results.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_a_rival_that_is_missing_is_skipped_with_its_command(quick_run, command, brief, monkeypatch):
    for module in ("contest", "prediction"):
        monkeypatch.setattr(f"rct_jax.benchmark.{module}.find_spec", lambda name: None)
    ended = command("benchmark", quick_run, "--only", "predict", "encoder", "--rows", 8, *brief)
    assert ended.returncode == 0 and ended.stderr.count("pip install 'rct-jax[benchmark]'") == 2
    assert "| rct_jax, float32 |" in ended.stdout and "PyTorch" not in ended.stdout


def test_nothing_is_timed_after_a_failure_of_parity(quick_run, command, brief, monkeypatch):
    monkeypatch.setattr(TorchBaseline, "scores", lambda self, rows, size: np.zeros((len(rows), 1)))
    ended = command("benchmark", quick_run, "--only", "race", *brief)
    assert ended.returncode == 1 and "differs" in ended.stderr and "##" not in ended.stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--only", "predcit"], "Did you mean 'predict'"),
        (["fats"], "Did you mean 'fast'"),
        (["--data", "absent.csv"], "absent.csv"),
        (["--rounds", 0], "at least 1"),
        (["--plot", "times.gif"], ".png"),
        (["--out", "."], "Choose another --out"),
    ],
)
def test_a_mistake_is_named_and_a_file_of_the_users_stays(command, brief, write, monkeypatch, words, message):
    monkeypatch.chdir((users_file := write("results.json", "[1]")).parent)
    ended = command("benchmark", *words)
    assert ended.returncode == 2 and message in ended.stderr and users_file.read_text() == "[1]"


def test_results_keep_every_part_of_one_machine(tmp_path):
    machine = {"processor": "One", "precision": ["float32"]}
    Results(tmp_path).add("first", machine, [Figure("gain", [1, 2, 9], "x")])
    Results(tmp_path).add("second", machine, [Figure("memory", [4], "GiB")])
    table = (tmp_path / "results.md").read_text()
    assert "| Median, x | Lowest | Highest |" in table and "| gain | 2 | 1 | 9 |" in table
    assert "| Median, GiB |" in table and "| memory | 4 |" in table
    with pytest.raises(rct_jax.UserError, match="another machine"):
        Results(tmp_path).add("third", machine | {"processor": "Other"}, [])


def test_each_rival_meets_us_at_its_own_precision_and_int8_meets_our_fastest():
    ours = {Entry(OURS, "float32"): [4.0], Entry(OURS, "bfloat16"): [2.0]}
    theirs = {
        Entry(TUNED, "float32", "oneDNN"): [5.0],
        Entry(TUNED, "bfloat16"): [3.0],
        Entry(TUNED, "int8"): [1.0],
    }
    figures = {figure.name: figure for figure in standings(ours | theirs, {Entry(TUNED, "int8"): 0.1})}
    assert {name: figure.value for name, figure in figures.items() if figure.unit == "x"} == {
        "Our bfloat16 over our float32": 2,
        "Our float32 over Tuned PyTorch, float32 (oneDNN)": 1.25,
        "Our bfloat16 over Tuned PyTorch, bfloat16": 1.5,
        "Our bfloat16 over Tuned PyTorch, int8": 0.5,
    }
    assert figures["Tuned PyTorch, int8"].change == 0.1


def test_each_race_ends_in_one_sentence_about_its_fastest_rival(tmp_path):
    times = {
        Entry(OURS, "float32"): [2.0, 2.0],
        Entry("Slow", "float32"): [9, 9],
        Entry("Quick", "float32"): [3, 4],
    }
    Results(tmp_path).add("A race", {"precision": []}, list(standings(times, {})))
    assert (tmp_path / "results.md").read_text().partition("## Summary")[2].strip() == (
        "- A race. In float32 we have 1.75 times (1.50 to 2.00) "
        "the speed of the fastest rival, Quick, float32."
    )


@pytest.mark.parametrize(("others", "has_ratio"), [(0.05, True), (0.5, False)])
def test_a_busy_machine_gets_no_ratio(others, has_ratio, clock, monkeypatch):
    monkeypatch.setattr(load, "BUSY_SHARE", 0.1)
    counter = iter([0, others * 10 * len(load._our_cores())])
    monkeypatch.setattr(load, "_seconds_of_others", lambda: next(counter))

    def part():
        times = timing.alternate({"ours": partial(clock, 10)}, 1)
        yield Figure("Time", times["ours"], "s")
        yield Figure("Gain", [2], "x")

    figures = list(_unless_busy(part()))
    assert [figure.unit for figure in figures] == ["s", "x" if has_ratio else "%"]
    assert has_ratio or "took 50% of the cores" in figures[-1].sentence


@pytest.mark.slow
def test_another_programs_work_is_noticed():
    watcher = load.Load()
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
        with watcher.watched():
            while psutil.Process(other.pid).cpu_times().user < 1:
                time.sleep(0.05)
        other.kill()
    assert watcher.share > 0


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_a_classifier_is_raced_against_transformers(kind, command, brief, tmp_path):
    checkpoints.save(tmp_path, kind, ("a", "b", "c"))
    ended = command("benchmark", tmp_path, "--only", "parity", "predict", "--rows", 12, *brief, "--json")
    assert ended.returncode == 0, ended.stderr
    parity_part, timed = (part["figures"] for part in json.loads(ended.stdout)["parts"].values())
    assert parity_part[0]["value"] < 1e-5 and sum(bool(figure["sentence"]) for figure in timed) == 1


@pytest.mark.slow
def test_the_hosts_work_is_measured_without_a_gpu(tiny_encoder, write, command, brief):
    preset = write("small.yaml", {"base": "fast", "model": {"encoder": str(tiny_encoder), "max_length": 24}})
    ended = command("benchmark", preset, "--only", "host", "--rows", 200, *brief, "--json")
    assert ended.returncode == 0, ended.stderr
    (part,) = json.loads(ended.stdout)["parts"].values()
    figures = {figure["name"]: figure["value"] for figure in part["figures"]}
    assert figures["Sent for a training step"] == 1 and figures["Detector.score over the tokenizer alone"] > 1


def test_the_script_gets_our_layers_our_steps_and_our_precision(tiny_encoder, write, tmp_path, monkeypatch):
    model = {"encoder": str(tiny_encoder), "max_length": 24, "variant": "cls", "adapter_rank": 2}
    preset = write("small.yaml", {"base": "fast", "model": model, "train": {"epochs": 12, "max_steps": 3}})
    learning = []
    step = torch.optim.AdamW.step

    def watched(optimizer):
        learning.append(sum(weight.grad is not None for weight in optimizer.param_groups[0]["params"]))
        return step(optimizer)

    def run_command(*words, module):
        return Cost(1, 1, json.dumps(finetune.main(list(map(str, words)))))

    monkeypatch.setattr(torch.optim.AdamW, "step", watched)
    monkeypatch.setattr(whole_runs, "run_command", run_command)
    contest = BenchmarkConfig(Workload(str(preset)))
    for settings, weights in (({}, 16), ({"model.encoder_layers": 1, "train.frozen_layers": None}, 5 + 16)):
        learning.clear()
        path = whole_runs._same_work(contest, tmp_path, settings)
        assert whole_runs._script(path).steps == 3 and learning == [weights] * 3
    config = load_config(path)
    assert (config.model.adapter_rank, config.runtime.dtype) == (None, "float32")
    with pytest.raises(TrainingError, match="cannot be compared"):
        whole_runs._check_same_steps(*(whole_runs.Outcome(1, 1, {}, steps=steps) for steps in (1, 12)))


@pytest.fixture
def clock(monkeypatch):
    """It moves only when it is told to."""
    now = [0.0]
    monkeypatch.setattr("rct_jax.benchmark.timing.time.perf_counter", lambda: now[0])
    monkeypatch.setattr("rct_jax.benchmark.timing._SETTLE", 0)
    return lambda seconds: now.append(now.pop() + seconds)


def test_contenders_take_turns_and_each_is_charged_its_own_time(clock):
    order = []

    def work(name, steps, cost):
        for step in range(1, steps + 1):
            order.append(name)
            clock(cost)
            yield step / steps
        clock(0.5)
        return name * 2

    times, results = interleave({"a": partial(work, "a", 12, 1), "b": partial(work, "b", 3, 10)}, 2)
    assert times == {"a": [12.5, 12.5], "b": [30.5, 30.5]} and results == {"a": "aa", "b": "bb"}
    assert "".join(order[:15]) == "aabaaaabaaaabaa"


def test_the_fastest_form_that_works_is_chosen(clock):
    makers = {"slow": lambda: 3, "quick": lambda: 1, "broken": lambda: None, "middling": lambda: 2}
    assert fastest(makers, lambda cost: clock(cost + 0)) == ("quick", 1)


def test_every_contender_computes_what_the_detector_does(tiny_encoder, tmp_path):
    rct = parity.model(tiny_encoder, **parity.LEAN, variant="cls")
    rows = parity.rows()
    expected = Detector(rct, Compute()).scores(rows)
    paths = export(rct, tmp_path)
    autocast = TorchBaseline(rct, True, dtype="bfloat16")
    autocast.round_weights()
    exact = [
        Ours(rct, Compute()),
        RuntimeBaseline(rct, partial(onnx_runtime, paths["plain"]), 1),
        RuntimeBaseline(rct, partial(onnx_runtime, paths["fused"]), 2),
        RuntimeBaseline(rct, partial(openvino, paths["plain"], dtype="float32"), 2),
    ]
    rounded = [
        autocast,
        TorchBaseline(rct, True, dtype="int8"),
        RuntimeBaseline(rct, partial(onnx_runtime, paths["int8"]), 1),
    ]
    for contenders, least, most in ((exact, 0, 1e-5), (rounded, 1e-5, 0.05)):
        for contender in contenders:
            assert least <= np.abs(finish(contender.start(rows, 4)) - expected).max() < most


def test_tuned_pytorch_reads_no_value_back_from_a_device(tiny_encoder):
    """Tensors on the device 'meta' have no values, so any such read raises an error."""
    rct = parity.model(tiny_encoder, **parity.LEAN, sinkhorn_iterations=10)
    rows = parity.rows()[:3]
    table = rct.tokenizer()(rows, True, TruncationStats())
    rival = TorchBaseline(rct, True, "meta")
    assert finish(rival.logits(table, 3)).shape == (3, 11)
    batch = np.arange(3)
    targets = rival.targets(table, parity.labels(3), batch, batch)
    assert rival.loss(rival.inputs(table, batch), targets, TrainConfig()).requires_grad
    with pytest.raises(RuntimeError, match="meta"):
        finish(TorchBaseline(rct, False, "meta").logits(table, 3))


def test_pytorch_gets_the_same_gradients_in_parts(tiny_encoder):
    rct = parity.model(tiny_encoder, **parity.LEAN)
    rows = parity.rows()
    given = TorchBaseline(rct, True), rct.tokenizer()(rows, True, TruncationStats()), parity.labels(len(rows))
    whole, parts = (
        Trainer(*given, TrainConfig(batch_size=13, micro_batches=count)).measure(np.arange(13))
        for count in (1, 3)
    )
    assert parts == pytest.approx(whole, rel=1e-4)


def test_a_report_outlives_a_crash_and_keeps_what_came_before_it(tmp_path):
    start = (
        "from pathlib import Path; from rct_jax.benchmark.figures import Figure, Results; import os, sys; "
    )
    start += (
        f"Results(Path({str(tmp_path)!r})).add(sys.argv[-1], dict(precision=[]), [Figure('t', [1], 's')]); "
    )
    endings = {"crash": "os.kill(os.getpid(), 9)", "error": "sys.exit('Out of memory')", "good": ""}
    commands = [[sys.executable, "-c", start + end, "fast", "--only", name] for name, end in endings.items()]
    assert report.run(commands, Results(tmp_path), 600) == 2
    stored = Results(tmp_path).read()["parts"]
    assert all(stored[name]["figures"] for name in endings)
    assert "Out of memory" in stored["fast --only error"]["failure"]
    assert "-9" in stored["fast --only crash"]["failure"]


def test_a_report_ends_a_part_that_hangs_and_starts_none_after_its_time(tmp_path):
    hanging = [[sys.executable, "-c", "import time; time.sleep(600)", "--only", str(n)] for n in range(4)]
    assert report.run(hanging, Results(tmp_path), 0.5) == 4
    text = (tmp_path / "results.md").read_text()
    assert "It was stopped after" in text and "No time was left" in text


@pytest.mark.slow
def test_the_parts_of_a_report_need_no_download_and_none_of_the_optional_libraries(write):
    preset = write("small.yaml", "base: fast\nmodel: {encoder_layers: 1, variant: prompt, max_length: 96}")
    absent = ["optuna", "openai", "openpyxl", "tensorflow_datasets", "onnxruntime", "openvino"]
    program = f"""
import os, sys
os.environ["HF_HUB_OFFLINE"] = "1"
sys.modules.update(dict.fromkeys({absent}))
from rct_jax.benchmark import limit, load, report, timing
from rct_jax.cli.main import main
limit.CPU_SIZE, timing._SETTLE, load.BUSY_SHARE = (8, 2), 0, 9
report._failure = lambda command, *_: main(command[3:])
flags = "--report --dtype float32 --rounds 1 --batch-size 2 --out".split()
sys.exit(main(["benchmark", {str(preset)!r}, *flags, {str(preset.parent)!r}]))
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=PATIENCE)
    stored = Results(preset.parent).read()["parts"]
    assert len(stored) == 5
    names = [figure["name"] for part in stored.values() for figure in part["figures"]]
    assert sum(name.startswith("Our float32 over Tuned PyTorch") for name in names) == 3
    assert "rct_jax, float32 (fused)" in names


@pytest.mark.slow
def test_the_plain_fine_tune_learns(tiny_encoder, write):
    rows = [json.dumps(row) for row in tiny.sample_rows()[::20]]
    files = write("train.jsonl", "\n".join(rows * 4)), write("test.jsonl", "\n".join(rows))
    flags = [
        "--pair",
        "--encoder",
        tiny_encoder,
        "--max-length",
        24,
        "--epochs",
        100,
        "--learning-rate",
        0.003,
    ]
    scores = finetune.main(list(map(str, [*files, *flags])))["f1"]
    assert scores.keys() == {"toxic", "target"} and min(scores.values()) > 0.9


def test_the_plain_fine_tune_is_scored_as_scikit_learn_does():
    true, given = np.random.default_rng(0).random((2, 50, 4)) < [0.5, 0.2, 0.1, 0]
    expected = f1_score(true, given, average="weighted", zero_division=0)
    assert finetune.weighted_f1(true, given) == pytest.approx(expected)


@pytest.mark.slow
def test_a_race_has_both_sides_and_every_part_of_our_time(tiny_encoder, write):
    model = {"encoder": str(tiny_encoder), "max_length": 24, "variant": "no_tree"}
    preset = write("small.yaml", {"base": "fast", "model": model, "train": {"epochs": 2}})
    contest = BenchmarkConfig(Workload(str(preset)), rounds=1)
    figures = {
        figure.name: figure.value for figure in takewhile(lambda figure: figure.unit != "x", race(contest))
    }
    parts = {part: figures[f"Texts, as cls, rct_jax: {part}"] for part in time_breakdown.PARTS}
    assert all(parts.values()) and sum(parts.values()) < figures["Texts, as cls, rct_jax"]
    assert figures["Texts, as cls, rct_jax: compiled after the first epoch"] == 0
    assert (
        figures["Texts, as cls, rct_jax: F1 of toxic"] > 0
        and figures["Texts, as cls, PyTorch: F1 of toxic"] > 0
    )


@pytest.mark.slow
def test_a_raced_sweep_has_its_gains_apart(tiny_encoder, write, monkeypatch, command):
    """Its commands run in this process, under a clock that counts their optimiser steps."""

    def run_command(*words, cache=None, module=None):
        if module and "finetune" in module:
            return Cost(1000, 1, '{"steps": 1, "f1": {"toxic": 0.5}}')
        if module:
            words[0].write_text("{}")
        assert command(*words[bool(module) :]).returncode == 0
        out = words[words.index("--out") + 1]
        return Cost(sum(len(logged(path.parent)) for path in out.rglob("metrics.jsonl")), 1, "")

    monkeypatch.setattr("rct_jax.benchmark.whole_runs.run_command", run_command)
    monkeypatch.setattr("rct_jax.benchmark.whole_runs.TRIALS", 2)
    monkeypatch.setattr("optuna.pruners.SuccessiveHalvingPruner.prune", lambda *args: args[2].number == 1)
    model = {"encoder": str(tiny_encoder), "max_length": 24, "variant": "cls"}
    preset = write("small.yaml", {"base": "sweep", "model": model, "train": {"log_every": 1}})
    found = {
        figure.name: figure.value
        for figure in sweep(BenchmarkConfig(Workload(str(preset))))
        if figure.unit == "x"
    }
    assert list(found.values()) == pytest.approx([2 / 3, 9 / 8, 2000 / 45])


def test_launches_count_for_each_trip_of_a_loop_and_one_without_known_trips_is_refused():
    @jax.named_scope("transport")
    def looped(x, trips):
        return jax.lax.fori_loop(0, trips, lambda _, x: jax.numpy.sin(x @ x), x)

    def counted(trips):
        program = jax.jit(looped, static_argnums=(1,) if isinstance(trips, int) else ())
        return count_launches(program.lower(np.ones((64, 64), np.float32), trips).compile().as_text())

    few = counted(10)
    many = counted(30)
    assert (many - few) == {"transport": 20 * 3}  # the matmul, the sine and the counter
    with pytest.raises(TrainingError, match="wait for the host"):
        counted(np.int32(10))


@pytest.mark.parametrize("subfolder", ["", "Data"])
def test_rationales_are_read_from_a_folder_or_a_clone(tmp_path, subfolder):
    with pytest.raises(SystemExit, match=r"dataset\.json"):
        marked_posts(tmp_path)
    words = ["you", "silly", "fool"]
    marks = {"some": [[0, 1, 1], [0, 0, 1], [0, 0, 1]], "all": [[1, 1, 1]], "none": [], "train": [[1, 0, 0]]}
    posts = {name: {"post_tokens": words, "rationales": rationales} for name, rationales in marks.items()}
    folder = tmp_path / subfolder
    folder.mkdir(exist_ok=True)
    (folder / "dataset.json").write_text(json.dumps(posts))
    (folder / "post_id_divisions.json").write_text(json.dumps({"test": ["some", "all", "none"]}))
    assert [(post_words, list(relevant)) for post_words, relevant in marked_posts(tmp_path)] == [
        (words, [0, 0, 1])
    ]


@pytest.mark.slow
def test_the_part_serve_races_three_servers_that_give_the_same_scores(command, quick_run, monkeypatch):
    monkeypatch.setattr(load, "BUSY_SHARE", 9)  # other tests run beside this one
    flags = "--rows", 40, "--rounds", 1, "--dtype", "float32", "--no-torch-compile", "--json"
    done = command("benchmark", quick_run, "--only", "serve", *flags)
    assert done.returncode == 0, done.stderr
    (part,) = json.loads(done.stdout)["parts"].values()
    figures = {figure["name"]: figure["value"] for figure in part["figures"]}
    for rival in ("PyTorch behind LitServe", "PyTorch behind FastAPI, one request at a time"):
        ratio = figures["rct-jax serve, float32"] / figures[f"{rival}, float32"]
        assert figures[f"Our server over {rival}, float32"] == pytest.approx(ratio)
    assert not [child for child in psutil.Process().children(True) if "serve" in " ".join(child.cmdline())]

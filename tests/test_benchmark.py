"""The benchmark's arithmetic and guards. Nothing here is timed."""

import json
import subprocess
import sys
from functools import partial
from itertools import takewhile

import jax
import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from benchmarks import account, finetune, report
from benchmarks.contest import OURS, TUNED, Contest, Entry, fastest, standings
from benchmarks.figures import Figure, plot, write
from benchmarks.limit import useful_flops
from benchmarks.ours import Ours
from benchmarks.peers import Peer, export, onnx_runtime, openvino
from benchmarks.programs import count_launches
from benchmarks.pytorch.onednn import use_onednn
from benchmarks.pytorch.rivals import Rival
from benchmarks.pytorch.trainer import Trainer
from benchmarks.rationales import marked_posts
from benchmarks.timing import check_parity, finish, interleave
from benchmarks.whole_runs import race
from benchmarks.workload import Workload
from rct_jax.config import TrainConfig
from rct_jax.data.corpora import SAMPLE_FOLDER
from rct_jax.data.tokens import Tally
from rct_jax.inference.detector import Detector
from rct_jax.nn.compute import Compute
from tests import parity, tiny
from tests.runs import PATIENCE


@pytest.mark.parametrize("layers", [None, 1])
def test_useful_flops_are_just_under_what_pytorch_counts_without_padding(tiny_encoder, layers):
    rct, row = parity.model(tiny_encoder, **parity.PAPER, knowledge_layers=layers), parity.rows()[8:9]
    rival, table = Rival(rct, tuned=True), rct.tokenizer()(row, True, Tally())
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        query, _ = rival.model.read_text(rival.pad(table.texts, [0]))
        rival.model.read_knowledge(rival.pad(table.knowledge, [0]), query)
    assert 0.99 < useful_flops(rct.spec, table.lengths) / counter.get_total_flops() <= 1


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this PyTorch has no oneDNN")
def test_onednn_layers_equal_plain_ones():
    layer, x, results = torch.nn.Linear(5, 7), torch.randn(2, 3, 5, requires_grad=True), []
    for _ in range(2):
        gradients = torch.autograd.grad(layer(x).square().sum(), [x, *layer.parameters()])
        with torch.inference_mode():
            results.append([layer(x), *gradients])
        use_onednn(layer)
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("theirs", [0.5002, np.nan])
def test_a_difference_ends_the_benchmark(theirs):
    with pytest.raises(SystemExit, match="differs"):
        check_parity("rival", np.array([0.5]), np.array([theirs]), "float32")


def test_results_keep_every_part_and_say_what_was_missed(tmp_path):
    write(
        tmp_path, "one", {}, [Figure("time", [3, 1, 2], "ms/row"), Figure("gain", [1, 2, 9], "x", at_least=3)]
    )
    write(tmp_path, "two", {}, [Figure("memory", [4], "GiB", at_most=12)])
    plot(tmp_path)
    table = (tmp_path / "results.md").read_text()
    assert "| gain | 2 x | 1 to 9 | at least 3: MISSED |" in table and "at most 12: met" in table
    assert list(json.loads((tmp_path / "results.json").read_text())) == ["one", "two"]
    assert (tmp_path / "results.png").read_bytes().startswith(b"\x89PNG")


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


@pytest.fixture
def clock(monkeypatch):
    """It moves only when it is told to."""
    now = [0.0]
    monkeypatch.setattr("benchmarks.timing.time.perf_counter", lambda: now[0])
    monkeypatch.setattr("benchmarks.timing._SETTLE", 0)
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
    rct, rows = parity.model(tiny_encoder, **parity.LEAN, variant="cls"), parity.rows()
    expected, paths = Detector(rct, Compute()).scores(rows), export(rct, tmp_path)
    autocast = Rival(rct, True, dtype="bfloat16")
    autocast.round_weights()
    exact = [
        Ours(rct, Compute()),
        Peer(rct, partial(onnx_runtime, paths["plain"]), 1),
        Peer(rct, partial(onnx_runtime, paths["fused"]), 2),
        Peer(rct, partial(openvino, paths["plain"], dtype="float32"), 2),
    ]
    rounded = [
        autocast,
        Rival(rct, True, dtype="int8"),
        Peer(rct, partial(onnx_runtime, paths["int8"]), 1),
    ]
    for contenders, least, most in ((exact, 0, 1e-5), (rounded, 1e-5, 0.05)):
        for contender in contenders:
            assert least <= np.abs(finish(contender.start(rows, 4)) - expected).max() < most


def test_tuned_pytorch_reads_no_value_back_from_a_device(tiny_encoder):
    """Tensors on the device 'meta' have no values, so any such read raises an error."""
    rct, rows = parity.model(tiny_encoder, **parity.LEAN, sinkhorn_iterations=10), parity.rows()[:3]
    table, rival = rct.tokenizer()(rows, True, Tally()), Rival(rct, True, "meta")
    assert finish(rival.logits(table, 3)).shape == (3, 11)
    assert rival.loss(table, parity.labels(3), np.arange(3), TrainConfig()).requires_grad
    with pytest.raises(RuntimeError, match="meta"):
        finish(Rival(rct, False, "meta").logits(table, 3))


def test_pytorch_gets_the_same_gradients_in_parts(tiny_encoder):
    rct, rows = parity.model(tiny_encoder, **parity.LEAN), parity.rows()
    given = Rival(rct, True), rct.tokenizer()(rows, True, Tally()), parity.labels(len(rows))
    whole, parts = (
        Trainer(*given, TrainConfig(batch_size=13, micro_batches=count)).measure(np.arange(13))
        for count in (1, 3)
    )
    assert parts == pytest.approx(whole, rel=1e-4)


def test_a_report_outlives_a_crash_and_keeps_what_came_before_it(tmp_path):
    start = "from pathlib import Path; from benchmarks.figures import Figure, write; import os, sys; "
    start += f"write(Path({str(tmp_path)!r}), sys.argv[-1], dict(), [Figure('time', [1], 's')]); "
    endings = {"crash": "os.kill(os.getpid(), 9)", "error": "sys.exit('Out of memory')", "good": ""}
    commands = [[sys.executable, "-c", start + ending, "--only", name] for name, ending in endings.items()]
    assert report.run(commands, tmp_path, 600) == 2
    parts = json.loads((tmp_path / "results.json").read_text())
    assert all(parts[name]["figures"] for name in endings)
    assert "Out of memory" in parts["--only error"]["failure"] and "-9" in parts["--only crash"]["failure"]


def test_a_report_ends_a_part_that_hangs_and_starts_none_after_its_time(tmp_path):
    hanging = [[sys.executable, "-c", "import time; time.sleep(600)", "--only", str(n)] for n in range(4)]
    assert report.run(hanging, tmp_path, 0.5) == 4
    text = (tmp_path / "results.md").read_text()
    assert "It was stopped after" in text and "No time was left" in text


def test_the_parts_of_a_report_need_no_download_and_none_of_the_optional_libraries(tmp_path):
    (tmp_path / "small.yaml").write_text(
        "base: fast\nmodel: {encoder_layers: 1, variant: prompt, max_length: 8}"
    )
    absent = ["optuna", "openai", "openpyxl", "tensorflow_datasets", "onnxruntime", "openvino"]
    flags = [
        "--synthetic",
        "--no-torch-compile",
        "--dtype",
        "float32",
        "--rounds",
        "1",
        "--out",
        str(tmp_path),
    ]
    steps = report.steps([str(tmp_path / "small.yaml")], 2)
    program = f"""
import os, sys
os.environ["HF_HUB_OFFLINE"] = "1"
sys.modules.update(dict.fromkeys({absent}))
import benchmarks.limit, benchmarks.timing
from benchmarks.__main__ import main
benchmarks.limit.CPU_SIZE, benchmarks.timing._SETTLE = (8, 2), 0
for step in {steps}:
    main({flags} + step)
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=PATIENCE)
    parts = json.loads((tmp_path / "results.json").read_text())
    assert len(parts) == len(steps) == 5
    names = [figure["name"] for part in parts.values() for figure in part["figures"]]
    assert sum(name.startswith("Our float32 over Tuned PyTorch") for name in names) == 3
    assert "rct_jax, float32 (fused)" in names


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
    scores = finetune.main(list(map(str, [*files, *flags])))
    assert scores.keys() == {"toxic", "target"} and min(scores.values()) > 0.9


def test_the_plain_fine_tune_is_scored_as_scikit_learn_does():
    true, given = np.random.default_rng(0).random((2, 50, 4)) < [0.5, 0.2, 0.1, 0]
    expected = f1_score(true, given, average="weighted", zero_division=0)
    assert finetune.weighted_f1(true, given) == pytest.approx(expected)


def test_a_race_has_both_sides_and_every_part_of_our_time(tiny_encoder, write):
    model = {"encoder": str(tiny_encoder), "max_length": 24, "variant": "no_tree"}
    preset = write("small.yaml", {"base": "fast", "model": model, "train": {"epochs": 2}})
    contest = Contest(Workload(str(SAMPLE_FOLDER / "train.jsonl")), str(preset), rounds=1)
    figures = {figure.name: figure.value for figure in takewhile(lambda own: own.unit != "x", race(contest))}
    parts = {part: figures[f"Texts, rct_jax: {part}"] for part in account.PARTS}
    assert all(parts.values()) and sum(parts.values()) < figures["Texts, rct_jax"]
    assert figures["Texts, rct_jax: compiled after the first epoch"] == 0
    assert figures["Texts, rct_jax: F1 of toxic"] > 0 and figures["Texts, PyTorch: F1 of toxic"] > 0


def test_launches_count_for_each_trip_of_a_loop_and_one_without_known_trips_is_refused():
    @jax.named_scope("transport")
    def looped(x, trips):
        return jax.lax.fori_loop(0, trips, lambda _, x: jax.numpy.sin(x @ x), x)

    def counted(trips):
        program = jax.jit(looped, static_argnums=(1,) * isinstance(trips, int))
        return count_launches(program.lower(np.ones((64, 64), np.float32), trips).compile().as_text())

    few, many = counted(10), counted(30)
    assert (many - few) == {"transport": 20 * 3}  # the matmul, the sine and the counter
    with pytest.raises(SystemExit, match="wait for the host"):
        counted(np.int32(10))


@pytest.mark.parametrize("subfolder", ["", "Data"])
def test_rationales_are_read_from_a_folder_or_a_clone(tmp_path, subfolder):
    with pytest.raises(SystemExit, match=r"dataset\.json"):
        marked_posts(tmp_path)
    words = ["you", "silly", "fool"]
    marks = {"some": [[0, 1, 1], [0, 0, 1], [0, 0, 1]], "all": [[1, 1, 1]], "none": [], "train": [[1, 0, 0]]}
    posts = {name: {"post_tokens": words, "rationales": own} for name, own in marks.items()}
    folder = tmp_path / subfolder
    folder.mkdir(exist_ok=True)
    (folder / "dataset.json").write_text(json.dumps(posts))
    (folder / "post_id_divisions.json").write_text(json.dumps({"test": ["some", "all", "none"]}))
    assert [(own, list(relevant)) for own, relevant in marked_posts(tmp_path)] == [(words, [0, 0, 1])]

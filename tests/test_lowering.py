"""The programs that a GPU, or a CPU with bfloat16 instructions, would be given. None of them is run."""

import re
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from jax._src.cudnn import fused_attention_stablehlo as cudnn

from rct_jax.config import Config, apply_overrides
from rct_jax.data.tokens import Tally
from rct_jax.encoders.encoder import Encoder
from rct_jax.inference.forward import Forward
from rct_jax.model.query import Tree
from rct_jax.nn.batching import Batcher
from rct_jax.nn.compute import Compute
from rct_jax.nn.packing import stacked
from rct_jax.nn.params import params_of
from rct_jax.nn.stages import Compiled
from rct_jax.runtime.devices import Devices
from rct_jax.training.feed import Feed
from rct_jax.training.objective import objective_of
from rct_jax.training.optimizer import Hyper, TrainState
from rct_jax.training.step import make_step
from tests import parity

DOT = re.compile(
    r"dot_general.*contracting_dims = \[(\d+)\] x .*precision = \[(\w+)"
    r".*\(tensor<(\S*?)(b?f\d+)>, .*-> \S*?(b?f\d+)>"
)


def dots(text):
    """How many matmuls there are of each type of operand, type of result and precision."""
    return Counter((operands, result, precision) for _, precision, _, operands, result in DOT.findall(text))


@pytest.fixture(scope="module")
def rct(tiny_encoder):
    return parity.model(tiny_encoder, **parity.LEAN | {"sinkhorn_iterations": 10})


@pytest.fixture(scope="module")
def batcher(rct):
    return Batcher(rct.tokenizer()(parity.rows(), True, Tally()), rct.spec.config, 3)


@pytest.fixture
def ampere(monkeypatch):
    """JAX's own checks of cuDNN's inputs then run as on an A100."""
    monkeypatch.setattr(cudnn, "check_cudnn_version", lambda: 91000)
    monkeypatch.setattr(cudnn, "check_compute_capability", lambda wanted: float(wanted) <= 8)
    monkeypatch.setattr("rct_jax.nn.compute.is_ampere_or_later", lambda: True)


def prediction(rct, batcher, compute):
    """Each stage's program for CUDA."""
    forward, texts, compiled = Forward(rct.spec, compute, Devices()), {}, Compiled(Devices())
    names = {Encoder.__call__: "encode", Tree.__call__: "read"}

    def lowered(function, modules, *inputs, **static):
        program, weights = compiled.bind(function, modules, **static)
        traced = jax.jit(program.function).trace(weights, *inputs)
        name = names.get(function, function.__name__.strip("_"))
        texts[name] = traced.lower(lowering_platforms=("cuda",)).as_text()
        return traced.out_info

    forward.load(rct.params)(forward.send(batcher, forward.plan(batcher, 32)[0]), stage=lowered)
    return SimpleNamespace(**texts, whole="\n".join(texts.values()))


def step(rct, batcher, compute, settings, trials=1):
    config = apply_overrides(Config(), {"train.epochs": 1, **settings})
    objective = objective_of(parity.labels(len(parity.rows())), parity.TASKS, config.train)
    feed = Feed(batcher, objective, config.train, Devices())
    model = rct.spec.config.model_copy(update={"encoder_dropout": config.model.encoder_dropout})
    state, hyper, packs = (
        TrainState.start(rct.params),
        Hyper.of(config, replace(rct.spec, config=model), 1),
        feed.on_host(0),
    )
    if trials > 1:
        state, hyper, packs = (
            stacked([state] * trials),
            stacked([hyper] * trials),
            stacked([packs] * trials, 1),
        )
    traced = make_step(rct.spec, compute, Devices(), None, stacked=trials > 1).trace(state, {}, hyper, *packs)
    return traced.lower(lowering_platforms=("cuda" if compute.accelerator else "cpu",)).as_text()


def test_a_gpus_prediction_has_no_loop_and_all_its_attention_is_cudnns(rct, batcher, ampere):
    programs = prediction(rct, batcher, Compute("bfloat16", "cudnn", accelerator=True))
    assert "stablehlo.while" not in programs.whole
    assert "__cudnn$fmha" in programs.encode and "__cudnn$fmha" in programs.read
    # Any other attention would show as a batched matmul.
    assert "batching_dims" not in programs.encode + programs.read.replace("batching_dims = [],", "")
    assert set(dots(programs.encode + programs.read)) == {("bf16", "bf16", "DEFAULT")}
    assert set(dots(programs.decide)) == {("f32", "f32", "HIGHEST")}


@pytest.mark.parametrize(("dtype", "precision"), [("float32", "HIGHEST"), ("tensorfloat32", "HIGH")])
def test_a_gpu_gets_tf32_only_when_it_is_asked_for(rct, batcher, dtype, precision):
    programs = prediction(rct, batcher, Compute(dtype, accelerator=True))
    assert set(dots(programs.encode + programs.gather + programs.read)) == {("f32", "f32", precision)}
    assert set(dots(programs.decide)) == {("f32", "f32", "HIGHEST")}


@pytest.mark.parametrize("dropout", [0.0, 0.1])
def test_an_encoder_without_dropout_trains_with_cudnn(rct, batcher, ampere, dropout):
    settings = {"runtime.dtype": "bfloat16", "model.encoder_dropout": dropout}
    text = step(rct, batcher, Compute("bfloat16", "cudnn", accelerator=True), settings)
    assert re.search(r"__cudnn\$fmha\w*Backward", text)
    # Only plain attention has bfloat16 matmuls with a float32 result: its scores and their two gradients.
    assert dots(text)["bf16", "f32", "DEFAULT"] == (3 * rct.spec.encoder.layers if dropout else 0)


def test_stacked_trials_can_be_lowered_where_cudnn_is_the_default(rct, batcher, ampere):
    compute = Compute("bfloat16", "cudnn", accelerator=True)
    text = step(rct, batcher, compute, {"runtime.dtype": "bfloat16"}, trials=2)
    assert "__cudnn" not in text and dots(text)["bf16", "bf16", "DEFAULT"]


def test_a_cpus_step_has_the_only_form_of_matmul_that_uses_bfloat16_instructions(rct, batcher):
    text = step(rct, batcher, Compute("bfloat16"), {"runtime.dtype": "bfloat16"})
    counts = dots(text)
    assert set(counts) == {("bf16", "f32", "DEFAULT"), ("f32", "f32", "HIGHEST")}
    # Three matmuls for each of the transport's five, and of the heads' two.
    assert counts["f32", "f32", "HIGHEST"] <= 21 < counts["bf16", "f32", "DEFAULT"]
    assert all(
        int(axis) == shape.count("x") - 1 for axis, _, shape, kind, _ in DOT.findall(text) if kind == "bf16"
    )


def test_a_batch_is_few_transfers_and_kernels_are_rounded_once(rct, batcher):
    forward = Forward(rct.spec, Compute("bfloat16"), Devices())
    assert len(jax.tree.leaves(forward.send(batcher, forward.plan(batcher, 32)[0]))) == 4
    network = forward.load(rct.params).func
    weights = params_of(network.encoder)
    rounded = {name for name, value in weights.items() if value.dtype != np.float32}
    assert rounded == {name for name in weights if name.endswith(".kernel")}
    assert network.heads.kernel.dtype == np.float32

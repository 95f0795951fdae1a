"""The benchmark's arithmetic and guards. Nothing here is timed."""

import json

import numpy as np
import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.figures import Figure, write
from benchmarks.limit import useful_flops
from benchmarks.pytorch.onednn import use_onednn
from benchmarks.pytorch.rivals import Rival
from benchmarks.timing import check_parity
from rct_jax.data.tokens import Tally
from tests import parity


def test_useful_flops_are_just_under_what_pytorch_counts_without_padding(tiny_encoder):
    bundle, row = parity.model(tiny_encoder, **parity.PAPER), parity.rows()[8:9]
    rival, table = Rival(bundle, tuned=True), bundle.tokenizer()(row, True, Tally())
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        query, _ = rival.model.read_text(rival.pad(table.texts, [0]))
        rival.model.read_knowledge(rival.pad(table.knowledge, [0]), query)
    assert 0.99 < useful_flops(bundle.spec, table.lengths) / counter.get_total_flops() <= 1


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
    table = (tmp_path / "results.md").read_text()
    assert "| gain | 2 x | 1 to 9 | at least 3: MISSED |" in table and "at most 12: met" in table
    assert list(json.loads((tmp_path / "results.json").read_text())) == ["one", "two"]
    assert (tmp_path / "results.png").read_bytes().startswith(b"\x89PNG")

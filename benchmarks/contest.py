"""The options of a benchmark run, and the PyTorch rivals under them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

import jax

from benchmarks.figures import Figure, ratios
from benchmarks.timing import say, seconds
from benchmarks.workload import Workload
from rct_jax.models.bundle import Bundle

if TYPE_CHECKING:
    from benchmarks.pytorch.rivals import Rival

OURS, PADDED, TUNED = "paper", "paper, padded PyTorch", "paper, tuned PyTorch"
ONEDNN = "paper, tuned PyTorch on oneDNN"


@dataclass(frozen=True)
class Contest:
    workload: Workload
    rows: int
    rounds: int
    torch_compile: bool

    def rivals(self, bundle: Bundle, names: Sequence[str] = (ONEDNN, TUNED, PADDED)) -> dict[str, "Rival"]:
        """None where PyTorch is missing, or cannot use the kind of device that JAX does."""
        device, dtype = "cpu" if jax.default_backend() == "cpu" else "cuda", self.workload.dtype
        if not find_spec("torch") or (device == "cuda" and not import_module("torch").cuda.is_available()):
            say(f"There is no PyTorch for {device}, so there are no rivals and parity is not checked.")
            return {}
        from benchmarks.pytorch.onednn import use_onednn
        from benchmarks.pytorch.rivals import Rival

        if (device, dtype) != ("cpu", "float32") or not import_module("torch").backends.mkldnn.is_available():
            names = [name for name in names if name != ONEDNN]
        rivals = {name: Rival(bundle, name != PADDED, device, dtype) for name in names}
        if ONEDNN in rivals:
            use_onednn(rivals[ONEDNN].model)
        return rivals

    def tune(self, rivals: dict[str, "Rival"], trial: Callable[["Rival"], object]) -> list[Figure]:
        """Leave the tuned rival under torch.compile if the trial is faster that way."""
        if not (rivals and self.torch_compile):
            return []
        say("Trying torch.compile.")
        rival, times = rivals[TUNED], []
        for compiled in (True, False, True, False, False, True):  # the first two warm up
            rival.use_compiled(compiled)
            times.append(seconds(partial(trial, rival)))
        gain = Figure("Gain of torch.compile, used if above 1", ratios(times[3:5], times[2::3]), "x")
        rival.use_compiled(gain.value > 1)
        return [gain]


def speedups(per_row: dict[str, list[float]], tuned_target: float) -> list[Figure]:
    """The times, from seconds a row, and ours against each rival that ran."""
    figures = [Figure(name, [1000 * s for s in samples], "ms/row") for name, samples in per_row.items()]
    return figures + [
        Figure(f"Speed-up over {name}", ratios(per_row[name], per_row[OURS]), "x", at_least=target)
        for name, target in ((PADDED, 3), (TUNED, tuned_target), (ONEDNN, tuned_target))
        if name in per_row
    ]

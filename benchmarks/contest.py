"""The options of a benchmark run, and the PyTorch rivals under them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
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


@dataclass(frozen=True)
class Contest:
    workload: Workload
    rows: int
    rounds: int
    torch_compile: bool

    def rivals(self, bundle: Bundle) -> dict[str, "Rival"]:
        """None where PyTorch is missing, or cannot use the kind of device that JAX does."""
        device = "cpu" if jax.default_backend() == "cpu" else "cuda"
        if find_spec("torch"):
            import torch

            from benchmarks.pytorch.rivals import Rival

            if device == "cpu" or torch.cuda.is_available():
                return {
                    name: Rival(bundle, name == TUNED, device, self.workload.dtype)
                    for name in (TUNED, PADDED)
                }
        say(f"There is no PyTorch for {device}, so there are no rivals and parity is not checked.")
        return {}

    def tune(self, rivals: dict[str, "Rival"], trial: Callable[["Rival"], object]) -> list[Figure]:
        """Give the tuned rival oneDNN, and then torch.compile, wherever the trial is faster with it."""
        if not rivals:
            return []
        rival, gains = rivals[TUNED], []
        options = {"oneDNN": rival.use_onednn} if rival.has_onednn else {}
        options |= {"torch.compile": rival.use_compiled} if self.torch_compile else {}
        for name, use in options.items():
            say(f"Trying {name}.")
            times: dict[bool, list[float]] = {True: [], False: []}
            for used in (True, True, False, False, True):
                use(used)
                times[used].append(seconds(partial(trial, rival)))
            # The first trial warms up.
            gains.append(
                Figure(f"Gain of {name}, used if above 1", ratios(times[False], times[True][1:]), "x")
            )
            use(gains[-1].value > 1)
        return gains


def speedups(per_row: dict[str, list[float]], targets: dict[str, float]) -> list[Figure]:
    """The times, from seconds a row, and ours against each rival that ran."""
    figures = [Figure(name, [1000 * s for s in samples], "ms/row") for name, samples in per_row.items()]
    return figures + [
        Figure(f"Speed-up over {name}", ratios(per_row[name], per_row[OURS]), "x", at_least=target)
        for name, target in targets.items()
        if name in per_row
    ]

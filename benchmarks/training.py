"""A training step: packing, transfer, both passes with dropout, clipping and AdamW."""

from collections.abc import Callable
from functools import partial

import jax
import numpy as np

from benchmarks.contest import OURS, PADDED, TUNED, Contest, speedups
from benchmarks.figures import Figure
from benchmarks.timing import alternate, check_parity, compilations, say
from benchmarks.workload import Workload
from rct_jax.config import Config
from rct_jax.data.batching import Batcher
from rct_jax.data.tokens import Tally
from rct_jax.inference.detector import Detector
from rct_jax.layers.basic import Compute
from rct_jax.layers.noise import Rates
from rct_jax.models.bundle import Bundle
from rct_jax.schema import Example
from rct_jax.sharding import Devices
from rct_jax.training.feed import Feed
from rct_jax.training.optimizer import Hyper, State
from rct_jax.training.step import make_step

_BATCH, _BATCHES = 8, 3


class Stepper:
    """The step and the feed of `rct-jax train`, without its logs and checkpoints."""

    def __init__(
        self, workload: Workload, config: Config, bundle: Bundle, rows: list[Example], devices: Devices
    ) -> None:
        self.table, self.labels = bundle.tokenizer()(rows, True, Tally()), workload.labels(bundle, len(rows))
        self.feed = Feed(
            Batcher(self.table, config.model, len(bundle.spec.tasks)), self.labels, config.train, devices
        )
        self._step = make_step(bundle.spec, Compute.of(config.runtime), devices, None)
        self._state = devices.replicate(State.start(bundle.params))
        hyper = Hyper.of(config, bundle.spec.encoder, 1000)
        self._hyper, self._plain = devices.replicate(
            (hyper, hyper._replace(rates=Rates(*np.zeros(6, np.float32))))
        )

    def step(self, index: int, dropout: bool = True) -> tuple[float, float]:
        """The loss and the gradients' norm."""
        hyper = self._hyper if dropout else self._plain
        self._state, report = self._step(self._state, {}, hyper, *self.feed.batch(index))
        jax.block_until_ready(self._state)
        return float(report.measures.loss), float(report.gradient_norm)


def _sorted_sample(workload: Workload, bundle: Bundle) -> list[Example]:
    """Batches from the whole file sorted by length, so that tuned PyTorch pads as it would there."""
    rows = workload.all_rows()
    lengths = bundle.tokenizer()(rows, True, Tally()).lengths
    order = np.lexsort(lengths.T)
    starts = [(2 * index + 1) * len(rows) // (2 * _BATCHES) for index in range(_BATCHES)]
    return [rows[row] for start in starts for row in order[start : start + _BATCH]]


def _steps(step: Callable[[int], object], count: int) -> None:
    for index in range(count):
        step(index)


def training_step(contest: Contest) -> list[Figure]:
    workload = contest.workload
    config = workload.config(
        "paper", **{"train.batch_size": _BATCH, "train.micro_batches": 1, "train.epochs": 1}
    )
    bundle = workload.bundle(config)
    ours = Stepper(
        workload, config, bundle, _sorted_sample(workload, bundle), Devices(jax.local_devices()[:1])
    )
    with compilations() as compiled:
        first = np.array(ours.step(0, dropout=False))
    rivals, trainers, notes = contest.rivals(bundle), {}, []
    say("Checking parity.")
    for name, rival in rivals.items():
        trainers[name] = rival.trainer(ours.table, ours.labels, config.train)
        theirs = np.array(trainers[name].step_on(ours.feed.rows[0].ravel(), dropout=False))
        gap = check_parity(f"The loss or gradient norm of {name}", first / theirs, np.ones(2), workload.dtype)
        notes.append(Figure(f"Difference in loss and gradient norm from {name}", [gap], "relative"))
    notes += contest.tune(rivals, lambda _: trainers[TUNED].step(0))

    for name in trainers.keys() - {PADDED}:  # each of their batches has a shape of its own
        _steps(trainers[name].step, _BATCHES)

    say("Timing.")
    steps = {OURS: ours.step} | {name: trainer.step for name, trainer in trainers.items()}
    counts = {name: 1 if name == PADDED else _BATCHES for name in steps}
    times = alternate({name: partial(_steps, steps[name], counts[name]) for name in steps}, contest.rounds)
    per_row = {name: [s / counts[name] / _BATCH for s in times[name]] for name in steps}
    return [
        *speedups(per_row, 1.1),
        Figure("Compiling the step", [compiled.seconds], "s"),
        *notes,
    ]


def by_devices(contest: Contest) -> list[Figure]:
    """Rows a second of `fast`, with 32 rows for each device."""
    workload, present = contest.workload, jax.local_devices()
    work = {}
    for count in sorted({len(present), *(1 << power for power in range(len(present).bit_length()))}):
        devices, size = Devices(present[:count]), 32 * count
        config = workload.config("fast", **{"train.batch_size": size, "train.epochs": 1})
        bundle, rows = workload.bundle(config), workload.rows(4 * size)
        stepper = Stepper(workload, config, bundle, rows, devices)
        detector = Detector(bundle, Compute.of(config.runtime), devices)
        work[f"Prediction on {count}", len(rows)] = partial(detector.scores, rows, batch_size=size)
        work[f"Training on {count}", 2 * size] = partial(_steps, stepper.step, 2)
    for call in work.values():
        call()
    times = alternate(work, contest.rounds)
    return [
        Figure(name, [rows / s for s in times[name, rows]], "rows/s")
        for name, rows in sorted(work, key=lambda key: key[0][0])
    ]

"""Prediction, from strings to probabilities on the host: in batches of 32, and one row at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np

from benchmarks.contest import ONEDNN, OURS, PADDED, TUNED, Contest, speedups
from benchmarks.figures import Figure, ratios
from benchmarks.limit import product, useful_flops
from benchmarks.timing import alternate, check_parity, compilations, say, seconds
from rct_jax.config import Config
from rct_jax.data.batching import Batcher
from rct_jax.data.tokens import Tally
from rct_jax.inference.detector import Detector
from rct_jax.inference.forward import Forward
from rct_jax.layers.basic import Compute
from rct_jax.models.bundle import Bundle
from rct_jax.schema import Example
from rct_jax.sharding import Devices

BATCH = 32
CLS, FAST, STUDENT = (
    "CLS on paper's encoder (another model)",
    "fast (another model)",
    "distilled (another model)",
)
_SINGLE_ROWS = 16
_CANDIDATES = {
    "fast": {},
    "fast with 3 encoder layers": {"model.encoder_layers": 3},
    "fast with a tree of width 384": {"model.width": None, "model.heads": 8, "model.blocks": 2},
}


def _one_device() -> Devices:
    """The rivals have one too."""
    return Devices(jax.local_devices()[:1])


def _model(contest: Contest, preset: str, variant: str = "rct") -> tuple[Config, Bundle, Detector]:
    config = contest.workload.config(preset, **{"model.variant": variant})
    bundle = contest.workload.bundle(config)
    return config, bundle, Detector(bundle, Compute.of(config.runtime), _one_device())


def batched(contest: Contest) -> list[Figure]:
    workload, dtype = contest.workload, contest.workload.dtype
    rows = workload.rows(contest.rows)
    config, bundle, detector = _model(contest, "paper")
    rivals = contest.rivals(bundle)
    with compilations() as compiled:
        scores = detector.scores(rows, batch_size=BATCH)
    by_length = sorted(rows, key=lambda row: len(row.knowledge or ""))
    notes = contest.tune(rivals, lambda rival: rival.scores(by_length[len(rows) // 2 :][: BATCH // 4], BATCH))

    say("Checking parity.")
    work: dict[str, tuple[Callable[..., Any], list[Example]]] = {OURS: (detector.scores, rows)}
    gaps = []
    for name, rival in rivals.items():
        # The padded form's time does not depend on the rows, so one batch of them will do.
        work[name] = rival.scores, rows[:BATCH] if name == PADDED else rows
        theirs = rival.scores(work[name][1], BATCH)  # which also warms it up
        gaps.append(check_parity(name, scores[: len(theirs)], theirs, dtype))
    others = ((CLS, "paper", "cls", 1), (FAST, "fast", "rct", 3), (STUDENT, "fast", "no_knowledge", 8))
    for name, preset, variant, more in others:
        _, own, other = _model(contest, preset, variant)
        work[name] = other.scores, workload.rows(more * contest.rows)
        first = other.scores(work[name][1], batch_size=BATCH)[:BATCH]
        if rivals:
            gaps.append(
                check_parity(
                    name,
                    first,
                    contest.rivals(own, [TUNED])[TUNED].scores(work[name][1][:BATCH], BATCH),
                    dtype,
                )
            )

    say("Timing.")
    multiply, product_flops = product(dtype)
    calls = {name: partial(call, given, batch_size=BATCH) for name, (call, given) in work.items()}
    # The machine's rate is taken on both sides of our own turn.
    times = alternate({"before": multiply, OURS: calls.pop(OURS), "after": multiply, **calls}, contest.rounds)
    per_row = {name: [s / len(given) for s in times[name]] for name, (_, given) in work.items()}

    figures = speedups(per_row, 1.15)
    lengths = bundle.tokenizer()(rows, True, Tally()).lengths
    if rivals:
        figures += _whole_file(bundle, workload.all_rows(), lengths, per_row)
        for name, target in ((FAST, 25), (STUDENT, 100)):
            figures.append(
                Figure(f"{name} over {PADDED}", ratios(per_row[PADDED], per_row[name]), "x", target)
            )
        notes.append(Figure("Largest difference from PyTorch", [max(gaps)], "in probability"))
    rate = [2 * product_flops / sum(pair) for pair in zip(times["before"], times["after"], strict=True)]
    flops = useful_flops(bundle.spec, lengths)
    return [
        *figures,
        Figure("Time of paper over CLS (Table 12)", ratios(per_row[OURS], per_row[CLS]), "x"),
        Figure("Useful arithmetic of paper", [flops / len(rows) / 1e9], "GFLOP/row"),
        Figure("Rate of a plain matrix product", [r / 1e9 for r in rate], "GFLOP/s"),
        Figure("Share of the limit", ratios([100 * flops / s for s in times[OURS]], rate), "%", at_least=75),
        *_stages(config, bundle, rows),
        Figure("Compiling paper", [compiled.seconds], "s"),
        *notes,
    ]


def _sorted_padding(lengths: np.ndarray) -> float:
    """Padded tokens over real ones, when each side is sorted and cut into batches."""
    sides = [np.sort(side[side > 0]) for side in lengths.T]
    batches = [batch for side in sides for batch in np.split(side, range(BATCH, len(side), BATCH))]
    return sum(len(batch) * batch[-1] for batch in batches) / lengths.sum()


def _whole_file(
    bundle: Bundle, rows: list[Example], timed: np.ndarray, per_row: dict[str, list[float]]
) -> list[Figure]:
    """Sorting pads a sample more than the whole file. This takes all of that advantage of ours away."""
    here, whole = map(_sorted_padding, (timed, bundle.tokenizer()(rows, True, Tally()).lengths))
    ours = [s * max(1, here / whole) for s in per_row[OURS]]
    return [
        *(
            Figure(
                f"Speed-up over {name}, scaled to the whole file's padding",
                ratios(per_row[name], ours),
                "x",
                target,
            )
            for name, target in ((TUNED, 1.15), (ONEDNN, 1.15))
            if name in per_row
        ),
        Figure("Padding of tuned PyTorch on the timed rows", [100 - 100 / here], "%"),
        Figure("Padding of tuned PyTorch on the whole file", [100 - 100 / whole], "%"),
    ]


def _stages(config: Config, bundle: Bundle, rows: list[Example]) -> list[Figure]:
    """Two batches with a wait after each stage, which the timed runs do without."""
    devices = _one_device()
    forward, parts = (
        Forward(bundle.spec, Compute.of(config.runtime), devices),
        devices.replicate(Forward.parts(bundle.params)),
    )
    tokenizer, spent = bundle.tokenizer(), {}
    batcher = Batcher(tokenizer(rows, True, Tally()), config.model, len(bundle.spec.tasks))
    plan = forward.plan(batcher, BATCH)

    def clocked(name: str, stage: Callable[..., Any]) -> Callable[..., Any]:
        def run(*inputs: Any) -> Any:
            results = []
            spent[name] = spent.get(name, 0) + seconds(
                lambda: results.append(jax.block_until_ready(stage(*inputs)))
            )
            return results[0]

        return run

    names = {"encode": "encoder", "gather": "trees", "read": "trees", "decide": "transport and heads"}
    for stage, name in names.items():
        setattr(forward, stage, clocked(name, getattr(forward, stage)))
    host = clocked("tokenising, packing and transfer", lambda work: work())
    for planned in plan[:2]:
        spent.clear()  # the first loads the programs
        host(partial(tokenizer, rows[:BATCH], True, Tally()))
        forward(parts, host(lambda: devices.split(batcher.build(*planned))))  # noqa: B023
    padding = 1 - batcher.lengths.sum() / sum(shape.encoder.tokens for _, shape in plan)
    return [
        Figure("Padding among encoder tokens", [100 * padding], "%", at_most=10),
        *(Figure(f"Stage: {name}", [100 * s / sum(spent.values())], "%") for name, s in spent.items()),
    ]


def single(contest: Contest) -> list[Figure]:
    rows = contest.workload.rows(_SINGLE_ROWS)
    _, bundle, detector = _model(contest, "paper")
    rivals = contest.rivals(bundle)
    with compilations() as compiled:
        scores = np.concatenate([detector.scores([row]) for row in rows])
    notes = contest.tune(rivals, lambda rival: [rival.scores([row], 1) for row in rows[::4]])
    say("Checking parity.")
    for name, rival in rivals.items():
        count = 4 if name == PADDED else len(rows)
        theirs = np.concatenate([rival.scores([row], 1) for row in rows[:count]])
        check_parity(name, scores[:count], theirs, contest.workload.dtype)

    say("Timing.")
    models = {OURS: detector, **rivals}
    calls = {
        (name, index): partial(model.scores, [row], batch_size=1)
        for index, row in enumerate(rows)
        for name, model in models.items()
    }
    times = alternate(calls, contest.rounds)
    latencies = {name: np.array([times[name, index] for index in range(len(rows))]) for name in models}
    figures = speedups({name: np.median(x, 0).tolist() for name, x in latencies.items()}, 1.15)
    tails = [Figure(f"p95 of {name}", [1000 * np.percentile(x, 95)], "ms") for name, x in latencies.items()]
    count = len(compiled.ends)
    return [
        *figures,
        *tails,
        Figure(f"Compiling {count} programs for these lengths", [compiled.seconds], "s"),
        *notes,
    ]


def candidates(contest: Contest) -> list[Figure]:
    """`fast` beside the models that it was chosen from."""
    rows, calls = contest.workload.rows(contest.rows), {}
    for name, settings in _CANDIDATES.items():
        config = contest.workload.config("fast", **settings)
        detector = Detector(contest.workload.bundle(config), Compute.of(config.runtime), _one_device())
        calls[name] = partial(detector.scores, rows, batch_size=BATCH)
        calls[name]()
    times = alternate(calls, contest.rounds)
    return [Figure(name, [1000 * s / len(rows) for s in times[name]], "ms/row") for name in calls]

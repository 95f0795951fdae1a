"""Clocks. Whatever is timed must return only when its device has finished."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

import jax
import numpy as np

Work = Callable[[], object]
Name = TypeVar("Name")


def seconds(work: Work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def alternate(contenders: Mapping[Name, Work], rounds: int) -> dict[Name, list[float]]:
    """Each contender's seconds in each round. Every other round runs in reverse order."""
    times: dict[Name, list[float]] = {name: [] for name in contenders}
    with compilations() as compiled:
        for number in range(rounds):
            for name in list(contenders)[:: -1 if number % 2 else 1]:
                times[name].append(seconds(contenders[name]))
    if compiled.ends:
        raise SystemExit("A program compiled while it was being timed.")
    return times


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@dataclass
class Compiled:
    seconds: float = 0.0
    """Tracing and compiling, or loading from the cache."""
    ends: list[float] = field(default_factory=list)
    """The wall-clock time at which each program was ready."""


@contextmanager
def compilations() -> Iterator[Compiled]:
    compiled, spans = Compiled(), []

    def listen(event: str, start: float, end: float, **_: object) -> None:
        if event.startswith("/jax/core/compile/"):
            spans.append((start, end))
            compiled.ends += [end] * event.endswith("backend_compile_duration")

    jax.monitoring.register_event_time_span_listener(listen)
    try:
        yield compiled
    finally:
        jax.monitoring.unregister_event_time_span_listener(listen)
        reached = 0.0
        for start, end in sorted(spans):  # traces nest
            compiled.seconds += max(0, end - max(start, reached))
            reached = max(reached, end)


def check_parity(name: str, ours: np.ndarray, theirs: np.ndarray, dtype: str) -> float:
    """The largest difference. One that is too large ends the benchmark before anything is timed."""
    difference, limit = float(np.abs(ours - theirs).max()), 1e-4 if dtype == "float32" else 5e-2
    if not difference <= limit:
        raise SystemExit(f"{name} differs from rct_jax by {difference:.2g}, over the limit of {limit:g}.")
    return difference

"""A first look at a new device: the parts that matter most, within a time limit and with no download.

Each runs in a process of its own, so that a crash, a hang or a full GPU ends that part alone.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence

from rct_jax.benchmark.figures import Results

SECONDS = 450
_LONGEST_SHARE = 0.4
"""Of the whole time, for one part."""
_BATCHES = 4


def steps(presets: Sequence[str], largest: int) -> list[list[str]]:
    """The words of each part, the most needed first. Presets after the first get the time that is left."""

    def sized(part: str, size: int) -> list[str]:
        return ["--only", part, "--batch-size", str(size), "--rows", str(_BATCHES * size)]

    usual = min(32, largest)
    middle = min(256, largest)
    parts = [
        ["--only", "parity"],
        ["--only", "single", "--rows", "1"],
        sized("predict", largest),
        sized("attention", middle),
        sized("train", usual),
        *(sized("predict", size) for size in sorted({usual, middle} - {largest})),
    ]
    return [[preset, *part] for preset in presets for part in parts]


def run(commands: Sequence[Sequence[str]], results: Results, seconds: float, quiet: bool = False) -> int:
    """The number of commands that failed, or that had no time left."""
    deadline = time.monotonic() + seconds
    failures = dict[str, str]()
    results.set_failures(failures)
    with tempfile.TemporaryDirectory() as cache:
        # The parts share their programs, but none with earlier runs.
        shared = {
            "JAX_ENABLE_COMPILATION_CACHE": "1",
            "JAX_COMPILATION_CACHE_DIR": cache,
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        }
        for command in commands:
            limit = min(deadline - time.monotonic(), _LONGEST_SHARE * seconds)
            if cause := _failure(command, os.environ | shared, limit, quiet):
                name = " ".join(command[command.index("--only") - 1 :]).partition(" --synthetic")[0]
                print(f"{name}: {cause}", file=sys.stderr, flush=True)
                failures[name] = cause
                results.set_failures(failures)
    return len(failures)


def _failure(command: Sequence[str], environment: dict[str, str], limit: float, quiet: bool) -> str | None:
    if limit <= 0:
        return "No time was left for it."
    try:
        shown = subprocess.DEVNULL if quiet else None
        ended = subprocess.run(command, env=environment, timeout=limit, stdout=shown, stderr=subprocess.PIPE)
    except subprocess.TimeoutExpired:
        return f"It was stopped after {limit:.0f} s."
    errors = ended.stderr.decode(errors="replace")
    print(errors, end="", file=sys.stderr, flush=True)
    last = errors.strip().rpartition("\n")[2][:500]
    return f"It ended with status {ended.returncode}. {last}".strip() if ended.returncode else None

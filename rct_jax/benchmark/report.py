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
"""The default time limit of a report."""
_LONGEST_SHARE = 0.4
"""The largest share of the whole time limit that one part may take."""
_BATCHES = 4
"""The rows that a part is given, counted in batches."""
_USUAL_BATCH = 32
"""The batch size of the training step, and the smallest one of prediction."""
_MIDDLE_BATCH = 256
"""The batch size at which the attention kernels are compared, and the middle one of prediction."""
_ERROR_CHARACTERS = 500
"""The most characters of a failed part's last line of errors that are kept."""


def steps(presets: Sequence[str], largest: int) -> list[list[str]]:
    """Return the command-line arguments of each part, with the most needed part first.

    `largest` is the largest batch size. Presets after the first get the time that is left.
    """

    def sized(part: str, size: int) -> list[str]:
        return ["--only", part, "--batch-size", str(size), "--rows", str(_BATCHES * size)]

    usual = min(_USUAL_BATCH, largest)
    middle = min(_MIDDLE_BATCH, largest)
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
    """Run the commands within `seconds`, and return how many of them failed or had no time left."""
    deadline = time.monotonic() + seconds
    failures = dict[str, str]()
    results.set_failures(failures)
    with tempfile.TemporaryDirectory() as cache:
        # The parts share their programs, but none with earlier runs.
        cache_variables = {
            "JAX_ENABLE_COMPILATION_CACHE": "1",
            "JAX_COMPILATION_CACHE_DIR": cache,
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        }
        for command in commands:
            limit = min(deadline - time.monotonic(), _LONGEST_SHARE * seconds)
            if cause := _failure(command, os.environ | cache_variables, limit, quiet):
                name = " ".join(command[command.index("--only") - 1 :]).partition(" --synthetic")[0]
                print(f"{name}: {cause}", file=sys.stderr, flush=True)
                failures[name] = cause
                results.set_failures(failures)
    return len(failures)


def _failure(command: Sequence[str], environment: dict[str, str], limit: float, quiet: bool) -> str | None:
    """Run a command for at most `limit` seconds, and return why it failed, or None if it succeeded."""
    if limit <= 0:
        return "No time was left for it."
    try:
        stdout = subprocess.DEVNULL if quiet else None
        process = subprocess.run(
            command, env=environment, timeout=limit, stdout=stdout, stderr=subprocess.PIPE
        )
    except subprocess.TimeoutExpired as stopped:
        # Its messages so far tell how far it came.
        print((stopped.stderr or b"").decode(errors="replace"), end="", file=sys.stderr, flush=True)
        return f"It was stopped after {limit:.0f} s."
    errors = process.stderr.decode(errors="replace")
    print(errors, end="", file=sys.stderr, flush=True)
    last_line = errors.strip().rpartition("\n")[2][:_ERROR_CHARACTERS]
    return f"It ended with status {process.returncode}. {last_line}".strip() if process.returncode else None

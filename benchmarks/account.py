"""`python -m benchmarks.account RECORD train ...` runs a command, and records where its time went.

Every hundredth of a second it looks at what each thread is in. Threads that work at once share that moment.
"""

import json
import sys
import threading
import time
from collections import Counter
from pathlib import Path
from types import FrameType

PARTS = {
    "imports": {"_find_and_load"},
    "loading": {"_set_up"},
    "tracing": {"trace_to_jaxpr", "trace_to_jaxpr_dynamic", "_resolve_and_lower", "lower_jaxpr_to_module"},
    "compiling": {"compile_or_get_cached"},
    "frozen features": {"Feed.prepare"},
    "steps": {"fit"},
    "dev": {"Validator.dev", "Validator.warm_up"},
    "saving": {"Run.save", "Run.keep_weights", "RunFolder.write_test"},
    "test": {"Validator.test", "report"},
}
"""The functions that mark each part. The innermost one counts."""
_PART_OF = {function: part for part, functions in PARTS.items() for function in functions}


def _doing(frame: FrameType | None) -> tuple[str | None, bool]:
    """A thread's part, and whether it only waits for another thread."""
    waits = False
    while frame is not None:
        if (name := frame.f_code.co_qualname) in _PART_OF:
            return _PART_OF[name], waits
        frame, waits = frame.f_back, waits or name in ("Future.result", "_ModuleLock.acquire")
    return None, waits


def _sample(seconds: Counter[str], ended: threading.Event) -> None:
    last = time.perf_counter()
    while not ended.wait(0.01):
        found = [own for own in map(_doing, sys._current_frames().values()) if own[0]]
        parts = [part for part, waits in found if not waits] or [part for part, _ in found] or ["other"]
        now = time.perf_counter()
        for part in parts:
            seconds[part] += (now - last) / len(parts)
        last = now


def watch(record: Path, arguments: list[str]) -> int:
    seconds, ended = Counter[str](), threading.Event()
    sampler = threading.Thread(target=_sample, args=(seconds, ended), daemon=True)
    sampler.start()
    import logging

    from benchmarks.timing import compilations
    from rct_jax.cli.main import main

    epochs: list[float] = []

    def note_epoch(line: logging.LogRecord) -> bool:
        epochs.extend([line.created] * line.getMessage().startswith("Step "))
        return True

    logging.getLogger("rct_jax.training.trial").addFilter(note_epoch)
    with compilations() as compiled:
        status = main(arguments)
    ended.set()
    sampler.join()
    if status == 0:
        late = sum(epochs[0] < end < epochs[-1] for end in compiled.ends)
        parts = {part: seconds[part] for part in (*PARTS, "other")}
        record.write_text(json.dumps({"parts": parts, "late": late}))
    return status


if __name__ == "__main__":
    sys.exit(watch(Path(sys.argv[1]), sys.argv[2:]))

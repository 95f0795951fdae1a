"""With the arguments `RECORD train ...`, this module runs a command and records where its time went.

Every hundredth of a second it looks at what each thread is in. Threads that work at once share that moment.
"""

import json
import sys
import threading
import time
from importlib import import_module
from pathlib import Path
from types import FrameType

PARTS = {
    "imports": {"_find_and_load"},
    "loading": {"_set_up"},
    "tracing": {"trace_to_jaxpr", "trace_to_jaxpr_dynamic", "_resolve_and_lower", "lower_jaxpr_to_module"},
    "compiling": {"compile_or_get_cached"},
    "frozen features": {"DataLoader.prepare"},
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
        frame = frame.f_back
        waits = waits or name in ("Future.result", "_ModuleLock.acquire")
    return None, waits


def _sample(seconds: dict[str, float], ended: threading.Event) -> None:
    last = time.perf_counter()
    while not ended.wait(0.01):
        found = [(part, waits) for part, waits in map(_doing, sys._current_frames().values()) if part]
        parts = [part for part, waits in found if not waits] or [part for part, _ in found] or ["other"]
        now = time.perf_counter()
        for part in parts:
            seconds[part] += (now - last) / len(parts)
        last = now


def watch(record: Path, arguments: list[str]) -> int:
    seconds = dict.fromkeys((*PARTS, "other"), 0.0)
    ended = threading.Event()
    sampler = threading.Thread(target=_sample, args=(seconds, ended), daemon=True)
    sampler.start()
    import logging

    from rct_jax.benchmark.timing import compilations

    epochs: list[float] = []

    def note_epoch(line: logging.LogRecord) -> bool:
        epochs.extend([line.created] * line.getMessage().startswith("Step "))
        return True

    logging.getLogger("rct_jax.training.trial").addFilter(note_epoch)
    with compilations() as compiled:
        status = import_module("rct_jax.cli.main").main(arguments)
    ended.set()
    sampler.join()
    if status == 0:
        late = sum(epochs[0] < end < epochs[-1] for end in compiled.ends)
        record.write_text(json.dumps({"parts": seconds, "late": late}))
    return status


if __name__ == "__main__":
    sys.exit(watch(Path(sys.argv[1]), sys.argv[2:]))

"""Keeping the device busy: the compilation cache, input prefetch and profiling."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import jax

log = logging.getLogger(__name__)
Item = TypeVar("Item")
Result = TypeVar("Result")


def use_compilation_cache() -> None:
    """Keep compiled programs on disk, unless the user has set JAX's own cache options."""
    if jax.config.jax_compilation_cache_dir is not None or not jax.config.jax_enable_compilation_cache:
        return
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "rct_jax", "compiled")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        log.warning(f"Compiled programs will not be kept: {error}")
        return
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)


def prefetched(prepare: Callable[[Item], Result], items: Iterable[Item], ahead: int = 2) -> Iterator[Result]:
    """`map(prepare, items)`, with a thread that works a few items ahead."""
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(1) as pool:
        for item in items:
            pending.append(pool.submit(prepare, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def profiled(folder: str | os.PathLike[str] | None) -> Iterator[None]:
    """Write a trace for Perfetto or TensorBoard into the folder, if one is given."""
    if folder is None:
        yield
        return
    Path(folder).mkdir(parents=True, exist_ok=True)
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = 0
    with jax.profiler.trace(folder, profiler_options=options):
        yield
    log.info(f"Wrote a profile to {folder}.")

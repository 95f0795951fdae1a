"""Keeping the device busy: compilation and its cache, the allocator, input prefetch and profiling."""

import ctypes
import logging
import os
import platform
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TypeVar

import jax

from rct_jax import hosts

log = logging.getLogger(__name__)
Item = TypeVar("Item")
Result = TypeVar("Result")

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


@cache
def prepare() -> None:
    """Set the process up, which is best done before JAX has started its threads."""
    _use_compilation_cache()
    _keep_freed_memory()
    hosts.connect()
    if hosts.several() and jax.default_backend() == "cpu":
        # Only the first process keeps its programs. Under JAX 0.12.1, a kept step and a fresh one deadlock.
        jax.config.update("jax_enable_compilation_cache", False)


def _keep_freed_memory() -> None:
    """XLA allocates its buffers anew at each call. glibc would map and unmap them, and on a CPU the page
    faults then take a fifth of the time. A user's own MALLOC_ settings are left to stand."""
    if platform.libc_ver()[0] != "glibc" or any(name.startswith("MALLOC_") for name in os.environ):
        return
    for option, value in ((_M_MMAP_MAX, 0), (_M_TRIM_THRESHOLD, 2**31 - 1), (_M_ARENA_MAX, 1)):
        ctypes.CDLL(None).mallopt(option, value)


def _use_compilation_cache() -> None:
    """Keep compiled programs on disk, unless the user has set JAX's own cache options."""
    options = jax.config.values
    if options["jax_compilation_cache_dir"] is not None or not options["jax_enable_compilation_cache"]:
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

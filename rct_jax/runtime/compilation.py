"""JAX's compilation cache, in a private folder of bounded size, and XLA's options for a CPU."""

import logging
import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

import jax

from rct_jax.errors import UserError

log = logging.getLogger(__name__)

LIMIT_VARIABLE = "RCT_JAX_CACHE_GIB"


def use_cache() -> None:
    """Keep compiled programs on disk, unless the user has set JAX's own cache options."""
    options = jax.config.values
    if options["jax_compilation_cache_dir"] is not None or not options["jax_enable_compilation_cache"]:
        return
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "rct_jax", "compiled")
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        _check_private(folder)
    except OSError as error:
        log.warning(f"Compiled programs will not be kept: {error}")
        return
    trim(folder)
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)


def _check_private(folder: Path) -> None:
    """An entry is machine code, which this process would run."""
    found = folder.stat()
    if os.name == "posix" and (found.st_uid != os.getuid() or found.st_mode & 0o022):
        raise PermissionError(f"others can write to {folder}. Delete it, or set XDG_CACHE_HOME.")


def trim(folder: Path) -> None:
    """Delete the entries that were used longest ago, until the rest are within the limit.

    JAX's own limit would read the whole folder for each entry that it writes. A GPU's autotuning results
    lie in a folder within this one, and count too.
    """
    limit = os.environ.get(LIMIT_VARIABLE) or "2"
    if not re.fullmatch(r"\d+(\.\d*)?", limit):
        raise UserError(f"{LIMIT_VARIABLE} is '{limit}', but must be a number, such as 2.")
    room = float(limit) * 2**30
    with suppress(OSError):  # another process may be trimming too
        entries = {path: path.stat() for path in folder.rglob("*") if path.is_file()}
        for path in sorted(entries, key=lambda path: -max(entries[path].st_atime, entries[path].st_mtime)):
            room -= entries[path].st_size
            if room < 0 or not entries[path].st_size:  # a full disk leaves empty ones
                path.unlink(missing_ok=True)


@cache
def _if_known(name: str, value: str | bool) -> dict[str, str | bool]:
    """XLA's options come and go with its releases."""
    try:
        jax.jit(abs).lower(0).compile({name: value})
    except jax.errors.JaxRuntimeError:
        return {}
    return {name: value}


def lean_schedule() -> dict[str, str | bool]:
    """Compiler options under which XLA orders a program to save memory."""
    return _if_known("xla_cpu_scheduler_type", "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED")


def quick_compile() -> dict[str, str | bool]:
    """Those under which it compiles small kernels in half the time. Large ones then run more slowly."""
    return _if_known("xla_cpu_use_fusion_emitters", False)

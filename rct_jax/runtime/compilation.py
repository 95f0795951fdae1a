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
"""The environment variable that limits the size of the cache."""
_DEFAULT_LIMIT_GIB = "2"
"""The limit where that variable is not set, as the variable would spell it."""
_GIB = 2**30
"""The bytes in a GiB."""
_PRIVATE_MODE = 0o700
"""The permissions of a folder that only its owner can use."""
_WRITABLE_BY_OTHERS = 0o022
"""The permission bits that let the group or anyone else write."""


def use_cache() -> None:
    """Keep compiled programs on disk, unless the user has set JAX's own cache options."""
    options = jax.config.values
    if options["jax_compilation_cache_dir"] is not None or not options["jax_enable_compilation_cache"]:
        return
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "rct_jax", "compiled")
    try:
        folder.mkdir(_PRIVATE_MODE, parents=True, exist_ok=True)
        _check_private(folder)
    except OSError as error:
        log.warning(f"Compiled programs will not be kept: {error}")
        return
    trim(folder)
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)


def _check_private(folder: Path) -> None:
    """Raise if others can write to the folder, since its entries are machine code that would be run."""
    status = folder.stat()
    if os.name == "posix" and (status.st_uid != os.getuid() or status.st_mode & _WRITABLE_BY_OTHERS):
        raise PermissionError(f"others can write to {folder}. Delete it, or set XDG_CACHE_HOME.")


def trim(folder: Path) -> None:
    """Delete the entries that were used longest ago, until the rest are within the limit.

    JAX's own limit would read the whole folder for each entry that it writes. A GPU's autotuning results
    lie in a folder within this one, and count too.
    """
    limit = os.environ.get(LIMIT_VARIABLE) or _DEFAULT_LIMIT_GIB
    if not re.fullmatch(r"\d+(\.\d*)?", limit):
        raise UserError(f"{LIMIT_VARIABLE} is '{limit}', but must be a number, such as 2.")
    bytes_left = float(limit) * _GIB
    with suppress(OSError):  # another process may be trimming too
        entries = {path: path.stat() for path in folder.rglob("*") if path.is_file()}
        for path in sorted(entries, key=lambda path: -max(entries[path].st_atime, entries[path].st_mtime)):
            bytes_left -= entries[path].st_size
            if bytes_left < 0 or not entries[path].st_size:  # a full disk leaves empty ones
                path.unlink(missing_ok=True)


@cache
def _if_known(name: str, value: str | bool) -> dict[str, str | bool]:
    """Return the compiler option, or no option if XLA rejects it. Options come and go with its releases."""
    try:
        jax.jit(abs).lower(0).compile({name: value})
    except jax.errors.JaxRuntimeError:
        return {}
    return {name: value}


def lean_schedule() -> dict[str, str | bool]:
    """Return the compiler options under which XLA orders a program to save memory."""
    return _if_known("xla_cpu_scheduler_type", "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED")


def quick_compile() -> dict[str, str | bool]:
    """Return the compiler options under which XLA compiles small kernels in half the time.

    Large kernels then run more slowly.
    """
    return _if_known("xla_cpu_use_fusion_emitters", False)

"""Compiled programs: a bounded number in memory, and a bounded folder of them on disk.

JAX's own cache saves compiling, but a new process must still trace a program to find it there. Prediction's
programs are therefore also stored whole, under a digest of all that they follow from.
"""

import hashlib
import logging
import os
import pickle
import platform
import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
from jax.experimental import serialize_executable

from rct_jax.errors import UserError
from rct_jax.io.atomic import atomic_path
from rct_jax.runtime import hosts
from rct_jax.runtime.devices import Devices
from rct_jax.runtime.precision import cpu_flags

log = logging.getLogger(__name__)

LIMIT_VARIABLE = "RCT_JAX_CACHE_GIB"
_LOADED = 96
"""Each takes about 200 memory maps, of which Linux allows a process 65,530."""
_DAMAGED = re.compile(r"Error reading persistent compilation cache entry for '(\w+)'")
_own: list[Path] = []
"""The cache's folder, if it is ours to write and to clear."""


def use_cache() -> None:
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
    trim(folder)
    _own[:] = [folder]
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)
    show = warnings.showwarning

    def replace_damaged(message: Any, *rest: Any) -> None:
        """JAX only warns of a damaged entry, and would never write over it."""
        if not (damaged := _DAMAGED.match(str(message))):
            return show(message, *rest)
        _forget(folder, damaged[1])

    warnings.showwarning = replace_damaged  # type: ignore[assignment]


def _forget(folder: Path, name: str) -> None:
    """Delete what JAX's own cache holds under a program's name."""
    for entry in folder.glob(f"{name}-*"):
        entry.unlink(missing_ok=True)


def trim(folder: Path) -> None:
    """Delete the entries that were used longest ago, until the rest are within the limit."""
    limit = os.environ.get(LIMIT_VARIABLE) or "2"
    if not re.fullmatch(r"\d+(\.\d*)?", limit):
        raise UserError(f"{LIMIT_VARIABLE} is '{limit}', but must be a number, such as 2.")
    room = float(limit) * 2**30
    with suppress(OSError):  # another process may be trimming too
        entries = {path: path.stat() for path in folder.iterdir()}
        for path in sorted(entries, key=lambda path: -max(entries[path].st_atime, entries[path].st_mtime)):
            room -= entries[path].st_size
            if room < 0:
                path.unlink(missing_ok=True)


class Program:
    """`jax.jit` for a function of weights and inputs. `identity` describes it, or is None not to store it."""

    def __init__(
        self, function: Callable[..., Any], weights: Sequence[Any], devices: Devices, identity: str | None
    ) -> None:
        self.function, self.weights, self.devices, self.identity = function, list(weights), devices, identity

    def __call__(self, weights: list[jax.Array], *inputs: Any) -> Any:
        leaves, structure = jax.tree.flatten(inputs)
        described = tuple((leaf.shape, leaf.dtype, getattr(leaf, "sharding", None)) for leaf in leaves)
        return _executable(self, structure, described)(weights, *inputs)


@lru_cache(maxsize=_LOADED)
def _executable(program: Program, structure: Any, described: tuple[Any, ...]) -> Any:
    path, devices = None, list(program.devices.mesh.devices.flat)
    if _own and program.identity and not hosts.several():
        where = [(device.id, device.device_kind, device.client.platform_version) for device in devices]
        key = repr((_environment(), where, program.identity, program.weights, structure, described))
        path = _own[0] / f"{program.function.__name__}.{hashlib.sha256(key.encode()).hexdigest()}.program"
        with suppress(Exception):  # a missing or damaged entry is compiled again
            stored = path.read_bytes()
            if hashlib.sha256(stored[32:]).digest() == stored[:32]:
                os.utime(path)
                code, takes, gives = pickle.loads(stored[32:])
                return serialize_executable.deserialize_and_load(code, takes, gives, None, devices)

    def fresh(*arguments: Any) -> Any:
        """JAX's caches hold a program for as long as its function lives."""
        return program.function(*arguments)

    # A program out of JAX's own cache would be stored without its kernels. A new name is not in there.
    fresh.__name__ = program.function.__name__ + (f"_{os.urandom(6).hex()}" if path else "")
    inputs = (jax.ShapeDtypeStruct(shape, dtype, sharding=sharding) for shape, dtype, sharding in described)
    compiled = jax.jit(fresh).lower(program.weights, *jax.tree.unflatten(structure, inputs)).compile()
    if path is not None:
        # Not every backend can store a program, and a full disk only costs time.
        with suppress(ValueError, OSError, RuntimeError), atomic_path(path) as draft:
            stored = pickle.dumps(serialize_executable.serialize(compiled))
            draft.write_bytes(hashlib.sha256(stored).digest() + stored)
        _forget(path.parent, f"jit_{fresh.__name__}")
        trim(path.parent)
    return compiled


def loaded_programs() -> int:
    """How often this process has compiled or loaded one."""
    return _executable.cache_info().misses


@cache
def _environment() -> str:
    """Our source, the libraries, the processor and the options: all else that shapes a program."""
    package, source = Path(__file__).parents[1], hashlib.sha256()
    for part in ("nn", "encoders", "model", "inference", "runtime"):
        for path in sorted(package.glob(f"{part}/*.py")):
            source.update(path.read_bytes())
    libraries = [version(name) for name in ("jax", "jaxlib", "flax", "ott-jax")]
    options = os.environ.get("XLA_FLAGS"), jax.config.values["jax_enable_x64"], jax.device_count()
    return repr((source.hexdigest(), libraries, platform.machine(), sorted(cpu_flags()), options))

"""Which precision a device computes natively, and so what `runtime.dtype auto` comes to."""

import logging
from functools import cache
from pathlib import Path

import jax

from rct_jax.config import Config, RuntimeConfig, apply_overrides
from rct_jax.runtime import hosts

log = logging.getLogger(__name__)

_CPU_INFO = Path("/proc/cpuinfo")
_CPU_FLAGS = {"avx512_bf16", "amx_bf16", "bf16"}
"""The flags of processors that have bfloat16 instructions."""
_AMPERE_CAPABILITY = 8
"""The major compute capability of NVIDIA's Ampere GPUs."""


def is_ampere_or_later() -> bool:
    """Return whether the device is an NVIDIA GPU that has bfloat16, TF32 and cuDNN's fused attention."""
    major, dot, _ = str(getattr(jax.local_devices()[0], "compute_capability", "")).partition(".")
    return bool(dot) and major.isdecimal() and int(major) >= _AMPERE_CAPABILITY


@cache
def cpu_flags() -> frozenset[str]:
    """Return the words of /proc/cpuinfo, which include the processor's flags. Only Linux lists them."""
    return frozenset(_CPU_INFO.read_text().split() if _CPU_INFO.exists() else ())


def is_native(dtype: str) -> bool:
    """Return whether the default device has instructions for this precision."""
    backend = jax.default_backend()
    if dtype == "bfloat16" and backend != "gpu":
        return backend == "tpu" or not _CPU_FLAGS.isdisjoint(cpu_flags())
    return dtype == "float32" or is_ampere_or_later()


def resolve_dtype(dtype: str) -> str:
    """Return the precision itself. `auto` is bfloat16 where that is native, and otherwise float32."""
    if dtype != "auto":
        return dtype
    return "bfloat16" if is_native("bfloat16") else "float32"


def resolve_and_log_dtype(runtime: RuntimeConfig) -> RuntimeConfig:
    """Return the settings with `auto` resolved. Log its choice, or that the device lacks the dtype."""
    dtype = resolve_dtype(runtime.dtype)
    device = "GPU" if jax.default_backend() == "gpu" else "processor"
    if not is_native(dtype):
        effect = "is emulated. float32 is faster here" if dtype == "bfloat16" else "is the same as float32"
        log.warning(f"No {dtype} instructions were found on this {device}, so {dtype} {effect}.")
    elif runtime.dtype == "auto":
        instructions = "bfloat16" if dtype == "bfloat16" else "no bfloat16"
        log.info(
            f"runtime.dtype auto chose {dtype}: {instructions} instructions were found on this {device}."
        )
    return runtime.model_copy(update={"dtype": dtype})


def with_dtype(config: Config, stored: str | None) -> Config:
    """Return the config with the `stored` precision in place of `auto`.

    Work that has begun thus keeps its precision on any device.
    """
    if config.runtime.dtype != "auto" or stored is None:
        return config
    return apply_overrides(config, {"runtime.dtype": stored})


def with_training_dtype(config: Config, stored: str | None = None) -> Config:
    """Return the config with the precision that a job trains in.

    Every process of the job must call this function, and all get the same precision.
    """
    if stored is None and hosts.several() and len(set(hosts.from_all(is_native("bfloat16")).ravel())) > 1:
        stored = "float32"
    return config.model_copy(update={"runtime": resolve_and_log_dtype(with_dtype(config, stored).runtime)})

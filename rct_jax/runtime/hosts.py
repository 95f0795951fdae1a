"""One job over several processes. They all run the same code, and the first does the writing."""

import os
import re
import sys
from typing import Any

import numpy as np

from rct_jax.errors import UserError
from rct_jax.first_use import FIRST_USE

COORDINATOR = "RCT_JAX_COORDINATOR"


def _number(variable: str, slurm_variable: str) -> int:
    """Return the whole number in our environment variable, or else in Slurm's."""
    value = os.environ.get(variable) or os.environ.get(slurm_variable) or ""
    if not value.isdecimal():
        raise UserError(
            f"With {COORDINATOR} set, {variable} or {slurm_variable} must be a whole number, not '{value}'."
        )
    return int(value)


def local_gpus() -> list[int] | None:
    """Return the indices of this process's GPUs, where Slurm shows the same GPUs to several tasks.

    None means all the GPUs that the process sees.
    """
    counts = re.findall(r"(\d+)(?:\(x(\d+)\))?", os.environ.get("SLURM_STEP_TASKS_PER_NODE", ""))
    tasks_by_node = [int(tasks) for tasks, nodes in counts for _ in range(int(nodes or 1))]
    gpu_count = len(re.findall(r"[^,]+", os.environ.get("CUDA_VISIBLE_DEVICES", "")))
    tasks = tasks_by_node[int(os.environ.get("SLURM_NODEID", 0))] if tasks_by_node else 1
    if not 1 < tasks <= gpu_count or os.environ.get("SLURM_GPUS_PER_TASK"):
        return None
    first_gpu = int(os.environ["SLURM_LOCALID"]) * (gpu_count // tasks)
    return list(range(first_gpu, first_gpu + gpu_count // tasks))


def connect() -> None:
    """Join the other processes, if the environment names a coordinator. Nothing is ever auto-detected."""
    address = os.environ.get(COORDINATOR)
    if not address:
        return
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal()):
        raise UserError(f"{COORDINATOR} is '{address}', but must be HOST:PORT.")
    process_count = _number("RCT_JAX_PROCESS_COUNT", "SLURM_NTASKS")
    process_id = _number("RCT_JAX_PROCESS_ID", "SLURM_PROCID")
    if process_id >= process_count:
        raise UserError(f"This is process {process_id}, but {process_count} processes are numbered from 0.")
    with FIRST_USE:
        import jax

    if not jax.distributed.is_initialized():
        jax.config.update("jax_enable_preemption_service", False)  # it would take SIGTERM from the trainer
        jax.distributed.initialize(
            address,
            process_count,
            process_id,
            local_device_ids=local_gpus(),
            cluster_detection_method="deactivate",
            coordinator_bind_address=address if host in ("127.0.0.1", "localhost", "[::1]") else None,
        )


def several() -> bool:
    """Return whether this job has more than one process. JAX is not imported to find out."""
    jax = sys.modules.get("jax")
    return jax is not None and jax.distributed.is_initialized() and jax.process_count() > 1


def is_lead() -> bool:
    """Return whether this is the first or the only process, which does the writing."""
    return not several() or sys.modules["jax"].process_index() == 0


def from_all(*values: int) -> Any:
    """Return every process's 32-bit values, a row for each process, once all of them have called this."""
    local_values = np.array(values, np.uint32)
    if not several():
        return local_values[None]
    with FIRST_USE:
        from jax.experimental.multihost_utils import process_allgather

    return process_allgather(local_values)


def wait_for_all() -> None:
    """Block until every process has called this function."""
    from_all(0)

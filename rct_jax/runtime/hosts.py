"""One job over several processes. They all run the same code, and the first does the writing."""

import os
import re
import sys
from typing import Any

import numpy as np

from rct_jax.errors import UserError
from rct_jax.first_use import FIRST_USE

COORDINATOR = "RCT_JAX_COORDINATOR"


def _number(own: str, slurm: str) -> int:
    value = os.environ.get(own) or os.environ.get(slurm) or ""
    if not value.isdecimal():
        raise UserError(f"With {COORDINATOR} set, {own} or {slurm} must be a whole number, not '{value}'.")
    return int(value)


def own_gpus() -> list[int] | None:
    """This process's share, where Slurm shows the same GPUs to several tasks. None is all that it sees."""
    counts = re.findall(r"(\d+)(?:\(x(\d+)\))?", os.environ.get("SLURM_STEP_TASKS_PER_NODE", ""))
    by_node = [int(tasks) for tasks, nodes in counts for _ in range(int(nodes or 1))]
    visible = len(re.findall(r"[^,]+", os.environ.get("CUDA_VISIBLE_DEVICES", "")))
    tasks = by_node[int(os.environ.get("SLURM_NODEID", 0))] if by_node else 1
    if not 1 < tasks <= visible or os.environ.get("SLURM_GPUS_PER_TASK"):
        return None
    first = int(os.environ["SLURM_LOCALID"]) * (visible // tasks)
    return list(range(first, first + visible // tasks))


def connect() -> None:
    """Join the other processes, if the environment names a coordinator. Nothing is ever auto-detected."""
    address = os.environ.get(COORDINATOR)
    if not address:
        return
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal()):
        raise UserError(f"{COORDINATOR} is '{address}', but must be HOST:PORT.")
    processes = _number("RCT_JAX_PROCESS_COUNT", "SLURM_NTASKS")
    process = _number("RCT_JAX_PROCESS_ID", "SLURM_PROCID")
    if process >= processes:
        raise UserError(f"This is process {process}, but {processes} processes are numbered from 0.")
    with FIRST_USE:
        import jax

    if not jax.distributed.is_initialized():
        jax.config.update("jax_enable_preemption_service", False)  # it would take SIGTERM from the trainer
        jax.distributed.initialize(
            address,
            processes,
            process,
            local_device_ids=own_gpus(),
            cluster_detection_method="deactivate",
            coordinator_bind_address=address if host in ("127.0.0.1", "localhost", "[::1]") else None,
        )


def several() -> bool:
    jax = sys.modules.get("jax")
    return jax is not None and jax.distributed.is_initialized() and jax.process_count() > 1


def is_lead() -> bool:
    return not several() or sys.modules["jax"].process_index() == 0


def from_all(*values: int) -> Any:
    """Every process's values, a row for each. It returns once all have called it. Values are 32 bits."""
    own = np.array(values, np.uint32)
    if not several():
        return own[None]
    with FIRST_USE:
        from jax.experimental.multihost_utils import process_allgather

    return process_allgather(own)


def wait_for_all() -> None:
    from_all(0)

"""rct-jax sweep"""

import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

import rct_jax
from rct_jax.cli.flags import TRAINING, Argv, command
from rct_jax.cli.scores import print_best, print_scores
from rct_jax.errors import UserError
from rct_jax.runtime.signals import handling

_WORKERS_GPU = "RCT_JAX_WORKERS_GPU"
"""The variable that tells a worker which GPU it was started for."""


@command("sweep", TRAINING)
def sweep(*, gpus: str = "", argv: Argv, **options: Any) -> int:
    """
    Args:
        config: A YAML file, or a preset such as sweep or fast.
        space: A YAML file that gives a list or a range for each setting to search.
        gpus: Start a worker on each of these GPUs, such as 0,1. The numbers count within
            CUDA_VISIBLE_DEVICES.
    """
    if gpus:
        return _run_workers(argv, [gpu.strip() for gpu in gpus.split(",")])
    if gpu := os.environ.get(_WORKERS_GPU):
        _check_has_gpu(gpu)
    result = rct_jax.sweep(**options)
    print("Trials: " + ", ".join(f"{count} {state}" for state, count in result.states.items()))
    print_best(result, f"in trial {result.best_trial}")
    for name, value in result.settings.items():
        print(f"  {name}: {value}")
    if result.test is not None:
        print_scores(result.test, "test rows")
    if result.run:
        print(f"Its run: {result.run}")
    print(f"To train it again: rct-jax train --config {shlex.quote(str(result.path / 'best.yaml'))}")
    print(result.path)
    return 0


def _check_has_gpu(gpu: str) -> None:
    """Refuse to train on the CPU in place of a GPU that is not there, unless JAX_PLATFORMS asks for that."""
    import jax

    from rct_jax.runtime.process import prepare

    prepare()
    if jax.default_backend() == "cpu" and not jax.config.values["jax_platforms"]:
        raise UserError(f"JAX finds no GPU {gpu}. Check --gpus, and that the extra cuda is installed.")


def worker_environments(gpus: list[str], environment: Mapping[str, str]) -> list[dict[str, str]]:
    """Return the environment of each GPU's worker.

    Where a scheduler has set CUDA_VISIBLE_DEVICES, the numbers count within it, as they do for CUDA.
    """
    if not all(gpu.isdecimal() or gpu.startswith(("GPU-", "MIG-")) for gpu in gpus):
        raise UserError(f"--gpus takes numbers, such as 0,1, and not '{','.join(gpus)}'.")
    if (visible := environment.get("CUDA_VISIBLE_DEVICES")) is not None:
        allowed = [name.strip() for name in visible.split(",") if name.strip()]
        names = {name: name for name in allowed if not name.isdecimal()}
        names |= {str(index): name for index, name in enumerate(allowed)}
        if missing := [gpu for gpu in gpus if gpu not in names]:
            raise UserError(
                f"--gpus names {missing[0]}, but CUDA_VISIBLE_DEVICES has {len(allowed)}, counted from 0."
            )
        gpus = [names[gpu] for gpu in gpus]
    return [{**environment, "CUDA_VISIBLE_DEVICES": gpu, _WORKERS_GPU: gpu} for gpu in gpus]


def _run_workers(argv: list[str], gpus: list[str]) -> int:
    """Run the sweep with a worker on each GPU. Return the lowest exit status, and print that worker's output.

    A worker stays until the whole sweep has ended, so a worker that succeeds speaks for all.
    """
    flag_index = next(index for index, word in enumerate(argv) if word.partition("=")[0] == "--gpus")
    worker_argv = argv[:flag_index] + argv[flag_index + (1 if "=" in argv[flag_index] else 2) :]
    workers = [
        subprocess.Popen(
            [sys.executable, "-m", "rct_jax.cli.main", *worker_argv],
            env=environment,
            stdout=subprocess.PIPE,
            text=True,
        )
        for environment in worker_environments(gpus, os.environ)
    ]

    def pass_on(signal_number: int, frame: object) -> None:
        # Always as SIGTERM: a terminal has already sent them its Ctrl-C, and a second would not wait.
        for worker in workers:
            worker.terminate()

    with handling(pass_on, signal.SIGINT, signal.SIGTERM):
        outputs = [worker.communicate()[0] for worker in workers]
    status, output = min(zip((abs(worker.returncode) for worker in workers), outputs, strict=True))
    print(output, end="")
    return status

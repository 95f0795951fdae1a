"""rct-jax sweep"""

import os
import shlex
import signal
import subprocess
import sys
from typing import Any

import rct_jax
from rct_jax.cli.flags import TRAINING, Argv, command
from rct_jax.cli.scores import print_best, print_scores
from rct_jax.runtime.signals import handling


@command("sweep", TRAINING)
def sweep(*, gpus: str = "", argv: Argv, **options: Any) -> int:
    """
    Args:
        gpus: Start a worker on each of these GPUs, such as 0,1.
    """
    if gpus:
        return _run_workers(argv, [gpu.strip() for gpu in gpus.split(",")])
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


def _run_workers(argv: list[str], gpus: list[str]) -> int:
    """Run the sweep with a worker on each GPU. Return the lowest exit status, and print that worker's output.

    A worker stays until the whole sweep has ended, so a worker that succeeds speaks for all.
    """
    flag_index = next(index for index, word in enumerate(argv) if word.partition("=")[0] == "--gpus")
    worker_argv = argv[:flag_index] + argv[flag_index + (1 if "=" in argv[flag_index] else 2) :]
    workers = [
        subprocess.Popen(
            [sys.executable, "-m", "rct_jax.cli.main", *worker_argv],
            env=os.environ | {"CUDA_VISIBLE_DEVICES": gpu},
            stdout=subprocess.PIPE,
            text=True,
        )
        for gpu in gpus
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

"""Check RCT against PyTorch, then time both. Writes a table, JSON and a plot."""

import argparse
import gc
import os
import platform
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

PARTS = {
    "commands": ("Whole commands, on the fast model", "commands", "fast_commands"),
    "memory": ("Memory", "commands", "training_memory"),
    "sweep": ("A sweep of 16 trials on a frozen BERT-base", "commands", "frozen_sweep"),
    "predict": ("Prediction, batch 32", "prediction", "batched"),
    "single": ("Prediction, batch 1", "prediction", "single"),
    "candidates": ("Candidates for the fast preset", "prediction", "candidates"),
    "train": ("Training step, batch 8", "training", "training_step"),
    "devices": ("The fast model by device count", "training", "by_devices"),
}
"""Parts that start processes come first, before this one holds a GPU's memory."""


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--data", metavar="FILE", help="rows with knowledge")
    source.add_argument("--synthetic", action="store_true", help="random rows and weights; needs no download")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=[p for p in PARTS if p != "devices"])
    parser.add_argument(
        "--rows", type=int, default=128, help="rows that `predict` times; a GPU wants thousands"
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--dtype", choices=("float32", "bfloat16"), default="float32")
    parser.add_argument(
        "--no-torch-compile", action="store_true", help="do not try it; it needs a C++ compiler"
    )
    parser.add_argument("--out", type=Path, default=Path("benchmarks/out"), metavar="FOLDER")
    args = parser.parse_args()
    if args.rows < 64 or args.rounds < 1:
        parser.error("--rows must be at least 64, and --rounds at least 1")
    return args


def main() -> None:
    args = _parse()
    # PyTorch needs its share of a GPU, and compile times are to be cold ones.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("JAX_ENABLE_COMPILATION_CACHE", "0")
    import jax

    from benchmarks.contest import Contest
    from benchmarks.figures import table, write
    from benchmarks.workload import Workload
    from rct_jax.errors import UserError
    from rct_jax.runtime import prepare

    prepare()
    contest = Contest(Workload(args.data, args.dtype), args.rows, args.rounds, not args.no_torch_compile)
    for title, module, function in (PARTS[part] for part in PARTS if part in args.only):
        try:
            figures = getattr(import_module(f"benchmarks.{module}"), function)(contest)
        except UserError as error:
            raise SystemExit(f"error: {error}") from None
        gc.collect()
        print(table(title, figures), flush=True)
        setting = {
            **{name: str(value) for name, value in vars(args).items()},
            **{name: version(name) for name in ("jax", "torch", "transformers") if find_spec(name)},
            "machine": f"{platform.machine()}, {os.cpu_count()} cores",
            "devices": [device.device_kind for device in jax.local_devices()],
        }
        write(args.out, title, setting, figures)


if __name__ == "__main__":
    main()

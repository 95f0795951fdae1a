"""Check RCT against its rivals, then time them all. Writes a table, JSON and a plot."""

import argparse
import gc
import os
import platform
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import report
from benchmarks.figures import plot, table, write


class Part(NamedTuple):
    title: str
    function: str
    presets: tuple[str, ...] = ("fast", "paper")
    by_default: bool = True


PARTS = {
    "race": Part("From the command to the test scores, with {preset}", "whole_runs.race", ("fast",)),
    "growth": Part(
        "A run of {preset} on ten times the rows", "whole_runs.growth", ("fast",), by_default=False
    ),
    "commands": Part("Whole commands on {preset}", "commands.whole_commands", ("fast",)),
    "memory": Part("Memory of training {preset}, batch {batch_size}", "commands.training_memory", ("paper",)),
    "sweep": Part(
        "A sweep of 16 trials of {preset} on a frozen BERT-base", "commands.frozen_sweep", ("fast",)
    ),
    "parity": Part("Parity of {preset}", "prediction.parity", by_default=False),
    "encoder": Part("The encoder of {preset} alone, batch {batch_size}", "prediction.encoder", ("fast",)),
    "predict": Part("Prediction with {preset}, batch {batch_size}", "prediction.batched"),
    "single": Part("Prediction with {preset}, one row", "prediction.single"),
    "attention": Part(
        "Attention kernels in {preset}, batch {batch_size}", "prediction.attention", by_default=False
    ),
    "candidates": Part("Other sizes of {preset}", "prediction.candidates", ("fast",)),
    "train": Part("Training step of {preset}, batch {batch_size}", "training.training_step"),
    "step": Part("A step of {preset} by part, batch {batch_size}", "anatomy.step_parts", ("fast",)),
    "launches": Part("Launches of {preset} on an H100, batch {batch_size}", "anatomy.launches", ("fast",)),
    "devices": Part("{preset} by device count", "training.by_devices", ("fast",), by_default=False),
}
"""Parts that start processes come first, before this one holds a GPU's memory."""
_DTYPES = ("float32", "tensorfloat32", "bfloat16", "int8")
_LIBRARIES = ("jax", "torch", "transformers", "onnxruntime", "openvino")


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--data", metavar="FILE", help="rows with knowledge")
    source.add_argument("--synthetic", action="store_true", help="random rows and weights; needs no download")
    source.add_argument("--report", action="store_true", help="a first look at a device, on synthetic rows")
    parser.add_argument("--train", metavar="FILE", help="rows for whole runs; by default half of the data")
    parser.add_argument("--only", nargs="+", choices=PARTS)
    parser.add_argument(
        "--preset", nargs="+", help="presets or YAML files; by default those that suit a part"
    )
    parser.add_argument("--batch-size", type=int, help="by default 32; with --report the largest, 1024")
    parser.add_argument("--attention", choices=("auto", "plain", "fused", "cudnn"), default="auto")
    parser.add_argument(
        "--dtype",
        nargs="+",
        choices=(*_DTYPES, "auto"),
        help="by default all that the device has; int8 is for the rivals alone",
    )
    parser.add_argument("--rows", type=int, help="rows to time; by default the whole file")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--no-torch-compile", action="store_true", help="do not try it; it needs a C++ compiler"
    )
    parser.add_argument(
        "--time-limit", type=int, default=report.SECONDS, metavar="SECONDS", help="of --report"
    )
    parser.add_argument("--out", type=Path, default=Path("benchmarks/out"), metavar="FOLDER")
    args = parser.parse_args(argv)
    for name in ("rows", "rounds", "batch_size", "time_limit"):
        if getattr(args, name) is not None and getattr(args, name) < 1:
            parser.error(f"--{name.replace('_', '-')} must be at least 1")
    if args.dtype and set(args.dtype) == {"int8"}:
        parser.error("--dtype int8 is for the rivals alone, so name another beside it")
    if args.train and not args.data:
        parser.error("--train needs --data, whose rows its runs are tested on")
    if args.report and (args.only or args.rows):
        parser.error("--report chooses its own parts and rows")
    return args


def _report(args: argparse.Namespace) -> int:
    common = [sys.executable, "-m", "benchmarks", "--synthetic", "--no-torch-compile", "--out", str(args.out)]
    common += ["--rounds", str(args.rounds), "--attention", args.attention]
    commands = [
        [*common, "--dtype", *(args.dtype or ["auto"]), *["float32"] * ("parity" in step), *step]
        for step in report.steps(args.preset or ("fast", "paper"), args.batch_size or 1024)
    ]
    failures = report.run(commands, args.out, args.time_limit)
    print(f"\n{len(commands) - failures} of {len(commands)} parts finished. See {args.out / 'results.md'}.")
    return int(failures > 0)


def _dtypes(asked: Sequence[str] | None) -> tuple[str, ...]:
    from rct_jax.config import RuntimeConfig
    from rct_jax.runtime.precision import announced, is_native

    if asked is None:
        return tuple(dtype for dtype in _DTYPES if dtype == "int8" or is_native(dtype))
    chosen = {name if name == "int8" else announced(RuntimeConfig(dtype=name)).dtype for name in asked}
    return tuple(dtype for dtype in _DTYPES if dtype in chosen)


def _setting(args: argparse.Namespace) -> dict[str, Any]:
    import jax

    return {
        **{name: str(value) for name, value in vars(args).items()},
        **{name: version(name) for name in _LIBRARIES if find_spec(name)},
        "machine": f"{platform.machine()}, {os.cpu_count()} cores",
        "devices": [device.device_kind for device in jax.local_devices()],
    }


def main(argv: Sequence[str] | None = None) -> int:
    args = _parse(argv)
    if args.report:
        return _report(args)
    # PyTorch needs its share of a GPU, and compile times are to be cold ones.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("JAX_ENABLE_COMPILATION_CACHE", "0")
    from benchmarks.contest import Contest
    from benchmarks.workload import Workload
    from rct_jax.errors import UserError
    from rct_jax.runtime.process import prepare

    prepare()
    workload, size = Workload(args.data, args.train), args.batch_size or 32
    options = _dtypes(args.dtype), size, args.attention, args.rows, args.rounds, not args.no_torch_compile
    for name, part in PARTS.items():
        if name not in args.only if args.only else not part.by_default:
            continue
        module, function = part.function.split(".")
        for preset in args.preset or part.presets:
            title, figures = part.title.format(preset=preset, batch_size=size), []
            measure = getattr(import_module(f"benchmarks.{module}"), function)
            try:
                for figure in measure(Contest(workload, preset, *options)):
                    figures.append(figure)
                    write(args.out, title, _setting(args), figures)
            except UserError as error:
                raise SystemExit(f"error: {error}") from None
            gc.collect()
            if figures:
                print(table(title, figures), flush=True)
                plot(args.out)
    return 0


if __name__ == "__main__":
    sys.exit(main())

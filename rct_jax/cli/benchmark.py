"""rct-jax benchmark"""

import os
import sys
import tempfile
from collections.abc import Sequence
from json import dumps
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from rct_jax.benchmark import figures, parts
from rct_jax.benchmark import report as first_look
from rct_jax.cli.flags import LAYOUT, command
from rct_jax.errors import UserError

UsedEmbeddings = Annotated[Sequence[str], Parameter(consume_multiple=True)]
_BATCH_SIZE = 32
"""The default of --batch-size."""
_LARGEST_REPORT_BATCH = 1024
"""The default of --batch-size under --report, where it is the largest size that is timed."""


@command(settings=["data.knowledge", *LAYOUT])
def benchmark(
    run_or_preset: str | None = None,
    /,
    *,
    data: str | None = None,
    train: str | None = None,
    only: UsedEmbeddings = (),
    json: bool = False,
    plot: str | None = None,
    out: str | None = None,
    dtype: UsedEmbeddings = (),
    batch_size: int | None = None,
    rows: int | None = None,
    rounds: int = 3,
    attention: Literal["auto", "plain", "fused", "cudnn"] = "auto",
    no_torch_compile: bool = False,
    synthetic: bool = False,
    report: bool = False,
    time_limit: int = first_look.SECONDS,
    settings: dict[str, Any],
) -> int:
    """
    Args:
        run_or_preset: A run, a preset, a YAML file or a Hugging Face classifier. By default fast.
        data: A file of rows, with or without knowledge. By default the bundled sample.
        train: Labelled rows for the parts that time whole training runs. By default every other row of
            --data.
        only: The parts: parity, predict, single and train by default, or any of race, recipe, sweep, growth,
            commands, memory, serve, host, encoder, attention, step, launches and devices.
        json: Print JSON with every sample, in place of tables.
        plot: A PNG file for a plot of the times.
        out: A folder that collects the tables, the JSON and the plot, as each figure comes.
        dtype: The precisions. By default all that the device has, and int8 for prediction.
        batch_size: The batch size, by default 32. With --report it is the largest that is tried, by default
            1024.
        rows: How many rows to time. By default up to 1024, and all of them to test a whole run.
        rounds: How often to time each contender. By default 3.
        attention: The attention kernel of rct-jax, as in runtime.attention.
        no_torch_compile: Leave out the trial of torch.compile, which needs a C++ compiler.
        synthetic: Take random rows and weights, which need no download.
        report: Check and time a new device on synthetic rows, with each part in a process of its own.
        time_limit: The seconds that --report may take. By default 450.
    """
    only = [name for word in only for name in word.split(",")]
    dtype = [name for word in dtype for name in word.split(",")]
    parts.check_names("--only", only, list(parts.PARTS))
    parts.check_names("--dtype", dtype, [*parts.DTYPES, "auto"])
    counts = {"rows": rows, "rounds": rounds, "batch-size": batch_size, "time-limit": time_limit}
    for mistake, message in (
        *(
            (count is not None and count < 1, f"--{name} must be at least 1.")
            for name, count in counts.items()
        ),
        (train and not data, "--train needs --data, whose rows its runs are tested on."),
        (
            data and (synthetic or report),
            "--synthetic and --report make their own rows, so leave out --data.",
        ),
        (report and (only or rows), "--report chooses its own parts and rows."),
        (plot and Path(plot).suffix.lower() != ".png", "--plot must name a .png file."),
        (plot and not Path(plot).parent.is_dir(), f"There is no folder for --plot {plot}."),
    ):
        if mistake:
            raise UserError(message)

    with tempfile.TemporaryDirectory() as scratch:
        results = figures.Results(Path(out or scratch).expanduser())
        status = 0
        if report:
            flags = ["--synthetic", "--no-torch-compile", "--rounds", str(rounds), "--attention", attention]
            presets = [run_or_preset] if run_or_preset else ["fast", "paper"]
            commands = [
                [
                    *(sys.executable, "-m", "rct_jax.cli.main", "benchmark", *step, *flags),
                    *("--out", str(results.folder), "--dtype", *(dtype or ["auto"])),
                    *(["float32"] if "parity" in step else []),
                ]
                for step in first_look.steps(presets, batch_size or _LARGEST_REPORT_BATCH)
            ]
            status = int(first_look.run(commands, results, time_limit, quiet=json) > 0)
        else:
            # Compile times are to be cold ones.
            os.environ.setdefault("JAX_ENABLE_COMPILATION_CACHE", "0")
            from rct_jax.benchmark.contest import BenchmarkConfig
            from rct_jax.benchmark.workload import Workload
            from rct_jax.runtime.process import prepare

            prepare()
            workload = Workload(run_or_preset or "fast", data, train, synthetic, settings)
            dtypes = parts.precisions(dtype)
            config = BenchmarkConfig(
                workload, dtypes, batch_size or _BATCH_SIZE, attention, rows, rounds, not no_torch_compile
            )
            _run(config, only or parts.DEFAULT, results, quiet=json)
        for path in filter(None, (plot, out and results.folder / "results.png")):
            figures.plot(results.read(), Path(path))
        if json:
            print(dumps(results.read(), indent=2))
        else:
            print(figures.summary(results.read()))
    return status


def _run(config: Any, names: Sequence[str], results: figures.Results, quiet: bool) -> None:
    """Measure the named parts, store each figure as it comes, and print each part's table unless `quiet`."""
    machine = parts.machine(config.dtypes)
    if not quiet:
        print(figures.described(machine), flush=True)
    for title, part_figures in parts.measured(config, names):
        measured = []
        for figure in part_figures:
            measured.append(figure)
            results.add(title, machine, measured)
        if measured and not quiet:
            print(figures.table(title, measured), flush=True)

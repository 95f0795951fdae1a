"""Progress bars. Of several processes, only the first shows one."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rct_jax.runtime import hosts

_PLAIN_INTERVAL = 20.0


@contextmanager
def progress(label: str, total: int, done: int = 0) -> Iterator[Callable[[int, str], None]]:
    """Yield `update(done, note)`. A terminal gets a bar, a log file a line now and then."""
    if not hosts.is_lead():
        yield lambda count, note: None
        return
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress, TextColumn

        columns = (*Progress.get_default_columns(), MofNCompleteColumn(), TextColumn("{task.fields[note]}"))
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(label, total=total, completed=done, note="")
            yield lambda count, note: bar.update(task, completed=count, note=note)
        return

    # The pace is taken from the first update on, which leaves compilation out.
    first: tuple[float, int] | None = None
    printed = 0.0

    def update(count: int, note: str) -> None:
        nonlocal first, printed
        now = time.monotonic()
        if first is None:
            first, printed = (now, count), now
        elif now - printed >= _PLAIN_INTERVAL and count > first[1]:
            left = timedelta(seconds=round((now - first[0]) / (count - first[1]) * (total - count)))
            print(f"{label} {count}/{total}, {left} left  {note}".rstrip(), file=sys.stderr, flush=True)
            printed = now

    yield update

"""`python -m benchmarks.watched RECORD train ...` runs the command and records what it compiled."""

import json
import logging
import sys
from pathlib import Path

from benchmarks.timing import compilations
from rct_jax.cli.main import main


def watch(record: Path, arguments: list[str]) -> int:
    epochs: list[float] = []

    def note_epoch(line: logging.LogRecord) -> bool:
        epochs.extend([line.created] * line.getMessage().startswith("Step "))
        return True

    logging.getLogger("rct_jax.training.trial").addFilter(note_epoch)
    with compilations() as compiled:
        status = main(arguments)
    if status == 0:
        late = sum(end > epochs[0] for end in compiled.ends)
        record.write_text(json.dumps({"seconds": compiled.seconds, "late": late}))
    return status


if __name__ == "__main__":
    sys.exit(watch(Path(sys.argv[1]), sys.argv[2:]))

"""rct-jax calibrate"""

import argparse
import json

from rct_jax.cli.settings import add_settings, given_settings
from rct_jax.config.roles import settings_with
from rct_jax.config.section import Role
from rct_jax.report.markdown import one_line

_RATES = ("precision", "recall", "false_positive_rate")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="the run folder")
    parser.add_argument("--task", metavar="TASK[.LABEL]", help="by default toxic, or the run's only task")
    aims = parser.add_mutually_exclusive_group()
    aims.add_argument("--precision", type=float, metavar="P", help="at least this, in place of the best F1")
    aims.add_argument("--recall", type=float, metavar="R", help="at least this")
    aims.add_argument("--false-positive-rate", type=float, metavar="F", help="at most this")
    parser.add_argument("--data", metavar="FILE", help="labelled rows; by default the run's dev rows")
    parser.add_argument("--json", action="store_true", help="print JSON in place of sentences")
    add_settings(parser, settings_with(Role.AT_USE))


def run(args: argparse.Namespace) -> None:
    settings, aims = given_settings(args), {name: getattr(args, name) for name in _RATES}
    from rct_jax.evaluation.calibrate import calibrate

    result = calibrate(args.run, args.task, data=args.data, settings=settings, **aims)
    if args.json:
        return print(json.dumps(result))
    for task, labels in result.items():
        for label, own in labels.items():
            print(
                one_line(
                    f"{task}.{label}: threshold {own['threshold']:.4g}, F1 "
                    f"{own['f1']:.3f} on {own['rows']} rows"
                )
            )
            for name in _RATES:
                low, high = own[name]["interval"]
                print(f"  {name.replace('_', ' '):<20} {own[name]['rate']:.3f}  ({low:.3f} to {high:.3f})")
    print("Brackets are 95% intervals. These rows chose the thresholds, so expect a little less on others.")

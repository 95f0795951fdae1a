"""rct-jax table"""

import argparse
import logging

from rct_jax.cli.compare import add_output_arguments, check_outputs, deliver
from rct_jax.cli.settings import add_settings, given_settings, names
from rct_jax.errors import UserError

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", metavar="TABLE", help="1 to 5 for the paper's, cpu for ours, or a YAML file")
    parser.add_argument(
        "--data-root",
        metavar="FOLDER",
        help="holds the table's data, such as toxicn/; without it known corpora are downloaded",
    )
    parser.add_argument(
        "--out",
        default="runs/tables",
        metavar="FOLDER",
        help="for the runs, which tables share; by default runs/tables",
    )
    parser.add_argument(
        "--config", metavar="NAME_OR_PATH", help="a preset or YAML file in place of the table's base"
    )
    parser.add_argument("--seeds", type=names, metavar="N,...", help="in place of the table's")
    parser.add_argument(
        "--rows", type=names, metavar="NAME,...", help="only these rows, by name or by folder"
    )
    parser.add_argument("--no-train", action="store_true", help="show what is finished, and train nothing")
    parser.add_argument(
        "--without-knowledge", action="store_true", help="train RCT even where the data has no knowledge"
    )
    add_output_arguments(parser)
    add_settings(parser, ["data", "tasks", "model", "train", "runtime", "knowledge"])


def run(args: argparse.Namespace) -> int:
    settings = given_settings(args)
    if args.seeds and not all(seed.isdecimal() for seed in args.seeds):
        raise UserError(f"--seeds must be whole numbers, such as 42,256, not {','.join(args.seeds)}.")
    check_outputs(args)
    from rct_jax.evaluation.table import table

    result = table(
        args.table,
        data_root=args.data_root,
        out=args.out,
        config=args.config,
        settings=settings,
        seeds=args.seeds and list(map(int, args.seeds)),
        rows=args.rows,
        train=not args.no_train,
        without_knowledge=args.without_knowledge,
    )
    deliver(result, args)
    if missing := {(entry["section"], entry["row"]) for entry in result["missing"]}:
        log.warning(f"The table is incomplete: {len(missing)} of its rows lack results. Its notes say why.")
    return int(bool(missing))

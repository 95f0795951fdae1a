"""Flags that name offence classifiers, each perhaps followed by its offensive labels."""

import argparse
from typing import Any

from rct_jax.errors import UserError


class _InOrder(argparse.Action):
    """Keeps classifiers and their labels in the order given, since labels belong to the one before them."""

    def __call__(self, parser: Any, args: Any, value: Any, flag: str | None = None) -> None:
        args.classifiers = [*args.classifiers, (flag, value)]


def add_classifiers(parser: argparse.ArgumentParser, flag: str, metavar: str, summary: str) -> None:
    ordered: dict[str, Any] = {"action": _InOrder, "dest": "classifiers", "default": []}
    parser.add_argument(flag, metavar=metavar, help=summary, **ordered)
    parser.add_argument(
        "--offensive-labels",
        metavar="LABEL,...",
        help=f"the labels of the {flag} before it that mean offensive, where their names do not say",
        **ordered,
    )


def given_classifiers(args: argparse.Namespace, flag: str) -> dict[str, str | None]:
    classifiers: dict[str, str | None] = {}
    for given, value in args.classifiers:
        if given == flag:
            if value in classifiers:
                raise UserError(f"{flag} {value} is given twice.")
            classifiers[value] = None
        elif classifiers and classifiers[last := list(classifiers)[-1]] is None:
            classifiers[last] = value
        else:
            raise UserError(f"Each --offensive-labels must follow the {flag} that it is for.")
    return classifiers

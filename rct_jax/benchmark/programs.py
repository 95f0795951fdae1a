"""Reading a compiled program's text: its instructions, their parts of the model, and its launches."""

import re
from collections import Counter
from typing import NamedTuple

from rct_jax.errors import TrainingError

PARTS = ("encoder", "trees", "transport", "optimiser")
"""The scopes that the package names. The heads, the loss and what XLA adds are the rest."""
REST = "the rest"
_NO_LAUNCH = {"parameter", "constant", "tuple", "get-tuple-element", "bitcast", "after-all", "add-dependency"}
_INSTRUCTION = re.compile(r"\s+(?:ROOT )?%(\S+) = .*? ([a-z][a-z-]*)\((.*)")


class Instruction(NamedTuple):
    name: str
    operation: str
    part: str
    attributes: str


def computations(text: str) -> dict[str, list[Instruction]]:
    """Return the instructions of each computation, by name. The entry computation has the empty name."""
    bodies: dict[str, list[Instruction]] = {}
    for line in text.splitlines():
        if line.startswith(("%", "ENTRY ")):
            body = bodies[line[1:].split()[0] if line[0] == "%" else ""] = []
        elif instruction := _INSTRUCTION.match(line):
            scope = re.search(rf'op_name="[^"]*\b({"|".join(PARTS)})\b', line)
            body.append(
                Instruction(instruction[1], instruction[2], scope[1] if scope else REST, instruction[3])
            )
    return bodies


def count_launches(text: str) -> Counter[str]:
    """Return the kernel launches in one run of a program, by part.

    A library call is one launch, and a loop's body counts once for each trip.
    """
    bodies = computations(text)

    def count(name: str, caller_part: str) -> Counter[str]:
        launches = Counter[str]()
        for _, operation, part, attributes in bodies[name]:
            part = caller_part if part == REST else part
            if operation == "while":
                if not (trips := re.search(r'known_trip_count":{"n":"(\d+)', attributes)):
                    raise TrainingError(
                        "A loop has no known number of trips, so a GPU would wait for the host."
                    )
                body = count(re.findall(r"body=%([\w.-]+)", attributes)[0], part)
                launches.update({body_part: number * int(trips[1]) for body_part, number in body.items()})
            elif operation in ("call", "async-start", "conditional"):
                called = [callee for callee in re.findall(r"%([\w.-]+)", attributes) if callee in bodies]
                launches.update(
                    max((count(callee, part) for callee in called), key=lambda counts: counts.total())
                )
            elif operation not in _NO_LAUNCH and not operation.endswith("-done"):
                launches[part] += 1
        return launches

    return count("", REST)

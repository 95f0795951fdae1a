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
    """By name. The entry's is the empty one."""
    found: dict[str, list[Instruction]] = {}
    for line in text.splitlines():
        if line.startswith(("%", "ENTRY ")):
            own = found[line[1:].split()[0] if line[0] == "%" else ""] = []
        elif instruction := _INSTRUCTION.match(line):
            scope = re.search(rf'op_name="[^"]*\b({"|".join(PARTS)})\b', line)
            own.append(
                Instruction(instruction[1], instruction[2], scope[1] if scope else REST, instruction[3])
            )
    return found


def count_launches(text: str) -> Counter[str]:
    """By part, for one run. A library call is one launch, and a loop's body counts for each trip."""
    bodies = computations(text)

    def count(name: str, within: str) -> Counter[str]:
        launches = Counter[str]()
        for _, operation, part, attributes in bodies[name]:
            part = within if part == REST else part
            if operation == "while":
                if not (trips := re.search(r'known_trip_count":{"n":"(\d+)', attributes)):
                    raise TrainingError(
                        "A loop has no known number of trips, so a GPU would wait for the host."
                    )
                body = count(re.findall(r"body=%([\w.-]+)", attributes)[0], part)
                launches.update({key: number * int(trips[1]) for key, number in body.items()})
            elif operation in ("call", "async-start", "conditional"):
                called = [own for own in re.findall(r"%([\w.-]+)", attributes) if own in bodies]
                launches.update(max((count(own, part) for own in called), key=lambda own: own.total()))
            elif operation not in _NO_LAUNCH and not operation.endswith("-done"):
                launches[part] += 1
        return launches

    return count("", REST)

"""A small fixed set of shapes that serves any input, and how rows are dealt into packs of those shapes.

Small rungs keep one text quick. A larger input fills packs of the top size, and only its rest is padded.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from rct_jax.nn.batching import Rows, Shape
from rct_jax.nn.packing import ONE_ROW, Capacity, padded

Lengths = Int[np.ndarray, "rows 2"]
"""The tokens of each row's text and knowledge."""

_CALL = 48
"""What a call costs beyond its tokens, in tokens: every weight must be read once."""


class Rung(NamedTuple):
    size: int
    """Places for rows."""
    shape: Shape

    @property
    def cost(self) -> float:
        """Roughly its time, in tokens."""
        encoder, trees = self.shape.encoder, sum(forest.tokens for forest in self.shape.forests)
        return _CALL + encoder.tokens * (1 + encoder.width / 1500) + trees / 4 + self.size


def _capacity(tokens: int, longest: int, sequences: int) -> Capacity:
    if tokens <= max(ONE_ROW, longest):
        return Capacity(tokens, 1, tokens, sequences)
    width = -(-longest // 32) * 32
    return Capacity(tokens, -(-tokens // width) + 1, width, min(sequences, max(4, width // 12)))


def _rung(tokens: int, longest: int, size: int, sides: int, trees: int, text: float = 5 / 16) -> Rung:
    """With two `trees`, the text's has room for the share `text` of the tokens."""
    joint = _capacity(tokens, longest, size * sides)
    if trees < 2 or sides < 2:
        return Rung(size, Shape(sides, joint, (joint,) * min(trees, 1)))
    rooms = (min(tokens, max(longest, int(tokens * share))) for share in (text, 9 / 8 - text))
    return Rung(size, Shape(sides, joint, tuple(_capacity(room, longest, size) for room in rooms)))


def ladder(longest: int, sides: int, trees: int, top: int) -> tuple[Rung, ...]:
    """For sequences of up to `longest` tokens, and packs of `top`. Trees compile slowly, so they get few."""
    whole = -(-longest * sides // 32) * 32  # holds any one row
    top = max(top, whole) if trees else top
    if trees:
        rungs = [_rung(32, longest, 1, 1, trees), _rung(64, longest, 2, 1, trees)]
        middle = {160, max(whole, 384), *(2048,) * (top > 2048)}
        rungs += [_rung(tokens, longest, tokens // 32, sides, trees) for tokens in sorted(middle)]
        rungs += [_rung(top, longest, top // 26, 1, trees)]
        texts = (5 / 16, 9 / 16)[:trees] if sides == 2 else ()
        return (*rungs, *(_rung(top, longest, top // 64, 2, trees, text) for text in texts))
    sizes = {16, 32, 48, 64, 96, 128, 256, *(512 * 4**step for step in range(4))}
    rungs = [_rung(own, min(longest, 160), own // 16, sides, 0) for own in sorted(sizes) if own < top]
    # Attention is as wide as the longest sequence that a pack may hold, so long ones have packs of their own.
    for width in sorted({min(longest, own) for own in (64, 160, 512, 2048, longest)}):
        tokens = max(top, whole if width == longest else width)
        rungs.append(_rung(tokens, width, max(1, tokens // min(16 + width // 64, width)), sides, 0))
    return tuple(dict.fromkeys(rungs))


def deal_packs(lengths: Lengths, rungs: tuple[Rung, ...], devices: int) -> Iterator[tuple[Rows, Shape]]:
    """Batches of a pack for each device, in which every row is once. Each takes the best filled rung."""
    rest = np.arange(len(lengths))
    while len(rest):
        total, best = lengths[rest].sum(), (0.0, rungs[0], [rest[:0]])
        # The best that each rung could do comes first, so that most need not be tried.
        hopes = {rung: min(total, devices * rung.shape.encoder.tokens) / rung.cost for rung in rungs}
        for rung in sorted(rungs, key=hopes.__getitem__, reverse=True):
            if hopes[rung] <= best[0]:
                break
            packs, free = [], rest
            for _ in range(devices):
                packs.append(free[_fill(lengths[free], rung)])
                free = np.setdiff1d(free, packs[-1], assume_unique=True) if devices > 1 else free
            best = max(
                best, (lengths[np.concatenate(packs)].sum() / rung.cost, rung, packs), key=lambda b: b[0]
            )
        value, rung, packs = best
        assert value > 0, "some rung holds any one row"
        yield np.stack([padded(pack, rung.size) for pack in packs]), rung.shape
        taken = np.concatenate(packs)
        rest = rest[:0] if len(taken) == len(rest) else np.setdiff1d(rest, taken, assume_unique=True)


def _fill(lengths: Lengths, rung: Rung) -> list[int]:
    """The first rows that fit, and then the largest that still do."""
    shape, tokens = rung.shape, rung.shape.encoder.tokens
    apart = [forest.tokens for forest in shape.forests] if len(shape.forests) == 2 else [tokens, tokens]
    room = np.array([tokens, apart[0], apart[1] * (shape.sides == 2)])
    needs = np.column_stack([lengths.sum(1), lengths])
    fitting = np.flatnonzero((needs <= room).all(1) & (lengths.max(1, initial=0) <= shape.encoder.width))
    first = int((np.cumsum(needs[fitting[: rung.size]], 0) <= room).all(1).sum())
    chosen, fitting = fitting[:first].tolist(), fitting[first:]
    while len(fitting) and len(chosen) < rung.size:
        fitting = fitting[(needs[fitting] <= room - needs[chosen].sum(0)).all(1)]
        if len(fitting):
            chosen.append(int(fitting[needs[fitting, 0].argmax()]))
            fitting = fitting[fitting != chosen[-1]]
    while len(chosen) > 1 and not shape.holds(lengths[chosen].T):  # the grid may lack room all the same
        chosen.pop()
    return chosen

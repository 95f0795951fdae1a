"""A rewritten text that can tell where its parts came from."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

Places = Int[np.ndarray, "*shape"]
Edit = tuple[int, int, str]
"""Where a part of a text starts and ends, and what takes its place."""


class Cleaned(NamedTuple):
    text: str
    changes: tuple[tuple[int, int], ...] = ()
    """Where each changed part begins and ends: here, and in the text before."""
    turned: tuple[tuple[int, int], ...] = ()
    """The stretches that run the other way in the text before, in order."""
    before: "Cleaned | None" = None
    """The text that this one was made from, unless that is the given one."""

    def given(self, places: Places) -> Places:
        """Return these places as places in the given text. Rows of two are spans, which stay in order."""
        if self.changes:
            here, there = np.array([(0, 0), *self.changes]).T
            places = np.interp(places, here, there).round().astype(int) + np.maximum(places - here[-1], 0)
        if self.turned:
            places = self._turned_back(places)
        return self.before.given(places) if self.before else places

    def edited(self, edits: Iterable[Edit]) -> "Cleaned":
        """Return the text with these edits, which are in order and do not overlap."""
        parts = []
        changes = []
        done = 0
        growth = 0
        for start, end, new in edits:
            if new == self.text[start:end]:
                continue
            parts += [self.text[done:start], new]
            done = end
            if len(new) != end - start:
                changes += [(start + growth, start), (start + growth + len(new), end)]
                growth += len(new) - (end - start)
        return Cleaned("".join(parts) + self.text[done:], tuple(changes), before=self) if parts else self

    def _turned_back(self, places: Places) -> Places:
        """Mirror the places within a turned stretch. A span that has a part of one, and more, gets it all."""
        starts, ends = np.array(self.turned).T
        are_spans = places.shape[1:] == (2,)
        # A span may start at the control before a stretch, and end with the one after it.
        early, late = (np.array([1, -1]), np.array([-1, 1])) if are_spans else (0, 0)
        stretch = np.maximum(np.searchsorted(starts, places + early, "right") - 1, 0)
        start = starts[stretch]
        end = ends[stretch]
        inside = (start - early <= places) & (places <= end + late)
        mirrored = np.where(inside, start + end - np.clip(places, start, end), places)
        if not are_spans:
            return mirrored
        within_one = inside.all(1) & (stretch[:, 0] == stretch[:, 1])
        widened = np.where(inside, np.stack([start[:, 0], end[:, 1]], 1), places)
        return np.sort(np.where(within_one[:, None], mirrored, widened))

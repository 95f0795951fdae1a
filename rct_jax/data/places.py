"""A rewritten text that can tell where its parts came from."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

Places = Int[np.ndarray, "*shape"]
Edit = tuple[int, int, str]
"""Where a part of a text starts and ends, and what takes its place."""


class Cleaned(NamedTuple):
    """A rewritten text, with the changes that lead back to the original."""

    text: str
    changes: tuple[tuple[int, int], ...] = ()
    """Each start and end of a changed part, as its positions in this text and in the text before."""
    turned: tuple[tuple[int, int], ...] = ()
    """The stretches that run the other way in the text before, in order."""
    before: "Cleaned | None" = None
    """The text that this text was made from, or None if this is the original."""

    def given(self, places: Places) -> Places:
        """Return where these positions are in the original text. Rows of two are spans, and stay in order."""
        if self.changes:
            new_positions, old_positions = np.array([(0, 0), *self.changes]).T
            places = np.interp(places, new_positions, old_positions).round().astype(int) + np.maximum(
                places - new_positions[-1], 0
            )
        if self.turned:
            places = self._turned_back(places)
        return self.before.given(places) if self.before else places

    def edited(self, edits: Iterable[Edit]) -> "Cleaned":
        """Return the text with these edits, which are in order and do not overlap."""
        parts = []
        changes = []
        done = 0
        growth = 0
        for start, end, replacement in edits:
            if replacement == self.text[start:end]:
                continue
            parts += [self.text[done:start], replacement]
            done = end
            if len(replacement) != end - start:
                changes += [(start + growth, start), (start + growth + len(replacement), end)]
                growth += len(replacement) - (end - start)
        return Cleaned("".join(parts) + self.text[done:], tuple(changes), before=self) if parts else self

    def _turned_back(self, places: Places) -> Places:
        """Return the positions mirrored within each turned stretch.

        A span that holds a part of a stretch, and text outside it too, is widened to the whole stretch.
        """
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

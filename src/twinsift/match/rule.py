"""What a match rule must do."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import polars as pl

from twinsift.arrays import Flags, Floats, Ints, Ints32, Matrix
from twinsift.kernels.elements import Elements
from twinsift.kernels.setjoin import Ranges
from twinsift.text.conflicts import Conflicts

Finder = Callable[[Ints, Ranges, Ints, int], tuple[int, Ints, Ints]]
"""Given probes, the places each may match, every item's turn and a budget of pairs: how many probes
were finished, and for each candidate pair the probe's position and an item whose turn is later."""


class Searchable(Protocol):
    """One way to find candidate pairs."""

    candidates: Ints
    """The items that may match another, ascending."""

    def index(self, items: Ints) -> Finder:
        """Make these candidates findable. Their places are their positions here."""


class Sketch(NamedTuple):
    """What some items must have in common with any partner, wherever that is held."""

    sets: Elements | None = None
    overlap: tuple[float, float] = (0.5, 0.0)
    """Alpha and beta of `kernels.setjoin`."""
    vectors: Matrix | None = None
    """Unit vectors, and zeros for an item that has none. Either they or the sets will agree."""
    floor: float = 1.0
    """The least cosine of two that do."""


class Rule(Protocol):
    """Says how alike two items are. Items are known by their row number."""

    columns: Sequence[pl.Series]
    """What it reads. Rows that are equal in these are copies of each other."""
    conflicts: Conflicts | None
    """The check that its matches must also pass, if any."""
    length: Ints32 | None
    """If the rule has a direction: an item stands only for those that are no longer."""
    size: Ints | None
    """What `longest` goes by before the number of characters, if the rule has a say."""
    readable: Flags

    def prepare(self, items: Ints, threshold: float) -> None:
        """Read these items, well enough to find and score the pairs that reach the threshold."""

    def sketch(self, items: Ints, threshold: float) -> Sketch:
        """Read these items as far as `readable` and `notes`, but do not compare them."""

    def notes(self) -> dict[str, Flags]:
        """Why items could not be compared in full. The first note that fits an item is shown."""

    def searches(self) -> Sequence[Searchable]:
        """Between them, these find every pair that reaches the prepared threshold."""

    def score(self, a: Ints, b: Ints) -> Floats:
        """Each pair's score. One under the prepared threshold may be given as 0."""

"""The keep rules with a fixed order."""

from __future__ import annotations

import numpy as np

from twinsift.arrays import Ints
from twinsift.kernels.graph import FORWARD, claim
from twinsift.match.search import Search


def walk(search: Search, probes: Ints, owner: Ints, *, skip_retired: bool = False) -> None:
    """In turn, each probe that is still kept becomes the owner of its unowned matches.

    Dropped items never search, so a template of n near copies costs n comparisons and not n².
    """
    marks = search.matcher.marks
    for _, pairs in search.sweep(probes, "Comparing", skip_retired=skip_retired):
        pairs = pairs.where(pairs.direction & FORWARD != 0)
        if len(marks.item):  # Of two items marked apart, the earlier one gets to join.
            probe = np.cumsum(np.diff(pairs.a, prepend=-1) != 0)
            pairs = pairs.where(np.lexsort((search.turn[pairs.b], probe)))
        claim(pairs.a, pairs.b, owner, marks)
        search.retire(pairs.b[owner[pairs.b] != pairs.b])

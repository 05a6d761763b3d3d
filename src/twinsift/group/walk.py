"""The keep rules with a fixed order."""

from __future__ import annotations

from twinsift.arrays import Ints
from twinsift.kernels.graph import FORWARD, claim
from twinsift.match.search import Search


def walk(search: Search, probes: Ints, owner: Ints, *, skip_retired: bool = False) -> None:
    """In turn, each probe that is still kept becomes the owner of its unowned matches.

    Dropped items never search, so a template of n near copies costs n comparisons and not n².
    """
    for _, pairs in search.sweep(probes, "Comparing", skip_retired=skip_retired):
        pairs = pairs.where(pairs.direction & FORWARD != 0)
        claim(pairs.a, pairs.b, owner)
        search.retire(pairs.b[owner[pairs.b] != pairs.b])

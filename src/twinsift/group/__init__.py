"""Keep rules: from matching pairs to the item that stays for each item."""

from __future__ import annotations

import numpy as np

from twinsift.arrays import Ints
from twinsift.group.connected import components
from twinsift.group.greedy import by_neighbours, neighbour_counts
from twinsift.group.order import preference
from twinsift.group.walk import walk
from twinsift.match.matcher import Matcher
from twinsift.match.search import Search


def group(matcher: Matcher, original: Ints) -> Ints:
    """For each item, the item that is kept for it: itself, if it stays.

    Only originals are searched. Each takes the place of the copy that the keep rule prefers.
    """
    settings, size = matcher.settings, len(original)
    rows = np.arange(size)
    reference = rows < matcher.items.references
    copies = np.bincount(original, minlength=size)
    originals = np.flatnonzero(copies)
    # Copies match each other, unless a rule cannot read them or they are not compared.
    alike = matcher.readable[original] & ~reference & (not settings.cross_only)
    sign = {"fewest": 1, "most": -1}.get(settings.keep_rule, 0)

    if settings.groups == "connected":
        counts = neighbour_counts(matcher, originals, copies)[original] if sign else None
        order = preference(matcher, original, None if counts is None else sign * counts)
        root = components(Search(matcher, originals))
        # Copies that are not compared with each other still meet through any third item.
        joined = np.bincount(root, minlength=size)[root] > 1
        part = np.where(alike | joined[original], root[original], rows)
        return _first_in(part, order)[part]

    order = preference(matcher, original)
    best = _first_in(original, order)
    ranked = original[order[best[original[order]] == order]]
    search, owner = Search(matcher, ranked[~reference[ranked]]), rows.copy()
    walk(search, originals[reference[originals] & matcher.possible[originals]], owner)
    if sign and not settings.cross_only:
        by_neighbours(matcher, search.remaining(), copies, sign, owner)
    elif not settings.cross_only:
        walk(search, search.remaining(), owner, skip_retired=True)
    return np.where(alike | (owner[original] != original), best[owner[original]], rows)


def _first_in(part: Ints, order: Ints) -> Ints:
    """For each part, which of its items comes first in this order."""
    place = np.full(len(part), len(part) - 1)
    np.minimum.at(place, part[order], np.arange(len(part)))
    return order[place]

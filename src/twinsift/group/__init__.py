"""Keep rules: from matching pairs to the item that stays for each item."""

from __future__ import annotations

import numpy as np

from twinsift.arrays import Flags, Ints
from twinsift.group.connected import components_apart
from twinsift.group.greedy import by_neighbours, neighbour_counts
from twinsift.group.order import preference
from twinsift.group.walk import walk
from twinsift.match.matcher import Matcher

# Whether an item is preferred for its neighbours, or despite them.
_SIGNS = {"fewest": 1, "most": -1}


def group(matcher: Matcher, original: Ints) -> Ints:
    """For each item, the item that is kept for it: itself, if it stays.

    Only originals are searched. Each takes the place of the copy that the keep rule prefers.
    """
    # Copies match each other, unless a rule cannot read them or they are not compared.
    alike = matcher.readable[original] & (not matcher.settings.cross_only)
    alike[: matcher.items.references] = False
    return (_connected if matcher.settings.groups == "connected" else _direct)(
        matcher, original, alike
    )


def _direct(matcher: Matcher, original: Ints, alike: Flags) -> Ints:
    references = matcher.items.references
    order = preference(matcher, original)
    # In input order, each original is the first of its copies.
    best = original if (order[1:] > order[:-1]).all() else _first_in(original, order)
    order = order[matcher.possible[original[order]]]
    order = original[order[best[original[order]] == order]]
    owner, inputs = np.arange(len(original)), order >= references
    extend(matcher, order[~inputs], order[inputs], _copies(original), owner)
    owner = owner[original]
    return np.where(alike | (owner != original), best[owner], np.arange(len(original)))


def extend(matcher: Matcher, kept: Ints, order: Ints, copies: Ints, owner: Ints) -> None:
    """Those `kept` already absorb their matches, and the keep rule decides among the rest."""
    if not matcher.possible[order].any():
        return
    search = matcher.search(order)
    walk(search, kept[matcher.possible[kept]], owner)
    if matcher.settings.cross_only:
        return
    if sign := _SIGNS.get(matcher.settings.keep_rule):
        by_neighbours(matcher, search.remaining(), copies, sign, owner)
    else:
        walk(search, search.remaining(), owner, skip_retired=True)


def _connected(matcher: Matcher, original: Ints, alike: Flags) -> Ints:
    candidates, merit = np.flatnonzero(matcher.possible), None
    if sign := _SIGNS.get(matcher.settings.keep_rule):
        merit = sign * neighbour_counts(matcher, candidates, _copies(original))[original]
    root = components_apart(matcher, candidates)
    # Copies that are not compared with each other still meet through any third item.
    joined = _copies(root)[root] > 1
    part = np.where(alike | joined[original], root[original], np.arange(len(original)))
    return _first_in(part, preference(matcher, original, merit))[part]


def _copies(original: Ints) -> Ints:
    return np.bincount(original, minlength=len(original))


def _first_in(part: Ints, order: Ints) -> Ints:
    """For each part, which of its items comes first in this order."""
    place = np.full(len(part), len(part) - 1)
    np.minimum.at(place, part[order], np.arange(len(part)))
    return order[place]

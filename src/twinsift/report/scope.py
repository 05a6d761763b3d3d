"""Which items a report shows, and which of them could meet at any stop of the slider."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Ints
from twinsift.group.connected import components
from twinsift.io.cells import as_text
from twinsift.match.matcher import Matcher
from twinsift.report.run import Run
from twinsift.report.scale import floors

MOST_ITEMS, MOST_PICTURES = 20_000, 2_000
MOST_OF_A_GROUP = 200
CROWD = 100
"""With more neighbours than this each, the items of a family are too many to pair off."""
# A larger input is not searched again at the floor, which would cost many times the run.
_MOST_SEARCHED = {
    "letters": 3_000,
    "image": 10_000,
    "title": 50_000,
    "tfidf": 50_000,
    "semantic": 50_000,
}
_USUALLY_SEARCHED = 250_000
_MOST_ID_BYTES = 3_000_000
_MOST_COUNTED = 500  # `fewest` and `most` count every pair of a crowd, at every stop.
_SAMPLE = 500


class Scope(NamedTuple):
    """No pair joins two families at any stop, so each can be regrouped on its own."""

    rows: Ints
    """The items shown, ascending."""
    family: Ints
    crowded: Flags
    complete: bool
    """Whether every item that is left out stands alone at every stop."""

    def where(self, wanted: Flags) -> Scope:
        return Scope(self.rows[wanted], self.family[wanted], self.crowded[wanted], self.complete)

    @property
    def related(self) -> Flags:
        """Which items have any other in their family."""
        return np.bincount(self.family)[self.family] > 1


def choose(run: Run) -> Scope:
    """All the items; failing that, all that resemble another; failing that, some of the groups."""
    size, rules = len(run.items), run.settings.match
    searched = min(_MOST_SEARCHED.get(name, _USUALLY_SEARCHED) for name in rules)
    id_bytes = as_text(run.items.id.gather_every(size // _SAMPLE + 1)).str.len_bytes().to_numpy()
    most = MOST_PICTURES if "image" in rules else MOST_ITEMS
    most = min(most, searched, _MOST_ID_BYTES // int(id_bytes.max(initial=1)) + 2)
    grouped = np.bincount(run.owner)[run.owner] > 1
    scope, spare = None, np.arange(size)
    if size <= searched and grouped.sum() <= most:
        scope = _families(run, spare, complete=True)
        related = scope.related
        spare = np.lexsort([scope.family, ~related])
        if size > most:
            fits = related.sum() <= most
            scope = scope.where(_filled(run, related, spare, most, 0)) if fits else None
    if scope is None:
        # Where a choice must be made, fewer items leave room for more of each one's text.
        few = min(most, MOST_ITEMS // 4)
        shown = grouped if grouped.sum() <= most else _some_groups(run, few)
        shown = _filled(run, shown, spare, most, few // 4)
        scope = _families(run, np.flatnonzero(shown), complete=False)
    if run.settings.keep_rule in ("fewest", "most"):
        wanted = ~scope.crowded | (places(scope.family) < _MOST_COUNTED)
        wanted |= np.isin(scope.rows, run.owner[scope.rows[wanted]])
        scope = scope.where(wanted)._replace(complete=scope.complete and bool(wanted.all()))
    return scope


def places(labels: Ints) -> Ints:
    """How many equal labels come before each."""
    place = pl.int_range(pl.len()).over("label")
    return pl.DataFrame({"label": labels}).select(place).to_series().to_numpy()


def _filled(run: Run, shown: Flags, spare: Ints, most: int, least: int) -> Flags:
    """Made up to `least` with spare items that are in no group, or for a site to `most`."""
    wanted = (least if run.items.page is None else most) - int(shown.sum())
    alone = np.bincount(run.owner)[run.owner] == 1
    shown = shown.copy()
    shown[spare[(alone & ~shown)[spare]][: max(wanted, 0)]] = True
    return shown


def _some_groups(run: Run, most: int) -> Flags:
    """The largest and the weakest groups by turns. Of a large one, its weakest members."""
    score = run.table["similarity"].fill_null(0).to_numpy()
    rows = np.flatnonzero(~run.table["keep"].to_numpy())
    rows = rows[np.argsort(score[rows], kind="stable")] + run.items.references
    _, weakest, group, sizes = np.unique(run.owner[rows], True, True, True)
    ranks = [np.argsort(np.argsort(key, kind="stable")) for key in (-sizes, weakest)]
    # Large groups would otherwise take all the room.
    costs = np.minimum(sizes + 1, MOST_OF_A_GROUP)
    spent = [np.cumsum(costs[np.argsort(rank)])[rank] for rank in ranks]
    chosen = np.minimum(*spent) <= most // 2
    rows = rows[chosen[group] & (places(group) < MOST_OF_A_GROUP - 1)]
    shown = np.zeros(len(run.items), np.bool_)
    shown[rows] = shown[run.owner[rows]] = True
    return shown


def _families(run: Run, rows: Ints, *, complete: bool) -> Scope:
    """The components at the floor, with no conflict or mark to part them."""
    family, crowded = np.arange(len(rows)), np.zeros(len(rows), np.bool_)
    if not len(rows):
        return Scope(rows, family, crowded, complete)
    items = run.items if len(rows) == len(run.items) else run.items.take(rows)
    loosest = replace(run.settings, match=floors(run.settings.match), conflicts=False)
    matcher = Matcher(replace(items, marks=None), loosest)
    matcher.prepare(family)
    family = components(matcher.search(family))
    # A chain that lost its middle is one group still.
    owner = np.searchsorted(rows, run.owner[rows])
    for row in np.flatnonzero(family != family[owner]):
        family[family == family[row]] = family[owner[row]]
    random = np.random.default_rng(0)
    for label in np.flatnonzero(np.bincount(family) > CROWD):
        members = np.flatnonzero(family == label)
        a, b = random.choice(members, (2, _SAMPLE))
        share = np.mean(matcher.judge(a[a != b], b[a != b]).rule >= 0)
        crowded[members] = share * len(members) > CROWD
    return Scope(rows, family, crowded, complete)

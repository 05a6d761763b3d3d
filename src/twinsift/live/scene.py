"""The few rows that one change can touch, with their groups as arrays.

A change is a run of *steps*, one for each new row. A row leaves before the step that it `ends`.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Ints
from twinsift.group.table import notes_of
from twinsift.items import Items
from twinsift.live.clock import NEVER
from twinsift.live.rows import numbers
from twinsift.match.matcher import Matcher
from twinsift.settings import Settings

_WORTH_THREADS = 1 << 20
KEPT, ABSORBED, PROMOTED, EXPIRED, REMOVED, MERGED = range(6)


class _Dated(Matcher):
    """An undated item may match any other that is live."""

    dates: Ints

    def barriers(self, a: Ints, b: Ints) -> dict[str, Flags]:
        x, y = self.dates[a], self.dates[b]
        apart = (np.abs(x - y) > self.window) & (np.maximum(x, y) != NEVER)
        return super().barriers(a, b) | {"they are further apart than the window": apart}


def matcher_of(items: Items, rows: pl.DataFrame, settings: Settings) -> Matcher:
    if rows.estimated_size() < _WORTH_THREADS and "image" not in settings.match:
        settings = replace(settings, threads=1)
    if settings.window is None:
        return Matcher(items, settings)
    matcher = _Dated(items, settings)
    matcher.dates = numbers(rows["published"], NEVER)
    return matcher


class Scene:
    """Rows are known by their place, in the order of the stream. The new ones are the last."""

    def __init__(
        self, rows: pl.DataFrame, items: Items, marks: list[Any], members: list[Any], new: int
    ) -> None:
        """`marks` are pairs of ids. `members` are stored groups: `seq`, count and first rule."""
        self.rows, self.items, self.seq = rows, _marked(items, marks), rows["seq"].to_numpy()
        self.places = np.arange(len(rows))
        self.is_new, self.step = self.places >= len(rows) - new, self.places - (len(rows) - new)
        owner = numbers(rows["owner"], 0)
        self.owner = np.where(owner, self.place_of(owner), self.places)
        self.grp, self.rule = numbers(rows["grp"], -1), numbers(rows["rule"], -1)
        self.score = rows["similarity"].to_numpy().copy()
        self.ends, self.note = np.full(len(rows), NEVER), rows["note"]
        self.removed = np.zeros(len(rows), np.bool_)
        """Whether it leaves for another reason than its age."""
        self.late = self.places[:0]
        """The new rows that were out of the window when they came."""
        self.successor = np.full(len(rows), -1)
        self.before = self.owner.copy(), self.grp.copy(), self.rule.copy()
        heads, counts, rules = np.array(members, np.int64).reshape(-1, 3).T
        self._offstage, self._first_rule = np.ones(len(rows), np.int64), np.full(len(rows), NEVER)
        self._offstage[self.place_of(heads)] += counts
        self._first_rule[self.place_of(heads)] = rules
        self._offstage -= np.bincount(self.owner, minlength=len(rows))
        self.answers: list[Any] = []
        self.events: list[Ints] = []
        self.merged: dict[int, int] = {}

    def place_of(self, seq: Ints) -> Ints:
        return np.searchsorted(self.seq, seq)

    @property
    def kept(self) -> Flags:
        return self.owner == self.places

    def sizes(self) -> Ints:
        """Of the group of each kept row."""
        return self._offstage + np.bincount(self.owner, minlength=len(self.owner))

    def judge(self, matcher: Matcher, members: Ints, places: Ints | None = None) -> None:
        """Score these against their owners. The matcher has all rows, or else these `places`."""
        self.rule[members], self.score[members] = -1, np.nan
        members = members[self.owner[members] != members]
        pair = self.owner[members], members
        a, b = pair if places is None else (np.searchsorted(places, side) for side in pair)
        verdict = matcher.judge(a, b, known=matcher.settings.groups == "direct")
        self.rule[members] = verdict.rule
        self.score[members] = np.where(verdict.rule >= 0, verdict.score, np.nan)

    def take_notes(self, matcher: Matcher, read: Ints, places: Ints | None = None) -> None:
        """Why these rows could not be compared."""
        notes = notes_of(matcher, read if places is None else np.searchsorted(places, read))
        self.note = self.note.clone().scatter(read, notes)

    def answer(self, new: Ints) -> None:
        """What `add` says of these rows is how they stand now."""
        first, members = self._first_rule.copy(), np.flatnonzero(self.rule >= 0)
        np.minimum.at(first, self.owner[members], self.rule[members])
        owner = self.owner[new]
        rule, sizes = np.where(owner == new, first[new], self.rule[new]), self.sizes()
        self.answers.append((new, owner, self.grp[new], sizes[owner], rule, self.score[new]))

    def tell(self, kind: int | Ints, rows: Ints, when: Ints, other: Ints | None = None) -> None:
        """Record an event for each row. `other` is its owner, or for a merge the old group."""
        other = self.owner[rows] if other is None else other
        self.events.append(np.stack(np.broadcast_arrays(when, kind, rows, self.grp[rows], other)))

    def retell(self, old: int, new: int) -> None:
        """Rename, in the events, a group that nobody has heard of yet."""
        for _, _, _, groups, _ in self.events:
            groups[groups == old] = new

    def tell_leaving(self, rows: Ints, when: Ints) -> None:
        self.tell(np.where(self.removed[rows], REMOVED, EXPIRED), rows, when, rows)

    def name_groups(self, moved: Ints, nameless: Flags, held: set[int], when: Ints) -> Flags:
        """Hand the ids of these rows' former groups to their `nameless` owners, or merge them.

        An id that is `held` is still in use. Gives the owners that are still without one.
        """
        pairs = self.grp[moved] * len(self.places) + self.owner[moved]
        distinct = np.sort(np.unique(pairs, return_index=True)[1])
        moved, when = moved[distinct], when[distinct]
        old, owner = self.grp[moved].tolist(), self.owner[moved].tolist()
        nameless = nameless.copy()
        for name, heir in zip(old, owner, strict=True):
            if nameless[heir] and name not in held:
                self.grp[heir], nameless[heir] = name, False
                held.add(name)
        for at, name in enumerate(old):
            if name not in held:
                held.add(name)
                self.merged[name] = owner[at]
                self.events.append(np.array([[when[at]], [MERGED], [owner[at]], [0], [name]]))
        return nameless


def _marked(items: Items, marks: list[Any]) -> Items:
    if not marks:
        return items
    named: dict[str, list[int]] = {}
    for number, pair in enumerate(marks):
        for name in pair:
            named.setdefault(name, []).append(number)
    return replace(
        items, marks=pl.Series([named.get(name) for name in items.id], dtype=pl.List(int))
    )

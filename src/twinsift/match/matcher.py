"""All the rules and limits of one run, as one verdict on a pair."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import timedelta
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Floats, Hashes, Ints, Ints32
from twinsift.items import Items
from twinsift.kernels.copies import first_equal
from twinsift.kernels.graph import BACKWARD, FORWARD, Marks
from twinsift.kernels.jit import ODD
from twinsift.match import RULES
from twinsift.match.reach import Reach
from twinsift.match.rule import Rule, Sketch
from twinsift.match.search import Search
from twinsift.settings import Settings
from twinsift.work import Work

BOTH = FORWARD | BACKWARD


class Pairs(NamedTuple):
    """Matching pairs of items."""

    a: Ints
    b: Ints
    rule: Ints
    """The position in the settings of the first rule that matches, or -1 for no match."""
    score: Floats
    direction: Ints
    """`FORWARD` if a may stand for b, plus `BACKWARD` if b may stand for a."""

    def where(self, wanted: Flags | Ints) -> Pairs:
        return Pairs._make(column[wanted] for column in self)


def _marks(items: Items) -> Marks:
    if items.marks is None:
        return Marks(np.empty(0, np.int64), np.empty(0, np.int64))
    named = items.marks.to_frame("mark").with_row_index().drop_nulls().explode("mark")
    pairs = named.join(named, on="mark").filter(pl.col("index") != pl.col("index_right"))
    sides = pairs.drop("mark").sort("index", "index_right")
    return Marks._make(side.to_numpy().astype(np.int64) for side in sides)


class Matcher:
    """Items are known by their row number; those of the reference set come first."""

    def __init__(self, items: Items, settings: Settings) -> None:
        self.items, self.settings = items, settings
        self.work = Work(settings.threads, settings.progress)
        self.rules = {name: self._rule(name) for name in settings.match}
        self.refused = 0
        """How many pairs reached a threshold and then conflicted."""
        self.marks = _marks(items)
        self._unplaced: dict[str, Flags] = {}
        self._part = self._time = np.zeros(len(items), np.int64)
        self.window = (settings.window or timedelta(1)) // timedelta(microseconds=1)
        if items.time is not None:
            self._time = items.time.to_physical().fill_null(0).to_numpy()
            self._unplaced["no date"] = items.time.is_null().to_numpy()
        if items.within is not None:
            self._part = items.within.rank("dense").fill_null(0).to_numpy().astype(np.int64)
            note = f"no {settings.within}"
            self._unplaced[note] = self._unplaced.get(note, False) | (self._part == 0)

    def _rule(self, name: str) -> Rule:
        return RULES[name](self.items, self.settings, self.work)

    def contents(self) -> Hashes:
        """A hash of all that the rules and limits read of each item."""
        columns = [column for rule in self.rules.values() for column in rule.columns]
        columns += [column for column in (self.items.time, self.items.within) if column is not None]
        if self.items.page is not None:
            columns += map(self.items.page.struct.field, ("note", "headline"))
        hashes = [column.hash().to_numpy() for column in columns]
        return reduce(lambda key, more: key * ODD + more, hashes)

    def originals(self) -> Ints:
        """For each item, the first one that no rule or limit can tell from it."""
        keys = self.contents().copy()
        keys[: self.items.references] += np.uint64(1)
        keys[self.marks.item] += (self.marks.item + 1).astype(np.uint64) * ODD
        return first_equal(keys)

    def prepare(self, items: Ints, *, every_score: bool = False) -> None:
        """Read these items, which ascend. With `every_score`, scores under a threshold are kept."""
        items = self.placed(items)
        for name, rule in self.rules.items():
            rule.prepare(items, 0.0 if every_score else self.settings.match[name])
        self.readable = self._enough(rule.readable for rule in self.rules.values())
        possible = np.zeros((len(self.rules), len(self.items)), np.bool_)
        for flags, rule in zip(possible, self.rules.values(), strict=True):
            for search in rule.searches():
                flags[search.candidates] = True
        self.possible: Flags = self._enough(possible)
        """Whether an item may match another of those prepared."""

    def sketch(self, items: Ints) -> dict[str, Sketch]:
        """In place of `prepare`, for placed items whose partners may be held elsewhere."""
        thresholds = self.settings.match
        found = {name: rule.sketch(items, thresholds[name]) for name, rule in self.rules.items()}
        self.readable = self._enough(rule.readable for rule in self.rules.values())
        return found

    def placed(self, items: Ints) -> Ints:
        """Those that have the date and the `within` value that the limits need."""
        for missing in self._unplaced.values():
            items = items[~missing[items]]
        return items

    def _enough(self, flags: Iterable[Flags]) -> Flags:
        return reduce(np.logical_and if self.settings.require == "all" else np.logical_or, flags)

    def among(self, items: Ints) -> Matcher:
        """A fresh matcher for only these items, which ascend."""
        return Matcher(self.items.take(items), self.settings)

    def search(self, order: Ints) -> Search:
        """A search among these prepared items, which take their turns in this order."""
        return Search(self, order)

    def notes(self) -> dict[str, Flags]:
        """Why prepared items were not compared. The first note that fits an item is shown."""
        each = [rule.notes() for rule in self.rules.values()]
        stands = np.ones(len(self.items), np.bool_)
        if self.settings.require == "any":
            for notes in each:
                stands &= reduce(np.logical_or, notes.values())
        found = dict(self._unplaced)
        if self.items.page is not None:
            failures = self.items.page.struct.field("note")
            found = {
                note: failures.eq_missing(note).to_numpy() & ~self.readable
                for note in failures.drop_nulls().unique(maintain_order=True)
            } | found
        for notes in each:
            for note, fits in notes.items():
                found[note] = found.get(note, False) | (fits & stands)
        return found

    @cached_property
    def reach(self) -> Reach:
        """A cheap outer bound of `barriers`."""
        items = self.items
        if items.time is None and items.within is None and self.settings.against is None:
            return Reach.unlimited(len(items))
        reference = (np.arange(len(items)) < items.references).astype(np.int64)
        cells = self._time // self.window
        reach = Reach.of_blocks(self._part, cells, reference, self.settings.cross_only)
        return reach if items.time is None else reach.timed(self._time, self.window)

    def barriers(self, a: Ints, b: Ints) -> dict[str, Flags]:
        """The limits that forbid each pair, whatever the rules say."""
        barred = {}
        if self.items.within is not None:
            barred[f"they differ in {self.settings.within}"] = self._part[a] != self._part[b]
        if self.items.time is not None:
            apart = np.abs(self._time[a] - self._time[b])
            barred["they are further apart than the window"] = apart > self.window
        if self.settings.against is not None:
            references = self.items.references
            barred["both are in the reference"] = np.maximum(a, b) < references
            if self.settings.cross_only:
                barred["neither is in the reference"] = np.minimum(a, b) >= references
        if len(self.marks.item):
            size, (item, partner) = len(self.items), self.marks
            barred['they are marked "not duplicates"'] = np.isin(
                a * size + b, item * size + partner
            )
        return barred

    def judge(self, a: Ints, b: Ints, *, known: bool = False) -> Pairs:
        """The verdict on each pair. If they are `known` to match, needless checks are skipped."""
        every = self.settings.require == "all"
        first, scores = np.full(len(a), -1), np.zeros(len(a))
        direction = np.full(len(a), BOTH if every else 0)
        undecided = ~reduce(np.logical_or, self.barriers(a, b).values(), np.zeros(len(a), np.bool_))
        for position, (name, rule) in enumerate(self.rules.items()):
            hit = np.flatnonzero(undecided)
            score = rule.score(a[hit], b[hit])
            good = score >= self.settings.match[name]
            if rule.conflicts and not (known and (every or position == len(self.rules) - 1)):
                clash = rule.conflicts.between(a[hit[good]], b[hit[good]])
                self.refused += int(clash.sum())
                good[good] = ~clash
            hit, score = hit[good], score[good]
            new = first[hit] < 0
            first[hit[new]], scores[hit[new]] = position, score[new]
            ways = np.zeros(len(a), np.int64)
            ways[hit] = BOTH if rule.length is None else self._ways(rule.length, a[hit], b[hit])
            direction = direction & ways if every else direction | ways
            undecided &= ways != 0 if every else direction != BOTH
        first[direction == 0 if not every else ~undecided] = -1
        return Pairs(a, b, first, scores, direction)

    def _ways(self, length: Ints32, a: Ints, b: Ints) -> Ints:
        ways = FORWARD * (length[a] >= length[b]) + BACKWARD * (length[b] >= length[a])
        return np.where(np.minimum(a, b) < self.items.references, BOTH, ways)

    def names(self, rule: Ints) -> pl.Series:
        """The names of the rules in `Pairs.rule`, with null for -1."""
        return pl.Series("match", [*self.rules, None], pl.String).gather(rule)

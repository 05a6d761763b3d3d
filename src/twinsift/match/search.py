"""Find matching pairs a block at a time, in memory that does not grow with their number."""

from __future__ import annotations

from collections.abc import Iterator
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np

from twinsift.arrays import Ints
from twinsift.match import RULES
from twinsift.match.reach import Reach
from twinsift.match.rule import Rule, Searchable

if TYPE_CHECKING:
    from twinsift.match.matcher import Matcher, Pairs
    from twinsift.settings import Settings

RETIRED = -1
_MIN_BUDGET, _MAX_BUDGET = 1 << 9, 1 << 18
_FIRST_WIDTH, _MAX_WIDTH = 1 << 9, 1 << 16
_BLOCK_SECONDS = 0.2  # Short enough for a lively progress bar and a prompt Ctrl-C.
_MIN_REFUSED = 2000


def searching(settings: Settings) -> list[str]:
    """The rules that between them find every matching pair."""
    names = [name for name in RULES if name in settings.match]
    return names[:1] if settings.require == "all" else names


class _Lookup:
    """One index of the items that are still in the search."""

    def __init__(self, reach: Reach, search: Searchable, turn: Ints) -> None:
        self.reach = reach
        items = search.candidates[turn[search.candidates] != RETIRED]
        items = items[np.argsort(reach.keys(items), kind="stable")]
        self._keys, self._finder = reach.keys(items), search.index(items)

    def find(self, probes: Ints, turn: Ints, budget: int) -> tuple[int, Ints, Ints]:
        return self._finder(probes, self.reach.ranges(probes, self._keys), turn, budget)


class Search:
    """Each item has a turn, and a probe finds the items whose turn is later than its own.

    A retired item is found no more, though it may still be a probe, and then it finds all the rest.
    Clocks and counts here decide only how the work is cut up, never what is found.
    """

    def __init__(self, matcher: Matcher, order: Ints) -> None:
        self.matcher = matcher
        self.order: Ints = order[matcher.possible[order]]
        self.turn = np.full(len(matcher.items), RETIRED)
        self.turn[self.order] = np.arange(len(self.order))
        self._start()

    def _start(self) -> None:
        matcher = self.matcher
        self._index([(matcher.rules[name], matcher.reach) for name in searching(matcher.settings)])
        self._refused_before, self._is_split = matcher.refused, False

    def retire(self, items: Ints) -> None:
        self.turn[items] = RETIRED

    def remaining(self) -> Ints:
        """The items that are not retired, in order."""
        return self.order[self.turn[self.order] != RETIRED]

    def sweep(
        self, probes: Ints, label: str | None = None, *, skip_retired: bool = False
    ) -> Iterator[tuple[Ints, Pairs]]:
        """Blocks of probes, each with all its pairs in order. A block retires when the next starts.

        With `skip_retired`, the probes that the caller retires meanwhile are passed over.
        """
        at, width, budget = 0, _FIRST_WIDTH, _MIN_BUDGET * 8
        with self.matcher.work.bar(label, len(probes)) as advance:
            while at < len(probes):
                self._drop_retired()
                began = perf_counter()
                block = probes[at : at + width]
                live = np.flatnonzero((self.turn[block] != RETIRED) | (not skip_retired))
                done, pairs = self._find(block[live], budget)
                seconds = perf_counter() - began
                self._searching += seconds
                yield block[live[:done]], pairs
                # Pairs of a probe that an earlier one in its block has absorbed were found in vain.
                wasted = np.count_nonzero(self.turn[pairs.a] == RETIRED) if skip_retired else 0
                budget = budget // 4 if wasted > 0.75 * len(pairs.a) else budget * 2
                budget = min(max(budget, _MIN_BUDGET), _MAX_BUDGET)
                self.retire(block[live[:done]])
                passed = len(block) if done == len(live) else int(live[done])
                at += passed
                advance(passed)
                growth = 0.5 if seconds > _BLOCK_SECONDS else 8 if done == len(live) else 2
                width = min(max(int(passed * growth), 1), _MAX_WIDTH)

    def _find(self, probes: Ints, budget: int) -> tuple[int, Pairs]:
        """How many of the probes were finished within the budget, and their pairs."""
        work, size = self.matcher.work, len(self.turn)
        lanes = work.threads if len(probes) > 1 else 1
        jobs = [(lookup, lane) for lookup in self._lookups for lane in range(lanes)]

        def find(job: tuple[_Lookup, int]) -> tuple[int, Ints]:
            lookup, lane = job
            done, probe, item = lookup.find(probes[lane::lanes], self.turn, budget)
            return done * lanes + lane, (probe * lanes + lane) * size + item

        stops, found = zip(*work.map(find, jobs), strict=True)
        done, codes = min(*stops, len(probes)), np.sort(np.concatenate(found))
        codes = codes[(np.diff(codes, prepend=-1) != 0) & (codes < done * size)]
        a, b = probes[codes // size], codes % size
        if not self._is_split and self._many_conflict(a, b):
            self._is_split = True
            self._index([(rule, _split(rule, reach)) for rule, reach in self._plan])
            return self._find(probes, budget)
        pairs = self.matcher.judge(a, b)
        return done, pairs.where(pairs.rule >= 0)

    def _many_conflict(self, a: Ints, b: Ints) -> bool:
        """Whether refusing pairs one by one, these included, costs more than sorting by slots."""
        matcher, enough = self.matcher, max(_MIN_REFUSED, len(self.order) // 2)
        refused = matcher.refused
        if len(a) > enough:
            stride = len(a) // 100 + 1
            matcher.judge(a[::stride], b[::stride])
            refused += (matcher.refused - refused) * stride
        return refused - self._refused_before >= enough

    def _index(self, plan: list[tuple[Rule, Reach]]) -> None:
        began = perf_counter()
        self._plan = plan
        self._lookups = [
            _Lookup(reach, each, self.turn) for rule, reach in plan for each in rule.searches()
        ]
        self._indexed = np.count_nonzero(self.turn != RETIRED)
        self._indexing, self._searching = perf_counter() - began, 0.0

    def _drop_retired(self) -> None:
        """Index again once that is cheaper than going on past the retired items."""
        if self._searching > 2 * self._indexing:
            self._searching = 0.0
            if np.count_nonzero(self.turn != RETIRED) < 0.7 * self._indexed:
                self._index(self._plan)


def _split(rule: Rule, reach: Reach) -> Reach:
    candidates = np.unique(np.concatenate([each.candidates for each in rule.searches()]))
    if rule.conflicts is None or not len(candidates):
        return reach
    return reach.split(*rule.conflicts.slots(candidates))

"""A matcher for a component that no task can hold.

The caller keeps a few numbers for each item, and runs the usual keep rules on them. The items
themselves lie in blocks, and each step of a search is a task for every block.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Hashes, Ints, Ints32, batches
from twinsift.match.matcher import Matcher, Pairs
from twinsift.match.rule import Rule
from twinsift.match.search import RETIRED, Search
from twinsift.match.words import Exact
from twinsift.scale.engine.stages import Spill
from twinsift.scale.engine.workers import Workers
from twinsift.scale.plan import Plan
from twinsift.work import Work

_HEAVY = ("text", "title", "url", "image", "vectors", "source", "page", "bucket")
_PAIR_WEIGHT = 16


@dataclass(frozen=True)
class _Surveyed:
    """What the keep rules ask of a rule, as the survey found it."""

    readable: Flags
    length: Ints32 | None
    size: Ints | None


class SpreadMatcher(Matcher):
    """Items are known by their place in `frame`."""

    def __init__(self, workers: Workers, plan: Plan, number: int) -> None:
        gathered = (plan.spill / "gathered").scan(*range(len(plan.pieces))).filter(bucket=number)
        self.frame = gathered.drop(_HEAVY, strict=False).collect()
        self.rows, self.weights = (self.frame[name].to_numpy() for name in ("row", "weight"))
        self.workers, self.blocks = workers, _Blocks(plan, number, os.urandom(8).hex())
        items = replace(plan.items(self.frame), characters=self.frame["characters"])
        super().__init__(items, plan.settings)

    def _rule(self, name: str) -> Rule:
        names = (f"{name} {fact}" for fact in ("readable", "length", "size"))
        facts = [self.frame[of].to_numpy() if of in self.frame.columns else None for of in names]
        return cast(Rule, _Surveyed(*facts))  # type: ignore[arg-type]

    def contents(self) -> Hashes:
        return self.frame["content"].to_numpy()

    def prepare(self, items: Ints, *, every_score: bool = False) -> None:
        self.readable = self._enough(rule.readable for rule in self.rules.values())
        items = items[self.readable[items]]
        self.possible = np.isin(np.arange(len(self.frame)), items)
        self.held = [items[part] for part in batches(self.weights[items], self.blocks.size)]
        """The items of each block."""
        self.blocks = replace(self.blocks, starts=self.rows[[each[0] for each in self.held]])
        self.workers.map(self.blocks.fill, [self.rows[each] for each in self.held])

    def notes(self) -> dict[str, Flags]:
        return {"": np.zeros(len(self.frame), np.bool_)}  # The survey has them.

    def among(self, items: Ints) -> Matcher:
        return self.blocks.plan.matcher(self.blocks.gathered(self.rows[items]))

    def search(self, order: Ints) -> Search:
        return _SpreadSearch(self, order)

    def judge(self, a: Ints, b: Ints, *, known: bool = False) -> Pairs:
        parts = batches(self.weights[a] + self.weights[b], 2 * self.blocks.size)
        tasks = [(self.rows[a[part]], self.rows[b[part]]) for part in parts]
        return self.joined(self.workers.map(partial(self.blocks.judge, known), tasks))

    def joined(self, found: list[Pairs]) -> Pairs:
        """Pairs of rows, as one lot of pairs of items."""
        pairs = _end_to_end(found)
        return pairs._replace(a=self.rows.searchsorted(pairs.a), b=self.rows.searchsorted(pairs.b))

    def discard(self) -> None:
        self.blocks.spill.discard()


class _SpreadSearch(Search):
    matcher: SpreadMatcher

    def _start(self) -> None:
        """Each task makes its own index."""

    def sweep(
        self, probes: Ints, label: str | None = None, *, skip_retired: bool = False
    ) -> Iterator[tuple[Ints, Pairs]]:
        matcher = self.matcher
        with matcher.workers.work.bar(label, len(probes)) as advance:
            while left := len(probes):
                probes = probes[self.turn[probes] != RETIRED] if skip_retired else probes
                fitting = np.searchsorted(np.cumsum(matcher.weights[probes]), matcher.blocks.size)
                done, pairs = self._ask(probes[: fitting + 1])
                yield probes[:done], pairs
                self.retire(probes[:done])
                probes = probes[done:]
                advance(left - len(probes))

    def _ask(self, probes: Ints) -> tuple[int, Pairs]:
        """How many of the probes every block finished, and their pairs."""
        matcher, blocks, turn = self.matcher, self.matcher.blocks, self.turn
        earliest = turn[probes].min(initial=len(turn))
        reach, tasks = matcher.reach, []
        for number, held in enumerate(matcher.held):
            later = held[turn[held] > earliest]
            if len(later) and len(reach.ranges(probes, np.sort(reach.keys(later))).low):
                tasks.append((number, turn[held]))
        if not tasks:
            return len(probes), matcher.joined([])
        blocks.spill.write(
            "probes", blocks.read(matcher.rows[probes]).with_columns(turn=turn[probes])
        )
        budget = blocks.plan.size // _PAIR_WEIGHT // len(tasks)
        finished, found = zip(
            *matcher.workers.map(partial(blocks.sweep, budget), tasks), strict=True
        )
        pairs, place = matcher.joined([*found]), np.empty_like(turn)
        place[probes] = np.arange(len(probes))
        pairs = pairs.where(place[pairs.a] < min(finished))
        return min(finished), pairs.where(np.lexsort((pairs.b, place[pairs.a])))


@dataclass(frozen=True)
class _Blocks:
    """The tasks' side. Items are known by their rows, which ascend through the blocks."""

    plan: Plan
    number: int
    token: str
    starts: Ints | None = None

    @property
    def spill(self) -> Spill:
        return self.plan.spill / f"component {self.token}"

    @property
    def size(self) -> int:
        """A task holds a block and as much again in probes."""
        return self.plan.size // 2

    def gathered(self, rows: Ints) -> pl.DataFrame:
        """Any rows of the component, in a block or not."""
        files = (self.plan.spill / "gathered").scan(*np.unique(self.plan.piece_of(rows)).tolist())
        return files.filter(_among(rows), bucket=self.number).drop("bucket").collect()

    def fill(self, rows: Ints) -> None:
        """Write the block of these rows. Its texts are embedded now, and not at every step."""
        plan, frame = self.plan, self.gathered(rows)
        if "semantic" in plan.settings.match and plan.settings.vectors is None:
            from twinsift.encoders.text import read

            reading = read(self._texts(frame), plan.settings, Work(1, False), {})
            frame = frame.with_columns(embedding=reading.embed(np.arange(len(frame))))
        self.spill.write(int(self._block_of(rows[:1])[0]), frame)

    def read(self, rows: Ints) -> pl.DataFrame:
        """Distinct rows, in the order given."""
        held = self.spill.scan(*np.unique(self._block_of(rows)).tolist())
        frame = held.filter(_among(rows)).collect()
        return frame[frame["row"].to_numpy().searchsorted(rows)]

    def judge(self, known: bool, sides: tuple[Ints, Ints]) -> Pairs:
        rows = np.union1d(*sides)
        a, b = map(rows.searchsorted, sides)
        return (
            self._matcher(self.read(rows)).judge(a, b, known=known)._replace(a=sides[0], b=sides[1])
        )

    def sweep(self, budget: int, task: tuple[int, Ints]) -> tuple[int, Pairs]:
        """As many of the probes as the budget of pairs allows, against one block."""
        probes, block = self.spill.read("probes"), self.spill.read(task[0])
        block = block.with_columns(turn=task[1]).filter(pl.col("turn") != RETIRED)
        frame = pl.concat([probes, block]).unique("row").sort("row")
        rows, turn = frame["row"].to_numpy(), frame["turn"].to_numpy()
        asking, held = (rows.searchsorted(each["row"].to_numpy()) for each in (probes, block))
        search = self._matcher(frame).search(held)
        search.turn[:] = np.where(turn == RETIRED, RETIRED, np.unique(turn, return_inverse=True)[1])
        is_held, done, found = np.isin(np.arange(len(rows)), held), 0, []
        for finished, pairs in search.sweep(asking):
            found.append(pairs.where(is_held[pairs.b]))
            done, budget = done + len(finished), budget - len(found[-1].a)
            if budget < 0:
                break
        pairs = _end_to_end(found)
        return done, pairs._replace(a=rows[pairs.a], b=rows[pairs.b])

    def _block_of(self, rows: Ints) -> Ints:
        assert self.starts is not None
        return np.searchsorted(self.starts, rows, "right") - 1

    def _texts(self, frame: pl.DataFrame) -> list[str]:
        rule = Exact(self.plan.items(frame), self.plan.settings, Work(1, False))
        return rule.texts.strings(np.arange(len(frame)))

    def _matcher(self, frame: pl.DataFrame) -> Matcher:
        matcher = self.plan.matcher(frame)
        if "embedding" in frame.columns:
            from twinsift.encoders.text import remember

            vectors = frame["embedding"].to_numpy()
            remember(self._texts(frame), vectors, self.plan.settings, matcher.items.memo)
        matcher.prepare(np.arange(len(frame)))
        return matcher


def _among(rows: Ints) -> pl.Expr:
    return pl.col("row").is_in(pl.Series(rows).implode())


def _end_to_end(found: list[Pairs]) -> Pairs:
    nothing = np.empty(0, np.int64)
    none = Pairs(nothing, nothing, nothing, np.empty(0), nothing)
    return Pairs._make(map(np.concatenate, zip(none, *found, strict=True)))

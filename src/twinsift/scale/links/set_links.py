"""Link the items whose sets could overlap enough, by the prefixes of `kernels.setjoin`.

1. Each piece sends its elements to be counted, by hash.
2. It gets back the level of each that occurs twice. Levels put all elements in one order.
3. An item with too many elements that occur once can match nothing. The rest post their prefixes.
4. The items that post one element are linked, if it is in the short prefix of any.

A piece sends each element once, so one that is in every text weighs on no task.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Hashes, Ints, offsets_of, runs
from twinsift.kernels import levels, rarity, setjoin
from twinsift.kernels.elements import Elements
from twinsift.match import RULES, bands
from twinsift.match.rule import Sketch
from twinsift.scale.engine.stages import Spill, Stages
from twinsift.scale.plan import Plan
from twinsift.work import Work

_BUCKETS, _PRINT_BITS = 1 << 16, np.uint64(32)
_ROWS_A_STEP = 1 << 18
_COUNT_WEIGHT, _POSTING_WEIGHT = 4, 10
_FEWEST_TASKS = 8


@dataclass(frozen=True)
class SetLinks:
    """One rule's part in a run."""

    plan: Plan
    name: str

    def _spill(self, what: str) -> Spill:
        return self.plan.spill / f"{self.name} {what}"

    def _is_banded(self, sketch: Sketch) -> bool:
        """Under an approximate search, MinHash bands take the place of counts and prefixes."""
        return self.plan.settings.search != "exact" and bands.shape(sketch.overlap) is not None

    def send(self, piece: int, sketch: Sketch, frame: pl.DataFrame, items: Ints) -> int:
        """Step 1, which uses up the sketch. Gives how many distinct elements there are."""
        assert sketch.sets is not None
        if self._is_banded(sketch):
            return 0
        codes = _within(sketch.sets, frame, items).keys
        codes >>= levels.SPARE_BITS
        codes.sort()
        new = np.r_[True, codes[1:] != codes[:-1]][: len(codes)]
        columns = {
            "bucket": codes.view(np.uint16)[2::4][new],
            "print": codes.view(np.uint32)[::2][new],
            "times": np.ones(np.count_nonzero(new), np.uint8),
        }
        again = np.flatnonzero(~new)
        places, more = np.unique(again - np.arange(1, len(again) + 1), return_counts=True)
        columns["times"][places] += more.clip(max=254).astype(np.uint8)
        sent = pl.DataFrame(columns).with_columns(piece=pl.lit(piece, pl.UInt32))
        self._spill("elements").write(piece, sent)
        return len(sent)

    def count(self, task: tuple[int, int, int]) -> None:
        """Step 2, for a range of buckets."""
        number, low, high = task
        sent = self._spill("elements").between(low, high, range(len(self.plan.pieces)))
        table = levels.table_of(levels.repeated(_entries(sent)))
        answers = [pl.DataFrame(schema={"bucket": pl.UInt32, "entry": pl.UInt64})]
        for part in sent.iter_slices(_ROWS_A_STEP):
            keys = _entries(part) >> levels.SPARE_BITS << levels.SPARE_BITS
            some = np.flatnonzero((level := levels.look_up(table, keys)) > 1)
            answer = {"bucket": part["piece"][some], "entry": keys[some] | level[some]}
            answers.append(pl.DataFrame(answer))
        self._spill("levels").write(number, pl.concat(answers))

    def post(self, counters: int, piece: int) -> int:
        """Step 3. Gives how many postings there are."""
        frame = self.plan.pieces.read(piece)
        facts = (self.plan.spill / "facts").scan(piece).select("searched").collect()
        items = np.flatnonzero(facts["searched"].to_numpy())
        settings = self.plan.settings
        # Equal texts match by meaning too, and that is all that `semantic` has sets for.
        name = "exact" if self.name == "semantic" else self.name
        rule = RULES[name](self.plan.items(frame), settings, Work(1, False))
        sketch = rule.sketch(items, settings.match[name] if name == self.name else 1.0)
        assert sketch.sets is not None
        if self._is_banded(sketch):
            banded = bands.keys(sketch.sets, sketch.overlap)
            assert banded is not None
            owner = np.repeat(np.arange(len(items)), np.diff(banded.offsets))
            keys, short = _within(banded, frame, items).keys, np.ones(len(owner), np.bool_)
        else:
            answers = np.empty(0, np.uint64)
            if counters:
                answers = self._spill("levels").bucket(piece, counters)["entry"].to_numpy()
            owner, keys, short = _prefixes(
                _within(sketch.sets, frame, items), sketch.overlap, answers
            )
        rows = frame["row"].to_numpy()[items[owner]]
        postings = {"bucket": keys.astype(np.uint16), "key": keys, "row": rows, "short": short}
        self._spill("postings").write(piece, pl.DataFrame(postings))
        return len(keys)

    def join(self, task: tuple[int, int, int]) -> str:
        """Step 4, for a range of buckets."""
        number, low, high = task
        posted = self._spill("postings").between(low, high, range(len(self.plan.pieces)))
        links = (
            posted.filter(pl.col("key").is_duplicated())
            .filter(pl.col("short").any().over("key"))
            .select(a=pl.col("row").min().over("key"), b="row")
            .unique()
        )
        return self.plan.write_links(f"{self.name}-{number}", *(side.to_numpy() for side in links))


def _prefixes(
    sets: Elements, overlap: tuple[float, float], answers: Hashes
) -> tuple[Ints, Hashes, Flags]:
    """For each element of a prefix: whose it is, its key, and whether the prefix is short."""
    sizes, stored = rarity.rank(sets, levels=levels.look_up(levels.table_of(answers), sets.keys))
    ranked = setjoin.make_sets(offsets_of(stored), sets.keys[: stored.sum()], sizes, *overlap)
    short, long = setjoin.prefix_ends(ranked)
    owner, at = runs(ranked.offsets[:-1], np.maximum(long, ranked.offsets[:-1]))
    return owner, ranked.keys[at], at < short[owner]


def link(stages: Stages, plan: Plan, name: str, counted: int) -> list[str]:
    """Steps 2 to 4. Each stage's input goes once it is used up."""
    rule, pieces = SetLinks(plan, name), range(len(plan.pieces))
    counters = _ranges(plan, counted * _COUNT_WEIGHT) if counted else []
    stages.run(f"{name} count", rule.count, counters, "Counting")
    stages.used(f"{name} elements")
    posted = stages.run(f"{name} post", partial(rule.post, len(counters)), pieces, "Indexing")
    stages.used(f"{name} levels")
    joiners = _ranges(plan, sum(posted) * _POSTING_WEIGHT)
    links = stages.run(f"{name} join", rule.join, joiners, "Linking")
    stages.used(f"{name} postings")
    return links


def _ranges(plan: Plan, weight: int) -> list[tuple[int, int, int]]:
    """The number of each task, and its range of buckets. Hashes fill them evenly."""
    tasks = min(max(weight // plan.size + 1, min(len(plan.pieces), _FEWEST_TASKS)), _BUCKETS)
    edges = np.linspace(0, _BUCKETS, tasks + 1).astype(int).tolist()
    return [(number, low, high) for number, (low, high) in enumerate(pairwise(edges))]


def _within(sets: Elements, frame: pl.DataFrame, items: Ints) -> Elements:
    """Under `within`, the same element in two parts becomes two elements."""
    if "within" in frame.columns:
        sets.keys[:] += np.repeat(frame["within"].hash().to_numpy()[items], np.diff(sets.offsets))
    return sets


def _entries(sent: pl.DataFrame) -> Hashes:
    """Each element's key, with its count in the spare bits. A step at a time, for less memory."""
    entries = np.empty(len(sent), np.uint64)
    for first in range(0, len(sent), _ROWS_A_STEP):
        part, into = sent.slice(first, _ROWS_A_STEP), entries[first : first + _ROWS_A_STEP]
        into[:] = part["bucket"].to_numpy()
        into <<= _PRINT_BITS
        into |= part["print"].to_numpy()
        into <<= levels.SPARE_BITS
        into |= part["times"].to_numpy()
    return entries

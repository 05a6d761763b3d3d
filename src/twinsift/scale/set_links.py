"""Link the items whose sets could overlap enough, by the prefixes of `kernels.setjoin`.

1. Each piece sends a sample of its elements, the same ones everywhere, to be counted by hash.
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
from twinsift.match.search import searching
from twinsift.match.sets import least, sample_share
from twinsift.scale.plan import Plan
from twinsift.scale.stages import Spill, Stages
from twinsift.work import Work

_BUCKETS, _PRINT_BITS = 1 << 16, np.uint64(32)
_TRIAL = 256
_UNCOUNTED, _TOP_LEVEL = 12, 31  # An element outside the sample ranks as if it occurred 32 times.
_COUNT_WEIGHT, _POSTING_WEIGHT = 4, 10
_FEWEST_TASKS = 8


@dataclass(frozen=True)
class SetLinks:
    """One rule's part in a run."""

    plan: Plan
    name: str
    sampled: int = _BUCKETS
    """The elements of the buckets below this are counted."""

    def _spill(self, what: str) -> Spill:
        return self.plan.spill / f"{self.name} {what}"

    def sketch(self, frame: pl.DataFrame, items: Ints) -> Sketch:
        """Equal texts match by meaning too, and that is all that `semantic` has sets for."""
        settings = self.plan.settings
        name, threshold = self.name, settings.match[self.name]
        name, threshold = ("exact", 1.0) if name == "semantic" else (name, threshold)
        rule = RULES[name](self.plan.items(frame), settings, Work(1, False))
        return rule.sketch(items, threshold)

    def send(self, piece: int, sets: Elements, frame: pl.DataFrame, items: Ints) -> int:
        """Step 1. Gives how many distinct elements there are in the sample."""
        keys = _keys_within(sets, frame, items)
        codes = keys[self._counted(keys)]
        codes >>= levels.SPARE_BITS
        codes.sort()
        first = np.flatnonzero(np.r_[True, codes[1:] != codes[:-1], True][: len(codes) + 1])
        codes = codes[first[:-1]]
        columns = {
            "bucket": (codes >> _PRINT_BITS).astype(np.uint16),
            "print": codes.astype(np.uint32),
            "times": np.diff(first).clip(max=255).astype(np.uint8),
        }
        sent = pl.DataFrame(columns).with_columns(piece=pl.lit(piece, pl.UInt32))
        self._spill("elements").write(piece, sent)
        return len(sent)

    def _counted(self, keys: Hashes) -> Flags:
        return keys <= np.uint64(max((self.sampled << 48) - 1, 0))

    def count(self, task: tuple[int, int, int]) -> None:
        """Step 2, for a range of buckets."""
        number, low, high = task
        sent = self._spill("elements").between(low, high, range(len(self.plan.pieces)))
        keys = sent["bucket"].to_numpy().astype(np.uint64)
        keys <<= _PRINT_BITS
        keys |= sent["print"].to_numpy()
        keys <<= levels.SPARE_BITS
        level = levels.look_up(_repeated(keys | sent["times"].to_numpy()), keys)
        some = level > 1
        answer = {"bucket": sent["piece"].filter(some), "entry": keys[some] | level[some]}
        self._spill("levels").write(number, pl.DataFrame(answer))

    def post(self, counters: int, piece: int) -> int:
        """Step 3. Gives how many postings there are."""
        frame = self.plan.pieces.read(piece)
        facts = (self.plan.spill / "facts").scan(piece).select("searched").collect()
        items = np.flatnonzero(facts["searched"].to_numpy())
        sketch = self.sketch(frame, items)
        assert sketch.sets is not None
        if (banded := self.bands(sketch)) is not None:
            keys = _keys_within(banded, frame, items)
            owner = np.repeat(np.arange(len(items)), np.diff(banded.offsets))
            short = np.ones(len(keys), np.bool_)
        else:
            sets = sketch.sets._replace(keys=_keys_within(sketch.sets, frame, items))
            entries = self._spill("levels").bucket(piece, counters)["entry"].to_numpy()
            owner, keys, short = self._prefixes(sets, sketch.overlap, entries)
        rows = frame["row"].to_numpy()[items[owner]]
        postings = {"bucket": keys.astype(np.uint16), "key": keys, "row": rows, "short": short}
        self._spill("postings").write(piece, pl.DataFrame(postings))
        return len(keys)

    def bands(self, sketch: Sketch) -> Elements | None:
        """Under an approximate search, MinHash bands take the place of counts and prefixes."""
        if self.plan.settings.search == "exact" or sketch.sets is None:
            return None
        return bands.keys(sketch.sets, sketch.overlap)

    def _prefixes(
        self, sets: Elements, overlap: tuple[float, float], entries: Hashes
    ) -> tuple[Ints, Hashes, Flags]:
        """For each element of a prefix: whose it is, its key, and whether the prefix is short."""
        level, lengths = levels.look_up(entries, sets.keys), np.diff(sets.offsets)
        level[~self._counted(sets.keys)] = _UNCOUNTED
        once = np.add.reduceat(np.append(level == 1, False), sets.offsets[:-1], dtype=np.int32)
        alive = np.flatnonzero(once <= lengths - least(lengths, overlap[0] / (1 - overlap[0])))
        at = runs(sets.offsets[alive], sets.offsets[alive + 1])[1]
        left = Elements(offsets_of(lengths[alive]), sets.keys[at])
        sizes, stored = rarity.rank(left, levels=level[at])
        ranked = setjoin.make_sets(offsets_of(stored), left.keys[: stored.sum()], sizes, *overlap)
        short, long = setjoin.prefix_ends(ranked)
        owner, at = runs(ranked.offsets[:-1], np.maximum(long, ranked.offsets[:-1]))
        return alive[owner], ranked.keys[at], at < short[owner]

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


def set_rules(plan: Plan) -> dict[str, SetLinks]:
    """The searching rules that have sets, each with a sample that suits the input's texts."""
    found, frame = {}, plan.pieces.read(int(np.diff(plan.pieces.starts).argmax()))
    frame = frame.gather_every(len(frame) // _TRIAL + 1)
    for name in searching(plan.settings):
        if name != "image" and (name != "semantic" or plan.settings.vectors is None):
            sketch = SetLinks(plan, name).sketch(frame, np.arange(len(frame)))
            assert sketch.sets is not None
            alpha, typical = sketch.overlap[0], np.median(np.diff(sketch.sets.offsets, append=0))
            share = sample_share(alpha / (1 - alpha), max(float(typical), 0))
            banded = SetLinks(plan, name).bands(sketch) is not None
            found[name] = SetLinks(plan, name, 0 if banded else int(share * _BUCKETS))
    return found


def link(stages: Stages, plan: Plan, rule: SetLinks, counted: int) -> list[str]:
    """Steps 2 to 4. Each stage's input goes once it is used up."""
    name, pieces = rule.name, range(len(plan.pieces))
    counters = _ranges(plan, rule.sampled, counted * _COUNT_WEIGHT)
    stages.run(f"{name} count", rule.count, counters, "Counting")
    stages.used(f"{name} elements")
    posted = stages.run(f"{name} post", partial(rule.post, len(counters)), pieces, "Indexing")
    stages.used(f"{name} levels")
    joiners = _ranges(plan, _BUCKETS, sum(posted) * _POSTING_WEIGHT)
    links = stages.run(f"{name} join", rule.join, joiners, "Linking")
    stages.used(f"{name} postings")
    return links


def _ranges(plan: Plan, buckets: int, weight: int) -> list[tuple[int, int, int]]:
    """The number of each task, and its range of buckets. Hashes fill them evenly."""
    tasks = min(max(weight // plan.size + 1, min(len(plan.pieces), _FEWEST_TASKS)), buckets)
    edges = np.linspace(0, buckets, tasks + 1).astype(int).tolist()
    return [(number, low, high) for number, (low, high) in enumerate(pairwise(edges))]


def _keys_within(sets: Elements, frame: pl.DataFrame, items: Ints) -> Hashes:
    """Under `within`, the same element in two parts is two elements."""
    if "within" not in frame.columns:
        return sets.keys
    return sets.keys + np.repeat(frame["within"].hash().to_numpy()[items], np.diff(sets.offsets))


def _repeated(sent: Hashes) -> Hashes:
    """Given keys with their times in the spare bits: those that occur twice, with their levels."""
    sent.sort()
    again = (sent[1:] ^ sent[:-1]) < np.uint64(1) << levels.SPARE_BITS
    twice = sent.astype(np.uint8) > 1
    twice[1:] |= again
    twice[:-1] |= again
    sent = sent[twice]
    keys = sent >> levels.SPARE_BITS << levels.SPARE_BITS
    first = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]][: len(keys)])
    times = np.add.reduceat(sent - keys, first)
    return keys[first] | np.minimum(times, 2 + 2 * np.log2(times)).clip(max=_TOP_LEVEL).astype(
        np.uint64
    )

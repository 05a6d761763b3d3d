"""Rules that turn each item into a set and score the overlap."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import polars as pl

from twinsift.arrays import Bytes, Codes, Flags, Floats, Hashes, Ints, Ints32, batches, offsets_of
from twinsift.kernels import bandjoin, rarity, setjoin
from twinsift.kernels.elements import Elements
from twinsift.kernels.minhash import band_keys
from twinsift.match import bands
from twinsift.match.rule import Finder, Searchable, Sketch
from twinsift.text.conflicts import Conflicts
from twinsift.work import Work

_KEYS_A_JOB = 200_000


def least(sizes: Ints, share: float) -> Ints:
    """How many elements sets of these sizes must have in common with any partner."""
    return np.maximum(1, np.ceil(share * sizes - setjoin.EPSILON).astype(np.int64))


class SetRule(ABC):
    """The set join as a `Rule`. The score is Jaccard's unless a subclass says otherwise."""

    approximate = False
    """Whether a pair must also share a key of `match.bands`, where the threshold has any."""
    conflicts: Conflicts | None = None
    length: Ints32 | None = None
    size: Ints | None = None
    few_elements = False
    """Whether all sets draw on a small alphabet, so that an index of elements rules out little."""

    def __init__(self, columns: Sequence[pl.Series], work: Work) -> None:
        self.columns, self.work = columns, work
        self.readable: Flags = np.zeros(len(columns[0]), np.bool_)

    @abstractmethod
    def batches(self, items: Ints) -> list[slice]:
        """The items, cut into pieces for `elements`."""

    @abstractmethod
    def elements(self, items: Ints) -> Elements:
        """The items' sets. That of an unreadable item is empty."""

    def overlap_needed(self, threshold: float) -> tuple[float, float]:
        """Alpha and beta of `kernels.setjoin`."""
        return threshold / (1 + threshold), 0.0

    def similarity(self, shared: Ints, n: Ints, m: Ints, a: Ints, b: Ints) -> Floats:
        """The score of items a and b, whose sets have n and m elements."""
        return shared / (n + m - shared)

    def prepare(self, items: Ints, threshold: float) -> None:
        overlap = alpha, beta = self.overlap_needed(threshold)
        items, lengths = self._sift(items, alpha / (1 - alpha))
        self._bands: setjoin.Sets | None = None
        if self.approximate and (shape := bands.shape(overlap)):
            offsets, keys, sizes = self._ranked(
                items, shape[0] * (lengths > 0), lambda part: band_keys(self.elements(part), *shape)
            )
            met = np.flatnonzero(np.diff(offsets))
            self._bands = bandjoin.make_bands(offsets[np.append(met, -1)], keys, sizes[met])
            items, lengths = items[met], lengths[met]
        offsets, keys, sizes = self._ranked(items, lengths, self.elements)
        self._sets = setjoin.make_sets(offsets, keys, sizes, alpha, beta)
        alive = np.flatnonzero(np.diff(offsets) >= least(sizes, alpha / (1 - alpha)))
        self.candidates = items[alive]
        self._numbers = np.full(len(self.readable), -1, np.int32)
        self._numbers[self.candidates] = alive

    def _ranked(
        self, items: Ints, lengths: Ints, elements: Callable[[Ints], Elements]
    ) -> tuple[Ints, Hashes, Ints]:
        """The offsets, keys and sizes of `setjoin.Sets`, for sets of these lengths with repeats."""
        # Reading the survivors again costs less than holding everybody's elements.
        starts = offsets_of(lengths)
        keys, parts = np.empty(starts[-1], np.uint64), self.batches(items)

        def own(part: slice) -> Elements:
            first, stop = starts[part.start], starts[part.stop]
            return Elements(starts[part.start : part.stop + 1] - first, keys[first:stop])

        def read(part: slice) -> None:
            into = own(part).keys
            into[:] = elements(items[part]).keys[: len(into)]

        def rank(part: slice) -> None:
            sizes[part], stored[part] = rarity.rank(own(part), counts)

        self.work.map(read, parts, "Indexing")
        counts = self._count([keys])
        sizes, stored = np.empty((2, len(items)), np.int64)
        self.work.map(rank, parts, "Sorting")
        offsets = offsets_of(stored)
        for part in parts:
            into = keys[offsets[part.start] : offsets[part.stop]]
            into[:] = own(part).keys[: len(into)]
        return offsets, keys[: offsets[-1]], sizes

    def sketch(self, items: Ints, threshold: float) -> Sketch:
        lengths = np.empty(len(items), np.int64)

        def read(part: slice) -> Hashes:
            found = self.elements(items[part])
            lengths[part] = np.diff(found.offsets)
            return found.keys[: found.offsets[-1]]

        keys = np.concatenate([np.empty(0, np.uint64), *self.work.map(read, self.batches(items))])
        self.readable[items] = lengths > 0
        return Sketch(Elements(offsets_of(lengths), keys), self.overlap_needed(threshold))

    def _set_of(self, items: Ints) -> Ints:
        """The number of each item's set, or -1 if it is no candidate."""
        return self._numbers[items].astype(np.int64)

    def _sift(self, items: Ints, share: float) -> tuple[Ints, Ints]:
        """Drop the items that cannot have this share of their elements in common with another.

        Returns the rest, and how many elements each has with repeats. Enough elements that occur
        once prove it, and in long texts a sample holds enough of them.
        """
        parts, lengths = self.batches(items), np.empty(len(items), np.int64)
        if not parts:
            return items, lengths
        typical = np.diff(self.elements(items[parts[len(parts) // 2]][:64]).offsets).mean()
        sampled = min(1.0, 1.9 * (1 - share) + 1.5 / np.sqrt(typical + 1)) if share else 0.0

        def read(part: slice) -> tuple[Ints, Codes]:
            found = self.elements(items[part])
            lengths[part] = np.diff(found.offsets)
            return rarity.sample(found, sampled)

        def sift(k: int) -> None:
            offsets, prints = samples[k]
            rarity.sift(offsets, prints, counts, spare[parts[k]], alive[parts[k]])

        samples = self.work.map(read, parts, "Reading words")
        self.readable[items] = lengths > 0
        counts = self._count([prints for _, prints in samples])
        spare, alive = lengths - least(lengths, share), np.empty(len(items), np.bool_)
        self.work.map(sift, range(len(parts)))
        return items[alive], lengths[alive]

    def _count(self, parts: Sequence[Codes | Hashes]) -> Bytes:
        counts, lanes = rarity.table(sum(map(len, parts))), self.work.threads

        def count(lane: int) -> None:
            for part in parts:
                rarity.count(part, counts, lane, lanes)

        self.work.map(count, range(lanes))
        return counts

    def searches(self) -> Sequence[Searchable]:
        return [self]

    def index(self, items: Ints) -> Finder:
        sets, members = self._sets, self._set_of(items)
        index = setjoin.make_index(sets, members, items)
        if self._bands is None:
            return partial(self._find, partial(setjoin.search, sets, index))
        by_band = setjoin.make_index(self._bands, members, items)
        return partial(self._find, partial(bandjoin.search, sets, self._bands, by_band, index))

    def _find(
        self,
        join: Callable[..., tuple[int, Ints]],
        probes: Ints,
        ranges: setjoin.Ranges,
        turn: Ints,
        budget: int,
    ) -> tuple[int, Ints, Ints]:
        done, found = join(self._set_of(probes), turn[probes], ranges, turn, budget)
        return done, found[:, 0], found[:, 1]

    def score(self, a: Ints, b: Ints) -> Floats:
        x, y = self._set_of(a), self._set_of(b)
        both = np.flatnonzero((x >= 0) & (y >= 0))
        if self._bands is not None:
            # However a pair was found, its verdict must not depend on the other items.
            both = both[bandjoin.share(self._bands, x[both], y[both])]
        x, y, sizes = x[both], y[both], self._sets.sizes
        scores = np.zeros(len(a))
        parts = batches(sizes[x], _KEYS_A_JOB)
        found = self.work.map(lambda part: setjoin.overlaps(self._sets, x[part], y[part]), parts)
        shared = np.concatenate([both[:0], *found])
        scores[both] = self.similarity(shared, sizes[x], sizes[y], a[both], b[both])
        return scores

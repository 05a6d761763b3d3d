"""Rules that turn each item into a set and score the overlap."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from twinsift.arrays import Bytes, Codes, Flags, Floats, Ints, offsets_of
from twinsift.kernels import rarity, setjoin
from twinsift.kernels.elements import Elements
from twinsift.match.rule import Finder
from twinsift.text.conflicts import Conflicts
from twinsift.work import Work


class SetRule(ABC):
    """The exact set join as a `Rule`. The score is Jaccard's unless a subclass says otherwise."""

    conflicts: Conflicts | None = None
    length: Ints | None = None

    def __init__(self, columns: Sequence[pl.Series], work: Work) -> None:
        self.columns, self.work = columns, work
        self.readable: Flags = np.zeros(len(columns[0]), np.bool_)

    @abstractmethod
    def batches(self, items: Ints) -> list[Ints]:
        """The items, in pieces for `elements`."""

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
        alpha, beta = self.overlap_needed(threshold)
        self.candidates, counts = self._sift(items, alpha / (1 - alpha))
        # Reading the few survivors again costs less than holding everybody's elements.
        ranked = self.work.map(
            lambda batch: rarity.rank(self.elements(batch), counts),
            self.batches(self.candidates),
            "Indexing",
        )
        none = np.empty(0, np.int64)
        offsets = offsets_of(np.concatenate([none, *(np.diff(part.offsets) for part, _ in ranked)]))
        sizes = np.concatenate([none, *(sizes for _, sizes in ranked)])
        keys, end = np.empty(offsets[-1], np.uint64), offsets[-1]
        while ranked:  # Each part is freed as it is copied.
            part = ranked.pop()[0].keys
            keys[end - len(part) : end] = part
            end -= len(part)
        self._sets = setjoin.make_sets(offsets, keys, sizes, alpha, beta)
        self._set_of = np.full(len(self.readable), -1)
        self._set_of[self.candidates] = np.arange(len(self.candidates))

    def _sift(self, items: Ints, share: float) -> tuple[Ints, Bytes]:
        """The items that share enough with the others to match any, and their elements' counts."""

        def read(batch: Ints) -> tuple[Ints, Codes, Flags]:
            offsets, keys = self.elements(batch)
            self.readable[batch] = alive = offsets[1:] > offsets[:-1]
            return offsets, rarity.fingerprints(keys[: offsets[-1]]), alive

        parts = self.work.map(read, self.batches(items), "Reading words")
        counts = rarity.sift_rounds(parts, share, self.work.map, self.work.threads)
        return items[np.concatenate([np.empty(0, np.bool_), *(part[2] for part in parts)])], counts

    def index(self, items: Ints) -> Finder:
        return partial(self._find, setjoin.make_index(self._sets, self._set_of[items], items))

    def _find(
        self, index: setjoin.Index, probes: Ints, ranges: setjoin.Ranges, turn: Ints, budget: int
    ) -> tuple[int, Ints, Ints]:
        sets = self._set_of[probes]
        done, found = setjoin.search(self._sets, index, sets, turn[probes], ranges, turn, budget)
        return done, found[:, 0], found[:, 1]

    def score(self, a: Ints, b: Ints) -> Floats:
        x, y = self._set_of[a], self._set_of[b]
        both = np.flatnonzero((x >= 0) & (y >= 0))
        x, y, sizes = x[both], y[both], self._sets.sizes
        scores = np.zeros(len(a))
        shared = setjoin.overlaps(self._sets, x, y)
        scores[both] = self.similarity(shared, sizes[x], sizes[y], a[both], b[both])
        return scores

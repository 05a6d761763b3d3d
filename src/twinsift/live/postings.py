"""The stored items that new ones may match, by a rule that compares sets or sparse vectors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from twinsift.arrays import Flags, Hashes, Ints, offsets_of
from twinsift.items import Items
from twinsift.kernels import postings
from twinsift.kernels.elements import Elements
from twinsift.kernels.setjoin import flip_bits
from twinsift.kernels.terms import Bags, bags
from twinsift.match.sets import SetRule, least
from twinsift.settings import Settings
from twinsift.work import Work

_SPARE = 16  # Listing one more element in so many spares most of the chance meetings of long texts.
_SURE_WEIGHT = 0.15


class Sets(NamedTuple):
    """Some items, ready to be looked up or added."""

    whole: Elements
    bitmaps: Hashes
    offered: Elements
    """The elements that may be listed."""
    listed: Ints
    unlisted: Ints


def with_room(array: Any, length: int) -> Any:
    """The array, or else a longer copy of it that ends in zeros."""
    if length <= len(array):
        return array
    longer = np.zeros((max(length, 2 * len(array)), *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


class Postings:
    """Keeps no text. `alpha` and `beta` are those of `kernels.setjoin`."""

    def __init__(self, read: Callable[[Items], Sets], alpha: float = 0, beta: float = 0) -> None:
        self.read, self._needed = read, (float(alpha), float(beta))
        self._table = postings.Table(np.zeros(1, "I"), np.zeros(1, "B"), np.zeros((1, 3), "I"))
        sizes, unlisted, self._hits, self._met, self._found = np.zeros((5, 1), np.int32)
        self._known = postings.Sketches(sizes, unlisted, np.zeros((1, postings.WORDS), np.uint64))
        self._keys, self._count, self._used = np.zeros(1, np.int64), 0, 1

    def near(self, sets: Sets) -> Ints:
        room = self._hits, self._met, self._found
        count = postings.find(
            self._table, self._known, sets.whole, sets.bitmaps, *self._needed, *room
        )
        return self._keys[self._found[:count]]

    def add(self, sets: Sets, wanted: Flags, keys: Ints) -> None:
        listed = sets.listed * wanted
        some, used = listed > 0, self._used + int(listed.sum())
        new = slice(self._count, self._count + int(some.sum()))
        self._grow(new.stop + 1, used)
        self._keys[new] = keys[some]
        sizes, unlisted, bitmaps = self._known
        sizes[new], unlisted[new] = np.diff(sets.whole.offsets)[some], sets.unlisted[some]
        bitmaps[new] = sets.bitmaps[some]
        seen = np.empty(len(sets.offered.keys), np.uint8)
        postings.post(self._table, self._used, sets.offered, listed, new.start, seen)
        self._count, self._used = new.stop, used

    def _grow(self, sets: int, entries: int) -> None:
        self._known = postings.Sketches._make(with_room(each, sets) for each in self._known)
        self._keys, self._hits, self._met, self._found = (
            with_room(each, sets) for each in (self._keys, self._hits, self._met, self._found)
        )
        if entries > len(self._table.entries):
            buckets = 2 << entries.bit_length()
            longer = with_room(self._table.entries, buckets // 2)
            self._table = postings.Table(np.zeros(buckets, "I"), np.zeros(buckets, "B"), longer)
            postings.relink(self._table, self._used)


class Bitmaps:
    """Where the elements are so few that most sets are on every list, a scan is quicker."""

    def __init__(self, read: Callable[[Items], Sets], alpha: float) -> None:
        self.read, self._alpha, self._count = read, float(alpha), 0
        self._keys, self._sizes = np.zeros(0, np.int64), np.zeros(0, np.int32)
        self._bitmaps = _blank(0, postings.WIDE_WORDS)

    def near(self, sets: Sets) -> Ints:
        sizes, near = np.diff(sets.whole.offsets), np.zeros(self._count, np.bool_)
        postings.scan(self._sizes, self._bitmaps, sizes, sets.bitmaps, self._alpha, near)
        return self._keys[: self._count][near]

    def add(self, sets: Sets, wanted: Flags, keys: Ints) -> None:
        sizes = np.diff(sets.whole.offsets)
        some = wanted & (sizes > 0)
        new = slice(self._count, self._count + int(some.sum()))
        held = (self._keys, self._sizes, self._bitmaps)
        self._keys, self._sizes, self._bitmaps = (with_room(each, new.stop) for each in held)
        self._keys[new], self._sizes[new] = keys[some], sizes[some]
        self._bitmaps[new], self._count = sets.bitmaps[some], new.stop


def of_sets(
    make: Callable[[Items], SetRule], threshold: float, sample: Items
) -> Postings | Bitmaps:
    """For a set rule. `sample` only has to have the rule's columns."""
    kind = make(sample)
    alpha, beta = kind.overlap_needed(threshold)
    words = postings.WIDE_WORDS if kind.few_elements else postings.WORDS

    def read(items: Items) -> Sets:
        rule, rows = make(items), np.arange(len(items))

        def distinct(part: slice) -> tuple[Ints, Hashes]:
            offsets, keys = rule.elements(rows[part])
            keys = keys[: offsets[-1]].copy()
            found = bags(Bags(offsets, keys, np.ones(len(keys), "f"), np.zeros(len(keys), "B")))
            return np.diff(found.offsets), found.keys

        none = np.empty(0, np.int64), np.empty(0, np.uint64)
        found = zip(none, *rule.work.map(distinct, rule.batches(rows)), strict=True)
        sizes, keys = map(np.concatenate, found)
        whole, bitmaps = Elements(offsets_of(sizes), keys), _blank(len(items), words)
        flip_bits(*whole, bitmaps)
        unlisted = (least(sizes, alpha / (1 - alpha)) - 1 - sizes // _SPARE).clip(0)
        return Sets(whole, bitmaps, whole, sizes - unlisted, unlisted)

    return Bitmaps(read, alpha) if kind.few_elements else Postings(read, alpha, beta)


def of_tfidf(settings: Settings, work: Work) -> Postings:
    """A vector lists its heaviest words, until a partner must have a fair weight of them."""
    from twinsift.match.tfidf import weighed
    from twinsift.text.counts import rows_of, tfidf
    from twinsift.text.texts import Texts

    needed = (settings.match["tfidf"] - 1e-4) ** 2  # Of its squared length, in shared words.

    def read(items: Items) -> Sets:
        texts = Texts([each for each in (items.title, items.text) if each is not None], settings)
        counts, frequencies = weighed(items, settings, texts, work)
        vectors = tfidf(counts, frequencies)
        row, offsets = rows_of(vectors), vectors.indptr.astype(np.int64)
        order = np.lexsort((-vectors.data, row))
        keys, squares = counts.keys[vectors.indices[order]], vectors.data[order] ** 2
        before = np.cumsum(squares) - squares
        before -= before[offsets[row]]
        offered = 1 - before > needed - _SURE_WEIGHT
        listed = np.bincount(row[offered], minlength=len(items))
        sure = needed - np.bincount(row, squares * ~offered, len(items))
        hits = np.bincount(row[before < sure[row]], minlength=len(items))
        lists = Elements(offsets_of(listed), keys[offered])
        return Sets(Elements(offsets, keys), _blank(len(items)), lists, listed, -hits)

    return Postings(read)


def _blank(count: int, words: int = postings.WORDS) -> Hashes:
    return np.zeros((count, words), np.uint64)

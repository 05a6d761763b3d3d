"""The `tfidf` rule: the cosine of TF-IDF vectors."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl
from scipy import sparse

from twinsift.arrays import Flags, Floats, Ints, Ints32, runs
from twinsift.errors import SettingError
from twinsift.items import Items
from twinsift.kernels import sparsejoin
from twinsift.kernels.setjoin import Ranges
from twinsift.kernels.sparse import Rows
from twinsift.match.rule import Finder, Searchable, Sketch
from twinsift.settings import Settings
from twinsift.text.conflicts import Conflicts
from twinsift.text.counts import Counts, Frequencies, count_words, products, rows_of, tfidf
from twinsift.text.texts import Texts
from twinsift.work import Work

_WORDS_DEPEND_ON = ("text", "title", "html", "source", "content", "boilerplate", "corpus")


def weighed(
    items: Items, settings: Settings, texts: Texts, work: Work
) -> tuple[Counts, Frequencies]:
    """Frequencies are learnt once, from the whole input, and hold for any part of it later."""
    counts = count_words(texts, np.arange(len(items)), work)
    if "frequencies" in items.memo:  # An index fixes them itself.
        return counts, items.memo["frequencies"]
    wording = settings.ignore, settings.ignore_pattern, settings.stem
    key = ("frequencies", *wording, *(getattr(settings, name) for name in _WORDS_DEPEND_ON))
    if key not in items.memo and settings.corpus:
        from twinsift.corpus import word_frequencies

        items.memo[key] = word_frequencies(settings.corpus, texts.stemmed)
    elif key not in items.memo:
        items.memo[key] = Frequencies.among(counts)
    return counts, items.memo[key]


class TfIdf:
    """Item `i` is row `i` of a matrix whose columns are the words, the rarest first."""

    length: Ints32 | None = None
    size: Ints | None = None

    def __init__(self, items: Items, settings: Settings, work: Work) -> None:
        fields = items.title, items.text
        self.columns: Sequence[pl.Series] = [column for column in fields if column is not None]
        self._items, self._settings, self._work = items, settings, work
        self._texts = Texts(self.columns, settings)
        self.conflicts = Conflicts(self._texts, work) if settings.conflicts else None
        self.readable: Flags = np.zeros(len(items), np.bool_)

    def prepare(self, items: Ints, threshold: float) -> None:
        counts, frequencies = weighed(self._items, self._settings, self._texts, self._work)
        self._words = counts.matrix.sum(axis=1)
        self.readable[items] = self._words[items] >= self._settings.min_words
        matrix = tfidf(counts, frequencies)
        row = rows_of(matrix)
        uses = np.bincount(matrix.indices, self.readable[row], matrix.shape[1])
        # Ties go by hash, so a pair's sum is added up in one order whatever the other items are.
        order = np.lexsort((counts.keys, frequencies.at(counts.keys)))
        matrix.indices = np.argsort(order).astype(matrix.indices.dtype)[matrix.indices]
        matrix.has_sorted_indices = False
        self._matrix = matrix = matrix.astype(np.float32)
        matrix.sort_indices()
        squares = matrix.data.astype(np.float64) ** 2
        self._squares, reached = np.bincount(row, squares, len(self.readable)), np.cumsum(squares)
        rests = (reached[matrix.indptr[row + 1] - 1] - reached).clip(0)
        floor = threshold - sparsejoin.SLACK
        in_prefix = np.sqrt(rests + squares) >= floor
        ends = matrix.indptr[:-1] + np.bincount(row[in_prefix], minlength=len(self.readable))
        rests = np.sqrt(rests).astype(np.float32)
        self._vectors = sparsejoin.Vectors(Rows.of(matrix), rests, ends, floor)
        shares = np.unique(row[in_prefix & (uses[order][matrix.indices] > 1)])
        self.candidates: Ints = shares[self.readable[shares]]

    def sketch(self, items: Ints, threshold: float) -> Sketch:
        raise SettingError("tfidf weighs words by the whole input, so it cannot run in pieces.")

    def notes(self) -> dict[str, Flags]:
        return {"empty": self._words == 0, "too short": ~self.readable}

    def searches(self) -> Sequence[Searchable]:
        return [self]

    def index(self, items: Ints) -> Finder:
        rows, rests, ends, _ = self._vectors
        place, entry = runs(rows.offsets[items], ends[items])
        shape = self._matrix.shape[1], len(items)
        lists = sparse.csr_array((entry, (rows.columns[entry], place)), shape)
        entry, lists.data = lists.data, rows.values[lists.data]
        return partial(self._find, sparsejoin.Index(items, Rows.of(lists), rests[entry]))

    def _find(
        self, index: sparsejoin.Index, probes: Ints, ranges: Ranges, turn: Ints, budget: int
    ) -> tuple[int, Ints, Ints]:
        own, after = np.where(self.readable[probes], probes, -1), turn[probes]
        done, found = sparsejoin.search(self._vectors, index, own, after, ranges, turn, budget)
        return done, found[:, 0], found[:, 1]

    def score(self, a: Ints, b: Ints) -> Floats:
        lengths = np.sqrt(self._squares[a] * self._squares[b]).clip(1e-30)
        cosines = products(self._matrix, a, b, self._work) / lengths
        return np.minimum(cosines.round(6), 1) * (self.readable[a] & self.readable[b])

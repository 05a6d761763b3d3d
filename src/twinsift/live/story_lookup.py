"""Which live reports new ones may share a story with, and how all of them use their stems.

A *report* is a kept item. This lives in memory, and is made anew from the store.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from twinsift.arrays import Floats, Hashes, Ints, offsets_of
from twinsift.kernels.sparse import Rows, heaviest
from twinsift.live.postings import with_room
from twinsift.settings import Settings
from twinsift.story.evidence import Weights
from twinsift.story.reports import DAY, REACH, span_of
from twinsift.story.terms import Terms, Usage, count_stems, openings, stems_of, weigh
from twinsift.text.counts import Counts, rows_of
from twinsift.text.texts import Texts
from twinsift.work import Work

COLUMNS = ["published", "within", "headline", "title", "text"]
"""Those that it reads, beside `seq`."""
_NEIGHBOURS, _TERMS, _POSTINGS = 16, 32, 300
_FAINT = 0.1  # A report with a lower cosine than this is not worth fetching.
_DATES_SAMPLED, _ROWS_A_JOB = 1000, 1000
_POSTING = np.dtype([("slot", np.int32), ("weight", np.float32)])


class _Listed(NamedTuple):
    """The heaviest stems of some rows. A key stands for a stem inside one value of `within`."""

    keys: Hashes
    matrix: sparse.csr_array


def texts_of(rows: pl.DataFrame, settings: Settings) -> Texts:
    """What stories read of these rows."""
    title = rows["title"].fill_null(rows["headline"])
    settings = replace(settings, ignore=settings.ignore | {"tags"})
    return openings(title if title.count() else None, rows["text"], settings)


def days_of(rows: pl.DataFrame) -> Floats:
    return rows["published"].to_numpy() / DAY


class StoryLookup:
    """Each report that is added gets the next *slot*."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.work, self._known = settings, Work(settings.threads, False), None
        if settings.corpus:
            from twinsift.corpus import word_frequencies

            self._known = word_frequencies(settings.corpus, stems_of)
        self.slots: dict[int, int] = {}
        """By `seq`, of the live reports."""
        self._seq, self._used = np.zeros(1, np.int64), 0
        self._days = np.zeros(1)  # NaN for an undated report, and infinite once it has left.
        self._places: dict[int, int] = {}  # Of each stem in `_stems`, whose first row stays 0.
        self._stems, self._entries = np.zeros((1, 3), np.int64), 0
        self._lists = defaultdict[int, bytearray](bytearray)

    def terms(self, rows: pl.DataFrame, known: int) -> Terms:
        """Weighed as among all the live reports, which the first `known` rows are already."""
        return self._weighed(rows, *self._counted(rows), known)

    def near(self, rows: pl.DataFrame) -> Ints:
        """The `seq` of the reports that share most of the heaviest stems of any of these."""
        if not self.slots:
            return self._seq[:0]
        keys, probes = _listed(rows, self.terms(rows, 0))
        latest = -_POSTINGS * _POSTING.itemsize
        lists = [self._lists.get(key, b"")[latest:] for key in keys.tolist()]
        postings = np.frombuffer(b"".join(lists), _POSTING)
        slots, column = np.unique(postings["slot"], return_inverse=True)
        offsets = offsets_of(np.fromiter(map(len, lists), np.int64) // _POSTING.itemsize)
        others = sparse.csr_array((postings["weight"], column, offsets), (len(keys), len(slots)))
        days, wanted = days_of(rows), np.zeros(len(slots), np.bool_)
        reach = (self.settings.window or REACH).total_seconds() * 1e6 / DAY
        for first in range(0, len(rows), _ROWS_A_JOB):
            shared = probes[first : first + _ROWS_A_JOB] @ others
            shared.data[shared.data < _FAINT] = 0
            shared.eliminate_zeros()
            day = self._days[slots[shared.indices]]
            shared.data[np.isinf(day) | (np.abs(day - days[first + rows_of(shared)]) > reach)] = 0
            # Of equals, as the fillings of a template are, only the latest are taken.
            shared.data *= 1 + shared.indices / (100 * len(slots) + 1)
            best = heaviest(Rows.of(shared), _NEIGHBOURS) & (shared.data > 0)
            wanted[shared.indices[best]] = True
        return self._seq[slots[wanted]]

    def add(self, rows: pl.DataFrame) -> None:
        if not len(rows):
            return
        texts, counts = self._counted(rows)
        keys, matrix = _listed(rows, self._weighed(rows, texts, counts, 0))
        self._tally(counts, 1)
        new = slice(self._used, self._used + len(rows))
        self._seq, self._days = with_room(self._seq, new.stop), with_room(self._days, new.stop)
        self._seq[new], self._days[new], self._used = rows["seq"], days_of(rows), new.stop
        self.slots.update(zip(rows["seq"].to_list(), range(new.start, new.stop), strict=True))
        lists = matrix.tocsc()
        postings = np.empty(lists.nnz, _POSTING)
        postings["slot"], postings["weight"] = lists.indices + new.start, lists.data
        data, edges = postings.tobytes(), (lists.indptr * _POSTING.itemsize).tolist()
        for key, start, stop in zip(keys.tolist(), edges, edges[1:], strict=False):
            self._lists[key] += data[start:stop]

    def remove(self, rows: pl.DataFrame) -> None:
        if len(rows):
            self._tally(self._counted(rows)[1], -1)
            self._days[[self.slots.pop(seq) for seq in rows["seq"]]] = np.inf

    def _counted(self, rows: pl.DataFrame) -> tuple[Texts, Counts]:
        texts = texts_of(rows, self.settings)
        return texts, count_stems(texts, np.arange(len(rows)), self.work)

    def _weighed(self, rows: pl.DataFrame, texts: Texts, counts: Counts, known: int) -> Terms:
        stems, size, entries = Usage.of(counts, known)
        stems += self._stems[[self._places.get(key, 0) for key in counts.keys.tolist()]]
        usage = Usage(stems, size + len(self.slots), entries + self._entries)
        step = (self._used + size) // _DATES_SAMPLED + 1
        span = span_of(np.r_[self._days[: self._used : step], days_of(rows)[known::step]])
        return weigh(texts, np.arange(len(rows)), counts, usage, span, self._known, Weights.names)

    def _tally(self, counts: Counts, sign: int) -> None:
        usage, places = Usage.of(counts), self._places
        at = [places.setdefault(key, len(places) + 1) for key in counts.keys.tolist()]
        self._stems = with_room(self._stems, len(places) + 1)
        self._stems[at] += sign * usage.stems
        self._entries += sign * usage.entries


def _listed(rows: pl.DataFrame, terms: Terms) -> _Listed:
    vectors = terms.vectors
    heavy = heaviest(Rows.of(vectors), _TERMS)
    row, part = rows_of(vectors)[heavy], rows["within"].fill_null("").hash().to_numpy()
    keys, column = np.unique(terms.keys[vectors.indices[heavy]] ^ part[row], return_inverse=True)
    offsets = offsets_of(np.bincount(row, minlength=len(rows)))
    shape = len(rows), len(keys)
    return _Listed(keys, sparse.csr_array((vectors.data[heavy], column, offsets), shape))

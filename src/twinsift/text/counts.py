"""Texts as a sparse matrix with a column for each word, and TF-IDF weights for it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from twinsift.arrays import Bytes, Floats, Hashes, Ints, Ints32, offsets_of
from twinsift.kernels import sparse as kernels
from twinsift.kernels.copies import first_equal
from twinsift.kernels.terms import Bags, bags
from twinsift.text.texts import Texts
from twinsift.work import Work

Sparse: TypeAlias = Any
"""A `scipy.sparse.csr_array`."""
_PAIRS_A_JOB = 1 << 15


class Counts(NamedTuple):
    """Columns are in order of first use, and so are the entries of a row."""

    matrix: Sparse
    keys: Hashes
    """The hash of each column's word."""
    traits: Bytes
    """For each entry, as in `Bags`."""

    @staticmethod
    def of(read: Callable[[slice], Bags], parts: Sequence[slice], work: Work) -> Counts:
        """Each part is numbered on its own first, so that all the keys are never held at once."""

        def number(part: slice) -> tuple[Any, ...]:
            offsets, keys, weights, traits = read(part)
            return np.diff(offsets), weights, traits, *_numbered(keys)

        none = [np.empty(0, kind) for kind in "qfBiQ"]
        found = zip(none, *work.map(number, parts, "Counting words"), strict=True)
        sizes, weights, traits, columns, distinct = found
        renumbered, keys = _numbered(np.concatenate(distinct))
        for own, start in zip(columns, offsets_of(np.array([*map(len, distinct)])), strict=False):
            own[:] = renumbered[start:][own]
        offsets = offsets_of(np.concatenate(sizes))
        offsets = offsets.astype(np.int32) if offsets[-1] < 2**31 else offsets
        entries = np.concatenate(weights), np.concatenate(columns), offsets
        matrix = sparse.csr_array(entries, (len(offsets) - 1, len(keys)))
        return Counts(matrix, keys, np.concatenate(traits))


def _numbered(keys: Hashes) -> tuple[Ints32, Hashes]:
    """Each key's place among the distinct ones, and those."""
    first = first_equal(keys ^ keys >> np.uint64(32))
    is_new = first == np.arange(len(first))
    return (np.cumsum(is_new, dtype=np.int32) - 1)[first], keys[is_new]


class Frequencies(NamedTuple):
    """How many of some texts have each word."""

    keys: Hashes
    """Distinct, ascending."""
    counts: Floats
    texts: int

    @staticmethod
    def of(keys: Hashes, counts: Ints, texts: int) -> Frequencies:
        """The counts of equal keys are added up."""
        distinct, which = np.unique(keys, return_inverse=True)
        return Frequencies(
            distinct, np.bincount(which, counts, len(distinct)).clip(0, texts), texts
        )

    @staticmethod
    def among(counts: Counts) -> Frequencies:
        return Frequencies.of(
            counts.keys, np.bincount(counts.matrix.indices), counts.matrix.shape[0]
        )

    def at(self, keys: Hashes) -> Floats:
        """The count of each of these words."""
        place = np.searchsorted(self.keys, keys)
        known = np.append(self.keys, np.uint64(0))[place] == keys
        return np.append(self.counts, 0)[place] * known


def count_words(texts: Texts, items: Ints, work: Work) -> Counts:
    """How often each of these items has each word."""

    def count(part: slice) -> Bags:
        words, _ = texts.words(items[part], marked=False)
        keys = texts.stemmed(words)
        return bags(Bags(words.offsets, keys, np.ones(len(keys), "f"), np.zeros(len(keys), "B")))

    return Counts.of(count, texts.batches(items), work)


def tfidf(counts: Counts, frequencies: Frequencies) -> Sparse:
    """Unit rows of (1 + ln count) × (1 + ln((1 + texts) / (1 + texts with the word)))."""
    weights = 1 + np.log((1 + frequencies.texts) / (1 + frequencies.at(counts.keys)))
    uses = 1 + np.log(counts.matrix.data, dtype=np.float64)
    return unit_rows(counts.matrix, uses * weights[counts.matrix.indices])


def rows_of(matrix: Sparse) -> Ints:
    """The row of each entry."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def unit_rows(shape: Sparse, values: Floats) -> Sparse:
    """A matrix with these entries where `shape` has its own, and each row scaled to length 1."""
    lengths = np.sqrt(np.bincount(rows_of(shape), values**2, shape.shape[0])).clip(1e-30)
    values = values / np.repeat(lengths, np.diff(shape.indptr))
    return sparse.csr_array((values, shape.indices.copy(), shape.indptr.copy()), shape.shape)


def products(matrix: Sparse, a: Ints, b: Ints, work: Work) -> Floats:
    """The dot product of each pair of rows."""
    rows, kinds = kernels.Rows.of(matrix), np.zeros(matrix.shape[1], np.uint8)
    parts = [slice(at, at + _PAIRS_A_JOB) for at in range(0, len(a), _PAIRS_A_JOB)]
    found = work.map(lambda part: kernels.products(rows, a[part], b[part], kinds)[0], parts)
    return np.concatenate([np.empty(0), *found])

"""The `semantic` rule: the cosine of text embeddings."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Floats, Ints, Ints32, Matrix
from twinsift.encoders.text import Reading, read
from twinsift.items import Items
from twinsift.match.rule import Rule, Searchable, Sketch
from twinsift.match.unread import Unread
from twinsift.match.vectors import VectorSearch
from twinsift.match.words import Exact
from twinsift.settings import Settings
from twinsift.text.conflicts import Conflicts
from twinsift.text.texts import Texts
from twinsift.work import Work

UNREADABLE = "the model cannot read it; try --model paraphrase-multilingual-MiniLM-L12-v2"


class Embedded:
    """Embeds the texts. Equal texts score 1 whether or not the model can read them."""

    length: Ints32 | None = None
    size: Ints | None = None

    def __init__(self, items: Items, settings: Settings, work: Work) -> None:
        self._items, self._settings, self._work = items, settings, work
        self._equal = Exact(items, settings, work)
        self.columns, self.readable = self._equal.columns, self._equal.readable
        self._unreadable = np.zeros(len(items), np.bool_)
        self.conflicts: Conflicts | None = None

    def prepare(self, items: Ints, threshold: float) -> None:
        self._equal.prepare(items, 1.0)
        items, reading, rows = self._read(items)
        approximate = self._settings.search == "approximate"
        if reading.margin is not None and threshold > reading.margin and len(rows) > 2:
            floor = threshold - reading.margin
            rough = VectorSearch(rows, reading.screen(rows), floor, self._work, approximate)
            rows = rows[rough.have_neighbours()]
        self._search = VectorSearch(
            items[rows], reading.embed(rows), threshold, self._work, approximate
        )
        if self._settings.conflicts:
            self.conflicts = Unread(
                self._items, self._settings, self._work, items, reading, rows, self._equal
            )

    def sketch(self, items: Ints, threshold: float) -> Sketch:
        equal = self._equal.sketch(items, 1.0)
        worded, reading, rows = self._read(items)
        margin = reading.margin if threshold > (reading.margin or 1) else None
        found = reading.embed(rows) if margin is None else reading.screen(rows)
        vectors = np.zeros((len(items), found.shape[1]), np.float32)
        vectors[np.searchsorted(items, worded[rows])] = found
        return equal._replace(vectors=vectors, floor=threshold - (margin or 0))

    def _read(self, items: Ints) -> tuple[Ints, Reading, Ints]:
        """The items that have words, as the model reads them, and the places of those it can."""
        items = items[self.readable[items]]
        texts = self._equal.texts.strings(items)
        reading = read(texts, self._settings, self._work, self._items.memo)
        self._unreadable[items] = ~reading.readable
        return items, reading, np.flatnonzero(reading.readable)

    def notes(self) -> dict[str, Flags]:
        return self._equal.notes() | {UNREADABLE: self._unreadable}

    def searches(self) -> Sequence[Searchable]:
        return [self._equal, self._search]

    def score(self, a: Ints, b: Ints) -> Floats:
        return np.maximum(self._search.score(a, b), self._equal.score(a, b))


def _digests(vectors: Matrix) -> pl.Series:
    """Equal for equal vectors. polars hashes an array column twenty times more slowly."""
    weights = np.random.default_rng(0).integers(2**64, size=vectors.shape[1], dtype=np.uint64)
    # A product loses what it carries past 64 bits, so the sign and exponent go in the low bits.
    bits = np.ascontiguousarray(vectors).view(np.uint32).byteswap()
    return pl.Series(np.einsum("ij,j->i", bits, weights | np.uint64(1), dtype=np.uint64))


class Given:
    """Takes the user's vectors as they are. The texts, if there are any, are read for conflicts."""

    length: Ints32 | None = None
    size: Ints | None = None

    def __init__(self, items: Items, settings: Settings, work: Work) -> None:
        assert items.vectors is not None
        self._vectors, self._work = items.vectors, work
        self._approximate = settings.search == "approximate"
        texts = [column for column in (items.title, items.text) if column is not None]
        self.columns: Sequence[pl.Series] = [_digests(self._vectors.to_numpy()), *texts]
        self.readable: Flags = np.zeros(len(items), np.bool_)
        self.conflicts: Conflicts | None = None
        if settings.conflicts and texts:
            self.conflicts = Conflicts(Texts(texts, settings), work, paraphrases=True)

    def prepare(self, items: Ints, threshold: float) -> None:
        self._search = VectorSearch(*self._units(items), threshold, self._work, self._approximate)

    def sketch(self, items: Ints, threshold: float) -> Sketch:
        having, unit = self._units(items)
        vectors = np.zeros((len(items), unit.shape[1]), np.float32)
        vectors[np.searchsorted(items, having)] = unit
        return Sketch(vectors=vectors, floor=threshold)

    def _units(self, items: Ints) -> tuple[Ints, Matrix]:
        """The items that have a vector, and those at length 1."""
        vectors: Matrix = self._vectors.to_numpy()  # A missing one is all NaN.
        norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
        items = items[norms[items] > 0]
        self.readable[items] = True
        unit = vectors[items]
        unit /= norms[items, None].astype(np.float32)
        return items, unit

    def notes(self) -> dict[str, Flags]:
        return {"no vector": ~self.readable}

    def searches(self) -> Sequence[Searchable]:
        return [self._search]

    def score(self, a: Ints, b: Ints) -> Floats:
        return self._search.score(a, b)


def semantic(items: Items, settings: Settings, work: Work) -> Rule:
    return (Embedded if items.vectors is None else Given)(items, settings, work)

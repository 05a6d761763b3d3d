"""The rules that compare the words of texts."""

from __future__ import annotations

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Floats, Ints
from twinsift.items import Items
from twinsift.kernels.elements import WHOLE, Elements, letter_pairs, shingles
from twinsift.kernels.words import Words
from twinsift.match.sets import SetRule
from twinsift.settings import Settings
from twinsift.text.conflicts import Conflicts
from twinsift.text.subjects import Subjects
from twinsift.text.texts import Texts
from twinsift.work import Work


class Near(SetRule):
    """Jaccard of the sets of word shingles."""

    scores = True
    spelt = False  # Whether it reads the words' letters, or only their hashes.
    empty = "empty"

    def __init__(self, items: Items, settings: Settings, work: Work) -> None:
        super().__init__([column for column in self.fields(items) if column is not None], work)
        self.settings, self.texts = settings, Texts(self.columns, settings)
        self.approximate = settings.search == "approximate"
        self.word_counts = np.zeros(len(items), np.int32)
        if settings.conflicts and self.scores:
            self.conflicts = (
                Subjects(self.texts, work, items.page)
                if items.page is not None and not self.spelt
                else Conflicts(self.texts, work)
            )

    def fields(self, items: Items) -> list[pl.Series | None]:
        return [items.title, items.text]

    def from_words(self, words: Words) -> Elements:
        return shingles(words.offsets, self.texts.stemmed(words), self.settings.shingle_size)

    def batches(self, items: Ints) -> list[slice]:
        return self.texts.batches(items)

    def elements(self, items: Ints) -> Elements:
        words, _ = self.texts.words(items, marked=self.spelt)
        self.word_counts[items] = counts = np.diff(words.offsets)
        found = self.from_words(words)
        return (
            found.only(counts >= self.settings.min_words) if self.settings.min_words > 1 else found
        )

    def notes(self) -> dict[str, Flags]:
        return {self.empty: self.word_counts == 0, "too short": ~self.readable}


class Exact(Near):
    """The normalised texts are equal."""

    scores = False

    def from_words(self, words: Words) -> Elements:
        return shingles(words.offsets, self.texts.stemmed(words), 1, at_least=WHOLE)


class Title(Near):
    """Jaccard of the titles' word sets."""

    empty = "no title"

    def fields(self, items: Items) -> list[pl.Series | None]:
        return [items.headline]

    def from_words(self, words: Words) -> Elements:
        return shingles(words.offsets, self.texts.stemmed(words), 1)


class Letters(Near):
    """Dice of the multisets of adjacent letter pairs (White's measure)."""

    spelt = few_elements = True

    def from_words(self, words: Words) -> Elements:
        return letter_pairs(words)

    def overlap_needed(self, threshold: float) -> tuple[float, float]:
        return threshold / 2, 0.0

    def similarity(self, shared: Ints, n: Ints, m: Ints, a: Ints, b: Ints) -> Floats:
        return 2 * shared / (n + m)


class Contained(Near):
    """The share of the shorter text's shingles that the longer has."""

    MIN_WORDS = 10  # A shorter text could be inside anything, so it matches only its equals.

    def __init__(self, items: Items, settings: Settings, work: Work) -> None:
        super().__init__(items, settings, work)
        self.length = self.word_counts

    def from_words(self, words: Words) -> Elements:
        hashes = self.texts.stemmed(words)
        return shingles(words.offsets, hashes, self.settings.shingle_size, self.MIN_WORDS)

    def overlap_needed(self, threshold: float) -> tuple[float, float]:
        return 0.0, threshold

    def similarity(self, shared: Ints, n: Ints, m: Ints, a: Ints, b: Ints) -> Floats:
        longer = self.word_counts[a] - self.word_counts[b]
        return shared / np.select([longer < 0, longer > 0], [n, m], np.minimum(n, m))

    def notes(self) -> dict[str, Flags]:
        return super().notes() | {"too short": ~self.readable | (self.word_counts < self.MIN_WORDS)}

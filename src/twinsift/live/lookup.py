"""Which stored items new ones may match. It lives in memory, and is made anew from the store.

It only grows: an item that has left is still named, and the store then has no such row.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Ints
from twinsift.items import Items
from twinsift.live import postings, rows
from twinsift.live.pictures import Pictures
from twinsift.live.vectors import Vectors
from twinsift.match import RULES
from twinsift.settings import Settings
from twinsift.text.texts import Texts
from twinsift.work import Work


class Part(Protocol):
    """Finds the candidates of one rule. Stored items are known by their `seq`."""

    def read(self, items: Items) -> Any:
        """The items, as `near` and `add` take them."""

    def near(self, read: Any, /) -> Ints:
        """Every stored item that reaches the threshold with any of these, and perhaps others."""

    def add(self, read: Any, wanted: Flags, keys: Ints, /) -> None:
        """Make the wanted ones findable."""


class Lookup:
    """The parts for one index's rules, and what those rules have learnt."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self._work = settings, Work(settings.threads, False)
        self.size = 0
        """How many items were added, those that have left included."""
        self.holds_for = 2**62
        """After so many more items, the weights of `tfidf` are to be learnt again."""
        self._memo: dict[Any, Any] = {"pictures": {}, ("picture vectors", settings.image_model): {}}
        self._pictures = Pictures(settings, self._memo) if "image" in settings.match else None
        names = [name for name in RULES if name in settings.match]
        names = names[:1] if settings.require == "all" else names
        self._parts = [part for name in names for part in self._parts_of(name)]

    @property
    def columns(self) -> list[str]:
        """Those that `read` needs."""
        more = {"url": ["url"], "title": ["headline"], "semantic": ["vector"]}
        more["image"] = ["image", "failure"]
        return [
            "title",
            "text",
            *(name for rule in self.settings.match for name in more.get(rule, ())),
        ]

    def _parts_of(self, name: str) -> list[Part]:
        settings, threshold = replace(self.settings, conflicts=False), self.settings.match[name]
        if name == "tfidf":
            return [postings.of_tfidf(settings, self._work)]
        if name == "image" and self._pictures:
            return [self._pictures]
        parts: list[Part] = []
        if name == "semantic":  # Equal texts match, whether or not the model can read them.
            parts, name, threshold = [Vectors(threshold, self._work)], "exact", 1.0

        def make(items: Items) -> Any:
            return RULES[name](items, settings, self._work)

        return [*parts, postings.of_sets(make, threshold, self.items(rows.NONE))]

    def learn(self, parts: Iterable[pl.DataFrame]) -> None:
        """Fix the weights of `tfidf`, from the corpus or else from these rows."""
        from twinsift.corpus import word_frequencies
        from twinsift.text.counts import Frequencies, count_words

        if self.settings.corpus:
            stemmed = Texts([rows.NONE["text"]], self.settings).stemmed
            self._memo["frequencies"] = word_frequencies(self.settings.corpus, stemmed)
            return
        found = Frequencies.of(np.empty(0, np.uint64), np.empty(0, np.int64), 0)
        for part in parts:
            texts = Texts([part["title"], part["text"]], self.settings)
            more = Frequencies.among(count_words(texts, np.arange(len(part)), self._work))
            keys, counts = np.r_[found.keys, more.keys], np.r_[found.counts, more.counts]
            found = Frequencies.of(keys, counts, found.texts + more.texts)
        self._memo["frequencies"], self.holds_for = found, 2 * found.texts

    def describe(self, given: pl.DataFrame) -> None:
        """Decode the pictures that these rows bring."""
        if self._pictures and len(brought := given.drop_nulls("picture")):
            self._pictures.describe(rows.picture_cells(brought["image"], brought["picture"]))
            self.size += len(brought)

    def items(self, given: pl.DataFrame) -> Items:
        """Rows as the rules read them. Nothing is embedded or decoded again."""
        return rows.items_of(given, self.settings, dict(self._memo))

    def read(self, given: pl.DataFrame) -> list[Any]:
        """These rows, as `near` and `add` take them."""
        items = replace(self.items(given), vectors=rows.vectors_of(given))
        return [part.read(items) for part in self._parts]

    def near(self, read: list[Any]) -> Ints:
        found = (part.near(own) for part, own in zip(self._parts, read, strict=True))
        return np.unique(np.concatenate([*found]))

    def add(self, read: list[Any], wanted: Flags, keys: Ints) -> None:
        for part, own in zip(self._parts, read, strict=True):
            part.add(own, wanted, keys)
        self.size += int(wanted.sum())

"""The corpus store: a growing dictionary, and a bag-of-words matrix for each day."""

from __future__ import annotations

import os
from collections.abc import Callable
from datetime import date
from typing import Any

from twinsift.arrays import Hashes
from twinsift.corpus.adding import Added, add
from twinsift.corpus.articles import Articles
from twinsift.corpus.dictionary import Dictionary
from twinsift.corpus.export import Exported, export
from twinsift.corpus.shelves import shelf_at
from twinsift.corpus.store import Store
from twinsift.kernels.words import Words
from twinsift.locations import S3
from twinsift.settings import reading_settings
from twinsift.text.counts import Frequencies

__all__ = ["Added", "Corpus", "Exported", "word_frequencies"]


class Corpus:
    """A store in a folder or under `s3://`. The first `add` makes it. Many may use it at once."""

    def __init__(self, store: str | os.PathLike[str] | S3) -> None:
        self._store = Store(shelf_at(store))

    def __repr__(self) -> str:
        return f"twinsift.Corpus({str(self._store.shelf)!r})"

    def __fspath__(self) -> str:
        """So that this may be given as the `corpus` setting."""
        return str(self._store.shelf.place)

    def add(self, data: Any, **settings: Any) -> Added:
        """Store the articles that are new, each under the UTC day of its date.

        It takes the input of `dedupe`, and those of its settings that say how to read it.
        """
        return add(self._store, Articles.read(data, reading_settings(settings)))

    def export(
        self,
        path: str | os.PathLike[str] | S3,
        first: str | date | None = None,
        last: str | date | None = None,
    ) -> Exported:
        """Write the days from `first` to `last` as NAME.mm, NAME.dictionary.txt and NAME.ids.csv.

        Without either day it writes everything, and the undated articles last.
        """
        return export(self._store, path, first, last)


def word_frequencies(store: str, keys: Callable[[Words], Hashes]) -> Frequencies:
    """How many of a store's articles have each word, by the words' `keys`."""
    found = Store(shelf_at(store))
    dictionary = found.consistently(
        lambda manifest: found.parsed(found.filled(manifest).dictionary, Dictionary.parse)
    )
    return dictionary.frequencies(keys)

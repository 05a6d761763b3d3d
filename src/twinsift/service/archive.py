"""The articles that arrive, on their way to a corpus store."""

from __future__ import annotations

import threading
import time
from contextlib import suppress

import polars as pl

from twinsift.corpus import Corpus
from twinsift.corpus.dictionary import Dictionary
from twinsift.corpus.shelves import shelf_at
from twinsift.corpus.store import Manifest, Store
from twinsift.live import Batch, Index, StoreError
from twinsift.service.notes import Notes

_BYTES_A_WRITE = 200_000_000
_NEWEST = "SELECT max(number) FROM articles"


class Archive:
    """Articles wait in the notes, for they may leave the index before the store has them."""

    def __init__(self, index: Index, notes: Notes, store: str) -> None:
        self._index, self._notes, self._adding = index, notes, threading.Lock()
        self._corpus, self._store = Corpus(store), Store(shelf_at(store))
        self._generation = self._store.consistently(self._founded)

    def _founded(self, old: Manifest) -> int:
        """An index reads its weights from the store, so one must exist before any article does."""
        if old.generation:
            return old.generation
        new = Manifest(1, old.next_stamp() + "dictionary.txt", {})
        self._store.shelf.write(new.dictionary, Dictionary().content())
        self._store.commit(old, new)
        return new.generation

    def add_all(self, batches: list[Batch]) -> list[pl.DataFrame]:
        """As the index's. The articles are noted first, so that no kill can fall in between."""
        # Undated ones go under the day that they came: one file of them all would grow for ever.
        day = pl.col("published").fill_null(time.time_ns() // 1000).cast(pl.Datetime("us", "UTC"))
        rows = pl.concat(batch.rows.select("id", "title", "text", day) for batch in batches)
        packed = rows.write_ipc(None, compression="lz4").getvalue()
        with self._adding:
            self._notes.run("INSERT INTO articles (rows) VALUES (?)", packed)
            try:
                return self._index.add_all(batches)
            except BaseException:
                with suppress(StoreError):
                    self._notes.run(f"DELETE FROM articles WHERE number = ({_NEWEST})")
                raise

    def write(self) -> None:
        """The store passes over what it has, so a write that was cut short can be done again."""
        with self._adding:
            [(newest,)] = self._notes.run(_NEWEST)
        sizes = "SELECT number, sum(length(rows)) OVER (ORDER BY number) - length(rows) AS ahead"
        part = f"SELECT number FROM ({sizes} FROM articles WHERE number <= ?) WHERE ahead < ?"
        query = f"SELECT number, rows FROM articles WHERE number IN ({part}) ORDER BY number"
        while noted := self._notes.run(query, newest, _BYTES_A_WRITE):
            articles = pl.concat(pl.read_ipc(rows) for _, rows in noted)
            self._corpus.add(articles, progress=False, threads=self._index.settings.threads)
            self._notes.run("DELETE FROM articles WHERE number <= ?", noted[-1][0])
        settings, generation = self._index.settings, self._store.manifest().generation
        if generation != self._generation and ("tfidf" in settings.match or settings.stories):
            self._index.reload()
        self._generation = generation

"""An input as the store sees it: each article's day, identity and words."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from typing import Any

import polars as pl

from twinsift.arrays import Ints
from twinsift.corpus.store import UNDATED
from twinsift.io import load
from twinsift.io.cells import as_label
from twinsift.io.dates import as_times
from twinsift.kernels.characters import fold
from twinsift.settings import Settings
from twinsift.text.counts import Sparse, count_words
from twinsift.text.texts import Texts
from twinsift.work import Work


@dataclass(frozen=True)
class Articles:
    listed: pl.DataFrame
    """For each article its `item` number, `day`, `id` and `fingerprint`."""
    texts: Texts
    work: Work

    @staticmethod
    def read(data: Any, settings: Settings) -> Articles:
        source = load(data, settings)
        items, view = source.items(settings, numbered=True), source.view(settings)
        nothing = pl.Series(dtype=pl.String).clear(len(items))
        ids, times = nothing, nothing.cast(pl.Datetime("us", "UTC"))
        if settings.id or view.column("id") is not None:
            ids = view.read(settings.column("id"), "--id {}", as_label)
        if settings.time or view.column("published") is not None:
            times = view.read(settings.column("time"), "--time {}", as_times)
        columns = [nothing if column is None else column for column in (items.title, items.text)]
        # A row number says nothing about an article, and changes when a file is cut or sorted.
        names = ("id " + ids).fill_null("time " + times.to_physical().cast(pl.String))
        parts = zip(*(column.fill_null("") for column in (names, *columns)), strict=True)
        listed = {
            "item": items.id,
            "day": times.dt.to_string("%Y-%m-%d").fill_null(UNDATED),
            "id": ids.fill_null(items.id.cast(pl.String)),
            "fingerprint": pl.Series(list(map(_fingerprint, parts)), dtype=pl.String),
        }
        work = Work(settings.threads, settings.progress)
        return Articles(pl.DataFrame(listed), Texts(columns, settings), work)

    def bags(self, items: Ints) -> tuple[Sparse, pl.Series]:
        """A row of counts for each of these items, and the word of each column."""
        counts, spelt = count_words(self.texts, items, self.work), dict[int, str]()
        for part in self.texts.batches(items):
            words, _ = self.texts.words(items[part], marked=True)
            first = pl.Series(words.hashes).arg_unique().to_numpy()
            for key, at in zip(words.hashes[first].tolist(), first.tolist(), strict=True):
                if key not in spelt:
                    spelt[key] = fold(words.spelling(at))
        return counts.matrix, pl.Series([spelt[k] for k in counts.keys.tolist()], dtype=pl.String)


def _fingerprint(parts: tuple[str, ...]) -> str:
    """Stores hold these, so the recipe is a part of their format."""
    joined = "".join(f"{len(part)}:{part}" for part in parts)
    return hashlib.sha256(joined.encode()).hexdigest()[:32]

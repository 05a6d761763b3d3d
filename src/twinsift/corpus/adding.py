"""New articles into a store. Only the dictionary and their own days are read and written."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from twinsift.corpus.articles import Articles
from twinsift.corpus.dictionary import Dictionary
from twinsift.corpus.matrices import Matrix
from twinsift.corpus.store import IDS, MATRIX, UNDATED, Manifest, Store
from twinsift.text.counts import rows_of

_IDS = pl.Schema({"id": pl.String, "fingerprint": pl.String})


@dataclass(frozen=True)
class Added:
    """What `Corpus.add` did."""

    articles: int
    known: int
    """How many were passed over, for they are stored already."""
    undated: int = 0
    """How many of the new ones have no date."""
    days: int = 0
    """How many days got articles."""
    words: int = 0
    """How many words are new."""


def read_ids(content: bytes) -> pl.DataFrame:
    """A row for each row of a day's matrix."""
    return pl.read_csv(content, schema=_IDS)


def add(store: Store, articles: Articles) -> Added:
    return store.consistently(partial(_add, store, articles))


def _add(store: Store, articles: Articles, old: Manifest) -> Added:
    given = articles.listed.unique(["day", "fingerprint"], keep="first", maintain_order=True)
    ids = {
        day: store.parsed(old.days[day] + IDS, read_ids) for day in {*given["day"]} & {*old.days}
    }
    if ids:
        stored = pl.concat(each.with_columns(day=pl.lit(day)) for day, each in ids.items())
        given = given.join(stored, on=["day", "fingerprint"], how="anti", maintain_order="left")
    known = len(articles.listed) - len(given)
    if given.is_empty():
        return Added(0, known)

    counts, words = articles.bags(given["item"].to_numpy())
    before = store.parsed(old.dictionary, Dictionary.parse) if old.generation else Dictionary()
    dictionary, columns = before.extended(words, np.bincount(counts.indices), len(given))
    stamp, days = old.next_stamp(), {}
    for (day,), new in given.with_row_index("row").partition_by("day", as_dict=True).items():
        part = counts[new["row"].to_numpy()]
        entries = pl.DataFrame(
            {"row": rows_of(part), "column": columns[part.indices], "count": part.data.astype(int)}
        )
        matrix = store.parsed(old.days[day] + MATRIX, Matrix.parse) if day in ids else Matrix()
        matrix = matrix.extended(entries, len(new), len(dictionary.words))
        listed = pl.concat([ids.get(day, _IDS.to_frame()), new.select(_IDS.names())])
        days[day] = stamp + day
        store.shelf.write(days[day] + MATRIX, matrix.header() + matrix.lines)
        store.shelf.write(days[day] + IDS, listed.write_csv().encode())
    manifest = Manifest(old.generation + 1, stamp + "dictionary.txt", {**old.days, **days})
    store.shelf.write(manifest.dictionary, dictionary.content())
    store.commit(old, manifest)
    undated, grown = int((given["day"] == UNDATED).sum()), len(dictionary.words) - len(before.words)
    return Added(len(given), known, undated, len(days.keys() - {UNDATED}), grown)

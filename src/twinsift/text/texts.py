"""The texts that a rule compares, split into words a batch at a time."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from twinsift.arrays import Codes, Hashes, Ints, batches
from twinsift.errors import InputError
from twinsift.kernels.words import Words, split
from twinsift.settings import Settings
from twinsift.text.ignore import replacements
from twinsift.text.stems import Stems

BATCH_BYTES = 800_000  # The words of a batch stay in the processor's cache.
MAX_TEXT_BYTES = 1 << 28


def _sizes(columns: Sequence[pl.Series]) -> Codes:
    return np.array([column.str.len_bytes().to_numpy() for column in columns])


def _replaced(column: pl.Series, patterns: list[tuple[str, str]]) -> pl.Series:
    for pattern, replacement in patterns:
        column = column.str.replace_all(pattern, replacement)
    return column


class Texts:
    """One or two columns (a title and a text) read as one. No words are kept between calls."""

    def __init__(self, columns: Sequence[pl.Series], settings: Settings) -> None:
        self._columns = [each.fill_null("") if each.has_nulls() else each for each in columns]
        self._replacements = replacements(settings)
        self._stems = Stems(settings.stem) if settings.stem else None
        self._sizes = _sizes(self._columns)
        if (longest := int(self._sizes.max(initial=0))) > MAX_TEXT_BYTES:
            raise InputError(
                f"A text is {longest >> 20:,} MB long, and the limit is "
                f"{MAX_TEXT_BYTES >> 20} MB. Split it into several items."
            )

    def sizes(self, items: Ints | slice) -> Ints:
        """In bytes."""
        return np.add.reduce([column[items] for column in self._sizes], dtype=np.int64)

    def batches(self, items: Ints) -> list[slice]:
        """These items, cut into pieces of a good size for `words`."""
        return batches(self.sizes(items) + 1, BATCH_BYTES)

    def words(self, items: Ints, *, marked: bool) -> tuple[Words, Ints]:
        """The words of some items, which ascend, and how many of them are each one's title."""
        span = slice(items[0], items[-1] + 1)
        # Copying a few unwanted texts along is quicker than picking out the rest.
        if len(items) * 2 > span.stop - span.start and self.sizes(span).sum() < 4 * BATCH_BYTES:
            picked, sizes = [column[span] for column in self._columns], self._sizes[:, span]
            wanted = items - span.start
        else:
            picked, sizes = (
                [column.gather(items) for column in self._columns],
                self._sizes[:, items],
            )
            wanted = np.arange(len(items))
        if self._replacements:
            picked = [_replaced(column, self._replacements) for column in picked]
            sizes = _sizes(picked)
        # Each column lies whole after the one before, and an item's parts are read in turn.
        joined = (column.str.join("\n").cast(pl.Binary).item() for column in picked)
        parts = [part for column in joined for part in (column, b"\n")]
        wanted = (wanted[:, None] + sizes.shape[1] * np.arange(len(picked))).ravel()
        words = split(
            parts, sizes.ravel().astype(np.int64) + 1, wanted, marked or self._stems is not None
        )
        offsets = words.offsets[:: len(picked)].copy()
        titles = words.offsets[len(picked) - 1 :: len(picked)][: len(items)] - offsets[:-1]
        return words._replace(offsets=offsets), titles

    def strings(self, items: Ints) -> list[str]:
        """Some items' texts, each title on a line before its text."""
        picked = [_replaced(column.gather(items), self._replacements) for column in self._columns]
        return (
            pl.select(pl.concat_str(picked, separator="\n").str.strip_chars()).to_series().to_list()
        )

    def stemmed(self, words: Words) -> Hashes:
        """The hashes by which words are compared."""
        return self._stems(words) if self._stems else words.hashes

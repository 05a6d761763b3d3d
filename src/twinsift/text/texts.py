"""The texts that a rule compares, split into words a batch at a time."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from twinsift.arrays import Hashes, Ints, batches
from twinsift.errors import InputError
from twinsift.kernels.words import Words, split
from twinsift.settings import Settings
from twinsift.text.ignore import replacements
from twinsift.text.stems import Stems

BATCH_BYTES = 1 << 19  # The words of a batch stay in the processor's cache.
MAX_TEXT_BYTES = 1 << 28


def _sizes(column: pl.Series) -> Ints:
    return column.str.len_bytes().fill_null(0).to_numpy().astype(np.int64)


class Texts:
    """One or two columns (a title and a text) read as one. No words are kept between calls."""

    def __init__(self, columns: Sequence[pl.Series], settings: Settings) -> None:
        self._columns = columns
        self._replacements = replacements(settings)
        self._stems = Stems(settings.stem) if settings.stem else None
        self.sizes: Ints = np.sum([_sizes(column) for column in columns], axis=0)
        if self.sizes.max(initial=0) > MAX_TEXT_BYTES:
            raise InputError(
                f"A text is {self.sizes.max() >> 20:,} MB long, and the limit is "
                f"{MAX_TEXT_BYTES >> 20} MB. Split it into several items."
            )

    def batches(self, items: Ints) -> list[Ints]:
        """These items, cut into pieces of a good size for `words`."""
        return [items[part] for part in batches(self.sizes[items] + 1, BATCH_BYTES)]

    def words(self, items: Ints) -> tuple[Words, Ints]:
        """The words of some items, which ascend, and how many of them are each one's title."""
        adjacent = items[-1] - items[0] + 1 == len(items)
        picked = [
            c[items[0] : items[-1] + 1] if adjacent else c.gather(items) for c in self._columns
        ]
        for pattern, replacement in self._replacements:
            picked = [column.str.replace_all(pattern, replacement) for column in picked]
        # Each column lies whole after the one before; an item's parts are then read in turn.
        sizes = np.concatenate([_sizes(column) for column in picked])
        data = b"".join(column.str.join("").cast(pl.Binary).item() for column in picked)
        words = split(data, sizes, len(picked))
        offsets = words.offsets[:: len(picked)].copy()
        titles = words.offsets[len(picked) - 1 :: len(picked)][: len(items)] - offsets[:-1]
        return words._replace(offsets=offsets), titles

    def stemmed(self, words: Words) -> Hashes:
        """The hashes by which words are compared."""
        return self._stems(words) if self._stems else words.hashes

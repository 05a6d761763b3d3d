"""Pages that share a long block, as two commands share their options, but have two subjects."""

from __future__ import annotations

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Ints, batches
from twinsift.text.conflicts import Conflict, Conflicts
from twinsift.text.passages import open_apart
from twinsift.text.texts import BATCH_BYTES, Texts
from twinsift.work import Work


class Subjects(Conflicts):
    """The check for facts, and then for pages that differ in both title and opening.

    A title alone shows nothing: a reprint often gets a new one.
    """

    def __init__(self, texts: Texts, work: Work, pages: pl.Series) -> None:
        super().__init__(texts, work)
        self._titles = pages.struct.field("headline")

    def between(self, a: Ints, b: Ints) -> Flags:
        clash = super().between(a, b)
        clash[~clash] = self._other_subjects(a[~clash], b[~clash])
        return clash

    def describe(self, a: int, b: int) -> Conflict | None:
        found = super().describe(a, b)
        if found is None and self._other_subjects(np.array([a]), np.array([b]))[0]:
            return Conflict("subject", self._titles[int(a)], self._titles[int(b)])
        return found

    def _other_subjects(self, a: Ints, b: Ints) -> Flags:
        one, other = (self._titles.gather(side).str.to_lowercase() for side in (a, b))
        differ = (one != other).fill_null(False).to_numpy(writable=True)
        at = np.flatnonzero(differ)
        for part in batches(self._texts.sizes(a[at]) + self._texts.sizes(b[at]), BATCH_BYTES):
            differ[at[part]] = open_apart(self._texts, a[at[part]], b[at[part]])
        return differ

"""One rule's verdict on each labelled pair, at every threshold at once."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import polars as pl

from twinsift.calibration.labelled import Labelled
from twinsift.match.matcher import Matcher
from twinsift.settings import Settings


class Scores:
    """A pair matches at a threshold if it is read, does not conflict, and its score reaches it."""

    def __init__(self, labelled: Labelled, settings: Settings) -> None:
        matcher = Matcher(labelled.items, settings)
        original = matcher.originals()
        matcher.prepare(np.unique(original), every_score=True)
        (rule,) = matcher.rules.values()
        self._conflicts = rule.conflicts
        self._a, self._b = a, b = np.split(original, 2)

        read = matcher.readable[a] & matcher.readable[b]
        # Copies match without being scored, as they do in `dedupe`.
        score = np.where(read, 1.0, np.nan)
        differ = read & (a != b)
        score[differ] = rule.score(a[differ], b[differ])
        clash = np.zeros(len(a), np.bool_)
        if rule.conflicts:
            alike = differ & (score > 0)
            clash[alike] = rule.conflicts.between(a[alike], b[alike])

        self.pairs = labelled.sides().with_row_index("row")
        self.pairs = self.pairs.with_columns(
            pl.Series("label", labelled.labels),
            pl.Series("score", score, nan_to_null=True),
            pl.Series("conflicts", clash),
        )
        self.limits = np.where(read & ~clash, score.clip(0, 1), 0)
        """The highest threshold at which each pair matches, or 0 if there is none."""

    def described(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Some rows of `pairs`, with what each conflicts on in place of whether it does."""
        rows = pairs.select("row", "conflicts").iter_rows()
        found = [self._describe(row) if clash else None for row, clash in rows]
        return pairs.drop("conflicts").with_columns(pl.Series("conflict", found, pl.String))

    def _describe(self, row: int) -> str | None:
        a, b = int(self._a[row]), int(self._b[row])
        found = self._conflicts.describe(min(a, b), max(a, b)) if self._conflicts else None
        if found and a > b:
            found = replace(found, a=found.b, b=found.a)
        return str(found) if found else None

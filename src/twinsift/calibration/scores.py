"""One rule's verdict on each labelled pair, at every threshold at once."""

from __future__ import annotations

import numpy as np
import polars as pl

from twinsift.arrays import Ints
from twinsift.calibration.labelled import Labelled
from twinsift.match.matcher import Matcher
from twinsift.settings import Settings


class Scores:
    """A pair matches at a threshold if it is read, does not conflict, and its score reaches it."""

    def __init__(self, labelled: Labelled, settings: Settings) -> None:
        matcher = Matcher(labelled.items, settings)
        original_a, original_b = np.split(matcher.originals(), 2)
        # A conflict can depend on which text comes first, so no b is replaced by its copy in a.
        self._a = a = _firsts(original_a)
        self._b = b = _firsts(original_b) + len(a)
        matcher.prepare(np.union1d(a, b), every_score=True)
        (rule,) = matcher.rules.values()
        self._conflicts = rule.conflicts

        read = matcher.readable[a] & matcher.readable[b]
        # Copies match without being scored, as they do in `dedupe`.
        score = np.where(read, 1.0, np.nan)
        differ = read & (original_a != original_b)
        score[differ] = rule.score(a[differ], b[differ])
        clash = np.zeros(len(a), np.bool_)
        if rule.conflicts:
            alike = differ & (score > 0)
            clash[alike] = rule.conflicts.between(a[alike], b[alike])

        self.pairs = pl.DataFrame(
            [
                pl.Series("row", np.arange(len(a))),
                *labelled.sides(),
                pl.Series("label", labelled.labels),
                pl.Series("score", score, nan_to_null=True),
                pl.Series("conflicts", clash),
            ]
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
        found = self._conflicts.describe(a, b) if self._conflicts else None
        return str(found) if found else None


def _firsts(values: Ints) -> Ints:
    """Where each value first occurs."""
    _, first, which = np.unique(values, return_index=True, return_inverse=True)
    return first[which]

"""What `calibrate` returns."""

from __future__ import annotations

import os
from functools import cached_property
from typing import NamedTuple

import polars as pl

from twinsift.calibration.curve import RESAMPLES, best, central, resampled_thresholds, trace
from twinsift.calibration.labelled import Labelled
from twinsift.calibration.picture import write_plot
from twinsift.calibration.scores import Scores
from twinsift.io import Outputs
from twinsift.locations import S3, destination
from twinsift.settings import Settings


class Point(NamedTuple):
    """What one threshold does to the labelled pairs."""

    threshold: float
    precision: float | None
    """None if no pair matches."""
    recall: float
    true_matches: int
    false_matches: int


class Calibration:
    """Print it for a summary. Where no threshold is precise enough, the figures are None."""

    def __init__(self, labelled: Labelled, settings: Settings, wanted: float) -> None:
        self._labelled, self._scores = labelled, Scores(labelled, settings)
        ((self.match, self.current_threshold),) = settings.match.items()
        self.wanted_precision = wanted
        self.pairs = self._scores.pairs
        """Every pair: its row, sides, label, score (null if unread) and whether it conflicts."""
        self.curve = curve = trace(self._scores.limits, labelled.labels)
        """Precision and recall at each threshold that changes them, strictest first."""

        right = curve["true_matches"].to_numpy()
        chosen, safe = (
            {} if (row := best(right, curve[by].to_numpy(), wanted)) is None else self._row(row)
            for by in ("precision", "precision_low")
        )
        self.threshold = chosen.get("threshold")
        """The threshold with the best recall whose measured precision reaches the wanted one."""
        self.precision, self.recall = chosen.get("precision"), chosen.get("recall")
        self.precision_interval = (
            (chosen["precision_low"], chosen["precision_high"]) if chosen else None
        )
        """Wilson's 95% interval for the precision at `threshold`."""
        self.safe_threshold = safe.get("threshold")
        """The one with the best recall whose whole interval reaches the wanted precision."""

        again = resampled_thresholds(curve, len(self.pairs), wanted) if chosen else None
        self.threshold_interval = central(again) if again is not None and len(again) else None
        """Where 95% of the thresholds lie that bootstrap resamples of the pairs choose."""
        self.reached_share = None if again is None else len(again) / RESAMPLES
        """The share of those resamples in which some threshold is precise enough."""

    def at(self, threshold: float) -> Point:
        """The precision and recall of any threshold."""
        limits, labels = self._scores.limits, self._labelled.labels
        matched = labels[(limits >= threshold) & (limits > 0)]
        right = int(matched.sum())
        precision = right / len(matched) if len(matched) else None
        return Point(threshold, precision, right / int(labels.sum()), right, len(matched) - right)

    @cached_property
    def closest(self) -> Point:
        """The figures at `threshold` or, if there is none, at the most precise threshold."""
        if self.threshold is not None:
            return self.at(self.threshold)
        ranked = self.curve.sort("precision", "recall", "threshold")["threshold"]
        return self.at(ranked[-1] if len(ranked) else 1.0)

    @property
    def false_matches(self) -> pl.DataFrame:
        """The pairs that match but are no duplicates, highest score first."""
        return self.mistakes(label=False)

    @property
    def misses(self) -> pl.DataFrame:
        """The duplicates that do not match, lowest score first and unread ones last."""
        return self.mistakes(label=True)

    def mistakes(self, *, label: bool, most: int | None = None) -> pl.DataFrame:
        """The worst pairs with this label that the threshold gets wrong."""
        matches = pl.Series(self._scores.limits >= self.closest.threshold)
        wrong = self.pairs.filter(matches != label, label=label)
        wrong = wrong.sort("score", descending=not label, nulls_last=True, maintain_order=True)
        return self._scores.described(wrong.slice(0, most))

    def plot(self, path: str | os.PathLike[str] | S3) -> None:
        """Draw the curve and the scores in a .png, .svg or .pdf file. Needs the `plot` extra."""
        target = destination(path)
        with Outputs([], self._labelled.inputs(), [target]) as outputs:
            write_plot(outputs, target, self)

    def summary(self) -> str:
        """The figures and the worst mistakes, and last the flag to use."""
        from twinsift.calibration.summary import summarise

        return summarise(self)

    def __repr__(self) -> str:
        return self.summary()

    def _row(self, row: int) -> dict[str, float]:
        return self.curve.row(row, named=True)

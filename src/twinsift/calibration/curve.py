"""Precision and recall at each threshold, and how sure they are."""

from __future__ import annotations

from statistics import NormalDist

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Floats, Ints

CONFIDENCE = 0.95
RESAMPLES = 1000
_TAIL = (1 - CONFIDENCE) / 2


def trace(limits: Floats, labels: Flags) -> pl.DataFrame:
    """A row for each set of matches that some threshold gives, strictest first."""
    possible = limits > 0
    negated, level = np.unique(-limits[possible], return_inverse=True)
    right, wrong = (
        np.bincount(level[kind[possible]], minlength=len(negated)).cumsum()
        for kind in (labels, ~labels)
    )
    low, high = wilson(right, right + wrong)
    return pl.DataFrame(
        {
            "threshold": _roundest(-negated),
            "precision": right / (right + wrong),
            "recall": right / labels.sum(),
            "precision_low": low,
            "precision_high": high,
            "true_matches": right,
            "false_matches": wrong,
        }
    )


def wilson(right: Ints, count: Ints) -> tuple[Floats, Floats]:
    """Wilson's score interval for each share right / count."""
    z = NormalDist().inv_cdf(1 - _TAIL)
    centre = right + z**2 / 2
    spread = z * np.sqrt(right * (count - right) / count + z**2 / 4)
    low, high = ((centre + sign * spread) / (count + z**2) for sign in (-1, 1))
    return np.where(right == 0, 0.0, low), np.where(right == count, 1.0, high)


def best(right: Ints, precision: Floats, wanted: float) -> int | None:
    """Of the rows precise enough, the strictest that has the most true matches."""
    found = np.where(precision >= wanted, right, 0)
    return int(found.argmax()) if found.any() else None


def resampled_thresholds(curve: pl.DataFrame, pairs: int, wanted: float) -> Floats:
    """The threshold chosen on each bootstrap resample of the pairs that has one."""
    totals = curve.select("true_matches", "false_matches").to_numpy().T
    counts = np.diff(totals, prepend=0)
    # Pairs with one score and label are interchangeable, so only their numbers are drawn.
    shares = np.append(counts, pairs - counts.sum()) / pairs
    random, rows = np.random.default_rng(0), []
    for _ in range(RESAMPLES):
        right, wrong = random.multinomial(pairs, shares)[:-1].reshape(counts.shape).cumsum(axis=1)
        rows.append(best(right, right / np.maximum(right + wrong, 1), wanted))
    return curve["threshold"].to_numpy()[[row for row in rows if row is not None]]


def central(values: Floats) -> tuple[float, float]:
    """The range of the values without their tails."""
    low, high = np.quantile(values, [_TAIL, 1 - _TAIL], method="inverted_cdf")
    return float(low), float(high)


def _roundest(scores: Floats) -> Floats:
    """For each of these falling scores, a short decimal that it reaches and the next does not."""
    below, chosen = np.append(scores[1:], 0), scores
    for digits in range(15, 1, -1):
        near = scores.round(digits)
        floor = np.where(near > scores, (near - 10.0**-digits).round(digits), near)
        chosen = np.where(floor > below, floor, chosen)
    return chosen

"""The calibration pipeline: read, score, choose."""

from __future__ import annotations

from typing import Any

from twinsift.calibration.labelled import read_pairs
from twinsift.calibration.result import Calibration
from twinsift.calibration.scope import PRECISION, scoring_settings, wanted_precision
from twinsift.settings import Settings


def calibrate(
    labelled_pairs: Any, match: Any = None, precision: float = PRECISION, **settings: Any
) -> Calibration:
    """Find the threshold of one rule that has the best recall at a wanted precision.

    >>> pairs = [("red fox", "a red fox", 1), ("red fox", "red owl", 0)]
    >>> calibrate(pairs, match="title").threshold
    0.66

    labelled_pairs: (a, b, label) tuples, or a table or file with text_a, text_b and label.
    match: the rule. It is "semantic" unless this or a config file names another.
    precision: the share of the matching pairs that must be duplicates.
    settings: those of `dedupe` that bear on a score, such as conflicts, ignore or model.

    Every fault of the input or the settings raises `twinsift.Error`.
    """
    checked = scoring_settings({"match": match, **settings})
    return read_and_calibrate(labelled_pairs, checked, wanted_precision(precision))


def read_and_calibrate(labelled_pairs: Any, settings: Settings, precision: float) -> Calibration:
    """`calibrate`, for settings that are checked already."""
    return Calibration(read_pairs(labelled_pairs, settings), settings, precision)

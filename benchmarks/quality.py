"""`semantic` on labelled pairs: at its default with and without conflicts, and calibrated.

Usage: python benchmarks/quality.py FOLDER [SET...]   (with headlines, sick, paws and mrpc.parquet)
"""

import statistics
import sys
import tempfile
from pathlib import Path

import polars as pl
from timing import header, row

import twinsift

SETS = ("headlines", "sick", "paws", "mrpc")
WANTED = 0.94
SPLITS = 10


def calibrated(pairs: pl.DataFrame, conflicts: str, cache: str) -> twinsift.Calibration:
    return twinsift.calibrate(pairs, "semantic", WANTED, conflicts=conflicts, cache=cache)


def share(value: float | None) -> str:
    return "none" if value is None else f"{value:.3f}"


def at_default(sets: dict[str, pl.DataFrame], cache: str) -> None:
    header("At the default", "Conflicts", "Threshold", "Precision", "Recall", "Negatives matched")
    for name, pairs in sets.items():
        for conflicts in ("on", "off"):
            found = calibrated(pairs, conflicts, cache)
            point = found.at(found.current_threshold)
            negatives = point.false_matches / len(found.pairs.filter(label=False))
            figures = map(share, (point.precision, point.recall, negatives))
            row(f"{name}: {len(pairs):,} pairs", conflicts, point.threshold, *figures)


def held_out(pairs: pl.DataFrame, conflicts: str, cache: str) -> list[str]:
    """Calibrate on a random half and measure on the other, both ways round, and pool the counts."""
    thresholds, right, wrong = [], 0, 0
    for seed in range(SPLITS):
        mixed, middle = pairs.sample(fraction=1, shuffle=True, seed=seed), len(pairs) // 2
        halves = [calibrated(half, conflicts, cache) for half in (mixed[:middle], mixed[middle:])]
        for chosen_on, measured_on in (halves, halves[::-1]):
            # A half with no threshold matches nothing, which counts against recall.
            if chosen_on.threshold is not None:
                point = measured_on.at(chosen_on.threshold)
                thresholds.append(point.threshold)
                right, wrong = right + point.true_matches, wrong + point.false_matches
    return [
        share(statistics.median(thresholds) if thresholds else None),
        share(right / (right + wrong) if right + wrong else None),
        share(right / (SPLITS * len(pairs.filter(label=1)))),
    ]


def at_precision(pairs: pl.DataFrame, cache: str) -> None:
    header(f"headlines, calibrated for {WANTED}", "Conflicts", "Threshold", "Precision", "Recall")
    for conflicts in ("on", "off"):
        found = calibrated(pairs, conflicts, cache)
        row("all pairs", conflicts, found.threshold, share(found.precision), share(found.recall))
        row(f"held out, {SPLITS} splits in half", conflicts, *held_out(pairs, conflicts, cache))


if __name__ == "__main__":
    folder, names = Path(sys.argv[1]), sys.argv[2:] or SETS
    sets = {name: pl.read_parquet(folder / f"{name}.parquet") for name in names}
    with tempfile.TemporaryDirectory() as cache:
        at_default(sets, cache)
        if "headlines" in sets:
            at_precision(sets["headlines"], cache)

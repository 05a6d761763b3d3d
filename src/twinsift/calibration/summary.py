"""A calibration in a few lines."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from twinsift.calibration.curve import CONFIDENCE
from twinsift.calibration.scope import CONTENT
from twinsift.io.table import quoted
from twinsift.result.summary import counted

if TYPE_CHECKING:
    from twinsift.calibration.result import Calibration, Point

_SHOWN = 3


def summarise(found: Calibration) -> str:
    """The figures, the worst mistakes, and last what to do."""
    return "\n".join([*_figures(found), *_mistakes(found), _advice(found)])


def decimal(threshold: float) -> str:
    """In full, so that reading it back gives the same number."""
    return repr(threshold).removesuffix(".0")


def _figures(found: Calibration) -> Iterator[str]:
    duplicates, wanted = found.pairs.filter("label"), f"{found.wanted_precision:g}"
    yield (
        f"Scored {counted(len(found.pairs), 'pair')} by {found.match}, "
        f"with {counted(len(duplicates), 'duplicate')} among them."
    )
    yield f"Uncalibrated, {_point(found.at(found.current_threshold))}."
    if found.precision_interval:
        low, high = found.precision_interval
        yield f"Best for precision {wanted}, {_point(found.closest)}."
        yield f"  {CONFIDENCE:.0%} interval of that precision: {low:.3f} to {high:.3f}."
    if found.threshold_interval and found.reached_share:
        span = " to ".join(map(decimal, found.threshold_interval))
        failed = 1 - found.reached_share
        rest = f" ({failed:.0%} of resamples have none)" if failed >= 0.01 else ""
        yield f"  {CONFIDENCE:.0%} interval of the threshold: {span}{rest}."
    if found.safe_threshold is not None:
        safe = _point(found.at(found.safe_threshold))
        yield f"  Safer, with its whole interval at {wanted} or more, {safe}."
    elif found.threshold is not None:
        yield f"  No threshold has its whole interval at {wanted} or more on these pairs."
    barred = {
        "with a conflict": int(duplicates["conflicts"].sum()),
        "that the rule cannot read": duplicates["score"].null_count(),
    }
    if reasons := ", ".join(f"{count:,} {why}" for why, count in barred.items() if count):
        yield f"Duplicates that match at no threshold: {reasons}."


def _point(point: Point) -> str:
    figures = "no pair matches"
    if point.precision is not None:
        figures = f"precision {point.precision:.3f}, recall {point.recall:.3f}"
    return f"at {decimal(point.threshold)}: {figures}"


def _mistakes(found: Calibration) -> Iterator[str]:
    point = found.closest
    misses = int(found.pairs["label"].sum()) - point.true_matches
    for title, label, count in (
        ("false matches", False, point.false_matches),
        ("misses", True, misses),
    ):
        if count:
            yield f"Worst {title} at {decimal(point.threshold)}, of {count:,}:"
        worst = found.mistakes(label=label, most=_SHOWN)
        for pair in worst.iter_rows(named=True):
            score = "not read" if pair["score"] is None else f"score {pair['score']:.3f}"
            clash = f", conflict: {pair['conflict']}" if pair["conflict"] else ""
            yield f"  row {pair['row']}, {score}{clash}"
            for side in "ab":
                parts = (pair.get(f"{field}_{side}") for field in CONTENT)
                if texts := [part for part in parts if isinstance(part, str)]:
                    yield f"    {quoted(texts)}"


def _advice(found: Calibration) -> str:
    if found.threshold is not None:
        return f"With the same settings, use --match {found.match}={decimal(found.threshold)}"
    closest = "no duplicate matches at any"
    if found.closest.true_matches:
        closest = f"the closest is {_point(found.closest)}"
    return (
        f"No threshold of {found.match} reaches precision {found.wanted_precision:g}; {closest}. "
        "Check the labels above, ask for less, or try another rule."
    )

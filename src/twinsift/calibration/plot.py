"""A calibration as a figure: the trade-off, the effect of the threshold, and the scores."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from twinsift.calibration.curve import CONFIDENCE
from twinsift.calibration.summary import decimal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from twinsift.calibration.result import Calibration

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
_BLUE, _GREEN, _RED, _GREY = "#0072B2", "#009E73", "#D55E00", "#555555"
_UNIT = (-0.02, 1.02)


def draw(found: Calibration) -> Figure:
    """Made without pyplot, so it needs no display and leaves the caller's figures alone."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 6), layout="constrained")
    panels = figure.subplot_mosaic("AB;AC", height_ratios=(3, 2), width_ratios=(5, 6))
    panels["C"].sharex(panels["B"])
    _trade_off(panels["A"], found)
    _by_threshold(panels["B"], found)
    _scores(panels["C"], found)
    for name, axes in panels.items():
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.2)
        axes.set_axisbelow(True)
        if name != "A" and found.threshold is not None:
            axes.axvline(found.threshold, color="black", linewidth=1)
    for name in "AB":
        panels[name].legend(loc="lower left", fontsize="small")
    panels["C"].legend(
        loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, fontsize="small", frameon=False
    )
    title = f"No threshold of {found.match} reaches precision {found.wanted_precision:g}"
    if found.threshold is not None:
        title = (
            f"{found.match}={decimal(found.threshold)} gives precision {found.precision:.3f} "
            f"and recall {found.recall:.3f}"
        )
    figure.suptitle(f"{title} on {len(found.pairs):,} labelled pairs", fontweight="bold")
    return figure


def _trade_off(axes: Axes, found: Calibration) -> None:
    curve, wanted = found.curve, found.wanted_precision
    band = f"{CONFIDENCE:.0%} interval"
    low, high = curve["precision_low"], curve["precision_high"]
    axes.fill_between(curve["recall"], low, high, color=_BLUE, alpha=0.15, lw=0, label=band)
    axes.plot(curve["recall"], curve["precision"], color=_BLUE)
    axes.axhline(wanted, color=_GREY, linestyle=":", label=f"wanted precision {wanted:g}")
    for name, threshold, marker, colour in (
        ("uncalibrated", found.current_threshold, "s", _RED),
        ("safer", found.safe_threshold, "D", _GREEN),
        ("chosen", found.threshold, "o", "black"),
    ):
        if threshold is not None and (point := found.at(threshold)).precision is not None:
            label = f"{name}: {decimal(threshold)}"
            axes.plot(point.recall, point.precision, marker, color=colour, label=label)
    # Precision seldom falls far, and the choice is made near the top.
    floor = max(0, curve["precision"].to_numpy().min(initial=wanted) - 0.15)
    axes.set(xlabel="recall", ylabel="precision", xlim=_UNIT, ylim=(floor - 0.01, 1.01))


def _by_threshold(axes: Axes, found: Calibration) -> None:
    # A row's figures hold down to the next row's threshold, and the last row's down to 0.
    curve = pl.concat([found.curve, found.curve.tail(1).with_columns(threshold=0.0)])
    for name, colour in (("precision", _BLUE), ("recall", _GREEN)):
        axes.step(curve["threshold"], curve[name], where="post", color=colour, label=name)
    axes.axhline(found.wanted_precision, color=_GREY, linestyle=":")
    if found.threshold_interval:
        label = f"{CONFIDENCE:.0%} interval of the threshold"
        axes.axvspan(*found.threshold_interval, color="black", alpha=0.08, lw=0, label=label)
    axes.set(xlabel="threshold", ylim=_UNIT)


def _scores(axes: Axes, found: Calibration) -> None:
    read = found.pairs.drop_nulls("score").with_columns(pl.col("score").clip(0, 1))
    start = np.floor(read["score"].to_numpy().min(initial=0.9) * 10) / 10
    edges = np.linspace(start, 1, 41)
    middles, width = (edges[1:] + edges[:-1]) / 2, edges[1] - edges[0]
    # Duplicates stand on the axis and the others hang from it, so neither hides the other.
    for label, sign, colour, name in ((True, 1, _BLUE, "duplicates"), (False, -1, _RED, "others")):
        base = np.zeros(len(middles))
        for clash in (False, True):
            scores = read.filter(label=label, conflicts=clash)["score"]
            counts = sign * np.histogram(scores, edges)[0]
            if len(scores) or not clash:
                shown = f"{name} that conflict" if clash else name
                alpha = 0.3 if clash else 1
                axes.bar(middles, counts, width * 0.9, base, color=colour, alpha=alpha, label=shown)
            base = base + counts
    axes.use_sticky_edges = False
    axes.locator_params(axis="y", integer=True, nbins=6)
    axes.yaxis.set_major_formatter(lambda count, _: f"{abs(count):,.0f}")
    axes.set(xlabel="score", ylabel="pairs", xlim=(start - 0.01, 1.01))

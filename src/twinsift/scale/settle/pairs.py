"""Every matching pair, and the reference rows that have one, bin by bin."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from twinsift.arrays import Flags, batches
from twinsift.match.matcher import Matcher
from twinsift.result import pairs
from twinsift.scale.engine.stages import Stages
from twinsift.scale.settle.bins import Bins

_PAIR_WEIGHT = 32


def pair_frames(stages: Stages, bins: Bins, limit: int | None) -> Iterator[pl.DataFrame]:
    """As `result.pairs.pair_frames` gives them."""
    plan, name = bins.plan, f"pairs {limit}"
    most = plan.size // _PAIR_WEIGHT
    files = bins.run(stages, name, partial(_pairs, limit, most), "Listing pairs")
    nothing = plan.read(0).clear()
    found = next(_pairs(None, most, plan.matcher(nothing), nothing)).lazy()
    found = (plan.spill / name).scan(*files) if files else found.with_columns(bucket=0)
    if limit is not None and (total := found.select(pl.len()).collect().item()) > limit:
        raise pairs.too_many(f"{total:,}", limit)

    def shown(part: pl.LazyFrame) -> pl.DataFrame:
        frame = part.sort("row", "other").drop("row", "other", "bucket").collect()
        return frame.with_columns(
            plan.pieces.owner_ids(frame[side]).alias(side) for side in ("id_a", "id_b")
        )

    yield shown(found.head(0))
    for piece in range(len(plan.pieces)):
        own = found.filter(bucket=piece)
        counts = own.group_by("row").len().sort("row").collect()
        for part in batches(counts["len"].to_numpy().astype(np.int64), most):
            yield shown(own.filter(pl.col("row").is_between(*counts["row"][part][[0, -1]])))


def _pairs(
    limit: int | None, most: int, matcher: Matcher, frame: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    """At least one frame, and about the `most` pairs in each."""

    def stored(held: list[pl.DataFrame]) -> pl.DataFrame:
        found = pl.concat(held).with_columns(row="id_a", other="id_b")
        places = {side: frame["row"].search_sorted(found[side]) for side in ("id_a", "id_b")}
        return found.with_columns(frame["id"].gather(at).alias(side) for side, at in places.items())

    held: list[pl.DataFrame] = []
    for found in pairs.pair_frames(matcher, limit):
        if sum(map(len, held)) >= most:
            yield stored(held)
            held = []
        held.append(found)
    yield stored(held)


def leaked(stages: Stages, bins: Bins) -> Flags:
    """Which reference rows match a row of the input."""
    flags = np.zeros(bins.plan.pieces.references, np.bool_)
    for file in bins.run(stages, "leaks", _leaks, "Finding leaks"):
        flags[(bins.plan.spill / "leaks").read(file)["row"].to_numpy()] = True
    return flags


def _leaks(matcher: Matcher, frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    yield frame.select("row").head(matcher.items.references).filter(pairs.leaked(matcher))

"""Link the items whose vectors or pictures are alike, by joining every two blocks of them."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from itertools import combinations_with_replacement

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Ints, batches
from twinsift.group.connected import components
from twinsift.items import Items
from twinsift.match.matcher import Matcher
from twinsift.match.rule import Sketch
from twinsift.scale.engine.stages import Stages
from twinsift.scale.plan import Plan


def block_of(frame: pl.DataFrame, readable: Flags, sketch: Sketch) -> pl.DataFrame:
    """All that the join reads of these items."""
    block = frame.select("row", *(name for name in ("within", "time") if name in frame.columns))
    if sketch.vectors is None:
        return block.with_columns(frame["image"]).filter(readable)
    some = np.asarray(sketch.vectors.any(axis=1))
    return (
        block.filter(some).with_columns(vectors=sketch.vectors[some]) if some.any() else block[:0]
    )


def link(stages: Stages, plan: Plan, name: str, floor: float, sizes: list[int]) -> list[str]:
    """`sizes` are the pieces' bytes to join, and `floor` is the least score that links two."""
    weight, is_reference = np.array(sizes), plan.pieces.starts[:-1] < plan.pieces.references
    sides = (np.flatnonzero((weight > 0) & side) for side in (is_reference, ~is_reference))
    blocks = [side[part].tolist() for side in sides for part in batches(weight[side], plan.size)]
    wanted = (1,) if plan.settings.cross_only else (0, 1)
    window, spill = plan.settings.window, plan.spill / f"{name} blocks"
    extremes = pl.col("time").min(), pl.col("time").max().alias("last")
    spans = {at[0]: spill.scan(*at).select(extremes).collect().row(0) for at in blocks if window}
    pairs = [
        [one] if one is other else [one, other]
        for one, other in combinations_with_replacement(blocks, 2)
        if int(is_reference[one[0]]) + int(is_reference[other[0]]) in wanted
        and (not window or _gap(spans[one[0]], spans[other[0]]) <= window)
    ]
    links = stages.run(f"{name} pairs", partial(_join, plan, name, floor), pairs, "Screening")
    stages.used(f"{name} blocks")
    return links


def _gap(one: tuple[datetime, ...], other: tuple[datetime, ...]) -> timedelta:
    """Between two spans of time. It is negative if they overlap."""
    return max(one[0], other[0]) - min(one[1], other[1])


def _join(plan: Plan, name: str, floor: float, sides: list[list[int]]) -> str:
    blocks = [(plan.spill / f"{name} blocks").scan(*pieces).collect() for pieces in sides]
    file = f"{name}-{sides[0][0]}-{sides[-1][0]}"
    return plan.write_links(file, *linked(plan, name, floor, blocks))


def linked(plan: Plan, name: str, floor: float, blocks: list[pl.DataFrame]) -> tuple[Ints, Ints]:
    """Rows, each with one of its component: within one block, or across two."""
    frame, across = pl.concat(blocks), len(blocks) > 1
    columns = frame.drop("row").to_dict()
    items = Items(frame["row"], references=len(blocks[0]) * across, **columns)  # type: ignore[arg-type]
    settings = replace(
        plan.settings,
        match={name: floor},
        against=across or None,
        cross_only=across,
        search="exact",
    )
    matcher, everyone, rows = Matcher(items, settings), np.arange(len(frame)), items.id.to_numpy()
    matcher.prepare(everyone)
    return rows[components(matcher.search(everyone))], rows

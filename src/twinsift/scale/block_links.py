"""Link the items whose vectors or pictures are alike, by joining every two blocks of them."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from itertools import combinations_with_replacement

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Ints
from twinsift.group.connected import components
from twinsift.items import Items
from twinsift.match.matcher import Matcher
from twinsift.match.rule import Sketch
from twinsift.scale.plan import Plan
from twinsift.scale.stages import Stages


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
    """`sizes` are those of the pieces' blocks, and `floor` is the least score that links two."""
    filled = [piece for piece, size in enumerate(sizes) if size]
    is_reference = plan.pieces.starts < plan.pieces.references
    wanted = (1,) if plan.settings.cross_only else (0, 1)
    pairs = [
        (one, other)
        for one, other in combinations_with_replacement(filled, 2)
        if int(is_reference[one]) + int(is_reference[other]) in wanted
    ]
    links = stages.run(f"{name} pairs", partial(_join, plan, name, floor), pairs, "Screening")
    stages.used(f"{name} blocks")
    return links


def _join(plan: Plan, name: str, floor: float, pieces: tuple[int, int]) -> str:
    blocks = [(plan.spill / f"{name} blocks").read(piece) for piece in sorted({*pieces})]
    return plan.write_links(f"{name}-{pieces[0]}-{pieces[1]}", *linked(plan, name, floor, blocks))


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

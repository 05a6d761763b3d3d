"""Decode each picture once, and learn the logos from all of them."""

from __future__ import annotations

import hashlib
import os
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from twinsift.items import Items
from twinsift.match.image_cells import described
from twinsift.match.image_logos import FEWEST, OPENING, on_unrelated_texts, twins
from twinsift.scale.engine.stages import Stages
from twinsift.scale.plan import Plan
from twinsift.work import Work


def with_descriptors(stages: Stages, plan: Plan) -> tuple[Stages, Plan]:
    """A table may be unchanged while its pictures are not, so later stages go by their state."""
    pieces = range(len(plan.pieces))
    stamp = _digest(stages.workers.map(partial(_stamp, plan), pieces))
    stages = replace(stages, spill=stages.spill / stamp)
    plan = replace(plan, spill=stages.spill, pictures=stages.spill / "pictures")
    stages.run("pictures", partial(_describe, plan), pieces, "Reading pictures")
    stages.once("logos", partial(_learn_logos, plan))
    return stages, plan


def _digest(parts: list[str]) -> str:
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]


def _stamp(plan: Plan, piece: int) -> str:
    states = []
    for at, path in enumerate(
        plan.pieces.read(piece, ["image"])["image"].struct.field("path").drop_nulls()
    ):
        with suppress(OSError, ValueError):
            status = os.stat(path)  # noqa: PTH116 (Path's own is slower by half)
            states.append(f"{at}:{status.st_size}:{status.st_mtime_ns}")
    return _digest(states)


def _describe(plan: Plan, piece: int) -> None:
    frame = plan.pieces.read(piece, ["image"])
    found = described(Items(frame["row"], image=frame["image"]), plan.settings, Work(1, False))
    (plan.spill / "pictures").write(piece, found.to_column().to_frame())


def _learn_logos(plan: Plan) -> None:
    spill, pieces = plan.spill / "pictures", range(len(plan.pieces))
    fields = pl.col("image").struct.field("key", "views", "note")
    every = pl.concat(spill.scan(piece).select(fields).collect() for piece in pieces)
    keys, first, row = np.unique(every["key"].to_numpy(), True, True)
    names = [name for name in ("title", "text") if name in plan.pieces.schema]
    if names:
        twin = twins(every["views"].to_numpy()[first], every["note"].is_null().to_numpy()[first])[
            row
        ]
        crowded = (twin >= 0) & (np.bincount(twin + 1)[twin + 1] >= FEWEST)
        openings = pl.concat(
            plan.pieces.read(piece, names)
            .filter(crowded[slice(*plan.pieces.starts[piece : piece + 2])])
            .select(pl.col(names).str.slice(0, OPENING) + "")  # A slice holds on to the whole.
            for piece in pieces
        )
        keys = keys[row[crowded][on_unrelated_texts(twin[crowded], openings.get_columns())]]
    spill.write("logos", pl.DataFrame({"key": np.unique(keys) if names else keys[:0]}))

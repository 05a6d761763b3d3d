"""The items of an input of any size, in pieces on disk, as `batch.gather` has them in memory."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from twinsift.arrays import offsets_of
from twinsift.io.cells import as_label
from twinsift.io.marks import marks_among, read_marks
from twinsift.io.source import Source
from twinsift.items import Items
from twinsift.result.summary import input_gaps
from twinsift.scale.engine.stages import Spill, Stages
from twinsift.scale.pieces.boilerplate import without_boilerplate
from twinsift.scale.pieces.columns import Run, id_type, settle_columns
from twinsift.scale.pieces.layers import Pieces
from twinsift.scale.pieces.slabs import Side, Slab, read_side
from twinsift.scale.pieces.stored import IdForm, weights
from twinsift.settings import Settings
from twinsift.site import ADDRESSING, standing

if TYPE_CHECKING:
    from twinsift.scale.shards import Shards

__all__ = ["Pieces", "cut_up", "weights"]


def cut_up(
    given: Shards | Source, reference: Shards | Source | None, settings: Settings, stages: Stages
) -> tuple[Pieces, list[str]]:
    """The items to compare, and sentences on what was passed over."""
    sides = [read_side(given, False, settings, stages)]
    if reference is not None:
        sides.append(read_side(reference, True, settings, stages))
    pieces = _numbered(sides, settings, stages)
    gaps = [remark for side in sides for remark in side.remarks]
    shortened = unknown = 0
    if settings.boilerplate:
        pieces, shortened = without_boilerplate(pieces, stages)
    if "page" in pieces.schema and settings.keep is None:
        stages.once("standing", partial(_write_standing, pieces))
        pieces = pieces.under("standing", {"standing": pl.Int64()})
    if settings.decisions is not None:
        pieces, unknown = _with_marks(pieces, settings.decisions, stages)
    gaps += input_gaps(shortened, unknown, sides[0].passed_over)
    return pieces, gaps


def _runs(slabs: list[Slab], first: int, size: int) -> list[Run]:
    """Light slabs share a piece, since later stages cost the square of the pieces."""
    groups: list[list[Slab]] = []
    weight = size
    for slab in (slab for slab in slabs if slab["height"]):
        if (weight := weight + slab["weight"]) > size:
            groups.append([])
            weight = slab["weight"]
        groups[-1].append(slab)
    starts = offsets_of(np.array([sum(s["height"] for s in each) for each in groups], np.int64))
    return [Run(first + at, int(starts[at]), group) for at, group in enumerate(groups)]


def _numbered(sides: list[Side], settings: Settings, stages: Stages) -> Pieces:
    """The pieces of the input and then perhaps the reference, with their columns settled."""
    spill, size = stages.spill / "pieces", stages.workers.piece_size
    theirs = _runs([slab for side in sides[1:] for slab in side.slabs], 0, size)
    ours = _runs(sides[0].slabs, len(theirs), size)
    given, *others = (id_type(side, settings, spill) for side in sides)
    references = sum(run.height for run in theirs)
    form = IdForm(given, next((each for each in others if each != given), None), references)
    blanks: list[Items] = []
    for side, runs, is_reference in zip(sides, (ours, theirs), (False, True), strict=False):
        settle_columns(side, runs, is_reference, form, settings, stages)
        settled = (
            (spill / "columns").scan(runs[0].piece).clear().collect() if runs else pl.DataFrame()
        )
        columns: dict[str, Any] = settled.to_dict() | {"id": pl.Series("id", dtype=pl.Int64)}
        blanks.append(replace(side.blank, **columns))
    blank = blanks[0].after(blanks[1]) if others else blanks[0]
    schema = {name: column.dtype for name, column in blank.columns().items()}
    schema["id"] = form.stored(pl.Series(dtype=given), False).dtype
    runs = [*theirs, *(ours or [Run(len(theirs), 0, [])])]
    return Pieces(
        spill,
        tuple(tuple(slab["name"] for slab in run.slabs) for run in runs),
        offsets_of(np.array([run.height for run in runs])),
        offsets_of(np.array([n for side in sides[::-1] for n in side.shard_heights], np.int64)),
        references,
        sum(slab["weight"] for side in sides for slab in side.slabs),
        schema,
        form,
        (("columns", tuple(schema)),),
    )


def _write_standing(pieces: Pieces) -> None:
    """A link may lead to any page, so this holds the addresses of them all."""
    page, parts = pl.col("page"), []
    addresses = pl.when(page.is_not_null()).then(pl.struct(page.struct.field(*ADDRESSING)))
    for piece in range(len(pieces)):
        rows = pieces.read(piece, ["id", "page"]).with_columns(page=addresses)
        parts.append(rows.filter(page.is_not_null() | (pl.col("row") >= pieces.references)))
    rows = pl.concat(parts)
    items = replace(pieces.items(rows), id=pieces.owner_ids(rows["id"]))
    found = rows.select("row", standing=pl.Series(standing(items), dtype=pl.Int64))
    for piece in range(len(pieces)):
        start, stop = found["row"].search_sorted(pieces.starts[piece : piece + 2])
        own = pieces.read(piece, []).join(found[start:stop], "row", "left", maintain_order="left")
        (pieces.spill / "standing").write(piece, own.drop("row").fill_null(0))


def _with_marks(pieces: Pieces, decisions: Any, stages: Stages) -> tuple[Pieces, int]:
    spill, marks, every = pieces.spill / "named", read_marks(decisions), range(len(pieces))
    spill.write("marks", marks)
    stages.run("named", partial(_find_named, pieces, spill), every, None)
    named = spill.scan(*every).collect()
    column, unknown = marks_among(named, pieces.references, marks)
    stages.once("marks", lambda: spill.write("all", named.select("row", marks=column)))
    stages.run("marked", partial(_mark, pieces, spill), every, None)
    return pieces.under("marks", {"marks": column.dtype}), unknown


def _find_named(pieces: Pieces, spill: Spill, piece: int) -> None:
    rows, marks = pieces.read(piece, ["id"]), spill.read("marks")
    rows = rows.with_columns(id=as_label(pieces.owner_ids(rows["id"])))
    names = pl.concat([marks["id_a"], marks["id_b"]])
    spill.write(piece, rows.filter(pl.col("id").is_in(names.implode())))


def _mark(pieces: Pieces, spill: Spill, piece: int) -> None:
    rows = pieces.read(piece, []).join(
        spill.read("all"), on="row", how="left", maintain_order="left"
    )
    (pieces.spill / "marks").write(piece, rows.drop("row"))

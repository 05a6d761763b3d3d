"""Ids, dates, ranks, labels and vectors, converted a piece at a time as if they were one column.

A few rows tell all that the conversion learns from a column. Each piece is converted with those
of the whole input around it, in their order, so that even a fault is the same.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from twinsift.io.cells import as_stacked, firsts, objects, stack
from twinsift.io.dates import telling_times
from twinsift.io.ranks import as_ranks, tally, telling_ranks
from twinsift.io.source import Source, first_repeat, id_keys
from twinsift.io.table import CellError
from twinsift.io.vectors import as_vectors
from twinsift.io.web.ids import numbered, stems
from twinsift.scale.engine.stages import Spill, Stages
from twinsift.scale.pieces.shuffle import Replies, shuffle
from twinsift.scale.pieces.slabs import Side, Slab, read_cells
from twinsift.scale.pieces.stored import IdForm, packed, unpacked
from twinsift.settings import Settings

_ID_BYTES = 16  # For each id in a bucket, as a weight.


def _first_vector(column: pl.Series) -> list[int]:
    for row in column.is_not_null().arg_true():
        try:
            if as_vectors(column.slice(row, 1)).count():
                return [row]
        except CellError:
            return [row]
    return []


_TELLING: dict[str, Callable[[pl.Series], list[int]]] = {
    "time": telling_times,
    "rank": telling_ranks,
    "vectors": _first_vector,
}


@dataclass(frozen=True)
class Run:
    """The slabs of one piece."""

    piece: int
    start: int
    """Its first row within its side."""
    slabs: Sequence[Slab]

    @property
    def height(self) -> int:
        return sum(slab["height"] for slab in self.slabs)

    def cells(self, spill: Spill, name: str, dtype: pl.DataType) -> pl.Series:
        return _end_to_end([as_stacked(read_cells(spill, s, name), dtype) for s in self.slabs])


def _end_to_end(columns: Sequence[pl.Series]) -> pl.Series:
    if columns[0].dtype == pl.Object:
        return objects([value for column in columns for value in column.to_list()])
    return pl.concat(columns)


def id_type(side: Side, settings: Settings, spill: Spill) -> pl.DataType:
    if side.outline is None or not side.outline.id_column(settings):
        return side.blank.id.dtype
    return _stacked_type(side.slabs, "id", spill)


def _stacked_type(slabs: Sequence[Slab], name: str, spill: Spill) -> pl.DataType:
    """The type that `stack` would give the whole column."""
    filled = [slab for slab in slabs if name in slab["kinds"]] or slabs[:1]
    kinds = {slab["kinds"].get(name) for slab in filled}
    if "Object" in kinds:
        return pl.Object()
    telling = []
    for slab in filled if len(kinds) > 1 else filled[:1]:
        cells = read_cells(spill, slab, name)
        ends = (
            (cells == cells.min(), cells == cells.max())
            if name in slab["kinds"] and cells.dtype.is_numeric()
            else ()
        )
        telling.append(cells.gather(firsts(cells.is_not_null(), *ends)))
    return stack(telling).dtype if telling else pl.String()


@dataclass(frozen=True)
class _Plan:
    spill: Spill
    reference: bool
    form: IdForm
    dtypes: dict[str, pl.DataType]
    converters: dict[str, Callable[[pl.Series], pl.Series]]
    buckets: int
    """For the ids. None are needed if those are known to be sound."""
    renamed: Replies | None
    """The ids of pages and of feeds' entries, once their repeats are numbered."""

    def ids(self, number: int, run: Run) -> pl.Series:
        ids = run.cells(self.spill, "id", self.dtypes["id"])
        if self.renamed is None:
            return ids
        values = ids.to_list()
        for place, name in self.renamed.to(number).iter_rows():
            values[place] = name
        return pl.Series(values, dtype=ids.dtype)

    @property
    def own(self) -> Spill:
        return self.spill / ("reference" if self.reference else "input")


def settle_columns(
    side: Side, runs: list[Run], reference: bool, form: IdForm, settings: Settings, stages: Stages
) -> None:
    """Write the layer "columns" for one side's pieces."""
    spill, outline, tag = (
        stages.spill / "pieces",
        side.outline,
        "reference" if reference else "input",
    )
    wholes = {} if outline is None else outline.wholes(settings)
    names = {key: whole.name for key, whole in wholes.items()}
    dtypes = {key: _stacked_type(side.slabs, key, spill) for key in wholes}
    id_name = None if outline is None else outline.id_column(settings)
    if outline is None or id_name:
        dtypes["id"] = form.reference if reference and form.reference is not None else form.given
    buckets = sum(run.height for run in runs) * _ID_BYTES // stages.workers.piece_size + 1
    converters = {key: whole.convert for key, whole in wholes.items()}
    renamed = None
    if any("web" in slab["kinds"] for slab in side.slabs):
        ask = partial(_web_ids, spill)
        renamed = shuffle(stages, f"web-{tag}", runs, ask, "stem", _numbered, len(runs))
    plan = _Plan(spill, reference, form, dtypes, converters, buckets if id_name else 0, renamed)
    if runs and wholes.keys() & _TELLING.keys():
        tallies = stages.run(f"tell-{tag}", partial(_tell, plan), runs, None)
        stages.once(f"told-{tag}", partial(_gather_telling, plan, runs))
        if "rank" in wholes:
            converters["rank"] = partial(as_ranks, counts=np.sum(tallies, axis=0).tolist())
    faults = stages.run(f"convert-{tag}", partial(_convert, plan), list(enumerate(runs)), None)
    if outline is None:
        return
    for key, name in (names | {"id": id_name or ""}).items():
        if found := [each[key] for each in faults if key in each]:
            raise outline.fault(name, CellError(*min(found)))
    if id_name and runs:
        _refuse_repeats(plan, runs, outline, id_name, stages)


def _web_ids(spill: Spill, run: Run) -> pl.DataFrame:
    ids = run.cells(spill, "web", pl.String())
    return pl.DataFrame({"id": ids, "stem": stems(ids)}).with_row_index("place").drop_nulls()


def _numbered(ids: pl.DataFrame) -> pl.DataFrame:
    return ids.select("to", "place", id=pl.Series(numbered(ids["id"].to_list()), dtype=pl.String))


def _telling(key: str, rows: pl.Series, cells: pl.Series) -> pl.DataFrame:
    at = np.unique(np.array(_TELLING[key](cells), np.int64))
    return pl.DataFrame({"row": rows.gather(at), "cell": packed(cells.gather(at))})


def _tell(plan: _Plan, run: Run) -> list[int]:
    counts, rows = [], pl.int_range(run.start, run.start + run.height, eager=True)
    for key in plan.converters.keys() & _TELLING.keys():
        cells = run.cells(plan.spill, key, plan.dtypes[key])
        (plan.own / key).write(run.piece, _telling(key, rows, cells))
        if key == "rank":
            counts = tally(cells)
    return counts


def _gather_telling(plan: _Plan, runs: list[Run]) -> None:
    for key in plan.converters.keys() & _TELLING.keys():
        spill, told = plan.own / key, list[pl.DataFrame]()
        for run in runs:
            told.append(spill.read(run.piece))
            if run is runs[-1] or sum(map(len, told[1:])) > max(len(told[0]), 1000):
                both = pl.concat(told)
                told = [_telling(key, both["row"], unpacked(both["cell"]))]
        spill.write("all", told[0])


def _convert(plan: _Plan, task: tuple[int, Run]) -> dict[str, tuple[int, str]]:
    """The row and the words of the first fault in each column."""
    number, run = task
    rows = pl.int_range(run.start, run.start + run.height, eager=True)
    columns, faults = {}, {}
    for key, convert in plan.converters.items():
        cells, places, skipped = run.cells(plan.spill, key, plan.dtypes[key]), rows, 0
        if key in _TELLING:
            told = (plan.own / key).read("all")
            before, after = told.filter(told["row"] < rows[0]), told.filter(told["row"] > rows[-1])
            cells = _end_to_end([unpacked(before["cell"]), cells, unpacked(after["cell"])])
            places, skipped = pl.concat([before["row"], rows, after["row"]]), len(before)
        try:
            columns[key] = convert(cells).slice(skipped, len(rows))
        except CellError as fault:
            faults[key] = (places[fault.row], str(fault))
    ids = plan.ids(number, run) if "id" in plan.dtypes else rows
    if plan.buckets:
        try:
            (plan.own / "ids").write(number, _hashed(id_keys(ids), rows, plan.buckets))
        except CellError as fault:
            faults["id"] = (rows[fault.row], str(fault))
    columns["id"] = plan.form.stored(ids, plan.reference)
    (plan.spill / "columns").write(run.piece, pl.DataFrame(columns))
    return faults


def _hashed(keys: pl.Series, rows: pl.Series, buckets: int) -> pl.DataFrame:
    """Two hashes, since among a billion ids two may well share one."""
    keys = keys.cast(pl.String) if keys.dtype == pl.Categorical else keys
    one, other = keys.hash(1), keys.hash(2)
    return pl.DataFrame({"one": one, "other": other, "row": rows, "bucket": one % buckets})


def _repeat(spill: Spill, files: int, bucket: int) -> tuple[int, int] | None:
    ids = spill.bucket(bucket, files)
    if ids["other"].n_unique() == len(ids):
        return None
    found = first_repeat(ids.select("one", "other").to_struct())
    return found and (ids["row"][found[1]], ids["row"][found[0]])


def _refuse_repeats(
    plan: _Plan, runs: list[Run], outline: Source, name: str, stages: Stages
) -> None:
    job = partial(_repeat, plan.own / "ids", len(runs))
    repeats = stages.run(f"ids-{plan.own.folder.name}", job, range(plan.buckets), "Checking ids")
    (plan.own / "ids").discard()
    if any(repeats):
        row, first = min(filter(None, repeats))
        number = sum(run.start <= row for run in runs) - 1
        ids = plan.ids(number, runs[number]).slice(row - runs[number].start, 1)
        raise outline.fault(name, outline.repeated(ids.to_list()[0], first, row))

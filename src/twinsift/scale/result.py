"""A result that lies on disk."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from twinsift.arrays import Flags
from twinsift.errors import Outage
from twinsift.io import Outputs, Source
from twinsift.items import Items
from twinsift.locations import Place
from twinsift.result import Explanation, Result
from twinsift.result.explanation import explain_ids, rows_with_id
from twinsift.result.summary import excerpt, summarise
from twinsift.scale.engine.stages import Stages
from twinsift.scale.engine.workers import workers_for
from twinsift.scale.scratch import Scratch
from twinsift.scale.settle import pairs
from twinsift.scale.settle.bins import Bins
from twinsift.scale.settle.table import SpilledTable
from twinsift.scale.shards import Shards
from twinsift.settings import Settings

Chosen = Callable[[int, int], Flags]
"""Which of the rows from a start to a stop are wanted."""


@dataclass(frozen=True)
class Spilled:
    """What a run in pieces leaves."""

    given: Shards | Source
    reference: Shards | Source | None
    bins: Bins
    table: SpilledTable
    scratch: Scratch


class SpilledResult(Result):
    """`table` and `kept` are loaded when they are asked for. `write` and `iter_table` stream."""

    _spilled: Spilled
    _in_memory: Callable[[], Result]

    def __init__(
        self,
        spilled: Spilled,
        gaps: list[str],
        settings: Settings,
        run: Callable[[Settings], Result],
        in_memory: Callable[[], Result],
    ) -> None:
        own = {"_spilled": spilled, "_in_memory": in_memory}
        vars(self).update(own, _gaps=gaps, settings=settings, _compared=settings, _run=run)

    def __repr__(self) -> str:
        return f"<twinsift.Result: {self.summary().splitlines()[0]}>"

    def _repr_html_(self) -> None:  # type: ignore[override]
        """A notebook shows the plain line, which loads nothing."""

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """If writing is interrupted, the run is left for the next one to go on from."""
        try:
            yield
        except (KeyboardInterrupt, ConnectionError, Outage):
            self._spilled.scratch.is_unfinished = True
            raise
        self._spilled.scratch.is_unfinished = False

    @cached_property
    def table(self) -> pl.DataFrame:
        return pl.concat(self.iter_table(), rechunk=True)

    def iter_table(self) -> Iterator[pl.DataFrame]:
        yield from self._spilled.table.parts()

    @cached_property
    def kept(self) -> Any:
        return self._take(False, self._spilled.table.keep)

    @cached_property
    def dropped(self) -> Any:
        return self._take(False, lambda *span: ~self._spilled.table.keep(*span))

    @cached_property
    def is_leaked(self) -> Flags:
        self._need_reference()
        with self._stages() as stages:
            return pairs.leaked(stages, self._spilled.bins)

    @cached_property
    def leaked(self) -> Any:
        return self._take(True, partial(_part_of, np.packbits(self.is_leaked)))

    def iter_pairs(self, limit: int | None = None) -> Iterator[pl.DataFrame]:
        with self._stages() as stages:
            yield from pairs.pair_frames(stages, self._spilled.bins, limit)

    def summary(self) -> str:
        return summarise(self._spilled.table.parts(ids=False), self._excerpt, self._gaps)

    def explain(self, a: Any, b: Any, *, in_reference: bool = False) -> Explanation:
        plan, found = self._spilled.bins.plan, []
        for piece in range(len(plan.pieces)):
            ids = plan.pieces.owner_ids(plan.pieces.read(piece, ["id"])["id"])
            rows = sorted({*rows_with_id(ids, a), *rows_with_id(ids, b)})
            found += [plan.read(piece)[rows]] if rows or not piece else []
        frame = pl.concat(found)

        def fate(item: int) -> dict[str, Any]:
            return self._spilled.table.row(frame["row"][item])

        return explain_ids(self._named(frame), self.settings, fate, (a, b), in_reference)

    def _write_kept(self, outputs: Outputs, path: Place) -> None:
        self._write(outputs, path, False, self._spilled.table.keep)

    def _write_leaked(self, outputs: Outputs, path: Place) -> None:
        self._write(outputs, path, True, partial(_part_of, np.packbits(self.is_leaked)))

    def _inputs(self) -> Sequence[Shards | Source]:  # type: ignore[override]
        return [each for each in (self._spilled.given, self._spilled.reference) if each is not None]

    # The report and the list of pages need every item at hand.
    @cached_property
    def _whole(self) -> Result:
        return self._in_memory()

    @property
    def source(self) -> Source:
        return self._whole.source

    @property
    def reference(self) -> Source | None:
        return self._whole.reference

    def html(self, template: Any = None) -> str:
        return self._whole.html(template)

    @cached_property
    def pages(self) -> pl.DataFrame:
        return self._whole.pages

    def _take(self, reference: bool, chosen: Chosen) -> Any:
        side, masks = self._masks(reference, chosen)
        return side.take(masks(0)) if isinstance(side, Source) else side.take(masks, self.settings)

    def _write(self, outputs: Outputs, path: Place, reference: bool, chosen: Chosen) -> None:
        side, masks = self._masks(reference, chosen)
        if isinstance(side, Source):
            outputs.write_rows(path, side, masks(0))
            return
        with workers_for(self.settings) as workers:
            side.write(outputs, path, masks, self.settings, workers)

    def _masks(self, reference: bool, chosen: Chosen) -> tuple[Shards | Source, _Masks]:
        side = self._inputs()[reference]
        count = 1 if isinstance(side, Source) else len(side.shards)
        starts = self._spilled.bins.plan.pieces.shard_starts.tolist()
        return side, _Masks(chosen, starts[: count + 1] if reference else starts[-count - 1 :])

    @contextmanager
    def _stages(self) -> Iterator[Stages]:
        with workers_for(self.settings) as workers:
            yield Stages(workers, self._spilled.bins.plan.spill)

    def _named(self, frame: pl.DataFrame) -> Items:
        pieces = self._spilled.bins.plan.pieces
        return replace(pieces.items(frame), id=pieces.owner_ids(frame["id"]))

    def _excerpt(self, row: int) -> str:
        plan = self._spilled.bins.plan
        row += plan.pieces.references
        piece = int(plan.piece_of(np.array([row]))[0])
        frame = plan.pieces.read(piece, ["id", "title", "text", "url"])
        return excerpt(self._named(frame.filter(row=row)), 0)


@dataclass(frozen=True)
class _Masks:
    """The chosen rows of each shard."""

    chosen: Chosen
    starts: list[int]

    def __call__(self, shard: int) -> Flags:
        return self.chosen(self.starts[shard], self.starts[shard + 1])


def _part_of(packed: np.ndarray, start: int, stop: int) -> Flags:
    bits = np.unpackbits(packed[start // 8 : stop // 8 + 1])
    return bits[start % 8 :][: stop - start].astype(np.bool_)

"""The input and the reference set of a run, before it is known whether they fit in memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from twinsift.errors import InputError, SettingError
from twinsift.io import Source, load
from twinsift.io.frames import is_dask
from twinsift.io.loading import collected
from twinsift.scale.engine import memory
from twinsift.scale.shards import Shards, shards_of
from twinsift.settings import Settings

_GROWTH, _ROW = 5, 40  # In memory, a run takes this many times its input, with this for each row.
_SURELY_FITS = 10_000_000


@dataclass(frozen=True)
class Inputs:
    """Files of tables are only listed. Anything else is loaded."""

    given: Sequence[Any]
    sides: Sequence[Shards | Source]

    @staticmethod
    def of(given: Sequence[Any], settings: Settings) -> Inputs:
        def side(data: Any, reference: bool) -> Shards | Source:
            listed = shards_of(data, settings, reference=reference)
            return listed or load(data, settings, reference=reference)

        given = [data if isinstance(data, list) else collected(data) for data in given]
        return Inputs(given, [side(data, at > 0) for at, data in enumerate(given)])

    @property
    def is_partitioned(self) -> bool:
        """Whether any is a Dask DataFrame."""
        return any(map(is_dask, self.given))

    def loaded(self, settings: Settings) -> tuple[Source, Source | None]:
        source, *reference = (
            side if isinstance(side, Source) else load(data, settings, reference=at > 0)
            for at, (data, side) in enumerate(zip(self.given, self.sides, strict=True))
        )
        return source, reference[0] if reference else None

    def fit(self, settings: Settings) -> bool:
        """By an estimate that errs high."""
        row = _ROW + memory.besides(settings)
        stored = (len(s) * row if isinstance(s, Source) else s.stored_size for s in self.sides)
        if settings.memory is None and sum(stored) < _SURELY_FITS:
            return True
        sizes = (_held(s, settings) if isinstance(s, Source) else s.estimate() for s in self.sides)
        need = _GROWTH * sum(rows * row + size for rows, size in sizes)
        return need + memory.overhead(settings) <= memory.allowed(settings)

    def check_fit(self, settings: Settings) -> None:
        if not self.fit(settings):
            raise SettingError(
                "The report and the list of pages need the input in memory, and it does not fit. "
                "Pass a larger --memory, or write --table instead."
            )

    def check_unchanged(self, settings: Settings) -> None:
        """Before files are read a second time."""
        for at, (data, side) in enumerate(zip(self.given, self.sides, strict=True)):
            if isinstance(side, Shards) and not is_dask(data):
                now = shards_of(data, settings, reference=at > 0)
                if now is None or now.fingerprint() != side.fingerprint():
                    raise InputError(f"{side.name} changed after it was read. Call dedupe again.")


def _held(source: Source, settings: Settings) -> tuple[int, int]:
    """Without a limit, the texts of an input that is in memory already are taken to fit."""
    columns = source.items(settings).columns().values() if settings.memory else ()
    return len(source), sum(int(column.estimated_size()) for column in columns)

"""Whether a run fits in memory."""

from __future__ import annotations

from collections.abc import Sequence

from twinsift.io import Source
from twinsift.scale import memory
from twinsift.scale.shards import Shards
from twinsift.settings import Settings

_GROWTH, _ROW = 5, 200
_BESIDES = {"semantic": 8_000, "image": 12_000}  # What a rule holds for each row.
_SURELY_FITS = 10_000_000  # Bytes on disk, or rows in memory times 200: not worth a closer look.


def fits(sides: Sequence[Shards | Source], settings: Settings) -> bool:
    """By an estimate that errs high."""
    stored = sum(len(s) * _ROW if isinstance(s, Source) else s.stored_size for s in sides)
    if settings.memory is None and stored < _SURELY_FITS:
        return True
    row = _ROW + sum(size for rule, size in _BESIDES.items() if rule in settings.match)
    sizes = (_held(s, settings) if isinstance(s, Source) else s.estimate() for s in sides)
    need = sum(rows * row + size * _GROWTH for rows, size in sizes)
    return need + memory.overhead(settings) <= memory.allowed(settings)


def _held(source: Source, settings: Settings) -> tuple[int, int]:
    """Without a limit, the texts of an input that is in memory already are taken to fit."""
    columns = source.items(settings).columns().values() if settings.memory else ()
    return len(source), sum(int(column.estimated_size()) for column in columns)

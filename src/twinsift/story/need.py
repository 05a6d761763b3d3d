"""The least memory that finding stories takes."""

from __future__ import annotations

import polars as pl

from twinsift.errors import SettingError
from twinsift.items import Items
from twinsift.settings import Settings

# In bytes, and about half of what was measured: a refusal must be plainly right.
_A_REPORT, _AN_EMBEDDING = 700, 1500


def check_memory(items: Items, reports: int, settings: Settings) -> None:
    """Refuse items that cannot fit in an explicit `memory`, even without the program itself."""
    if settings.memory is None:
        return
    read = (each for each in (items.title, items.text) if each is not None)
    need = sum(int(column.str.len_bytes().cast(pl.Int64).sum()) for column in read)
    mend = "Allow more, or run on shorter spans of time or on one --within value at a time"
    if items.vectors is not None:
        need += 2 * int(items.vectors.estimated_size())
    if settings.method == "graph":
        need += reports * _A_REPORT
        if items.vectors is None and str(settings.model).lower() != "none":
            need, mend = need + reports * _AN_EMBEDDING, f"{mend}. --model none needs less"
    if need > settings.memory:
        raise SettingError(
            f"stories holds its input in memory, and these {len(items):,} items need over "
            f"{need // 10**6:,} MB, but --memory is {settings.memory // 10**6:,} MB. {mend}."
        )

"""The fields of the input that rules read, whatever it came from."""

from __future__ import annotations

from dataclasses import dataclass, fields

import polars as pl


@dataclass(frozen=True)
class Items:
    """Columns of equal length, one row an item. A field that the run does not read is None."""

    id: pl.Series
    """Unique, never null, in the type that was given."""
    text: pl.Series | None = None
    title: pl.Series | None = None
    url: pl.Series | None = None
    time: pl.Series | None = None
    """Datetime in microseconds, UTC. Null where the item is undated."""
    within: pl.Series | None = None
    """Strings that are equal where two rows belong together. Null where the value is missing."""
    rank: pl.Series | None = None
    """What `max:` and `min:` sort by: numbers, times or strings. Null where it is missing."""

    def __len__(self) -> int:
        return len(self.id)

    def columns(self) -> dict[str, pl.Series]:
        """The fields that are present, by name."""
        found = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: column for name, column in found.items() if column is not None}

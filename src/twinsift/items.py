"""The fields of the input that rules read, whatever it came from."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from twinsift.arrays import Ints
from twinsift.errors import InputError

NO_CONTENT = "no content"


@dataclass(frozen=True)
class Items:
    """Columns of equal length, one row an item. A field that the run does not read is None."""

    id: pl.Series
    """Unique, never null, in the type that was given."""
    text: pl.Series | None = None
    title: pl.Series | None = None
    url: pl.Series | None = None
    image: pl.Series | None = None
    vectors: pl.Series | None = None
    """The user's own embeddings, as an Array of Float32. Null where a row has none."""
    time: pl.Series | None = None
    """Datetime in microseconds, UTC. Null where the item is undated."""
    within: pl.Series | None = None
    """Strings that are equal where two rows belong together. Null where the value is missing."""
    source: pl.Series | None = None
    """The publisher or site, as a string."""
    rank: pl.Series | None = None
    """What `max:` and `min:` sort by: numbers, times or strings. Null where it is missing."""
    page: pl.Series | None = None
    """A struct of what a web page says of itself. Null for any other item. See `io.web.page`."""
    marks: pl.Series | None = None
    """Lists of the "not duplicates" marks that name the item. Each mark names two items."""
    standing: pl.Series | None = None
    """`site.standing`, where these items are only some of the pages."""
    characters: pl.Series | None = None
    """`group.order.characters`, where these items come without their texts."""

    decisions: pl.DataFrame | None = None
    """Every mark that the run was given, as `io.marks.read_marks` has them."""
    references: int = 0
    """How many rows at the start are a reference set."""
    memo: dict[Any, Any] = field(default_factory=dict, repr=False)
    """What rules keep between the runs of one result, such as embeddings. Keyed by content."""

    def __len__(self) -> int:
        return len(self.id)

    @property
    def headline(self) -> pl.Series | None:
        """The title, or that of a web page, which is no part of its content."""
        if self.page is None:
            return self.title
        titles = self.page.struct.field("headline")
        return titles if self.title is None else self.title.fill_null(titles)

    def columns(self) -> dict[str, Any]:
        """The fields that are present, by name."""
        return {name: value for name, value in vars(self).items() if isinstance(value, pl.Series)}

    def take(self, rows: Ints) -> Items:
        """Some rows, in ascending order."""
        columns = {name: column.gather(rows) for name, column in self.columns().items()}
        return Items(**columns, references=int((rows < self.references).sum()), memo=self.memo)

    def after(self, reference: Items) -> Items:
        """A reference set and then these items. A field that one of them lacks is null there."""
        if self.vectors is not None and reference.vectors is not None:
            sizes = [vectors.to_numpy().shape[1] for vectors in (self.vectors, reference.vectors)]
            if sizes[0] != sizes[1]:
                raise InputError(
                    f"The input's vectors have {sizes[0]} numbers and the reference's {sizes[1]}. "
                    "Embed both with one model."
                )
        parts = [
            pl.DataFrame(part.columns() | {"id": pl.repeat(None, len(part), eager=True)})
            for part in (reference, self)
        ]
        columns: dict[str, Any] = pl.concat(parts, how="diagonal").to_dict()
        columns["id"] = joined_ids(reference.id, self.id)
        return Items(**columns, references=len(reference), memo=self.memo)


def joined_ids(first: pl.Series, second: pl.Series) -> pl.Series:
    """Two columns of ids as one. Where their types have nothing in common, they become strings."""
    if pl.Object in (first.dtype, second.dtype):
        return pl.Series("id", first.to_list() + second.to_list(), pl.Object)
    if not len(first):
        return second
    if first.dtype != second.dtype and not (first.dtype.is_integer() and second.dtype.is_integer()):
        first, second = first.cast(pl.String), second.cast(pl.String)
    return pl.concat([first.to_frame(), second.to_frame()], how="vertical_relaxed").to_series()

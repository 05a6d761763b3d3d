"""One shape for whatever was read, so that columns are found in one way."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from twinsift.errors import InputError
from twinsift.io.cells import stack, to_json
from twinsift.locations import Place

Mask: TypeAlias = NDArray[np.bool_]
BODIES = ("body", "content", "article", "message", "description", "summary", "abstract")
"""Other names that a column of texts often has."""


def fold(name: object) -> str:
    """A column's name without its letter case and stray spaces."""
    return " ".join(str(name).replace("\ufeff", "").split()).casefold()


def quoted(values: Sequence[Any], most: int = 12) -> str:
    """Values for a message: short, and on one line."""
    shown = (to_json(value) for value in values[:most])
    listed = ", ".join(text if len(text) <= 80 else f"{text[:77]}..." for text in shown)
    return listed + (f" and {len(values) - most} more" if len(values) > most else "")


class CellError(ValueError):
    """A value that cannot be read. Whoever catches this knows the file and the column."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row


@dataclass(frozen=True)
class Found:
    """The trust in URLs that others wrote. They never lead to a local file."""

    private: bool = False
    """Whether they may lead to a private address."""


class Origin(NamedTuple):
    """A file, and the input that stands for it."""

    nth: int
    """The input's position, as one file may be named twice."""
    root: Place
    """The folder that the file's name is relative to."""
    file: Place


@dataclass(frozen=True)
class Table:
    """The rows of one file, sheet, folder or object in memory."""

    name: str
    names: Sequence[str]
    height: int
    column: Callable[[int], pl.Series]
    """The column at this position. It is converted only when asked for."""
    bare: bool = False
    """Whether the input is strings with no header, which then stand in the column "text"."""
    records: Callable[[Mask], Iterable[bytes]] | None = None
    """For JSON, the chosen rows as they were written, in blocks of whole JSON Lines."""
    exact: Callable[[Mask], pl.DataFrame] | None = None
    """The chosen rows, where `column` trades the types of mixed values for speed."""
    passed_over: Sequence[str] = ()
    """Parts of the same file that hold no items, for the summary to name."""
    folder: Place | None = None
    """Where relative paths in its cells start."""
    pictures: bool = False
    """Whether the input is picture files, whose paths then stand in the column "image"."""
    pages: pl.DataFrame | None = None
    """If the rows are web pages, what was read from each. See `web.page.Page`."""
    found: Found | None = None
    """If its URLs come from pages or feeds and not from the user, how far they are trusted."""
    remarks: Sequence[str] = ()
    """Sentences for the summary, such as that a limit cut a crawl short."""
    origin: Origin | None = None
    """The file of tables that it was read from."""
    start: int = 0
    """If it is a part of a file, how many rows come before it."""

    @classmethod
    def of(cls, name: str, frame: pl.DataFrame, *, bare: bool = False) -> Table:
        """The table of a polars frame."""
        return cls(name, frame.columns, frame.height, frame.to_series, bare)

    def find(self, wanted: str) -> list[int]:
        """The positions of the columns with this name, in any letter case."""
        return [at for at, name in enumerate(self.names) if fold(name) == fold(wanted)]

    def get(self, wanted: str) -> pl.Series | None:
        """The column with this name. Of two that fill the same row, the exact name wins."""
        columns = {at: self.column(at) for at in self.find(wanted)}
        if len(columns) <= 1:
            return next(iter(columns.values()), None)
        # Records from two programs may spell one key in two ways.
        filled = np.array([column.is_not_null().to_numpy() for column in columns.values()])
        if (filled.sum(axis=0) <= 1).all():
            picks = filled.argmax(axis=0) * self.height + np.arange(self.height)
            return stack(list(columns.values())).gather(picks)
        exact = [column for at, column in columns.items() if self.names[at] == wanted]
        if len(exact) != 1:
            raise InputError(
                f"{self.name} has {len(columns)} columns named {quoted([wanted])}. Keep just one."
            )
        return exact[0]

    def rows(self, mask: Mask) -> pl.DataFrame:
        """The chosen rows, with their values as given."""
        if self.exact:
            return self.exact(mask)
        columns = {name: self.column(at) for at, name in enumerate(distinct(self.names))}
        return pl.DataFrame(columns).filter(pl.Series(mask)) if columns else pl.DataFrame()


def distinct(names: Sequence[str]) -> list[str]:
    """The names, with a number after each repeat, as a frame needs them."""
    unique: dict[str, None] = {}
    for name in names:
        candidate, number = name, 1
        while candidate in unique or (number > 1 and candidate in names):
            number += 1
            candidate = f"{name}_{number}"
        unique[candidate] = None
    return list(unique)

"""The outcome of a run, and its views."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from twinsift.arrays import Flags, Ints
from twinsift.errors import InputError, SettingError
from twinsift.io import Outputs, Source
from twinsift.items import Items
from twinsift.locations import S3, destination, location
from twinsift.match.matcher import Matcher
from twinsift.result.explanation import Explanation, explain
from twinsift.result.pairs import check_number, leaked, pair_frames
from twinsift.result.summary import excerpt, headline, summarise
from twinsift.settings import Settings
from twinsift.site import listing

if TYPE_CHECKING:
    from twinsift.report import Run

__all__ = ["Explanation", "Result"]

MAX_PAIRS = 20_000_000
_READ_ONCE = ("crawl", "content", "max_pages", "allow_private")


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """What `dedupe` found."""

    table: pl.DataFrame
    """One row for each input row, in input order."""
    _owner: Ints
    _gaps: list[str]
    _items: Items
    _compared: Settings
    """What the items were compared under. `stories` adds to the settings that it is given."""
    settings: Settings
    source: Source
    reference: Source | None
    _run: Callable[[Settings], Any]

    def __repr__(self) -> str:
        return f"<twinsift.Result: {headline(self.table)}>"

    def _repr_html_(self) -> str:
        from twinsift.report import glance

        return glance(self._for_report())

    @cached_property
    def kept(self) -> Any:
        """The kept rows, in the type that came in, with every column untouched."""
        return self.source.take(self.table["keep"].to_numpy())

    @cached_property
    def dropped(self) -> Any:
        """The other rows, likewise."""
        return self.source.take(~self.table["keep"].to_numpy())

    @cached_property
    def is_leaked(self) -> Flags:
        """For each row of the reference, whether it matches a row of the input."""
        self._need_reference()
        return leaked(Matcher(self._items, self._compared))

    @cached_property
    def leaked(self) -> Any:
        """The rows of the reference that match a row of the input, in the type that came in."""
        return self._need_reference().take(self.is_leaked)

    @cached_property
    def pages(self) -> pl.DataFrame:
        """The table, with what each web page says of itself and whether its group needs action."""
        if self._items.page is None:
            raise SettingError(
                "The input has no web pages to list. Give HTML, a sitemap or --crawl URL, or use "
                "the table."
            )
        return listing(self._items, self.table, self._owner)

    def summary(self) -> str:
        """How many were kept, the largest groups, and what was not compared and why."""
        unread = [part for table in self.source.tables for part in table.passed_over]
        gaps = [f"Not read, for it has no column of texts: {part}." for part in unread]
        return summarise([self.table], partial(excerpt, self._items), self._gaps + gaps)

    def pairs(self) -> pl.DataFrame:
        """Every matching pair, in input order: `id_a`, `id_b`, `match`, `similarity`."""
        return pl.concat(self.iter_pairs(MAX_PAIRS), rechunk=True)

    def iter_pairs(self, limit: int | None = None) -> Iterator[pl.DataFrame]:
        """The rows of `pairs` as a stream of frames, in bounded memory."""
        check_number(self._items, self._compared, limit)
        return pair_frames(Matcher(self._items, self._compared), limit)

    def explain(self, a: Any, b: Any, *, in_reference: bool = False) -> Explanation:
        """Each rule's score for the items with these ids, and what decided.

        An id is looked for in the input and then in the reference. Where both have the id `b`, it
        is the reference's if the table says that `a` duplicates that, or with `in_reference=True`.
        """
        row, references = self._row(a, False), self._items.references
        if references and row >= references:
            fate = self.table.row(row - references, named=True)
            in_reference |= fate["in_reference"] and str(fate["duplicate_of"]) == str(b)
        return explain(self._items, self._compared, row, self._row(b, in_reference))

    def regroup(self, **settings: Any) -> Self:
        """The result under another keep rule, threshold or other setting. No file is read again."""
        changed = self.settings.update(settings)
        if changed.against is not self.settings.against:
            raise SettingError("regroup cannot change the reference set. Call dedupe again.")
        if any(table.found for table in self.source.tables):
            for name in _READ_ONCE:
                if getattr(changed, name) != getattr(self.settings, name):
                    raise SettingError(f"regroup cannot change {name} here. Call dedupe again.")
        return self._run(changed)

    def report(
        self, path: str | os.PathLike[str] | S3, template: str | os.PathLike[str] | None = None
    ) -> None:
        """Write one HTML page to explore the result in, laid out by a Jinja template if given."""
        target, own = destination(path), None if template is None else Path(template)
        files = [*self.source.files, *(self.reference.files if self.reference else ())]
        named = (own, self.settings.decisions)
        others = [location(f) for f in named if isinstance(f, str | os.PathLike | S3)]
        with Outputs([], [*files, *others], [target]) as outputs:
            outputs.write_bytes(target, self.html(own).encode())

    def html(self, template: str | os.PathLike[str] | None = None) -> str:
        """The page that `report` writes."""
        from twinsift.report import Layout, page  # Other runs need not import Jinja.

        return page(self._for_report(), Layout(None if template is None else Path(template)))

    def _for_report(self) -> Run:
        from twinsift.report import Run

        given = self._items, self._compared, self.table, self._owner, self.source, self.reference
        return Run(*given, self.summary())

    def _need_reference(self) -> Source:
        if self.reference is None:
            raise SettingError("Only a reference set can leak. Pass --against INPUT.")
        return self.reference

    def _row(self, wanted: Any, in_reference: bool) -> int:
        ids, references = self._items.id, self._items.references
        # Ids from a CSV file are strings, and 7 finds "7".
        if ids.dtype == pl.Object:
            rows = [row for row, given in enumerate(ids) if given == wanted]
        else:
            spelt = pl.Series([wanted]).cast(pl.String, strict=False)
            rows = (ids.cast(pl.String) == spelt).arg_true().to_list()
        if not rows or (in_reference and rows[0] >= references):
            raise InputError(f"No item{' of the reference' * in_reference} has the id {wanted!r}.")
        return rows[0 if in_reference else -1]

"""The outcome of a run, and its views."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from twinsift.arrays import Flags, Ints
from twinsift.errors import SettingError
from twinsift.io import Outputs, Source
from twinsift.items import Items
from twinsift.locations import S3, Location, Place, destination, location
from twinsift.match.matcher import Matcher
from twinsift.result.explanation import Explanation, explain_ids
from twinsift.result.pairs import leaked, pair_frames
from twinsift.result.summary import excerpt, headline, summarise
from twinsift.settings import Settings
from twinsift.site import listing

if TYPE_CHECKING:
    from twinsift.report import Run

__all__ = ["Explanation", "Result"]

Target = str | os.PathLike[str] | S3 | None
MAX_PAIRS, MAX_WRITTEN_PAIRS = 20_000_000, 500_000_000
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
        flags = self.is_leaked
        return self._inputs()[-1].take(flags)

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
        return summarise([self.table], partial(excerpt, self._items), self._gaps)

    def iter_table(self) -> Iterator[pl.DataFrame]:
        """The rows of `table` as a stream of frames, for a result that is too large to load."""
        yield self.table

    def pairs(self) -> pl.DataFrame:
        """Every matching pair, in input order: `id_a`, `id_b`, `match`, `similarity`."""
        return pl.concat(self.iter_pairs(MAX_PAIRS), rechunk=True)

    def iter_pairs(self, limit: int | None = None) -> Iterator[pl.DataFrame]:
        """The rows of `pairs` as a stream of frames, in bounded memory."""
        return pair_frames(Matcher(self._items, self._compared), limit)

    def explain(self, a: Any, b: Any, *, in_reference: bool = False) -> Explanation:
        """Each rule's score for the items with these ids, and what decided.

        An id is looked for in the input and then in the reference. Where both have the id `b`, it
        is the reference's if the table says that `a` duplicates that, or with `in_reference=True`.
        """

        def fate(row: int) -> dict[str, Any]:
            return self.table.row(row - self._items.references, named=True)

        return explain_ids(self._items, self._compared, fate, (a, b), in_reference)

    def regroup(self, **settings: Any) -> Self:
        """The result under another keep rule, threshold or other setting. No file is read again."""
        changed = self.settings.update(settings)
        if changed.against is not self.settings.against:
            raise SettingError("regroup cannot change the reference set. Call dedupe again.")
        if any(table.found for table in getattr(self._inputs()[0], "tables", ())):
            for name in _READ_ONCE:
                if getattr(changed, name) != getattr(self.settings, name):
                    raise SettingError(f"regroup cannot change {name} here. Call dedupe again.")
        return self._run(changed)

    def write(self, output: Target = None, *, table: Target = None, pairs: Target = None) -> None:
        """Write the kept rows, to a file or a folder, and the other views, as the command does."""
        named = {"output": output, "table": table, "pairs": pairs}
        paths = {name: destination(path) for name, path in named.items() if path is not None}
        kept = output if isinstance(output, str) else paths.get("output")
        files = self._inputs()[0].files
        with Outputs([*paths.values()], self._files(), kept=kept, kept_from=files) as outputs:
            self.write_into(outputs, paths)

    def write_into(self, outputs: Outputs, paths: Mapping[str, Place]) -> None:
        """Write the views that the command's flags of these names stand for."""
        with self._writing():
            if "pairs" in paths:
                outputs.write(paths["pairs"], self.iter_pairs(MAX_WRITTEN_PAIRS))
            if "leaked" in paths:
                self._write_leaked(outputs, paths["leaked"])
            if "pages" in paths:
                outputs.write(paths["pages"], self.pages)
            if "output" in paths:
                self._write_kept(outputs, paths["output"])
            if "table" in paths:
                outputs.write(paths["table"], self.iter_table())

    def report(
        self, path: str | os.PathLike[str] | S3, template: str | os.PathLike[str] | None = None
    ) -> None:
        """Write one HTML page to explore the result in, laid out by a Jinja template if given."""
        target, own = destination(path), None if template is None else Path(template)
        with Outputs([], self._files(own), [target]) as outputs:
            outputs.write_bytes(target, self.html(own).encode())

    def html(self, template: str | os.PathLike[str] | None = None) -> str:
        """The page that `report` writes."""
        from twinsift.report import Layout, page  # Other runs need not import Jinja.

        return page(self._for_report(), Layout(None if template is None else Path(template)))

    def _for_report(self) -> Run:
        from twinsift.report import Run

        given = self._items, self._compared, self.table, self._owner, self.source, self.reference
        return Run(*given, self.summary())

    def _inputs(self) -> Sequence[Source]:
        """The input, and the reference set if there is one."""
        return [self.source] if self.reference is None else [self.source, self.reference]

    def _files(self, *others: Any) -> list[Location]:
        """What was read, and so may not be written."""
        named = (*others, self.settings.decisions)
        paths = [location(each) for each in named if isinstance(each, str | os.PathLike | S3)]
        return [*(file for side in self._inputs() for file in side.files), *paths]

    def _need_reference(self) -> None:
        if self.settings.against is None:
            raise SettingError("Only a reference set can leak. Pass --against INPUT.")

    def _writing(self) -> AbstractContextManager[None]:
        return nullcontext()

    def _write_kept(self, outputs: Outputs, path: Place) -> None:
        outputs.write_rows(path, self.source, self.table["keep"].to_numpy())

    def _write_leaked(self, outputs: Outputs, path: Place) -> None:
        flags = self.is_leaked
        outputs.write_rows(path, self._inputs()[-1], flags)

"""Any input as one thing that gives items to the rules and rows back to the user."""

from __future__ import annotations

import dataclasses
import difflib
import shlex
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from twinsift.errors import InputError
from twinsift.io.cells import as_label, as_text, stack, typed
from twinsift.io.dates import as_times
from twinsift.io.frames import Take
from twinsift.io.pages import with_pages
from twinsift.io.pictures import as_pictures
from twinsift.io.ranks import as_ranks
from twinsift.io.staging import Staging
from twinsift.io.table import BODIES, CellError, Mask, Table, fold, quoted
from twinsift.io.vectors import as_vectors, matrix_as_vectors
from twinsift.io.web.page import frame_of
from twinsift.items import Items
from twinsift.locations import Place
from twinsift.settings import Settings

_USUAL = {"id": "id", "text": "text", "title": "title", "url": "url", "time": "published"}
_COLUMNS = (*_USUAL, "image", "source", "html")
_CONTENT = ("text", "title", "url")
_ALSO_CALLED = {
    "--text": (*BODIES, "sentence", "headline", "comment"),
    "--title": ("headline", "subject", "name"),
    "--url": ("link",),
    "--image": ("img", "picture", "photo", "thumbnail", "image_path", "path", "file"),
    "--vectors": ("embedding", "vector"),
    "--time": ("date", "time", "timestamp", "created"),
}
_ID_MEND = "Give each row its own id, name another column with --id, or remove this one."


class Whole(NamedTuple):
    """A column in which the meaning of a cell may depend on all the others."""

    name: str
    flag: str
    convert: Callable[[pl.Series], pl.Series]


@dataclass(frozen=True)
class Source:
    """The rows of one input, which may span several files."""

    name: str
    files: tuple[Place, ...]
    tables: Sequence[Table]
    text_column: str
    reference: bool = False
    own_take: Take | None = None
    staging: Staging = dataclasses.field(default_factory=Staging, repr=False)
    part: bool = False
    """Whether the input has other rows, which may have a column that these lack."""
    _views: dict[Hashable, Source] = dataclasses.field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return sum(table.height for table in self.tables)

    def items(self, settings: Settings, *, numbered: bool = False) -> Items:
        """The fields that these settings read. If `numbered`, the ids are the row numbers."""
        return self.items_of(self.view(settings), settings, numbered=numbered)

    def items_of(self, view: Source, settings: Settings, *, numbered: bool = False) -> Items:
        """Likewise, given the `view`."""
        # The view of pages has every column that is named, so it would hide a misspelling.
        has_pages = any(table.pages is not None for table in view.tables)
        for role in () if self.reference else ("html", "source", "time", "title", "url"):
            name = getattr(settings, role)
            if name and (
                fold(name) != _USUAL.get(role, role) if has_pages else role not in _CONTENT
            ):
                self._require(name, f"--{role} {{}}")
        return view._items(settings, numbered)

    def view(self, settings: Settings) -> Source:
        """The same rows, with what their web pages say as columns. No page is read twice."""
        key = (settings.content, settings.allow_private, *(getattr(settings, c) for c in _COLUMNS))
        if key not in self._views:
            tables = [with_pages(table, settings) for table in self.tables]
            self._views[key] = replace(self, tables=tables)
        return self._views[key]

    def _items(self, settings: Settings, numbered: bool) -> Items:
        fields: dict[str, Any] = self.fields(settings)
        if "semantic" in settings.match and not isinstance(settings.vectors, str | None):
            fields["vectors"] = self._matrix(settings)
        fields |= {field: self.read(*whole) for field, whole in self.wholes(settings).items()}
        name = None if numbered else self.id_column(settings)
        fields["id"] = self.read(name, "--id {}", self._ids) if name else self._row_numbers()
        named: dict[str, Any] = {field: cells.alias(field) for field, cells in fields.items()}
        return Items(references=0, memo={}, **named)

    def fields(self, settings: Settings) -> dict[str, pl.Series]:
        """The fields that each row has by itself."""
        names = {field: settings.column(field) for field in _USUAL}
        fields = self._content(settings, names)
        if "image" in settings.match:
            optional = self.reference and len(settings.match) > 1
            fields["image"] = self._pictures(settings.column("image"), optional)
        if any(table.pages is not None for table in self.tables):
            fields["page"] = pl.concat(map(_pages, self.tables))
        return fields

    def wholes(self, settings: Settings) -> dict[str, Whole]:
        """The other fields, but for the id."""
        wholes, site = {}, settings.column("source")
        if "semantic" in settings.match and isinstance(settings.vectors, str):
            wholes["vectors"] = Whole(settings.vectors, "--vectors {}", as_vectors)
        if settings.boilerplate and any(table.find(site) for table in self.tables):
            wholes["source"] = Whole(site, "--source {}", as_label)
        if settings.window:
            wholes["time"] = Whole(settings.column("time"), "--time {}", as_times)
        if settings.within:
            wholes["within"] = Whole(settings.within, "--within {}", as_label)
        if settings.rank_column and not self.reference:
            flag = f"--keep {settings.keep_rule[:4]}{{}}"
            wholes["rank"] = Whole(settings.rank_column, flag, as_ranks)
        return wholes

    def id_column(self, settings: Settings) -> str | None:
        """None if the ids are the row numbers."""
        # Plain strings can be the reference for a table whose id column has a name of its own.
        if settings.id and not (self.reference and all(table.bare for table in self.tables)):
            return settings.id
        return "id" if any(table.find("id") for table in self.tables) else None

    def column(self, name: str) -> pl.Series | None:
        """A column of all tables, as it was given. None if no table has it."""
        found = [(table, table.get(name)) for table in self.tables]
        if all(cells is None for _, cells in found):
            return None
        return stack([_gap(table.height) if cells is None else cells for table, cells in found])

    def take(self, mask: Mask) -> Any:
        """The chosen rows, in the type that came in. Files give a polars frame."""
        if self.own_take:
            return self.own_take(mask)
        return pl.DataFrame([typed(column) for column in self.rows(mask)])

    def split(self, mask: Mask) -> Iterator[tuple[Table, Mask]]:
        """Each table, with its part of the mask."""
        ends = np.cumsum([table.height for table in self.tables])
        return zip(self.tables, np.split(mask, ends[:-1]), strict=True)

    def rows(self, mask: Mask) -> pl.DataFrame:
        """The chosen rows of all tables. Names that differ only in case make one column."""
        frames = [table.rows(part) for table, part in self.split(mask)]
        if len(frames) == 1:
            return frames[0]
        spelling: dict[str, str] = {}
        for at, frame in enumerate(frames):
            if len(set(map(fold, frame.columns))) == frame.width:
                frames[at] = frame.rename(
                    {n: spelling.setdefault(fold(n), n) for n in frame.schema}
                )
        names = dict.fromkeys(name for frame in frames for name in frame.schema)
        return pl.DataFrame(
            {
                name: stack([f[name] if name in f.schema else _gap(f.height) for f in frames])
                for name in names
            }
        )

    def _content(self, settings: Settings, names: dict[str, str]) -> dict[str, pl.Series]:
        """Text, title and URL. Every file must have what the rules read."""
        own = [field for field in ("title", "url") if field in settings.match]
        # These read texts where there are some, to tell a logo or to check for conflicts.
        optional = {"image", *(["semantic"] if settings.vectors is not None else [])}
        text_rule = bool(settings.match.keys() - {*own, *optional})
        wanted = text_rule or settings.keep_rule == "longest" or optional & settings.match.keys()
        read = {*own, *(("text", "title") if wanted else ())}
        if fold(names["text"]) == fold(names["title"]) and read >= {"text", "title"}:
            read.remove("text" if "title" in own else "title")  # One column is read once.
        for field in _CONTENT:
            explicit = getattr(settings, field) and (field in read or not self.reference)
            if explicit and not all(table.bare for table in self.tables):
                self._require(names[field], f"--{field} {{}}")
        parts: list[dict[str, pl.Series]] = []
        for table in self.tables:
            if table.bare:
                serves = {"text"} if text_rule else read - ({"title"} - {*own})
                serves = set() if [*settings.match] == ["image"] else serves
                found = dict.fromkeys(serves, table.get("text"))
            else:
                found = {field: table.get(names[field]) for field in read}
            part = {field: as_text(cells) for field, cells in found.items() if cells is not None}
            lacking = [field for field in own if field not in part]
            if text_rule and not part.keys() & {"text", "title"}:
                lacking.insert(0, "text")
            # Titles alone would pass for duplicates if the bodies went unread under another name.
            unread = any(table.find(name) for name in BODIES) and not settings.text
            if text_rule and "text" not in part and unread:
                lacking.insert(0, "text")
            if lacking and (table.names or table.height):
                raise _no_column(table, names[lacking[0]], f"--{lacking[0]} {{}}")
            parts.append(part | dict.fromkeys(lacking, _gap(0)))
        return {
            field: stack(
                [
                    part[field] if field in part else _gap(table.height)
                    for table, part in zip(self.tables, parts, strict=True)
                ]
            )
            for field in _CONTENT
            if any(field in part for part in parts)
        }

    def _pictures(self, name: str, optional: bool) -> pl.Series:
        """Plain values stand for pictures. Each file has its own folder for relative paths."""
        parts = [as_pictures(_gap(0), None)]
        for table in self.tables:
            cells = table.get("text" if table.bare else "image" if table.pictures else name)
            if optional and (cells is None or (table.bare and not table.pictures)):
                cells = _gap(table.height)
            if cells is None and (table.names or table.height):
                raise _no_column(table, name, "--image {}")
            if cells is not None:
                cells = cells if table.found else self.staging.pictures(cells, table.folder)
                folder = table.folder if isinstance(table.folder, Path) else None
                parts.append(as_pictures(cells, folder, table.found))
        return pl.concat(parts)

    def _matrix(self, settings: Settings) -> pl.Series:
        if settings.against is not None:
            raise InputError(
                "An array of vectors has no rows for the reference set. Put the vectors in a "
                "column of both tables, and pass its name as vectors."
            )
        return matrix_as_vectors(settings.vectors, len(self))

    def _require(self, name: str, flag: str) -> None:
        headed = [table for table in self.tables if table.names or table.height]
        if headed and not self.part and not any(table.find(name) for table in headed):
            raise _no_column(headed[0], name, flag)

    def read(self, name: str, flag: str, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
        """A column of all tables, converted as a whole."""
        self._require(name, flag)
        column = self.column(name)
        try:
            return convert(_gap(0) if column is None else column)
        except CellError as fault:
            raise self.fault(name, fault) from None

    def fault(self, name: str, fault: CellError) -> InputError:
        """The fault of a cell in this column, with its file and row."""
        return InputError(f"{self._where(fault.row)}, column {quoted([name])}: {fault}")

    def repeated(self, value: Any, first: int, row: int) -> CellError:
        """The fault of an id that two rows have."""
        return CellError(
            row, f"the id {quoted([value])} is also on {self._where(first)}. {_ID_MEND}"
        )

    def _where(self, row: int) -> str:
        for table in self.tables:
            if row < table.height:
                break
            row -= table.height
        return f"{table.name} row {row} (counting from 0)"

    def _row_numbers(self) -> pl.Series:
        return pl.int_range(len(self), dtype=pl.Int64, eager=True)

    def _ids(self, ids: pl.Series) -> pl.Series:
        if (rows := first_repeat(id_keys(ids))) is not None:
            raise self.repeated(ids.slice(rows[1], 1).to_list()[0], *rows)
        return ids


def id_keys(ids: pl.Series) -> pl.Series:
    """Values that are equal where the ids are. None of those may be missing."""
    missing = ids.is_null()
    if ids.dtype == pl.String:
        missing |= ids == ""
    elif ids.dtype.is_float():
        missing |= ids.is_nan()
    if missing.any():
        raise CellError(missing.arg_true()[0], f"the id is missing. {_ID_MEND}")
    return pl.Series(list(map(ascii, ids.to_list()))) if ids.dtype == pl.Object else ids


def first_repeat(keys: pl.Series) -> tuple[int, int] | None:
    """The first row whose key an earlier one has, after that earlier one."""
    if keys.n_unique() == len(keys):
        return None
    row = (~keys.is_first_distinct()).arg_true()[0]
    return keys.head(row + 1).is_duplicated().arg_true()[0], row


def _gap(height: int) -> pl.Series:
    return pl.Series(dtype=pl.String).clear(height)


def _pages(table: Table) -> pl.Series:
    pages = frame_of([]) if table.pages is None else table.pages
    facts = pages.drop("text", "image", "published").with_columns(headline="title").to_struct()
    return facts.clear(table.height) if table.pages is None else facts


def _no_column(table: Table, name: str, flag: str) -> InputError:
    if table.bare:
        return InputError(
            f"{table.name} is plain texts, with no column {quoted([name])}. Pass a table."
        )
    hints = [name, *_ALSO_CALLED.get(flag.split()[0], ())]
    folded = {fold(column): column for column in table.names}
    close = [c for hint in hints for c in difflib.get_close_matches(fold(hint), folded, 1, 0.75)]
    guess = shlex.quote(folded[close[0]].strip()) if close else "COLUMN"
    return InputError(
        f"{table.name} has no column {quoted([name])}; it has {quoted(table.names) or 'none'}. "
        f"Pass {flag.format(guess)}."
    )

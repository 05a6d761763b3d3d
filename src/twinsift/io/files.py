"""Paths to tables."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import polars as pl

from twinsift.errors import InputError
from twinsift.io.cells import as_text, column_of
from twinsift.io.delimited import read_delimited
from twinsift.io.excel import read_workbook
from twinsift.io.formats import (
    STANDARD_STREAM,
    format_of,
    known_format,
    name_of,
    read_bytes,
    read_utf8,
    web_format_of,
)
from twinsift.io.lines import line_tables
from twinsift.io.parquet import read_parquet
from twinsift.io.paths import expand
from twinsift.io.pictures import is_picture
from twinsift.io.records import read_json
from twinsift.io.table import Origin, Table, fold
from twinsift.io.web.xml import FEED_ROOTS, root_of
from twinsift.settings import Settings

_SITE_SUFFIXES = (".css", ".js")
_ADDRESS = re.compile(r"(?i)[?=]|^[^.]*$|\.(?:php|aspx?|jsp|cfm|shtml|\d[^.]*|[^.]*-[^.]*)$")
_HTML_START = re.compile(
    rb"(?is)(?:\xef\xbb\xbf)?(?:\s|<\?xml[^>]*>|<!--(?:(?!-->).)*-->)*"
    rb"<(?:!doctype\s+html|html|head)\b"
)
_Reader = Callable[[Path, Path, Sequence[Path], Settings], Table]


def read_paths(paths: Sequence[Path], settings: Settings) -> tuple[list[Table], list[Path]]:
    """The tables in these files, folders and globs, and the files that were read."""
    if read_all := _reader_of_expanded(paths):
        shared = Path(os.path.commonpath([path.absolute().parent for path in paths]))
        files = list(dict.fromkeys(path.absolute() for path in paths))
        return [read_all(shared, shared, files, settings)], files
    tables, read = [], []
    for nth, path in enumerate(paths):
        root, files = expand(path)
        read += files
        if read_all := reader_of(path, root, files, settings):
            tables.append(read_all(path, root or files[0].parent, files, settings))
        else:
            tables += [
                replace(table, origin=Origin(nth, root or file.parent, file))
                for file in files
                for table in read_file(file, settings)
            ]
    return tables, read


def _reader_of_expanded(paths: Sequence[Path]) -> _Reader | None:
    """The shell may have expanded a glob of pictures or pages."""
    for fits, read_all in ((is_picture, _list_pictures), (_is_page, _read_pages)):
        if len(paths) > 1 and all(fits(path) and path.is_file() for path in paths):
            return read_all
    return None


def reader_of(
    path: Path, root: Path | None, files: Sequence[Path], settings: Settings
) -> _Reader | None:
    """What makes one table of a path's pages, pictures or documents. None if it holds tables."""
    picture = next(filter(is_picture, files), None)
    if _holds_pages(files) and not (picture and [*settings.match] == ["image"]):
        return _read_pages
    # Pictures lie among labels and captions, and a stray one does not make texts pictures.
    if picture and ("image" in settings.match or all(map(is_picture, files))):
        return _list_pictures
    if picture:
        raise InputError(
            f"{path} holds pictures ({picture.name}) and other files. Pass --match image for "
            "the pictures, or pick the others with a glob in quotes."
        )
    documents = [] if root is None else [file for file in files if not _is_table(file)]
    if root is None or not documents:
        return None
    if len(documents) == len(files):
        return _read_documents
    raise _mixed(path, root, "tables", next(filter(_is_table, files)), documents[0])


def _mixed(path: Path, root: Path, kind: str, one: Path, other: Path) -> InputError:
    return InputError(
        f"{path} holds both {kind} ({one.name}) and other files ({other.name}). "
        f'Pick one kind with a glob in quotes, such as "{root / "**" / "*"}{one.suffix}".'
    )


def _is_page(file: Path) -> bool:
    """A mirror names its files after their addresses, so those are told by their first bytes."""
    if web_format_of(file) == "html":
        return True
    if file == STANDARD_STREAM or not _ADDRESS.search(file.name):
        return False
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as stream:
                return bool(_HTML_START.match(stream.read(1024)))
    return False


def _holds_pages(files: Sequence[Path]) -> bool:
    """Among documents without an extension, a stray one in HTML is a document too."""
    return "html" in map(web_format_of, files) or 2 * sum(map(_is_page, files)) > len(files)


def may_be_feed(file: Path) -> bool:
    """Whether only its content tells."""
    suffixes = {*map(str.lower, file.suffixes)}
    return web_format_of(file) == "feed" and bool({".xml", ".rdf"} & suffixes)


def _is_table(file: Path) -> bool:
    if may_be_feed(file):
        return root_of(read_bytes(file)) in FEED_ROOTS  # Other XML is a document.
    return bool(web_format_of(file)) or format_of(file) not in (None, "txt")


def _read_pages(path: Path, root: Path, files: Sequence[Path], settings: Settings) -> Table:
    """A saved site's other files are passed over, but a stray page does not make data a site."""
    from twinsift.io.web.saved import pages_in_files

    pages = list(filter(_is_page, files))
    data = [
        file
        for file in files
        if (format_of(file) not in (None, "json") and file.name != "robots.txt")
        or web_format_of(file) == "warc"
    ]
    is_site = any(file.suffix in _SITE_SUFFIXES or file.name == "index.html" for file in files)
    if len(data) > len(pages) and not is_site:
        raise _mixed(path, root, "pages", pages[0], data[0])
    table = pages_in_files(str(path), _ids(root, pages).to_list(), pages, settings)
    others = len(files) - len(pages)
    return replace(
        table, remarks=[f"Files in {path} that are not pages: {others:,}."] * bool(others)
    )


def read_file(path: Path, settings: Settings) -> list[Table]:
    """The tables in one file."""
    return [replace(table, folder=path.parent) for table in _read_file(path, settings)]


def wanted_columns(settings: Settings) -> list[str]:
    """The folded names that tell a header, most telling first."""
    columns = [settings.column("text"), settings.column("title"), settings.column("url")]
    columns += [settings.column("html")]
    columns += [settings.column("image")] if "image" in settings.match else []
    columns += [settings.vectors] if isinstance(settings.vectors, str) else []
    return [fold(column) for column in (*columns, settings.column("id"))]


def _read_file(path: Path, settings: Settings) -> list[Table]:
    if kind := web_format_of(path):
        from twinsift.io.web.saved import feed_in_file, pages_in_archive

        return [(pages_in_archive if kind == "warc" else feed_in_file)(path, settings)]
    name, kind = name_of(path), known_format(path, also=("html", "warc", "rss", "atom", "xml"))
    wanted = wanted_columns(settings)
    if kind == "parquet":
        return [read_parquet(path)]
    if kind == "xlsx":
        return read_workbook(path, wanted)
    remarks: list[str] = []
    data = read_utf8(path, remarks)
    if kind == "txt":
        (table,) = line_tables(name, [data])
    elif kind in ("csv", "tsv"):
        table = read_delimited(name, data, "," if kind == "csv" else "\t", wanted)
    else:
        table = read_json(name, data, _rereader(path, data), wanted, settings.column("id"))
    return [replace(table, remarks=remarks)]


def _read_documents(path: Path, root: Path, files: Sequence[Path], _: Settings) -> Table:
    texts = pl.Series([read_utf8(file) for file in files], dtype=pl.Binary).cast(pl.String)
    return Table.of(str(path), pl.DataFrame({"id": _ids(root, files), "text": texts}), bare=True)


def _list_pictures(path: Path, root: Path, files: Sequence[Path], settings: Settings) -> Table:
    if "image" not in settings.match:
        raise InputError(f"{path} holds pictures, which have no text. Pass --match image.")
    pictures = list(filter(is_picture, files))
    names = column_of([str(file) for file in pictures])
    table = Table.of(str(path), pl.DataFrame({"id": _ids(root, pictures), "image": names}))
    return replace(table, pictures=True)


def _ids(root: Path, files: Sequence[Path]) -> pl.Series:
    return as_text(column_of([file.relative_to(root).as_posix() for file in files]))


def _rereader(path: Path, data: bytes) -> Callable[[], bytes]:
    """A way to get `data` again, which holds it only if it came from a pipe."""
    if path == STANDARD_STREAM or not path.is_file():
        return lambda: data
    absolute, size, checksum = path.absolute(), len(data), zlib.crc32(data)

    def again() -> bytes:
        # Lines appended since the first reading do no harm.
        fresh = read_utf8(absolute)[:size]
        if zlib.crc32(fresh) != checksum:
            raise InputError(f"{path} changed after it was read. Run again on a copy.")
        return fresh

    return again

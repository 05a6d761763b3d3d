"""Paths to tables."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from twinsift.errors import InputError
from twinsift.io.cells import as_text, column_of
from twinsift.io.delimited import read_delimited
from twinsift.io.excel import read_workbook
from twinsift.io.formats import STANDARD_STREAM, format_of, known_format, name_of, read_utf8
from twinsift.io.paths import expand
from twinsift.io.pictures import is_picture
from twinsift.io.records import read_json
from twinsift.io.table import Table, fold
from twinsift.settings import Settings


def read_paths(paths: Sequence[Path], settings: Settings) -> tuple[list[Table], list[Path]]:
    """The tables in these files, folders and globs, and the files that were read."""
    tables, read = [], []
    loose = len(paths) > 1 and all(is_picture(path) and path.is_file() for path in paths)
    if loose:  # The shell has expanded a glob.
        shared = Path(os.path.commonpath([path.absolute().parent for path in paths]))
        files = list(dict.fromkeys(path.absolute() for path in paths))
        return [_list_pictures(shared, shared, files, settings)], files
    for path in paths:
        root, files = expand(path)
        read += files
        documents = [file for file in files if format_of(file) in (None, "txt")]
        # Pictures lie among labels and captions, and a stray one does not make texts pictures.
        if any(map(is_picture, files)) and (
            "image" in settings.match or all(map(is_picture, files))
        ):
            tables.append(_list_pictures(path, root or path.parent, files, settings))
        elif picture := next(filter(is_picture, files), None):
            raise InputError(
                f"{path} holds pictures ({picture.name}) and other files. Pass --match image for "
                "the pictures, or pick the others with a glob in quotes."
            )
        elif root is None or not documents:
            for file in files:
                tables += [
                    replace(table, folder=file.parent) for table in _read_file(file, settings)
                ]
        elif len(documents) == len(files):
            tables.append(_read_documents(path, root, files))
        else:
            shard = next(file for file in files if format_of(file) not in (None, "txt"))
            raise InputError(
                f"{path} holds both tables ({shard.name}) and other files ({documents[0].name}). "
                f'Pick one kind with a glob in quotes, such as "{root / "**" / "*"}{shard.suffix}".'
            )
    return tables, read


def _read_file(path: Path, settings: Settings) -> list[Table]:
    name, kind = name_of(path), known_format(path)
    columns = [settings.text or "text", settings.title or "title", settings.url or "url"]
    columns += [settings.image or "image"] if "image" in settings.match else []
    columns += [settings.vectors] if isinstance(settings.vectors, str) else []
    wanted = [fold(column) for column in (*columns, settings.id or "id")]
    if kind == "parquet":
        return [Table.of(name, _read_parquet(path))]
    if kind == "xlsx":
        return read_workbook(path, wanted)
    data = read_utf8(path)
    if kind == "txt":
        return [Table.of(name, _read_lines(data), bare=True)]
    if kind in ("csv", "tsv"):
        return [read_delimited(name, data, "," if kind == "csv" else "\t", wanted)]
    return [read_json(name, data, _rereader(path, data), wanted, settings.id or "id")]


def _read_parquet(path: Path) -> pl.DataFrame:
    try:
        with path.open("rb") as stream:
            return pl.read_parquet(stream)
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as fault:
        reason = str(fault).partition("\n")[0]
        raise InputError(f"Cannot read {path} as Parquet ({reason}). Get a whole copy.") from None


def _read_lines(data: bytes) -> pl.DataFrame:
    """One row a line, blank ones too, so that ids are line numbers. Blank last lines are none."""
    if b"\r" in data:
        data = re.sub(rb"\r*\n|\r", b"\n", data)
    lines = pl.read_lines(data, name="text") if data else pl.DataFrame(schema={"text": pl.String})
    filled = (lines["text"] != "").arg_true()
    return lines.head(filled[-1] + 1 if len(filled) else 0)


def _read_documents(path: Path, root: Path, files: Sequence[Path]) -> Table:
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

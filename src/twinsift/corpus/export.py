"""A range of a store's days as one matrix, with its dictionary and ids."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from twinsift.corpus.adding import read_ids
from twinsift.corpus.dictionary import Dictionary
from twinsift.corpus.matrices import Matrix
from twinsift.corpus.store import DATA, IDS, MATRIX, UNDATED, Manifest, Store
from twinsift.errors import InputError, SettingError
from twinsift.io import Outputs
from twinsift.locations import S3, Place, destination

# gensim and SciPy decompress only a name that ends in ".gz", in lower case.
_ENDING = re.compile(r"\.(?i:mm|mtx)(\.gz)?$")


@dataclass(frozen=True)
class Exported:
    """What `Corpus.export` wrote."""

    matrix: str
    dictionary: str
    ids: str
    articles: int
    words: int


def export(store: Store, path: str | os.PathLike[str] | S3, first: Any, last: Any) -> Exported:
    first, last, name = _day(first, "first"), _day(last, "last"), str(destination(path))
    if not _ENDING.search(name):
        raise InputError(f"{name} is no name for a Matrix Market file. End it in .mm or .mm.gz.")
    names = [name, _ENDING.sub(".dictionary.txt", name), _ENDING.sub(IDS, name)]
    matrix, words, ids = map(destination, names)
    if _is_inside(matrix, store.shelf.place / DATA):
        raise InputError(f"{name} is among the store's own files. Write to another place.")
    with Outputs([ids], [], [matrix, words]) as outputs, TemporaryDirectory() as scratch:
        copies = _Copies(store, Path(scratch), first, last)
        dictionary, days = store.consistently(copies.update)
        rows, entries = (sum(getattr(day.size, n) for day in days) for n in ("rows", "entries"))
        with outputs.open(matrix) as stream:
            stream.write(Matrix(rows, len(dictionary.words), entries).header())
            above = 0
            for day in days:
                stream.write(day.size._replace(lines=day.lines.read_bytes()).below(above))
                above += day.size.rows
        outputs.write_bytes(words, dictionary.content())
        outputs.write(ids, [day.ids for day in days])
    return Exported(name, str(words), str(ids), rows, len(dictionary.words))


@dataclass(frozen=True)
class _Day:
    size: Matrix
    lines: Path
    ids: pl.DataFrame


class _Copies:
    """A reader that a writer overtakes reads only the changed days again, and so catches up."""

    def __init__(self, store: Store, folder: Path, first: str | None, last: str | None) -> None:
        self._store, self._folder, self._first, self._last = store, folder, first, last
        self._copied: dict[str, _Day] = {}

    def update(self, manifest: Manifest) -> tuple[Dictionary, list[_Day]]:
        days = sorted(self._store.filled(manifest).days)
        dated = [day for day in days if day != UNDATED]
        if self._first or self._last:
            days = [day for day in dated if (self._first or day) <= day <= (self._last or day)]
        if not days:
            has = f"the days {dated[0]} to {dated[-1]}" if dated else "only undated ones"
            raise InputError(
                f"The store {self._store.shelf} has no articles in that range, but {has}. "
                "Change --from and --to, or leave both out."
            )
        dictionary = self._store.parsed(manifest.dictionary, Dictionary.parse)
        for day in reversed(days):  # The latest are the likeliest to be superseded.
            if (stem := manifest.days[day]) not in self._copied:
                self._copied[stem] = self._copy(day, stem)
        return dictionary, [self._copied[manifest.days[day]] for day in days]

    def _copy(self, day: str, stem: str) -> _Day:
        matrix = self._store.parsed(stem + MATRIX, Matrix.parse)
        ids = self._store.parsed(stem + IDS, read_ids)
        lines = self._folder / Path(stem).name
        lines.write_bytes(matrix.lines)
        dated = pl.lit(None if day == UNDATED else day, pl.String)
        return _Day(matrix._replace(lines=b""), lines, ids.select("id", day=dated))


def _day(given: Any, which: str) -> str | None:
    if isinstance(given, datetime):
        given = (given.astimezone(UTC) if given.tzinfo else given).date()
    try:
        return None if given is None else date.fromisoformat(str(given)).isoformat()
    except ValueError:
        raise SettingError(
            f"The {which} day must be a date such as 2024-01-31, not {given!r}."
        ) from None


def _is_inside(file: Place, folder: Place) -> bool:
    if isinstance(file, Path) and isinstance(folder, Path):
        file, folder = (Path(os.path.realpath(path.expanduser())) for path in (file, folder))
    return file.parent == folder

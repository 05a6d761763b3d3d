"""The SQLite file of an index. It holds what users gave and what was decided, and no hashes."""

from __future__ import annotations

import json
import secrets
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from twinsift.arrays import Flags
from twinsift.errors import Error, InputError
from twinsift.live.rows import PICTURE, SCHEMA, filled

FORMAT = 1
_APPLICATION = int.from_bytes(b"twsf", "big")
_WAIT_SECONDS = 30
_BYTES_A_PART, _ROWS_A_PART = 8_000_000, 50_000
_ROWS_A_STATEMENT = (32, 1)  # Many at once are quicker, and few sizes stay prepared.
_TABLES = f"""
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE items (
    seq INTEGER PRIMARY KEY, owner INTEGER, grp INTEGER NOT NULL, rule INTEGER, similarity REAL,
    note TEXT, arrived INTEGER NOT NULL, seen INTEGER, published INTEGER, is_int INTEGER NOT NULL,
    id TEXT NOT NULL UNIQUE, source TEXT, within TEXT, rank TEXT, url TEXT, image TEXT,
    failure TEXT, headline TEXT, title TEXT, text TEXT, vector BLOB, extra TEXT, picture BLOB
);
CREATE INDEX members ON items (owner, rule) WHERE owner IS NOT NULL;
CREATE INDEX heirs ON items (grp) WHERE owner IS NULL AND grp != seq;
CREATE TABLE merged_groups (old INTEGER PRIMARY KEY, new INTEGER NOT NULL);
CREATE INDEX merged_into ON merged_groups (new);
CREATE TABLE marks (a TEXT, b TEXT, PRIMARY KEY (a, b)) WITHOUT ROWID;
CREATE TABLE events (last INTEGER PRIMARY KEY, columns TEXT NOT NULL)
"""
_FOR_A_WINDOW = """;
CREATE INDEX dated ON items (published) WHERE published IS NOT NULL;
CREATE INDEX undated ON items (arrived) WHERE published IS NULL
"""
LISTED = "(SELECT value FROM json_each(?))"
"""Stands for a list that is bound as `listed(values)`."""


class StoreError(Error):
    """The index's file cannot be used just now. Nothing of the call was stored."""


def listed(values: Any) -> str:
    values = values.tolist() if hasattr(values, "tolist") else [*values]
    if "\\u0000" in (text := json.dumps(values)):  # SQLite may end a string there. No id has one.
        return json.dumps([value for value in values if "\0" not in str(value)])
    return text


class Store:
    """One thread at a time may use it, inside `transaction`."""

    def __init__(self, path: Path) -> None:
        self.path, self._version = path, None
        with self._faults():
            self._database = sqlite3.connect(
                path, _WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                self._check()
                self._start_log()
                # The log is flushed at every commit, so that one survives a power cut.
                self.run("PRAGMA synchronous = FULL")
                self.run("PRAGMA fullfsync = ON")  # On macOS, a plain fsync stops at the drive.
                self.run(f"PRAGMA journal_size_limit = {2**26}")
                self.run("PRAGMA cache_size = -32000")
            except BaseException:
                self._database.close()
                raise

    def _start_log(self) -> None:
        """SQLite does not wait for this lock, which two that make one file at once both want."""
        deadline = time.monotonic() + _WAIT_SECONDS
        while True:
            try:
                self.run("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as fault:
                busy = fault.sqlite_errorcode & 255 == sqlite3.SQLITE_BUSY
                if not busy or time.monotonic() > deadline:
                    raise
            time.sleep(0.01)

    def _check(self) -> None:
        owner, version, tables = self.run(
            "SELECT *, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and owner != _APPLICATION:
            raise InputError(
                f"{self.path} is a database, but no twinsift index. Name another file."
            )
        if version > FORMAT:
            raise InputError(
                f"{self.path} has format {version}, and this twinsift reads up to {FORMAT}. "
                "Upgrade twinsift."
            )

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError as fault:
            if "closed" not in str(fault):
                raise
            raise StoreError(f"The index {self.path} is closed. Open it again.") from None
        except sqlite3.DatabaseError as fault:
            mends = {
                sqlite3.SQLITE_BUSY: "Another process is writing to it; try again.",
                sqlite3.SQLITE_FULL: "Nothing of this call was stored; make room and try again.",
                sqlite3.SQLITE_NOTADB: "Name another file.",
                sqlite3.SQLITE_CORRUPT: "Restore it from a copy.",
            }
            mend = mends.get(
                fault.sqlite_errorcode & 255, "Check the file, its folder and the disk."
            )
            raise StoreError(f"Cannot use the index {self.path}: {fault}. {mend}") from None

    @contextmanager
    def transaction(self, *, write: bool = False, keep: bool = True) -> Iterator[None]:
        """All of it or nothing, and without `keep` nothing. One inside another is part of that."""
        with self._faults():
            if self._database.in_transaction:
                yield
                return
            self._changes = self._database.total_changes
            self.run("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                yield
                if keep:
                    self.run("COMMIT")
            finally:
                self._database.rollback()

    @property
    def has_written(self) -> bool:
        """In this transaction."""
        return self._database.total_changes != self._changes

    def changed_elsewhere(self) -> bool:
        """Whether another connection has written since this was last asked. At first, yes."""
        before, (self._version,) = self._version, self.run("PRAGMA data_version").fetchone()
        return before != self._version

    def run(self, query: str, *values: Any) -> sqlite3.Cursor:
        return self._database.execute(query, values)

    def run_each(self, query: str, rows: Iterable[Sequence[Any]]) -> None:
        self._database.executemany(query, rows)

    def frame(self, schema: dict[str, Any], query: str, *values: Any) -> pl.DataFrame:
        return pl.DataFrame(self.run(query, *values).fetchall(), schema, orient="row")

    @property
    def is_new(self) -> bool:
        return not self.run("SELECT count(*) FROM sqlite_master").fetchone()[0]

    def create(self, *, window: bool, more: str = "") -> None:
        for statement in (_TABLES + _FOR_A_WINDOW * window + more).split(";"):
            self.run(statement)

    def get(self, key: str) -> Any:
        found = self.run("SELECT value FROM meta WHERE key = ?", key).fetchone()
        return found and json.loads(found[0])

    def put(self, key: str, value: Any) -> None:
        self.run("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, json.dumps(value))

    def rows(self, where: str, *values: Any, pictures: bool = False) -> pl.DataFrame:
        schema = SCHEMA | (PICTURE if pictures else {})
        return self.frame(schema, f"SELECT {', '.join(schema)} FROM items WHERE {where}", *values)

    def among(self, column: str, values: Any, *, pictures: bool = False) -> pl.DataFrame:
        """The rows that have one of these values."""
        return self.rows(f"{column} IN {LISTED}", listed(values), pictures=pictures)

    def scan(self, columns: Sequence[str], where: str = "true") -> Iterator[pl.DataFrame]:
        """Every such row, a part at a time, with nulls in the other columns and for empty texts."""
        schema = {name: (SCHEMA | PICTURE)[name] for name in ("seq", *columns)}
        query = (
            f"SELECT {', '.join(schema)} FROM items WHERE seq > ? AND {where} ORDER BY seq LIMIT ?"
        )
        read = self.frame if pl.Binary in schema.values() else self._joined
        with ThreadPoolExecutor(1) as reader:  # It reads a part while the caller uses the last.
            size = 64
            coming = reader.submit(read, schema, query, 0, size)
            while len(rows := coming.result()):
                fits = int(size * _BYTES_A_PART / rows.estimated_size()) + 1
                size = min(8 * size, _ROWS_A_PART, fits)
                coming = reader.submit(read, schema, query, rows["seq"].max(), size)
                yield filled(rows.to_dict(), len(rows), SCHEMA | schema)

    def _joined(self, schema: dict[str, Any], query: str, *values: Any) -> pl.DataFrame:
        """As `frame`, but in any order, and several times as fast: no cell is a Python object."""
        mark = f"\x1f{secrets.token_urlsafe(6)}"
        columns = ", ".join(f"group_concat(ifnull({name}, ''), '{mark}')" for name in schema)
        try:
            found = self.run(f"SELECT {columns} FROM ({query})", *values).fetchone()
        except sqlite3.DataError:  # Together, the texts are longer than a value may be.
            return self.frame(schema, query, *values)
        if found[0] is None:
            return pl.DataFrame(schema=schema)
        cells = pl.DataFrame([found], [*schema], orient="row").select(
            pl.all().str.split(mark).explode()
        )
        return cells.select(
            pl.when(pl.col(k) != "").then(k).cast(kind) for k, kind in schema.items()
        )

    def insert(self, rows: pl.DataFrame, wanted: Flags) -> None:
        mask = pl.Series(wanted)
        some = (column.filter(mask) for column in rows if column.null_count() < len(rows))
        given = [column for column in some if column.null_count() < len(column)]
        names, row = ", ".join(column.name for column in given), f"({', '.join('?' * len(given))})"
        cells = [*chain.from_iterable(zip(*(column.to_list() for column in given), strict=True))]
        at = 0
        for count in _ROWS_A_STATEMENT if cells else ():
            width = count * len(given)
            starts = range(at, len(cells) - width + 1, width)
            query = f"INSERT INTO items ({names}) VALUES {', '.join([row] * count)}"
            self.run_each(query, (cells[start : start + width] for start in starts))
            at += len(starts) * width

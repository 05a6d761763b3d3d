"""What the poller and the corpus writer must remember, in an SQLite file beside the index.

A write to the index's own file by a second connection would make it read all its items again.
"""

from __future__ import annotations

import sqlite3
import threading
from contextlib import closing
from pathlib import Path
from typing import Any

from twinsift.live import StoreError

# With less than EXTRA, a power cut can bring the journal back and undo the last commit.
_TABLES = """
PRAGMA synchronous = EXTRA;
PRAGMA fullfsync = ON;
CREATE TABLE IF NOT EXISTS feeds (key TEXT PRIMARY KEY, memory TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS articles (number INTEGER PRIMARY KEY AUTOINCREMENT, rows BLOB NOT NULL);
"""


class Notes:
    """Threads may share it."""

    def __init__(self, db: Path) -> None:
        self._path, self._lock = Path(f"{db}.service"), threading.Lock()

    def run(self, query: str, *values: Any) -> list[Any]:
        """One statement, which is on disk when this returns. The first makes the file."""
        try:
            with self._lock, closing(sqlite3.connect(self._path, 30, isolation_level=None)) as file:
                return file.executescript(_TABLES).execute(query, values).fetchall()
        except sqlite3.DatabaseError as fault:
            raise StoreError(f"Cannot use {self._path}: {fault}. Check it and the disk.") from None

"""Vectors kept on disk between runs."""

from __future__ import annotations

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from twinsift.encoders.model import Vectors
from twinsift.errors import InputError

_FORMAT = 1
_WAIT_SECONDS = 60
_KEYS_A_QUERY = 500
_NUMBER = np.dtype("<f4")


class Store:
    """The vectors of one model at one precision, in a file that processes may share."""

    def __init__(self, folder: Path, identity: str) -> None:
        self._path = folder / f"vectors-{_FORMAT}.sqlite"
        self._identity = identity

    def get(self, texts: Sequence[str]) -> dict[str, Vectors]:
        """The vectors that are here."""
        found = {}
        with self._open() as database:
            for start in range(0, len(texts), _KEYS_A_QUERY):
                wanted = {self._key(text): text for text in texts[start : start + _KEYS_A_QUERY]}
                marks = ",".join("?" * len(wanted))
                query = f"SELECT key, vector FROM vectors WHERE key IN ({marks})"
                for key, vector in database.execute(query, list(wanted)):
                    found[wanted[key]] = np.frombuffer(vector, _NUMBER)
        return found

    def put(self, texts: Sequence[str], vectors: Sequence[Vectors]) -> None:
        """Add these vectors in one transaction."""
        rows = [
            (self._key(text), vector.astype(_NUMBER).tobytes())
            for text, vector in zip(texts, vectors, strict=True)
        ]
        with self._open() as database:
            database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    def _key(self, text: str) -> bytes:
        return hashlib.sha256(f"{self._identity}\0{text}".encode()).digest()

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, _WAIT_SECONDS)) as database, database:
                database.execute(
                    "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"
                )
                yield database
        except (OSError, ValueError, sqlite3.Error) as fault:
            raise InputError(
                f"Cannot use the cache {self._path}: {getattr(fault, 'strerror', None) or fault}. "
                "Delete it, or pass another --cache."
            ) from None

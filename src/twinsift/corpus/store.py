"""Files that never change, and one manifest that says which of them are the store.

A writer puts its files in place, and then swaps the manifest unless another writer was quicker.
A file's name starts with the generation that it was written for. Once the manifest has reached that
generation without naming the file, no later one can name it, and anybody may delete it.
"""

from __future__ import annotations

import json
import os
import random
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

import polars as pl

from twinsift.corpus.shelves import Shelf, Version
from twinsift.errors import InputError

Answer = TypeVar("Answer")

FORMAT = 1
MANIFEST, DATA = "manifest.json", "data"
MATRIX, IDS = ".mm", ".ids.csv"
UNDATED = "undated"
_STAMPED = re.compile(rf"{DATA}/(\d{{10}})-[0-9a-f]{{12}}-[\w.+-]+")
_ATTEMPTS = 200
_FULL_SWEEP = 100  # Generations between listings of every file, which take longer as days mount.


class Overtaken(Exception):
    """Another writer has changed the store."""


class _Missing(Overtaken):
    """A file is gone. That is damage, unless the manifest has changed too."""


@dataclass(frozen=True)
class Manifest:
    generation: int = 0
    dictionary: str = ""
    days: Mapping[str, str] = field(default_factory=dict)
    """The name of each day's files, less their endings."""
    version: Version = None

    def files(self) -> set[str]:
        days = {stem + ending for stem in self.days.values() for ending in (MATRIX, IDS)}
        return days | {self.dictionary} if self.generation else set()

    def content(self) -> bytes:
        days = dict(sorted(self.days.items()))
        keys = {"generation": self.generation, "dictionary": self.dictionary, "days": days}
        return json.dumps({"format": FORMAT, **keys}, indent=1).encode() + b"\n"

    def next_stamp(self) -> str:
        """How one writer's files for the next generation start."""
        return f"{DATA}/{self.generation + 1:010d}-{os.urandom(6).hex()}-"


class Store:
    def __init__(self, shelf: Shelf) -> None:
        self.shelf = shelf

    def manifest(self) -> Manifest:
        found = self.shelf.read(MANIFEST)
        if found is None:
            return Manifest()
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            keys = json.loads(found[0])
            if keys["format"] > FORMAT:
                raise InputError(
                    f"The store {self.shelf} has format {keys['format']}, and this twinsift reads "
                    f"up to {FORMAT}. Upgrade twinsift."
                )
            manifest = Manifest(keys["generation"], keys["dictionary"], keys["days"], found[1])
            if manifest.generation > 0 and all(map(_STAMPED.fullmatch, manifest.files())):
                return manifest
        raise self._damaged(f"{MANIFEST} is not a store's manifest")

    def filled(self, manifest: Manifest) -> Manifest:
        """The manifest, if it holds anything."""
        if not manifest.generation:
            raise InputError(
                f"There is no corpus store at {self.shelf}. Make one with twinsift corpus add."
            )
        return manifest

    def parsed(self, name: str, parse: Callable[[bytes], Answer]) -> Answer:
        """One of a manifest's files. Call this under `consistently`."""
        found = self.shelf.read(name)
        if found is None:
            raise _Missing(name)
        try:
            return parse(found[0])
        except (ValueError, pl.exceptions.PolarsError):
            raise self._damaged(f"{name} cannot be read") from None

    def consistently(self, job: Callable[[Manifest], Answer]) -> Answer:
        """Do a job on the current state, and again on the next while writers overtake it."""
        for attempt in range(_ATTEMPTS):
            manifest = self.manifest()
            try:
                return job(manifest)
            except _Missing as name:
                if self.manifest().generation == manifest.generation:
                    raise self._damaged(f"{name} is missing") from None
            except Overtaken:
                time.sleep(random.uniform(0, min(0.02 * 2**attempt, 1)))
        raise InputError(f"The store {self.shelf} is too busy. Try again, or use fewer writers.")

    def commit(self, old: Manifest, new: Manifest) -> None:
        """Make the new manifest the store's, if the old one still is. Its files are in place."""
        if not old.generation and self.shelf.swap(new.dictionary, b"", '"0"'):
            self.shelf.delete([*new.files()])
            raise InputError(
                f"The server of {self.shelf} ignores conditional writes, so one writer could undo "
                "another. Upgrade it, or keep the store in a folder."
            )
        won = self.shelf.swap(MANIFEST, new.content(), old.version)
        # A write whose answer got lost looks like a defeat, so only the manifest says what is left.
        self._sweep(old, new if won else self.manifest())
        if not won:
            raise Overtaken

    def _sweep(self, old: Manifest, now: Manifest) -> None:
        """Delete what was superseded, and what beaten or killed writers left."""
        since = old.generation * bool(now.generation % _FULL_SWEEP)
        with suppress(InputError):  # The articles are safe, and a later sweep may succeed.
            names = old.files() | set(self.shelf.names(DATA, f"{DATA}/{since:010d}"))
            stamps = filter(None, map(_STAMPED.fullmatch, names - now.files()))
            self.shelf.delete([stamp[0] for stamp in stamps if int(stamp[1]) <= now.generation])

    def _damaged(self, problem: str) -> InputError:
        return InputError(
            f"The store {self.shelf} is damaged: {problem}. Restore it, or use another place."
        )

"""A column of pictures, decoded and described once for each distinct cell."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from twinsift.arrays import Hashes, Ints, Singles
from twinsift.encoders import image_model
from twinsift.encoders.image import blank, describe
from twinsift.io.pictures import Cell, Unreadable, cells_of, identities, remotes_of
from twinsift.io.web.downloads import download
from twinsift.items import Items
from twinsift.kernels.picture_align import DRAWN
from twinsift.kernels.picture_join import Pictures
from twinsift.match.image_logos import LOGO, on_unrelated_texts, twins
from twinsift.settings import Settings
from twinsift.work import Work

_PICTURES_A_JOB = 16


class _Known(NamedTuple):
    """Where a picture's descriptor lies, or why it has none."""

    pictures: Pictures
    row: int
    pixels: int
    note: str | None


@dataclass(frozen=True)
class Described:
    """One row for each distinct cell, in order of key."""

    keys: Hashes
    row: Ints
    """Each item's."""
    pictures: Pictures
    pixels: Ints
    notes: pl.Series
    """Why a picture is not compared, or null."""
    vectors: Singles | None = None

    def to_column(self) -> pl.Series:
        """A struct for each item, which can stand in for its cell on any machine."""
        arrays = self.pictures._asdict()
        fields: dict[str, Any] = {"key": self.keys, "pixels": self.pixels, "note": self.notes}
        columns = {name: pl.Series(each) for name, each in (fields | arrays).items()}
        # Bytes, since a part of the input that has no vectors does not know their width.
        vectors = [b""] * len(self.keys) if self.vectors is None else map(bytes, self.vectors)
        frame = pl.DataFrame(columns | {"vector": pl.Series(list(vectors), dtype=pl.Binary)})
        return frame[self.row].to_struct("image")

    @staticmethod
    def from_column(column: pl.Series) -> Described:
        keys, first, row = np.unique(column.struct.field("key").to_numpy(), True, True)
        pictures, frame = blank(len(keys)), column.struct.unnest()
        for name, into in pictures._asdict().items():
            into[:] = frame[name].to_numpy()[first]
        stored, vectors = frame["vector"].gather(first).to_list(), None
        if size := max(map(len, stored), default=0):
            padded = b"".join(each.ljust(size, b"\0") for each in stored)
            vectors = np.frombuffer(padded, np.float32).reshape(len(keys), -1)
        pixels, notes = frame["pixels"].to_numpy()[first], frame["note"].gather(first)
        return Described(keys, row, pictures, pixels, notes, vectors)


def is_described(column: pl.Series) -> bool:
    """Whether `Described.to_column` made it."""
    return "key" in column.struct.fields


def described(items: Items, settings: Settings, work: Work) -> Described:
    """Runs that share a memo decode nothing twice."""
    column = items.image
    assert column is not None
    if is_described(column):
        return Described.from_column(column)
    keys, first, row = np.unique(identities(column).to_numpy(), True, True)

    def cell(at: int) -> Cell:
        return cells_of(column.slice(first[at], 1))[0]

    held = items.memo.setdefault("downloads", {})
    held |= download((at for at in remotes_of(column) if at not in held), settings)
    pictures, known = _decode(keys, cell, items.memo.setdefault("pictures", {}), work)
    pixels = np.array([each.pixels for each in known], np.int64)
    found = Described(
        keys, row, pictures, pixels, pl.Series([each.note for each in known], dtype=pl.String)
    )
    found = replace(found, notes=found.notes.scatter(_logos(found, items, settings), LOGO))
    if model := settings.image_model:
        memo = items.memo.setdefault(("picture vectors", model), {})
        found = replace(found, vectors=_embed(found, cell, model, memo, work))
    return found


def _decode(
    keys: Hashes, cell: Callable[[int], Cell], known: dict[int, _Known], work: Work
) -> tuple[Pictures, list[_Known]]:
    pictures, listed = blank(len(keys)), keys.tolist()

    def read(first: int) -> None:
        for row, key in enumerate(listed[first : first + _PICTURES_A_JOB], first):
            if earlier := known.get(key):
                for into, array in zip(pictures, earlier.pictures, strict=True):
                    into[row] = array[earlier.row]  # type: ignore[index]
                continue
            try:
                known[key] = _Known(pictures, row, describe(cell(row), pictures, row), None)
            except Unreadable as why:
                known[key] = _Known(pictures, row, 0, str(why))

    work.map(read, range(0, len(keys), _PICTURES_A_JOB), "Reading pictures")
    return pictures, [known[key] for key in listed]


def _logos(found: Described, items: Items, settings: Settings) -> Ints:
    """These are learnt once, from the whole input, and hold for any part of it later."""
    name = ("logos", settings.text, settings.title, settings.image)
    texts = [text for text in (items.title, items.text) if text is not None]
    if texts and name not in items.memo:
        twin = twins(found.pictures.views, found.notes.is_null().to_numpy())
        items.memo[name] = found.keys[found.row[on_unrelated_texts(twin[found.row], texts)]]
    return np.flatnonzero(np.isin(found.keys, items.memo.get(name, found.keys[:0])))


def _embed(
    found: Described, cell: Callable[[int], Cell], model: str, known: dict[int, Singles], work: Work
) -> Singles | None:
    """Drawn pictures get no vector: to a model, all charts of one kind are alike."""
    rows = np.flatnonzero(found.notes.is_null().to_numpy() & (found.pictures.flat < DRAWN))
    if not len(rows):
        return None
    keys = found.keys.tolist()
    new = [row for row in rows.tolist() if keys[row] not in known]
    embedded = image_model.embed(model, [*map(cell, new)], work)
    known.update(zip((keys[row] for row in new), embedded, strict=True))
    vectors = np.zeros((len(keys), len(known[keys[rows[0]]])), np.float32)
    vectors[rows] = [known[keys[row]] for row in rows]
    return vectors

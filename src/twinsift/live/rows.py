"""An item as an index holds it: a row of a frame with these columns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Ints, Matrix
from twinsift.io.pictures import named_pictures
from twinsift.items import Items
from twinsift.settings import Settings

CONTENT: dict[str, Any] = {
    "id": pl.String,
    **dict.fromkeys(("title", "text", "url", "source", "within", "rank"), pl.String),
    "published": pl.Int64,  # Times are microseconds since 1970, in UTC.
    "headline": pl.String,  # A web page's title, which is no part of its text.
    "image": pl.String,  # The picture's address, or else a digest of it.
}
"""A row whose content differs from that of its id updates it."""
BESIDE: dict[str, Any] = {
    "extra": pl.String,  # The user's other columns, as JSON.
    "is_int": pl.Int64,  # Whether the id was given as a whole number.
    "failure": pl.String,  # Why its page or picture could not be had.
    "vector": pl.Binary,  # Little-endian floats of 32 bits.
}
STATE: dict[str, Any] = {
    "seq": pl.Int64,  # Its place in the stream. It is never used again.
    "arrived": pl.Int64,
    "seen": pl.Int64,  # The stream's clock when it arrived.
    "owner": pl.Int64,  # The `seq` of the item kept for it. Null if it is kept.
    "grp": pl.Int64,
    "rule": pl.Int64,  # The position in the settings of the rule that matches.
    "similarity": pl.Float64,
    "note": pl.String,
}
SCHEMA = CONTENT | BESIDE | STATE
PICTURE: dict[str, Any] = {"picture": pl.Binary}
"""A frame of new rows also has this."""
NONE = pl.DataFrame(schema=SCHEMA)
_NUMBER = np.dtype("<f4")


def filled(
    columns: Mapping[str, pl.Series | None], height: int, schema: Iterable[str]
) -> pl.DataFrame:
    """A frame with these of the columns, which are null where they are not given."""
    blank = _blank(height.bit_length())
    return pl.DataFrame(
        blank[name].head(height) if (cells := columns.get(name)) is None else cells.alias(name)
        for name in schema
    )


@lru_cache(20)
def _blank(bits: int) -> dict[str, pl.Series]:
    """Making columns of nulls anew would be a tenth of the time of a change."""
    made = {kind: pl.Series(dtype=kind).clear(2**bits) for kind in {*SCHEMA.values()}}
    return {name: made[kind].alias(name) for name, kind in (SCHEMA | PICTURE).items()}


def numbers(column: pl.Series, missing: int) -> Ints:
    """A column of whole numbers, with this for null. It is the caller's to change."""
    return (column.fill_null(missing) if column.has_nulls() else column).to_numpy(writable=True)


def only(column: pl.Series, wanted: Flags) -> pl.Series:
    """With nulls in the other rows. An expression takes longer, to wake polars' threads."""
    return column.clone().scatter(np.flatnonzero(~wanted), None)


def packed(vectors: Matrix) -> pl.Series:
    """The column `vector`. A vector of zeros or NaNs is none."""
    cells = (row.tobytes() if row.any() else None for row in np.nan_to_num(vectors).astype(_NUMBER))
    return pl.Series("vector", [*cells], pl.Binary)


def vectors_of(rows: pl.DataFrame) -> pl.Series | None:
    """As `Items.vectors`. None if no row has one."""
    if not len(cells := rows["vector"].drop_nulls()):
        return None
    vectors = np.frombuffer(b"".join(cells), _NUMBER).reshape(len(cells), -1)
    found = np.zeros((len(rows), vectors.shape[1]), np.float32)
    found[rows["vector"].is_not_null().to_numpy()] = vectors
    return pl.Series(found)


def picture_cells(names: pl.Series, content: pl.Series | None = None) -> pl.Series:
    """As `Items.image`."""
    return named_pictures(
        names, names.cast(pl.Binary).clear(len(names)) if content is None else content
    )


def items_of(rows: pl.DataFrame, settings: Settings, memo: dict[Any, Any]) -> Items:
    """The fields that these settings read, but for the time."""
    fields: dict[str, Any] = {name: rows[name] for name in ("id", "text", "url")}
    if "title" in settings.match or rows["title"].null_count() < len(rows):
        fields["title"] = rows["title"]
    if rows["headline"].null_count() + rows["failure"].null_count() < 2 * len(rows):
        fields["page"] = rows.select("headline", note="failure").to_struct()
    if settings.within:
        fields["within"] = rows["within"]
    if settings.rank_column:
        fields["rank"] = _ranks(rows["rank"])
    if "image" in settings.match:
        fields["image"] = picture_cells(rows["image"].set(rows["failure"].is_not_null(), None))
    if "semantic" in settings.match and settings.vectors is not None:
        given = vectors_of(rows)
        fields["vectors"] = pl.Series(np.zeros((len(rows), 1), "f")) if given is None else given
    items = Items(**fields, memo=memo)
    if "semantic" in settings.match and settings.vectors is None:
        _remember(items, rows, settings)
    return items


def _ranks(labels: pl.Series) -> pl.Series:
    """Each was read with its own batch, so they may be of any kinds. Numbers are the highest."""
    number = labels.cast(pl.Float64, strict=False)
    whole = labels.cast(pl.Int128, strict=False)  # Floats tie numbers of over 15 digits.
    text = labels.set(number.is_not_null(), "")  # Times are spelt so that they sort as text.
    keys = pl.DataFrame({"number": number.fill_null(-np.inf), "whole": whole, "text": text})
    return keys.to_struct().rank("dense").set(labels.is_null(), None)


def _remember(items: Items, rows: pl.DataFrame, settings: Settings) -> None:
    from twinsift.encoders.text import remember
    from twinsift.text.texts import Texts

    if (vectors := vectors_of(rows)) is not None:
        embedded = rows["vector"].is_not_null().arg_true().to_numpy()
        texts = Texts([rows["title"], rows["text"]], settings).strings(embedded)
        remember(texts, vectors.to_numpy()[embedded], settings, items.memo)

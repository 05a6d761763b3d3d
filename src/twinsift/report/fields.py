"""What the page shows of each item, within a budget of bytes."""

from __future__ import annotations

import base64
import io

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Ints
from twinsift.io import Source
from twinsift.io.cells import as_text
from twinsift.io.pictures import Cell, Unreadable, cells_of, decode
from twinsift.report.run import Run
from twinsift.work import Work

TIME_FORMAT = "%Y-%m-%d %H:%M"
_EXCERPT = 200
_MOST_CHARACTERS = 20_000
_WIDTHS = {"title": 300, "url": 2_000, "source": 100, "published": 40}
_WIDTHS |= {"page_title": 300, "canonical": 2_000}
_PICTURE_BYTES = 8_000_000
_SIDE, _QUALITY = 320, 70


def fields(run: Run, rows: Ints) -> pl.DataFrame:
    """`id`, `title`, `text`, `url`, `source`, `published` and `note` of these items, as text."""
    items, settings = run.items.take(rows), run.settings
    page_url = None if items.page is None else items.page.struct.field("url")
    known = {"title": items.headline, "text": items.text, "url": page_url}
    names = {"title": settings.title, "text": settings.text, "url": settings.url}
    names |= {"source": settings.source, "published": settings.time}
    columns = {"id": as_text(items.id)}
    for field, name in names.items():
        column = known.get(field)
        if column is None or (field == "url" and column.has_nulls()):
            given = _given(run, name or field, rows)
            column = given if column is None else column.fill_null(given)
        columns[field] = column
    notes = run.table["note"].gather(rows[items.references :] - run.items.references)
    columns["note"] = pl.concat([notes.clear(items.references), notes])
    if items.page is not None:
        columns["note"] = columns["note"].fill_null(items.page.struct.field("note"))
        columns["page_title"] = items.page.struct.field("title")
        columns["canonical"] = items.page.struct.field("canonical")
    return pl.DataFrame(columns)


def clipped(shown: pl.DataFrame, most: int, brief: Flags | None = None) -> pl.DataFrame:
    """With no field but the id longer than this, and only an excerpt of the `brief` texts."""

    def clip(name: str, most: int) -> pl.Expr:
        text = pl.col(name)
        cut = text.str.slice(0, most) + "…"
        return pl.when(text.str.len_chars() > most).then(cut).otherwise(text).alias(name)

    text = clip("text", most)
    if brief is not None:
        text = pl.when(pl.Series(brief)).then(clip("text", min(most, _EXCERPT))).otherwise(text)
    short = (clip(name, min(most, own)) for name, own in _WIDTHS.items() if name in shown)
    return shown.with_columns(*short, text=text)


def fitted(shown: pl.DataFrame, brief: Flags, room: int) -> tuple[pl.DataFrame, int]:
    """The fields, clipped until their JSON takes no more bytes than this, and to what length."""
    most = _MOST_CHARACTERS
    while True:
        fits = clipped(shown, most, brief)
        encoded = fits.to_struct().struct.json_encode()
        # Each "<" is escaped as well.
        sizes = encoded.str.len_bytes() + 5 * encoded.str.count_matches("<", literal=True)
        if (size := int(sizes.cast(pl.Int64).sum())) <= room or most < 10:
            return fits, most
        most = int(float(f"{most * min(0.75, 2 * max(room, 0) / size):.2g}"))


def _given(run: Run, name: str, rows: Ints) -> pl.Series:
    def part(source: Source | None, rows: Ints) -> pl.Series:
        column = source.column(name) if source is not None and len(rows) else None
        if column is None:
            return pl.Series(dtype=pl.String).clear(len(rows))
        if column.dtype == pl.Datetime:
            return column.gather(rows).dt.strftime(TIME_FORMAT)
        return as_text(column.gather(rows))

    own = rows - run.items.references
    return pl.concat([part(run.reference, rows[own < 0]), part(run.source, own[own >= 0])])


def thumbnails(run: Run, rows: Ints) -> tuple[list[str | None], list[int]]:
    """Each distinct picture as a `data:` URL, and for each item the place of its own."""
    if run.items.image is None:
        return [], []
    pictures = run.items.image.gather(rows)
    _, first, place = np.unique(pictures.hash().to_numpy(), True, True)
    share = _PICTURE_BYTES // max(len(first), 1)
    work = Work(run.settings.threads, run.settings.progress)
    cells = cells_of(pictures.gather(first))
    return work.map(lambda cell: _thumbnail(cell, share), cells, "Thumbnails"), place.tolist()


def _thumbnail(cell: Cell, most_bytes: int) -> str | None:
    side = min(_SIDE, int(2.2 * most_bytes**0.5))
    try:
        image, _ = decode(cell, "RGB", side // 2)
    except Unreadable:
        return None
    while True:
        image.thumbnail((side, side))
        # Pillow would carry a comment along.
        image.save(stream := io.BytesIO(), "JPEG", quality=_QUALITY, optimize=True, comment=b"")
        if len(data := base64.b64encode(stream.getvalue())) <= most_bytes or side < 32:
            return f"data:image/jpeg;base64,{data.decode()}"
        side = side * 3 // 4

"""What is known of one web page."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import polars as pl

from twinsift.io.dates import lenient_time
from twinsift.io.table import Table

SCHEMA: dict[str, Any] = {
    "url": pl.String,
    "status": pl.Int64,
    "title": pl.String,
    "description": pl.String,
    "published": pl.Datetime("us", "UTC"),
    "text": pl.String,
    "image": pl.String,
    "canonical": pl.String,
    "redirect": pl.String,
    "noindex": pl.Boolean,
    "hreflang": pl.List(pl.String),
    "note": pl.String,
}


@dataclass(frozen=True)
class Page:
    """Its addresses are absolute wherever `url` is."""

    url: str | None
    """Where it was asked for."""
    status: int | None = None
    """The first HTTP status at that address."""
    title: str | None = None
    description: str | None = None
    published: str | None = None
    """As the page spells it."""
    text: str | None = None
    """The main content. That of a redirect is its target's."""
    image: str | None = None
    canonical: str | None = None
    redirect: str | None = None
    """Where its redirects end."""
    noindex: bool = False
    hreflang: Sequence[str] = ()
    """Its versions for other languages and regions."""
    note: str | None = None
    """Why it has no text, in a few words that many pages can share."""
    links: Sequence[str] = field(default=(), repr=False)
    """The addresses that a crawler may follow, if they were asked for."""


def frame_of(pages: Sequence[Page]) -> pl.DataFrame:
    """A row for each page. A date that cannot be read is null."""
    columns = {name: [getattr(page, name) for page in pages] for name in SCHEMA}
    columns["published"] = [_time(page.published) for page in pages]
    return pl.DataFrame(columns, SCHEMA)


def _time(text: str | None) -> datetime | None:
    """Most pages give ISO 8601, which is read a hundred times sooner as such."""
    with suppress(ValueError, OverflowError):
        if (time := datetime.fromisoformat(text or "")).tzinfo:
            return time.astimezone(UTC)
    return lenient_time(text)


def table_of_pages(name: str, ids: Sequence[str], pages: Sequence[Page]) -> Table:
    """Pages as an input."""
    frame = frame_of(pages)
    rows = pl.DataFrame({"id": pl.Series(ids, dtype=pl.String)}).hstack(frame)
    return replace(Table.of(name, rows), pages=frame)

"""An RSS or Atom feed as a table."""

from __future__ import annotations

import html
import io
import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

import polars as pl

from twinsift.errors import InputError, import_extra
from twinsift.io.pictures import is_picture
from twinsift.io.table import Found, Table
from twinsift.io.web.markup import plain_text
from twinsift.io.web.xml import FEED_ROOTS, from_root

SCHEMA: dict[str, Any] = {
    **dict.fromkeys(("id", "title", "text", "url"), pl.String),
    "published": pl.Datetime("us", "UTC"),
    **dict.fromkeys(("source", "image"), pl.String),
}
_CHARACTER = re.compile(rb"&#(?:\d+|[xX][\da-fA-F]+);")


def read_feed(
    name: str, data: bytes, found: Found, url: str = "", content_type: str | None = None
) -> Table:
    """A row for each entry that can be read. Relative links start at `url`."""
    document = from_root(data, FEED_ROOTS, content_type)
    if document is None:
        raise InputError(f"{name} is not an RSS or Atom feed. Check that it is the right one.")
    try:
        # Given bytes or a string, feedparser would try to open it as a path.
        feed = import_extra("feedparser", "web", "Reading a feed").parse(
            io.BytesIO(_CHARACTER.sub(_possible, document)),
            sanitize_html=False,
            resolve_relative_uris=False,
        )
    except Exception as fault:  # Its forgiving parser raises many types on broken markup.
        raise InputError(f"{name} is too malformed to read ({fault!r}). Get a new copy.") from None
    if feed.bozo and not feed.entries:
        raise InputError(f"{name} is malformed before its first entry. Get a new copy.")
    base = url or feed.feed.get("link", "")
    source = _text(feed.feed.get("title_detail")) or name
    rows = [_row(entry, f"{name}#{at}", base, source) for at, entry in enumerate(feed.entries)]
    remarks = [f"{name} is malformed, and was read as far as it could be."] * bool(feed.bozo)
    table = Table.of(name, pl.DataFrame(rows, SCHEMA, orient="row"))
    return replace(table, found=found, remarks=remarks)


def _possible(reference: re.Match[bytes]) -> bytes:
    """A number that is no character would make feedparser fail on the whole feed."""
    is_none = len(reference[0]) > 20 or html.unescape(reference[0].decode()) == "\ufffd"
    return b"&#65533;" if is_none else reference[0]


def _row(entry: Any, place: str, base: str, source: str) -> tuple[Any, ...]:
    guid, link = entry.get("id"), entry.get("link")
    # feedparser takes a guid for the link, even one that is a bare number.
    url = _joined(link, "" if link == guid else base)
    texts = map(_text, (*entry.get("content", ()), entry.get("summary_detail")))
    return (
        guid or url or place,
        _text(entry.get("title_detail")),
        max(filter(None, texts), key=len, default=None),
        url,
        _date(entry),
        entry.get("source", {}).get("title") or source,
        _picture(entry, base),
    )


def _text(detail: Any) -> str | None:
    value = detail.get("value") if detail else None
    if not value or not isinstance(value, str):
        return None
    return (plain_text(value) if "html" in detail.get("type", "") else value).strip() or None


def _joined(link: str | None, base: str) -> str | None:
    with suppress(ValueError):
        url = urljoin(base, link.strip()) if link else ""
        return url if urlsplit(url).netloc else None
    return None


def _date(entry: Any) -> datetime | None:
    for key in ("published_parsed", "updated_parsed"):
        with suppress(KeyError, TypeError, ValueError):
            # Its own lookup warns when it puts one date for another.
            return datetime(*dict.__getitem__(entry, key)[:6]).replace(tzinfo=UTC)
    return None


def _picture(entry: Any, base: str) -> str | None:
    """The first attachment that is a picture, or else a thumbnail."""
    attached = (*entry.get("enclosures", ()), *entry.get("media_content", ()))
    thumbnails = (*entry.get("media_thumbnail", ()), entry.get("image") or {})
    for media in (*filter(_is_picture, attached), *thumbnails):
        if url := _joined(media.get("href") or media.get("url"), base):
            return url
    return None


def _is_picture(media: Any) -> bool:
    if kind := media.get("medium") or media.get("type"):
        return kind.lower().startswith("image")
    # Publishers often leave the type out, and serve pictures from addresses with no extension.
    path = Path((media.get("href") or media.get("url") or "").partition("?")[0])
    return is_picture(path) or not path.suffix

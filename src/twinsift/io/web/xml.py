"""The XML of feeds and sitemaps, from strangers and often malformed."""

from __future__ import annotations

import codecs
import re
from contextlib import suppress

from twinsift.errors import import_extra

FEED_ROOTS = ("rss", "feed", "rdf")
SITEMAP_ROOTS = ("urlset", "sitemapindex")
_COMMENT = re.compile(rb"<!--.*?(?:-->|\Z)", re.DOTALL)
_ELEMENT = re.compile(rb"<(?:[\w.-]+:)?([A-Za-z][\w.-]*)")
_PROLOG = 2**14


def root_of(data: bytes | bytearray) -> str:
    """The first element's name, in lower case and without a prefix. Empty if there is none."""
    # Without its zero bytes, the markup of UTF-16 is ASCII.
    found = _ELEMENT.search(_COMMENT.sub(b"", data[:_PROLOG].replace(b"\0", b"")))
    return found[1].decode().lower() if found else ""


def from_root(data: bytes, roots: tuple[str, ...], content_type: str | None) -> bytes | None:
    """The document in UTF-8 from its root element on, or None if it has none of these.

    What is cut is the only place for a DTD, so no entity can be declared, expanded or fetched.
    """
    encodings = import_extra("feedparser.encodings", "web", "Reading a feed or a sitemap")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data, content_type = data.decode("utf-16", "replace").encode(), "; charset=utf-8"
    # Under any text/ type, feedparser would put ASCII before the document's own declaration.
    kind = "application/xml;" + (content_type or "").partition(";")[2]
    with suppress(ValueError):  # What is declared is no name of an encoding, so UTF-8 stands.
        data = encodings.convert_to_utf8({"content-type": kind}, data, {})
    root = re.search(rf"(?i)<(?:\w+:)?(?:{'|'.join(roots)})[\s>/]".encode(), data)
    return data[root.start() :] if root else None

"""A feed of stories as an Atom document (RFC 4287), with an entry for each story."""

from __future__ import annotations

import re
import uuid
from collections import Counter
from datetime import UTC, datetime
from html import escape
from itertools import groupby
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

import polars as pl

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_WEB = re.compile(r"https?://\S+", re.IGNORECASE)
_NOT_IRI = re.compile(r'[<>"{}|\\^`\x7f-\x9f]|%(?![0-9A-Fa-f]{2})')
_UNDATED = datetime(1970, 1, 1, tzinfo=UTC)  # Atom requires a date, and the clock's would change.
_SUMMARY = 300


def atom(feed: pl.DataFrame, name: str, token: str | None = None) -> bytes:
    """`feed` is `Catalogue.entries`, and `token`, or else `name`, tells this feed from others.

    Without the column `origin`, an entry's id follows its lead, and changes if that is corrected.
    The column `arrived` dates the entries of undated items.
    """
    root = ElementTree.Element("feed", xmlns="http://www.w3.org/2005/Atom")
    updated = feed["published"].fill_null(feed.get_column("arrived", default=feed["published"]))
    feed = feed.with_columns(updated=updated)
    _head(root, f"Stories in {name}", token or name, updated.to_list())
    _add(_add(root, "author"), "name", "twinsift")
    rows = feed.with_columns(pl.col("text").str.slice(0, _SUMMARY + 1)).iter_rows(named=True)
    uses = Counter[str]()
    for _, members in groupby(rows, lambda row: row["story"]):
        shown = [row for row in members if _says_anything(row)]
        if not shown:
            continue
        lead, entry = shown[0], _add(root, "entry")
        first = lead.get("origin", lead)
        first = first | {"text": first["text"] and first["text"][: _SUMMARY + 1]}
        # Story and row numbers change from run to run, and a reader would show the story again.
        key = repr([str(first[field]) for field in ("url", "title", "text", "published")])
        uses[key] += 1
        times = [row["updated"] for row in shown]
        _head(entry, lead["headline"] or "Untitled", f"{key}{uses[key]}", times)
        if lead["published"]:
            _add(entry, "published", lead["published"].isoformat())
        if lead["source"]:
            _add(_add(entry, "author"), "name", lead["source"])
        for row in shown:
            if link := _link(row):
                _add(entry, "link", href=link, rel="alternate" if row is lead else "related")
        more = f"<p>{lead['more']:,} more</p>" if lead["more"] else ""
        _add(entry, "content", f"<ul>{''.join(map(_item, shown))}</ul>{more}", type="html")
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n"


def _add(
    parent: ElementTree.Element, tag: str, text: str | None = None, **attributes: str
) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag, attributes)
    element.text = text and _NOT_XML.sub(" ", text)
    return element


def _head(parent: ElementTree.Element, title: str, key: str, times: list[datetime | None]) -> None:
    _add(parent, "title", title)
    _add(parent, "id", uuid.uuid5(uuid.NAMESPACE_URL, ascii(key)).urn)
    _add(parent, "updated", max(filter(None, times), default=_UNDATED).isoformat())


def _says_anything(row: dict[str, Any]) -> bool:
    return bool(f"{row['title'] or ''}{row['text'] or ''}".strip() or _link(row))


def _link(row: dict[str, Any]) -> str | None:
    url = (row["url"] or "").strip()
    if not _WEB.fullmatch(url) or _NOT_XML.search(url):
        return None
    return _NOT_IRI.sub(lambda found: quote(found[0]), url)


def _item(row: dict[str, Any]) -> str:
    text = row["text"] or ""
    text = escape(text if len(text) <= _SUMMARY else f"{text[:_SUMMARY]}…")
    label, text = (escape(row["title"]), text) if row["title"] else (text, "")
    if link := _link(row):
        label = f'<a href="{escape(link)}">{label or escape(link)}</a>'
    source = f" ({escape(row['source'])})" if row["source"] else ""
    return f"<li>{label}{source}{text and f'<br>{text}'}</li>"

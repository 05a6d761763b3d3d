"""The pages in a WARC file."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import httpx2

from twinsift.errors import InputError, import_extra
from twinsift.io.web.addresses import absolute
from twinsift.io.web.page import Page
from twinsift.io.web.response import DAMAGED, Response, named
from twinsift.io.web.rows import NOT_HTML, may_be_html, page_of, with_targets
from twinsift.settings import Settings

_SIZE = re.compile(rb"[\da-fA-F]+[ ;\r\n]")


def read_archive(path: Path, settings: Settings) -> tuple[list[Page], list[str]]:
    """A page for each capture of one, and a sentence on what else the file holds."""
    pages: list[Page] = []
    by_digest: dict[str | None, Page] = {}
    others, remarks = 0, []
    try:
        for record in _records(path):
            page, digest = _page(record, settings), record.headers.get("WARC-Payload-Digest")
            if page is None or page.note == NOT_HTML:
                others += 1
                continue
            if record.headers.get("WARC-Type") == "revisit" and not page.redirect:
                # It stands for a payload that was stored before.
                same = by_digest.get(digest, Page(None, note="content is not in the archive"))
                page = replace(same, url=page.url, status=page.status or same.status)
            elif digest and not page.redirect:
                by_digest.setdefault(digest, page)
            pages.append(page)
    except (OSError, ValueError) as fault:
        if not pages:
            reason = getattr(fault, "strerror", None) or str(fault).partition("\n")[0]
            raise InputError(f"Cannot read {path} as WARC ({reason}). Get a whole copy.") from None
        remarks.append(f"{path} is cut short or damaged, and was read as far as it could be.")
    remarks += [f"Records in {path} that are not pages: {others:,}."] * bool(others)
    # Where an address has several captures, a redirect leads to the first that has content.
    known = {absolute(p.url or ""): p for p in sorted(pages, key=lambda p: not p.text)[::-1]}

    def page_at(url: str) -> Page:
        return known.get(url) or Page(url, note="redirects out of the archive")

    return [with_targets(page, page_at)[0] for page in pages], remarks


def _records(path: Path) -> Iterator[Any]:
    warc = import_extra("fastwarc.warc", "web", "Reading WARC")
    kinds = warc.response | warc.resource | warc.revisit
    # Given a name, fastwarc could take it for a URL.
    with path.open("rb") as stream:
        yield from warc.ArchiveIterator(stream, kinds, parse_http=False)


def _page(record: Any, settings: Settings) -> Page | None:
    # WARC 1.0's grammar put the address in angle brackets, and some writers followed it.
    url = record.headers.get("WARC-Target-URI", "").strip("<>")
    if absolute(url) is None or url.endswith("/robots.txt"):
        return None
    response = Response(url, 200, {"content-type": record.headers.get("Content-Type", "")})
    if record.is_http and record.content_length:
        record.parse_http("none", quirks_mode=True)
        head = record.http_headers
        response = Response(url, head.status_code, named(head.items_bytes()))
    elif record.headers.get("WARC-Type") == "revisit":
        return Page(url)
    if may_be_html(response) and not response.failure:
        stored = response.with_body(_chunks(record.reader), settings.max_megabytes)
        if not stored.fault and len(stored.body) < record.content_length:
            raise OSError("it ends inside a record")
        response = _decoded(stored, settings.max_megabytes) if stored.body else stored
    return page_of(response, settings.content)


def _decoded(stored: Response, megabytes: int) -> Response:
    """Apart from the file's stream, so that a bad body does not cost the records after it."""
    from fastwarc.stream_io import ChunkedReader

    chunks: Iterator[bytes] = iter([stored.body])
    # Some writers join the chunks and keep the header.
    if "chunked" in stored.headers.get("transfer-encoding", "").lower() and _SIZE.match(
        stored.body
    ):
        chunks = _chunks(ChunkedReader(io.BytesIO(stored.body)))
    try:
        return stored.with_body(stored.decoded(chunks), megabytes)
    except (OSError, httpx2.DecodingError):
        return replace(stored, fault=DAMAGED)


def _chunks(reader: Any) -> Iterator[bytes]:
    return iter(partial(reader.read, 2**16), b"")

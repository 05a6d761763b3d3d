"""Inputs that are fetched: a site to crawl, or the address of a feed, a sitemap or a page."""

from __future__ import annotations

import gzip
import io
import zlib
from dataclasses import replace
from functools import partial

from twinsift.errors import InputError
from twinsift.io.table import Found, Table
from twinsift.io.web.addresses import absolute, site_of
from twinsift.io.web.client import OUT_OF_TIME, PRIVATE, Client
from twinsift.io.web.crawl import REDIRECTS_AWAY, Crawler
from twinsift.io.web.feeds import read_feed
from twinsift.io.web.page import Page, table_of_pages
from twinsift.io.web.response import DAMAGED, NOT_WEB, Response
from twinsift.io.web.rows import NOT_HTML, is_html, page_of, with_targets
from twinsift.io.web.sitemaps import is_sitemap, listed
from twinsift.io.web.xml import FEED_ROOTS, root_of
from twinsift.settings import Settings

_MENDS = {
    "over ": "Raise --max-megabytes",
    "timed out": "Raise --timeout",
    OUT_OF_TIME: "Raise --max-time",
    PRIVATE: "Pass --allow-private if you trust where it leads",
    NOT_HTML: "Start from a page, or pass a feed or a sitemap as the input",
    **dict.fromkeys((DAMAGED, "connection failed"), "Check the address, or try again later"),
    "server asks": "Try again later",
    "certificate": "If it is your own, name its authority's file in SSL_CERT_FILE",
    "blocked by": "Allow the agent twinsift there, or start from another page",
    "robots.txt failed": "Try again once the site serves its robots.txt",
}


def read_site(start: str, settings: Settings) -> Table:
    """The pages that links lead to from this one."""
    url = _checked(start)
    with Client(settings) as client:
        private = client.trusts(url)
        pages, remarks = Crawler(client, {site_of(url)}, private, settings).read([url], links=True)
    first = pages[0] if pages else Page(url, note=OUT_OF_TIME)
    if first.note == REDIRECTS_AWAY:
        raise InputError(f"{url} redirects to another site. Pass --crawl {first.redirect}.")
    end = next((page for page in pages if page.url == first.redirect), first)
    # A start that only lacks text, as a frame or a menu does, still counts as read.
    unread = (end.status or 0) // 100 != 2 or _mend(end.note or "")
    if end.note and unread:
        raise _unread(url, end.note)
    return _table(url, pages, private, remarks)


def read_url(address: str, settings: Settings) -> Table:
    """A feed's entries, a sitemap's pages, or one page, as the content turns out to be."""
    url = _checked(address)
    with Client(settings) as client:
        private = client.trusts(url)
        hops = client.follow(url, private)
        last = _unpacked(hops[-1], settings)
        if last.failure:
            raise _unread(url, last.failure)
        if is_sitemap(last.body):
            crawler = Crawler(client, {site_of(url), site_of(last.url)}, private, settings)

            def fetch(part: str) -> Response:
                if fault := crawler.refusal(part):
                    return Response(part, fault=fault)
                return _unpacked(
                    client.follow(part, private, refusal=crawler.refusal)[-1], settings
                )

            starts, faults = listed(last, fetch, settings.max_pages)
            if not starts:
                raise InputError(
                    " ".join([f"{url} lists no pages.", *faults, "Check the sitemap."])
                )
            pages, remarks = crawler.read(starts, links=False)
            return _table(url, pages, private, faults + remarks)
    root = root_of(last.body)
    if root not in FEED_ROOTS and is_html(last):
        known = {hop.url: page_of(hop, settings.content) for hop in (*hops[:-1], last)}
        return _table(url, with_targets(known[url], known.__getitem__), private, [])
    if root in FEED_ROOTS or "xml" in last.media_type:
        return read_feed(url, last.body, Found(private), last.url, last.headers.get("content-type"))
    raise InputError(f"{url} is not a feed, a sitemap or a page. Download it, and pass the file.")


def _checked(address: str) -> str:
    if url := absolute(address):
        return url
    raise _unread(repr(address), NOT_WEB)


def _mend(why: str) -> str | None:
    return next((mend for start, mend in _MENDS.items() if why.startswith(start)), None)


def _unread(url: str, why: str) -> InputError:
    return InputError(f"Cannot read {url}: {why}. {_mend(why) or 'Check the address'}.")


def _unpacked(response: Response, settings: Settings) -> Response:
    """A file such as sitemap.xml.gz is gzip itself, whatever its transfer was."""
    if not response.body.startswith(b"\x1f\x8b"):
        return response
    try:
        with gzip.open(io.BytesIO(response.body)) as stream:
            return response.with_body(
                iter(partial(stream.read, 2**16), b""), settings.max_megabytes
            )
    except (OSError, EOFError, zlib.error):
        return replace(response, fault=DAMAGED)


def _table(url: str, pages: list[Page], private: bool, remarks: list[str]) -> Table:
    table = table_of_pages(url, [page.url or "" for page in pages], pages)
    return replace(table, found=Found(private), remarks=[f"{url}: {line}" for line in remarks])

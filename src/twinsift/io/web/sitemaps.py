"""The addresses that a sitemap lists, as sitemaps.org has it."""

from __future__ import annotations

import io
import re
from collections import deque
from collections.abc import Callable
from xml.etree import ElementTree

from twinsift.io.web.addresses import absolute
from twinsift.io.web.response import Response
from twinsift.io.web.xml import SITEMAP_ROOTS, from_root, root_of

_MOST_SITEMAPS = 1000
_BARE_AMPERSAND = re.compile(rb"(<!\[CDATA\[[^<]*?\]\]>)|&(?!(?:amp|lt|gt|quot|apos|#\w+);)")
_TEXT_SITEMAP = re.compile(rb"(?i)(?:\xef\xbb\xbf)?\s*https?://\S+[ \t]*(?:[\r\n]|\Z)")


def is_sitemap(body: bytes) -> bool:
    """Whether this is a sitemap, an index of them, or a text with an address on each line."""
    return root_of(body) in SITEMAP_ROOTS or bool(_TEXT_SITEMAP.match(body))


def listed(
    first: Response, fetch: Callable[[str], Response], most: int
) -> tuple[list[str], list[str]]:
    """The pages in order, and a sentence on each kind of thing that was not read.

    No further sitemap of an index is fetched once there are more than `most` pages.
    """
    pages: dict[str, None] = {}
    waiting, seen = deque([first.url]), {first.url}
    faults: dict[str, list[str]] = {}
    strays = 0
    for _ in range(_MOST_SITEMAPS):
        if not waiting or len(pages) > most:
            break
        url = waiting.popleft()
        response = first if url == first.url else fetch(url)
        entries, fault = _entries(response)
        if fault:
            faults.setdefault(fault, []).append(url)
        is_index = root_of(response.body) == "sitemapindex"
        for address in (absolute(entry, response.url) for entry in entries):
            if address is None:
                strays += 1
            elif not is_index:
                pages[address] = None
            elif address not in seen:
                seen.add(address)
                waiting.append(address)
    remarks = [
        f"Sitemaps not read in full ({fault}): {len(urls):,}, such as {urls[0]}."
        for fault, urls in faults.items()
    ]
    remarks += [f"Sitemaps left unread at the limit: {len(waiting):,}."] * bool(waiting)
    remarks += [f"Entries that are no web address: {strays:,}."] * bool(strays)
    return list(pages), remarks


def _entries(response: Response) -> tuple[list[str], str | None]:
    """As many as can be read, and what stopped the reading."""
    if response.failure or not is_sitemap(response.body):
        return [], response.failure or "not a sitemap"
    if _TEXT_SITEMAP.match(response.body):
        lines = response.body.decode("utf-8-sig", "replace").splitlines()
        return [line for line in lines if "://" in line], None
    data = from_root(response.body, SITEMAP_ROOTS, response.headers.get("content-type")) or b""
    mended = io.BytesIO(_BARE_AMPERSAND.sub(lambda found: found[1] or b"&amp;", data))
    entries: list[str] = []
    depth = 0
    try:
        for event, element in ElementTree.iterparse(mended, ("start", "end")):
            depth += 1 if event == "start" else -1
            # Deeper ones are the locations of pictures and videos.
            if event == "end" and depth == 2 and element.tag.rpartition("}")[2] == "loc":
                entries += [element.text] if element.text else []
            elif event == "end" and depth == 1:
                element.clear()  # A whole tree takes ten times the memory of its file.
    except ElementTree.ParseError:
        return entries, "malformed"
    return entries, None

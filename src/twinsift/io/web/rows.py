"""Responses as pages, and redirects as rows."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from twinsift.io.web.markup import read_page
from twinsift.io.web.page import Page
from twinsift.io.web.response import HTML_TYPES, MOST_REDIRECTS, TOO_MANY_REDIRECTS, Response

NOT_HTML = "not HTML"
_HTML_TAG = re.compile(rb"(?i)<(?:!doctype\s+html|html|head|body|p|div)[\s>]")


def may_be_html(response: Response) -> bool:
    """Whether the head leaves the body worth reading."""
    return response.media_type in (*HTML_TYPES, "")


def is_html(response: Response) -> bool:
    """By its declared type or, if it has none, by its first bytes."""
    if response.media_type:
        return response.media_type in HTML_TYPES
    return bool(_HTML_TAG.search(response.body[:1024]))


def page_of(response: Response, content: str | None, *, links: bool = False) -> Page:
    """The page at this one address. Its `redirect` is the next hop, until `with_targets`."""
    url, status = response.url, response.status
    if target := response.redirect:
        return Page(url, status, redirect=target)
    if response.failure or not is_html(response):
        return Page(url, status, note=response.failure or NOT_HTML)
    page = read_page(response.body, url, content, response.headers, links=links)
    return replace(page, status=status)


def with_targets(first: Page, page_at: Callable[[str], Page]) -> list[Page]:
    """The page and those that it redirects to. Each has the content of the last."""
    chain = [first]
    while (last := chain[-1]).redirect and not last.note:
        if len(chain) > MOST_REDIRECTS or any(page.url == last.redirect for page in chain):
            return [Page(page.url, page.status, note=TOO_MANY_REDIRECTS) for page in chain]
        chain.append(page_at(last.redirect))
    moved = replace(last, redirect=last.redirect or last.url, links=())
    return [*(replace(moved, url=page.url, status=page.status) for page in chain[:-1]), last]

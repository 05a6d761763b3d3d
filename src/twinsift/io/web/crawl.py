"""The pages of one site, fetched a few at a time and listed in a fixed order."""

from __future__ import annotations

import threading
from collections import Counter, deque
from collections.abc import Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from urllib.parse import urlsplit

from twinsift.io.web.addresses import absolute, site_of
from twinsift.io.web.client import OUT_OF_TIME, Client
from twinsift.io.web.page import Page
from twinsift.io.web.response import Response
from twinsift.io.web.robots import Robots
from twinsift.io.web.rows import may_be_html, page_of, with_targets
from twinsift.settings import Settings
from twinsift.work import Work

REDIRECTS_AWAY = "redirects off the site"
_TRAP = "looks like a crawler trap"
_MOST_CLICKS, _MOST_CHARACTERS, _MOST_REPEATS = 500, 2000, 3


class Crawler:
    """Fetches within these sites, where their robots.txt allows, and each page once."""

    def __init__(
        self, client: Client, sites: Collection[str], private: bool, settings: Settings
    ) -> None:
        self._client, self._sites, self._private = client, sites, private
        self._settings, self._robots = settings, Robots(client, private)
        self._pages: dict[str, Page] = {}
        self._locks: dict[str, threading.Lock] = {}

    def refusal(self, url: str) -> str | None:
        """Why the address will not be fetched, or None if it will."""
        return self._robots.refusal(url) if site_of(url) in self._sites else "off the site"

    def read(self, starts: Sequence[str], *, links: bool) -> tuple[list[Page], list[str]]:
        """The pages, breadth first, and a sentence on each limit that left some out.

        Answers are taken in the order of asking, so timing cannot change which pages are found.
        """
        most, late = self._settings.max_pages, 0
        rows: dict[str | None, Page] = {}
        asked: set[str] = set()
        beyond: set[str] = set()
        pending: deque[tuple[Future[list[Page]], int]] = deque()
        pool = ThreadPoolExecutor(self._settings.connections, "twinsift-crawl")

        def ask(url: str, clicks: int) -> None:
            if url in asked or url in rows:
                return
            if len(asked) < most:
                asked.add(url)
                pending.append((pool.submit(self._visit, url, clicks, links), clicks))
            elif len(beyond) < 100 * most:
                beyond.add(url)

        try:
            for url in starts:
                ask(url, 0)
            work = Work(1, self._settings.progress)
            with work.bar("Fetching pages, at most", most if links else len(asked)) as advance:
                while pending:
                    visit, clicks = pending.popleft()
                    chain = visit.result()
                    advance(1)
                    if chain[-1].note == OUT_OF_TIME:
                        late += 1
                        continue
                    for page in chain:
                        rows.setdefault(page.url, replace(page, links=()))
                    for url in chain[-1].links:
                        ask(url, clicks + 1)
                    self._forget_links(chain[-1])
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        cuts = {"--max-pages": len(beyond - rows.keys()), "--max-time": late}
        return list(rows.values()), [
            f"Stopped early, with at least {count:,} left to fetch. Raise {flag}."
            for flag, count in cuts.items()
            if count
        ]

    def _visit(self, url: str, clicks: int, links: bool) -> list[Page]:
        if clicks and _is_trap(url, clicks):
            return [Page(url, note=_TRAP)]
        return with_targets(self._page(url, links), lambda target: self._page(target, links))

    def _page(self, url: str, links: bool) -> Page:
        """A link and a redirect may ask for one address at the same moment."""
        with self._locks.setdefault(url, threading.Lock()):
            if url not in self._pages:
                self._pages[url] = self._fetch(url, links)
            return self._pages[url]

    def _fetch(self, url: str, links: bool) -> Page:
        if fault := self.refusal(url):
            response = Response(url, fault=fault)
        else:
            response = self._client.get(url, self._private, wanted=may_be_html)
        page = page_of(response, self._settings.content, links=links)
        if page.redirect and site_of(page.redirect) not in self._sites:
            return replace(page, note=REDIRECTS_AWAY)
        # The audit needs the pages that this one names, even if nothing links to them.
        named = dict.fromkeys((*page.links, page.canonical, *page.hreflang) if links else ())
        found = filter(None, map(absolute, filter(None, named)))
        return replace(page, links=[link for link in found if site_of(link) in self._sites])

    def _forget_links(self, page: Page) -> None:
        """They would take more memory than the texts."""
        if page.url and page.links:
            self._pages[page.url] = replace(page, links=())


def _is_trap(url: str, clicks: int) -> bool:
    """A calendar has no last page, and a wrong relative link makes its address grow forever."""
    parts = urlsplit(url)
    steps = (step for step in parts.path.split("/") + parts.query.split("&") if step)
    repeats = max(Counter(step for step in steps if not step.isdigit()).values(), default=0)
    return clicks > _MOST_CLICKS or len(url) > _MOST_CHARACTERS or repeats > _MOST_REPEATS

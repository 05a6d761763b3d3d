"""What a site's pages say of each other: which is the original, and which copies are seen to."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from posixpath import commonprefix
from urllib.parse import unquote, urljoin, urlsplit

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Ints
from twinsift.items import Items

_HOPS = 10
_VERSIONS = 20  # Sets of language versions in one group. It bounds the time of a huge group.
_FILE_ENDING = re.compile(r"(?:(?:^|/)index)?\.x?html?(?:\.gz|\.zst)?$|/$", re.IGNORECASE)
_HOST_FOLDER = re.compile(r"(?:[^/?]*/)*?[^/?]*[.:][^/?]*/")
ADDRESSING = ("url", "status", "canonical", "redirect", "noindex")
"""The fields of a page that its `standing` depends on."""
_LISTED = ("url", "status", "title", "description", "canonical", "redirect", "noindex")


class _Map:
    """Pages by their addresses. A page without a URL is found by its id, as a path.

    The reference may be an older copy of the site, so a link leads to its own side if it can.
    """

    def __init__(self, items: Items) -> None:
        assert items.page is not None
        self._made_of, self._references = (items.page, items.id), items.references
        self.pages, self._ids = items.page.struct.unnest(), list(map(str, items.id.to_list()))
        self._urls = self.pages["url"].to_list()
        self._folder = commonprefix(self._ids[self._references :]).rpartition("/")[0] + "/"
        self._failed = (self.pages["status"] >= 400).fill_null(False).to_numpy()
        self.rows = np.arange(len(items))
        self.address = self.rows.copy()
        """A number that the captures of one URL share."""
        self._rows: dict[tuple[bool, str], int] = {}
        addresses: dict[str, int] = {}
        # Of several captures, a link means one that worked.
        for row in sorted(items.page.is_not_null().arg_true(), key=self._failed.__getitem__):
            if url := self._urls[row]:
                names = [next(_spellings(url), url)]
                self.address[row] = addresses.setdefault(names[0] + url.partition("#")[2], row)
            else:
                path, mark, query = self._ids[row].partition("?")
                bare = _FILE_ENDING.sub("", path) + mark + query.removesuffix(".html")
                names = [self._ids[row], bare]
            for name in names:
                self._rows.setdefault((row < self._references, name), row)
        self.declared, self._elsewhere = self.rows.copy(), dict[str, int]()
        """The page that each one redirects to or calls canonical, which may be past the last."""
        links = self.pages["redirect"].fill_null(self.pages["canonical"])
        for row, link in zip(links.is_not_null().arg_true(), links.drop_nulls(), strict=True):
            self.declared[row] = self._find(row, link)
        self.ends = self._ends()
        self.noindex = self.pages["noindex"].fill_null(False).to_numpy()
        self.redirects = self.pages["redirect"].is_not_null().to_numpy()
        self._versions: dict[int, set[int]] = {}

    @staticmethod
    def of(items: Items) -> _Map:
        """Built once for the same items: a report asks at every stop of its slider."""
        known: _Map | None = items.memo.get("site")
        if (
            known is None
            or known._made_of[0] is not items.page
            or known._made_of[1] is not items.id
        ):
            known = items.memo["site"] = _Map(items)
        return known

    def names(self, row: int, other: int) -> bool:
        """Whether a page names the other as its version for a language or region."""
        if row not in self._versions:
            links = self.pages["hreflang"].slice(row, 1).to_list()[0] or ()
            found = (self._find(row, link) for link in links)
            self._versions[row] = {self.address[at] for at in found if at < len(self.rows)}
        return self.address[other] in self._versions[row]

    def _find(self, row: int, link: str) -> int:
        """The page that a link on this page leads to. Each unknown address gets its own number."""
        url, path = self._urls[row], self._ids[row]
        if link == url:
            return row
        with suppress(ValueError):
            link = urljoin(url or f"/{path}", link)
        # A mirror puts the site's root in a folder, which it usually names after the host.
        root = "" if url else found[0] if (found := _HOST_FOLDER.match(path)) else self._folder
        own = row < self._references
        for side in (own, not own) if self._references else (own,):
            for spelling in _spellings(link, root):
                if (at := self._rows.get((side, spelling))) is not None:
                    # A page that was saved twice means itself, and not its other capture.
                    return row if self.address[row] == self.address[at] else at
        return self._elsewhere.setdefault(link, len(self.rows) + len(self._elsewhere))

    def _ends(self) -> Ints:
        """Where each page's declarations end. A circle or an error page is no declaration."""
        step = np.r_[self.declared, len(self.rows) + np.arange(len(self._elsewhere))]
        end = self.declared
        for _ in range(_HOPS):
            end = step[end]
        sound = (step[end] == end) & ~np.isin(end, self.rows[self._failed])
        return np.where(sound, end, self.rows)


def _spellings(link: str, root: str = "") -> Iterator[str]:
    """The address itself, and then the paths that a saved copy of it may have."""
    with suppress(ValueError):
        parts = urlsplit(link)
        host = re.sub(r":(?:80|443)$", "", parts.netloc.lower())
        host = host if host.isascii() else host.encode("idna").decode()
        path, query = unquote(parts.path), unquote(parts.query)
        yield f"{parts.scheme}://{host}{path or '/'}?{query}"
        steps = (host + (path or "/")).split("/")
        tails = ["/".join(steps[start:]) for start in range(max(len(steps) - (not steps[-1]), 2))]
        for tail in (tails[0], root + tails[1], *tails[1:]):
            bare = _FILE_ENDING.sub("", tail)
            # What is left of /news/index.html is no name for the home page.
            for name in (tail, bare) if bare or tail == tails[1] else ():
                yield f"{name}?{query}" if query else name


def standing(items: Items) -> Ints:
    """How strongly the site says that each page is the one to keep."""
    site = _Map.of(items)
    defers = site.declared != site.rows
    named = np.isin(site.rows, site.declared[defers])
    claims = site.pages["canonical"].is_not_null().to_numpy()
    return np.select([site.redirects, site.noindex, defers, named, claims], [-3, -2, -1, 2, 1], 0)


def handled(items: Items, owner: Ints) -> pl.Series:
    """For each dropped item, what already tells search engines about it, if anything does."""
    site = _Map.of(items)
    end, size = site.ends, len(owner)
    # Search engines disregard a canonical link to a page with other content.
    in_group = (end < size) & (owner[np.minimum(end, size - 1)] == owner)
    captures = pl.DataFrame({"owner": owner, "address": site.address})
    again = ~captures.to_struct().is_first_distinct().to_numpy()
    ways = {
        "redirect": site.redirects,
        "same address": again | (site.address == site.address[owner]),
        "canonical link": (in_group & (end != site.rows)) | (end == end[owner]),
        "noindex": site.noindex,
    }
    ways["hreflang"] = _versions(site, owner, ~np.any([*ways.values()], axis=0))
    way = np.select([fits & (owner != site.rows) for fits in ways.values()], range(len(ways)), -1)
    return pl.Series("handled", [*ways, None], pl.String).gather(way)


def _versions(site: _Map, owner: Ints, asked: Flags) -> Flags:
    """The pages that are language versions of the kept page, or of one that is left to fix."""
    paired, left = np.zeros(len(owner), np.bool_), dict[int, list[int]]()
    linked = (site.pages["hreflang"].list.len() > 0).fill_null(False).to_numpy()
    for row in np.flatnonzero(asked & linked & (owner != site.rows)).tolist():
        others = left.setdefault(owner[row], [int(owner[row])])
        paired[row] = any(site.names(row, at) and site.names(at, row) for at in others[:_VERSIONS])
        if not paired[row]:
            others.append(row)
    return paired


def repeated(items: Items, field: str) -> pl.DataFrame:
    """Each title or description that several indexable pages have: its `value` and their `rows`."""
    site = _Map.of(items)
    indexable = (site.ends == site.rows) & ~site.noindex & ~site.redirects
    return (
        pl.DataFrame({"value": site.pages[field], "rows": site.rows, "address": site.address})
        .filter(pl.Series(indexable & (site.rows >= items.references)))
        .drop_nulls()
        .unique(["value", "address"], keep="first", maintain_order=True)
        .group_by(pl.col("value").str.to_lowercase().alias("key"), maintain_order=True)
        .agg(pl.col("value").first(), "rows")
        .filter(pl.col("rows").list.len() > 1)
        .sort(pl.col("rows").list.len(), descending=True, maintain_order=True)
        .drop("key")
    )


def listing(items: Items, table: pl.DataFrame, owner: Ints) -> pl.DataFrame:
    """The table, with what each page says of itself and whether its group needs action."""
    assert items.page is not None
    references = items.references
    pages = items.page.slice(references).struct.unnest()
    settled = (pl.col("keep") | pl.col("handled_by").is_not_null()).all().over("group")
    verdict = pl.when(settled).then(pl.lit("handled")).otherwise(pl.lit("needs action"))
    text = pl.lit(None, pl.String) if items.text is None else items.text.slice(references)
    return (
        table.hstack(pages.select(_LISTED))
        .with_columns(
            handled_by=handled(items, owner).slice(references),
            note=table["note"].fill_null(pages["note"]),
        )
        .with_columns(verdict=pl.when(pl.col("group").is_not_null()).then(verdict), text=text)
    )

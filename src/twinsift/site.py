"""What a site's pages say of each other: which is the original, and which copies are seen to."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote, urljoin, urlsplit

import numpy as np
import polars as pl

from twinsift.arrays import Ints
from twinsift.items import Items

_HOPS = 10
_FILE_ENDING = re.compile(r"(?:(?:^|/)index)?\.x?html?(?:\.gz|\.zst)?$|/$", re.IGNORECASE)
_LISTED = ("url", "status", "title", "description", "canonical", "redirect", "noindex")


class _Map:
    """Pages by their addresses. A page without a URL is found by its id, as a path.

    The reference may be an older copy of the site, so a link leads to its own side if it can.
    """

    def __init__(self, items: Items) -> None:
        assert items.page is not None
        self.pages, self._ids = items.page.struct.unnest(), list(map(str, items.id.to_list()))
        self._urls = self.pages["url"].to_list()
        self._references = items.references
        self._rows: dict[tuple[bool, str], int] = {}
        for row in items.page.is_not_null().arg_true():
            url, path = self._urls[row], self._ids[row]
            for spelt in (
                [next(_spellings(url), url)] if url else [path, _FILE_ENDING.sub("", path)]
            ):
                self._rows.setdefault((row < self._references, spelt), row)
        self.rows = np.arange(len(items))
        self.declared, self._elsewhere = self.rows.copy(), dict[str, int]()
        """The page that each one redirects to or calls canonical, which may be past the last."""
        links = self.pages["redirect"].fill_null(self.pages["canonical"])
        for row in links.is_not_null().arg_true():
            self.declared[row] = self.find(row, links[row])
        self.noindex = self.pages["noindex"].fill_null(False).to_numpy()
        self.redirects = self.pages["redirect"].is_not_null().to_numpy()

    def find(self, row: int, link: str) -> int:
        """The page that a link on this page leads to. Each unknown address gets its own number."""
        with suppress(ValueError):
            link = urljoin(self._urls[row] or f"/{self._ids[row]}", link)
        own = row < self._references
        keys = ((side, spelling) for side in (own, not own) for spelling in _spellings(link))
        for key in keys:
            if (found := self._rows.get(key)) is not None:
                # A page that was saved twice means itself, and not its other capture.
                return row if self._urls[row] and self._urls[row] == self._urls[found] else found
        return self._elsewhere.setdefault(link, len(self.rows) + len(self._elsewhere))

    def ends(self) -> Ints:
        """Where each page's declarations end. One that leads in a circle has declared nothing."""
        step = np.r_[self.declared, len(self.rows) + np.arange(len(self._elsewhere))]
        end = self.declared
        for _ in range(_HOPS):
            end = step[end]
        return np.where(step[end] == end, end, self.rows)


def _spellings(link: str) -> Iterator[str]:
    """The address itself, and then the paths that a saved copy of it may have."""
    with suppress(ValueError):
        parts = urlsplit(link)
        host = re.sub(r":(?:80|443)$", "", parts.netloc.lower()).encode("idna").decode()
        path = unquote(parts.path)
        yield f"{parts.scheme}://{host}{path or '/'}?{unquote(parts.query)}"
        whole, bare = (host + path).split("/"), _FILE_ENDING.sub("", host + path).split("/")
        for start in range(max(len(bare), 2)):
            yield from ("/".join(whole[start:]), "/".join(bare[start:]))


def standing(items: Items) -> Ints:
    """How strongly the site says that each page is the one to keep."""
    site = _Map(items)
    defers = site.declared != site.rows
    named = np.isin(site.rows, site.declared[defers])
    claims = site.pages["canonical"].is_not_null().to_numpy()
    return np.select([site.redirects, site.noindex, defers, named, claims], [-3, -2, -1, 2, 1], 0)


def handled(items: Items, owner: Ints) -> pl.Series:
    """For each dropped item, what already tells search engines about it, if anything does."""
    site = _Map(items)
    end, size = site.ends(), len(owner)
    # Search engines disregard a canonical link to a page with other content.
    in_group = (end < size) & (owner[np.minimum(end, size - 1)] == owner)
    defers = (in_group & (end != site.rows)) | (end == end[owner])
    versions = {
        row: {site.find(row, link) for link in site.pages["hreflang"][row]}
        for row in (site.pages["hreflang"].list.len() > 0).arg_true()
    }
    paired = np.zeros(size, np.bool_)
    for row, others in versions.items():
        paired[row] = owner[row] in others and row in versions.get(owner[row], ())
    ways = {
        "redirect": site.redirects,
        "canonical link": defers,
        "noindex": site.noindex,
        "hreflang": paired,
    }
    way = np.select([fits & (owner != site.rows) for fits in ways.values()], range(len(ways)), -1)
    return pl.Series("handled", [*ways, None], pl.String).gather(way)


def repeated(items: Items, field: str) -> pl.DataFrame:
    """Each title or description that several indexable pages have: its `value` and their `rows`."""
    site = _Map(items)
    indexable = (site.ends() == site.rows) & ~site.noindex & ~site.redirects
    return (
        pl.DataFrame({"value": site.pages[field], "rows": site.rows})
        .filter(pl.Series(indexable & (site.rows >= items.references)))
        .drop_nulls()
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

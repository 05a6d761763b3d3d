"""Take what a site or publisher repeats on its items out of every text."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import polars as pl

from twinsift.items import NO_CONTENT, Items
from twinsift.settings import Settings
from twinsift.text.passages import FEWEST_ITEMS, RUN, cut, learn, sample_of
from twinsift.text.texts import Texts
from twinsift.work import Work

_LABEL, _ALL_LABELS = 60, 200  # Characters.
_SCRAP = 10 * RUN  # Bytes, for the scripts that have no spaces.
_TITLE_BREAK = r"\s+[|–—·•»:/-]+\s+"
_HOST = r"^[^/]*//(?:www\.)?([^/?#]+)"


def without_boilerplate(items: Items, work: Work) -> tuple[Items, int]:
    """The items with shorter texts, and page titles without the site's name; and how many texts."""
    sites = [] if items.source is None else [items.source]
    if items.page is not None:
        hosts = _hosts(items.page)
        sites = [site for site in sites if site.fill_null(hosts).ne_missing(hosts).any()] + [hosts]
        titles = _own_titles(items.page.struct.field("title"), sites)
        items = replace(items, page=_with(items.page, headline=titles))
    if items.text is None or not sites:
        return items, 0
    blank = pl.Series(dtype=pl.String).clear(len(items))
    title = blank if items.title is None else items.title
    is_page = (blank if items.page is None else items.page).is_not_null()
    named = title if items.page is None else title.fill_null(items.page.struct.field("title"))
    given = pl.DataFrame({"text": items.text, "title": named, "is_page": is_page})
    text = _without_passages(given, sites, work)
    if items.page is not None:
        text = _without_labels(text, is_page, sites)
    if not (text.str.len_bytes() < items.text.str.len_bytes()).any():
        return items, 0
    text = _without_scraps(items.text, text, title.is_null(), is_page)
    shortened = int((text.str.len_bytes() < items.text.str.len_bytes()).sum())
    if items.page is not None:
        emptied = pl.when(pl.lit(text) == "").then(pl.lit(NO_CONTENT))
        items = replace(items, page=_with(items.page, note=pl.field("note").fill_null(emptied)))
    return replace(items, text=text), shortened


def _hosts(pages: pl.Series) -> pl.Series:
    """Each page's host. Pages of no known host are one site, or part of the only one known."""
    said = (pages.struct.field(name).str.to_lowercase() for name in ("canonical", "url"))
    canonical, fetched = (address.str.extract(_HOST) for address in said)
    hosts = canonical.fill_null(fetched)
    known = hosts.drop_nulls().unique()
    return hosts.fill_null(known[0] if len(known) == 1 else "").set(pages.is_null(), None)


def _without_passages(given: pl.DataFrame, sites: list[pl.Series], work: Work) -> pl.Series:
    column = given["text"]
    learnt = np.unique(np.concatenate([learn(given, site, work) for site in sites]))
    if not len(learnt):
        return column
    texts, rows = Texts([column], Settings()), np.arange(len(column))
    parts = work.map(lambda part: cut(texts, rows[part], learnt), texts.batches(rows))
    changed = np.concatenate([each for each, _ in parts])
    shorter = pl.Series([text for _, left in parts for text in left], dtype=pl.String)
    rows[changed] = len(column) + np.arange(len(changed))
    return pl.concat([column, shorter]).gather(rows)


def _without_scraps(
    before: pl.Series, after: pl.Series, untitled: pl.Series, is_page: pl.Series
) -> pl.Series:
    """A few words that are left, such as "Reuters", stand for a text only among its equals."""
    size = after.str.len_bytes()
    rows = (untitled & (size < _SCRAP) & (size < before.str.len_bytes())).arg_true()
    whole, left = pl.col("whole"), pl.col("left")
    words = left.str.to_lowercase().str.extract_all(r"\w+")
    equals = (pl.len().over("words") > 1) & (whole.n_unique().over("words") == 1)
    mended = (
        pl.DataFrame({"whole": before, "left": after, "is_page": is_page})[rows]
        .with_columns(words=words.list.join(" "), enough=words.list.len() >= RUN)
        .select(
            # A plain text that is all boilerplate is still a copy of its equals.
            pl.when(left == "", ~pl.col("is_page"))
            .then(whole)
            .when(pl.col("enough") | equals)
            .then(left)
            .otherwise(pl.lit(""))
        )
    )
    places = np.arange(len(after))
    places[rows.to_numpy()] = len(after) + np.arange(len(rows))
    return pl.concat([after, mended.to_series()]).gather(places)


def _without_labels(column: pl.Series, is_page: pl.Series, sites: list[pl.Series]) -> pl.Series:
    """Pages without the few short lines, such as "Share this", that most of a site's have."""
    lines = pl.col("text").str.split("\n").list.eval(pl.element().str.strip_chars())
    found = []
    for site in sites:
        sample = sample_of(column, site.zip_with(is_page, site.clear(len(site))))
        if sample.is_empty():
            continue
        found += _labels(
            sample.select("site", "row", pages=pl.col("row").list.len())
            .explode("row")
            .with_columns(text=pl.lit(column).gather("row"))
            .select("site", "row", "pages", line=lines.list.unique())
            .explode("line")
        )
    if not found:
        return column
    kept = lines.list.filter(~pl.element().is_in(found)).list.join("\n").str.strip_chars()
    shorter = column.to_frame("text").select(kept.str.replace_all("\n{3,}", "\n\n")).to_series()
    labelled = column.to_frame("text").select(lines.list.eval(pl.element().is_in(found)).list.any())
    return shorter.zip_with(is_page & labelled.to_series(), column)


def _labels(lines: pl.DataFrame) -> list[str]:
    """Given each `line` of each `row` of a `site` of so many `pages`."""
    size, shared = pl.col("line").str.len_chars(), pl.col("shared")
    on_most = pl.len().over("site", "line") > (pl.col("pages") // 2).clip(FEWEST_ITEMS - 1)
    return (
        lines.with_columns(shared=on_most)
        # The colours of one product share all but a word, and that is not what they say.
        .filter((size * ~shared).sum().over("row") > _LABEL)
        .filter(shared, size.is_between(1, _LABEL))
        .filter(pl.len().over("site", "line") >= FEWEST_ITEMS)
        .unique(["site", "line"])
        # More than a few are the content of copies.
        .filter(size.sum().over("site") <= _ALL_LABELS)["line"]
        .to_list()
    )


def _with(pages: pl.Series, **fields: pl.Series | pl.Expr) -> pl.Series:
    return pl.select(pl.lit(pages).struct.with_fields(**fields)).to_series()


def _own_titles(titles: pl.Series, sites: list[pl.Series]) -> pl.Series:
    """Without the parts, such as `| Acme Ltd`, that most of a site's different titles have."""
    part, title = pl.col("part"), pl.col("title")
    parts = (
        pl.DataFrame({"title": titles, **{str(at): site for at, site in enumerate(sites)}})
        .with_row_index("row")
        .with_columns(part=title.str.replace_all(_TITLE_BREAK, "\n").str.split("\n"))
        .explode("part")
    )
    shared = (
        (title.n_unique().over(site, "part") * 2 > title.drop_nulls().n_unique().over(site))
        & (title.n_unique().over(site, "part") > 1)
        & pl.col(site).is_not_null()
        for site in map(str, range(len(sites)))
    )
    own = (
        parts.with_columns(shared=pl.any_horizontal(shared))
        .group_by("row", maintain_order=True)
        .agg(part.filter(~pl.col("shared")).str.join(" - "))["part"]
    )
    return own.set(own == "", None)

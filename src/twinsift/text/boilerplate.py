"""Take what a site or publisher repeats on its items out of every text."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import polars as pl

from twinsift.arrays import Hashes, Ints
from twinsift.items import NO_CONTENT, Items
from twinsift.settings import Settings
from twinsift.text.passages import FEWEST_ITEMS, RUN, cut, fewest_voters, learn, sample_of
from twinsift.text.texts import Texts
from twinsift.work import Work

_LABEL, _ALL_LABELS = 60, 200  # Characters.
_SCRAP = 10 * RUN  # Bytes, for the scripts that have no spaces.
_TITLE_BREAK = r"\s+[|–—·•»:/-]+\s+"
_HOST = r"^[^/]*//(?:www\.)?([^/?#]+)"
_LINES = pl.col("text").str.split("\n").list.eval(pl.element().str.strip_chars())
_PARTS = pl.col("title").str.replace_all(_TITLE_BREAK, "\n").str.split("\n")


def without_boilerplate(items: Items, work: Work) -> tuple[Items, int]:
    """The items with shorter texts, and page titles without the site's name; and how many texts."""
    sole = "" if items.page is None else sole_host(named_hosts(items.page))
    sites = sites_of(items, sole, has_own_sources(items, sole))
    if items.page is not None:
        titles = items.page.struct.field("title")
        shared = [shared_parts(site_titles(titles, site)) for site in sites]
        items = replace(items, page=with_headlines(items.page, sites, shared))
    if items.text is None or not sites:
        return items, 0
    given = voters(items)
    fewest = fewest_voters(given["is_page"].any())
    learnt = np.unique(np.concatenate([learn(given, site, fewest, work) for site in sites]))
    text = without_passages(items.text, learnt, work)
    if items.page is not None:
        found = [label for site in sites for label in labels(text, of_pages(site, items))]
        text = without_labels(text, given["is_page"], pl.Series(found, dtype=pl.String))
    if not count_shorter(items.text, text):
        return items, 0
    scraps = scraps_in(items, text)
    mended = mend(scraps, equal_scraps(scrap_counts(scraps))["words"])
    text = _replaced(text, scraps["place"].to_numpy(), mended)
    page = None if items.page is None else with_notes(items.page, text)
    return replace(items, text=text, page=page), count_shorter(items.text, text)


def count_shorter(before: pl.Series, after: pl.Series) -> int:
    return int((after.str.len_bytes() < before.str.len_bytes()).sum())


def named_hosts(pages: pl.Series) -> pl.Series:
    """The host that each page names, if it does."""
    said = (pages.struct.field(name).str.to_lowercase() for name in ("canonical", "url"))
    canonical, fetched = (address.str.extract(_HOST) for address in said)
    return canonical.fill_null(fetched)


def sole_host(hosts: pl.Series) -> str:
    """Pages of no known host are one site, or part of the only one known."""
    known = hosts.drop_nulls().unique()
    return known[0] if len(known) == 1 else ""


def _hosts(pages: pl.Series, sole: str) -> pl.Series:
    return named_hosts(pages).fill_null(sole).set(pages.is_null(), None)


def has_own_sources(items: Items, sole: str) -> bool:
    """Whether the sources say anything that the pages' hosts do not."""
    if items.source is None or items.page is None:
        return items.source is not None
    hosts = _hosts(items.page, sole)
    return items.source.fill_null(hosts).ne_missing(hosts).any()


def sites_of(items: Items, sole: str, own_sources: bool) -> list[pl.Series]:
    """Each way to sort the items into sites."""
    sites = [items.source] if items.source is not None and own_sources else []
    return sites if items.page is None else [*sites, _hosts(items.page, sole)]


def of_pages(site: pl.Series, items: Items) -> pl.Series:
    """Null for what is no page."""
    return site.set(~_is_page(items), None)


def _is_page(items: Items) -> pl.Series:
    return (
        pl.repeat(False, len(items), eager=True) if items.page is None else items.page.is_not_null()
    )


def _titles(items: Items) -> pl.Series:
    return pl.Series(dtype=pl.String).clear(len(items)) if items.title is None else items.title


def voters(items: Items) -> pl.DataFrame:
    """What `learn` reads."""
    title = _titles(items)
    named = title if items.page is None else title.fill_null(items.page.struct.field("title"))
    return pl.DataFrame({"text": items.text, "title": named, "is_page": _is_page(items)})


def without_passages(column: pl.Series, learnt: Hashes, work: Work) -> pl.Series:
    """`learnt` ascends."""
    if not len(learnt):
        return column
    texts, rows = Texts([column], Settings()), np.arange(len(column))
    parts = work.map(lambda part: cut(texts, rows[part], learnt), texts.batches(rows))
    changed = np.concatenate([each for each, _ in parts])
    shorter = pl.Series([text for _, left in parts for text in left], dtype=pl.String)
    return _replaced(column, changed, shorter)


def _replaced(column: pl.Series, rows: Ints, values: pl.Series) -> pl.Series:
    places = np.arange(len(column))
    places[rows] = len(column) + np.arange(len(rows))
    return pl.concat([column, values]).gather(places)


def scraps_in(items: Items, after: pl.Series) -> pl.DataFrame:
    """The `place`, `whole` text and `words` of each item of which little is `left`."""
    assert items.text is not None
    size = after.str.len_bytes()
    little = _titles(items).is_null() & (size < _SCRAP) & (size < items.text.str.len_bytes())
    rows, words = little.arg_true(), pl.col("left").str.to_lowercase().str.extract_all(r"\w+")
    scraps = pl.DataFrame({"whole": items.text, "left": after, "is_page": _is_page(items)})[rows]
    return scraps.with_columns(
        place=rows, words=words.list.join(" "), enough=words.list.len() >= RUN
    )


def scrap_counts(scraps: pl.DataFrame) -> pl.DataFrame:
    """How many texts leave the same `words`, and the range of their hashes."""
    key = pl.col("whole").hash()
    return scraps.group_by("words").agg(count=pl.len(), low=key.min(), high=key.max())


def equal_scraps(counts: pl.DataFrame) -> pl.DataFrame:
    """The `scrap_counts`, of any number of parts, whose words are left of one repeated text."""
    same = pl.col("low").min().over("words") == pl.col("high").max().over("words")
    return counts.filter(same, pl.col("count").sum().over("words") > 1)


def mend(scraps: pl.DataFrame, equal: pl.Series) -> pl.Series:
    """A few words that are left, such as "Reuters", stand for a text only among its equals."""
    return scraps.select(
        # A plain text that is all boilerplate is still a copy of its equals.
        pl.when(pl.col("left") == "", ~pl.col("is_page"))
        .then("whole")
        .when(pl.col("enough") | pl.col("words").is_in(equal.implode()))
        .then("left")
        .otherwise(pl.lit(""))
    ).to_series()


def with_notes(pages: pl.Series, text: pl.Series) -> pl.Series:
    """The pages, with a note on those that have no text left."""
    emptied = pl.when(pl.lit(text) == "").then(pl.lit(NO_CONTENT))
    return _with(pages, note=pl.field("note").fill_null(emptied))


def labels(column: pl.Series, site: pl.Series) -> list[str]:
    """The few short lines, such as "Share this", that most of a site's pages have."""
    sample = sample_of(column, site)
    if sample.is_empty():
        return []
    return _labels(
        sample.select("site", "row", pages=pl.col("row").list.len())
        .explode("row")
        .with_columns(text=pl.lit(column).gather("row"))
        .select("site", "row", "pages", line=_LINES.list.unique())
        .explode("line")
    )


def without_labels(column: pl.Series, is_page: pl.Series, found: pl.Series) -> pl.Series:
    if found.is_empty():
        return column
    texts, is_label = column.to_frame("text"), pl.element().is_in(found.implode())
    kept = _LINES.list.filter(~is_label).list.join("\n").str.strip_chars()
    shorter = texts.select(kept.str.replace_all("\n{3,}", "\n\n")).to_series()
    labelled = texts.select(_LINES.list.eval(is_label).list.any())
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


def site_titles(titles: pl.Series, site: pl.Series) -> pl.DataFrame:
    """The different titles of each site."""
    return pl.DataFrame({"site": site, "title": titles}).drop_nulls().unique()


def shared_parts(titles: pl.DataFrame) -> pl.DataFrame:
    """Each `part`, such as `| Acme Ltd`, that most of a site's different titles have."""
    return (
        titles.with_columns(titles=pl.len().over("site"), part=_PARTS.list.unique())
        .explode("part")
        .group_by("site", "part")
        .agg(shared=(pl.len() * 2 > pl.col("titles").first()) & (pl.len() > 1))
        .filter("shared")
        .drop("shared")
    )


def with_headlines(
    pages: pl.Series, sites: list[pl.Series], shared: list[pl.DataFrame]
) -> pl.Series:
    """The pages, each with its title less the `shared_parts` of its sites."""
    titles = pages.struct.field("title").to_frame().with_row_index("row")
    parts = titles.select("row", part=_PARTS).explode("part")
    for site, common in zip(sites, shared, strict=True):
        parts = parts.with_columns(site=site.gather(parts["row"]))
        parts = parts.join(common, on=["site", "part"], how="anti", maintain_order="left")
    own = parts.group_by("row").agg(pl.col("part").str.join(" - "))
    left = titles.join(own, on="row", how="left", maintain_order="left")["part"]
    return _with(pages, headline=left.set(left == "", None))

"""Learn what a site or publisher repeats on most of its items, and take it out of every text.

Only items that also say something of their own are evidence, so an article is not taken for
boilerplate just because most of a site is copies of it.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Hashes, Ints, batches, offsets_of, runs
from twinsift.items import NO_CONTENT, Items
from twinsift.kernels.elements import shingles
from twinsift.kernels.jit import ODD
from twinsift.kernels.words import Words
from twinsift.settings import Settings
from twinsift.text.texts import BATCH_BYTES, Texts
from twinsift.work import Work

_RUN = 8  # Words in the shortest passage that counts, whether repeated or an item's own.
_FEWEST_ITEMS = 3
_FEWEST_OWN_WORDS = 50  # Between them. With less, they are as likely edits of one text.
_SAMPLE = 32  # Items of each site.
_LABEL, _ALL_LABELS = 60, 200  # Characters.
_TITLE_BREAK = r"\s+[|–—·•»:/-]+\s+"


class _Passages(NamedTuple):
    """Every run of `_RUN` words in some texts."""

    words: Words
    keys: Hashes
    offsets: Ints

    @staticmethod
    def of(texts: Texts, items: Ints, *, marked: bool = False) -> _Passages:
        words, _ = texts.words(items, marked=marked)
        found = shingles(words.offsets, words.hashes, _RUN)
        return _Passages(words, found.keys[: found.offsets[-1]], found.offsets)

    def among(self, wanted: Hashes, keys: Hashes) -> tuple[Ints, Ints]:
        """The passages whose keys are wanted, and their texts."""
        sieve = np.zeros(1 << 16, np.bool_)
        sieve[wanted.astype(np.uint16)] = True
        at = np.flatnonzero(sieve.take(keys.astype(np.uint16)))
        at = at[np.append(wanted, wanted[:1])[np.searchsorted(wanted, keys[at])] == keys[at]]
        return at, np.searchsorted(self.offsets, at, "right") - 1

    def rest(self, at: Ints, text: Ints) -> tuple[Ints, Ints, Ints]:
        """The text, first word and end of each stretch that these passages leave uncovered."""
        starts, touched = at - self.offsets[text] + self.words.offsets[text], np.unique(text)
        firsts = np.sort(np.r_[self.words.offsets[touched] * 2 + 1, (starts + _RUN) * 2]) // 2
        stops = np.sort(np.r_[starts, self.words.offsets[touched + 1]])
        some = firsts < stops
        return np.sort(np.r_[touched, text])[some], firsts[some], stops[some]


def without_boilerplate(items: Items, work: Work) -> Items:
    """The same items, with shorter texts and with page titles that lack the site's name."""
    sites = [] if items.source is None else [items.source]
    if items.page is not None:
        sites.append(items.page.is_not_null().replace(False, None).cast(pl.String))
        titles = _own_titles(items.page.struct.field("title"), sites)
        items = replace(items, page=_with(items.page, headline=titles))
    if items.text is None or not sites:
        return items
    items = _without_passages(items, items.text, sites, work)
    if items.page is None or items.text is None:
        return items
    text = _without_labels(items.text, items.page.is_not_null(), sites)
    emptied = pl.when(pl.lit(text) == "").then(pl.lit(NO_CONTENT))
    page = _with(items.page, note=pl.field("note").fill_null(emptied))
    return replace(items, text=text, page=page)


def _without_passages(items: Items, column: pl.Series, sites: list[pl.Series], work: Work) -> Items:
    learnt = np.unique(np.concatenate([_learn(column, site, work) for site in sites]))
    if not len(learnt):
        return items
    texts, rows = Texts([column], Settings()), np.arange(len(items))
    parts = work.map(lambda part: _cut(texts, rows[part], learnt), texts.batches(rows))
    rows = np.concatenate([changed for changed, _ in parts])
    shorter = pl.Series([text for _, cut in parts for text in cut], dtype=pl.String)
    # A plain text that is all boilerplate is still a copy of its equals.
    whole = shorter == ""
    for other in (items.title, items.page):
        whole &= other is None or other.gather(rows).is_null()
    places, cut = np.arange(len(items)), (~whole).arg_true().to_numpy()
    places[rows[cut]] = len(items) + cut
    return replace(items, text=pl.concat([column, shorter]).gather(places))


def _without_labels(column: pl.Series, is_page: pl.Series, sites: list[pl.Series]) -> pl.Series:
    """Pages without the few short lines, such as "Share this", that most of a site's have."""
    lines = pl.col("text").str.split("\n").list.eval(pl.element().str.strip_chars())
    found = []
    for site in sites:
        sample = _sample(column, site.zip_with(is_page, site.clear(len(site))))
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
    return shorter.zip_with(is_page, column)


def _labels(lines: pl.DataFrame) -> list[str]:
    """Given each `line` of each `row` of a `site` of so many `pages`."""
    size, shared = pl.col("line").str.len_chars(), pl.col("shared")
    on_most = pl.len().over("site", "line") > (pl.col("pages") // 2).clip(_FEWEST_ITEMS - 1)
    return (
        lines.with_columns(shared=on_most)
        # The colours of one product share all but a word, and that is not what they say.
        .filter((size * ~shared).sum().over("row") > _LABEL)
        .filter(shared, size.is_between(1, _LABEL))
        .filter(pl.len().over("site", "line") >= _FEWEST_ITEMS)
        .unique(["site", "line"])
        # More than a few are the content of copies.
        .filter(size.sum().over("site") <= _ALL_LABELS)["line"]
        .to_list()
    )


def _with(pages: pl.Series, **fields: pl.Series | pl.Expr) -> pl.Series:
    return pl.select(pl.lit(pages).struct.with_fields(**fields)).to_series()


def _sample(column: pl.Series, sites: pl.Series) -> pl.DataFrame:
    """For each `site` with enough different texts, lists of the `row` and `size` of some."""
    rows = (
        pl.DataFrame({"site": sites, "size": column.str.len_bytes()})
        .with_row_index("row")
        .filter(pl.col("site").is_not_null(), pl.col("size") >= 10 * _RUN)
    )
    return (
        rows.with_columns(key=column.gather(rows["row"]).hash())
        .group_by("site")
        .agg(pl.all().sort_by("key").filter(pl.col("key").sort().is_first_distinct()).head(_SAMPLE))
        .filter(pl.col("row").list.len() >= _FEWEST_ITEMS)
    )


def _learn(column: pl.Series, sites: pl.Series, work: Work) -> Hashes:
    """The passages that are boilerplate on any site."""
    sample = _sample(column, sites)
    counts = sample["row"].list.len().to_numpy().astype(np.int64)
    if not len(counts):
        return np.empty(0, np.uint64)
    texts = Texts([column.gather(sample["row"].explode())], Settings())
    offsets = offsets_of(counts)

    def learn(part: slice) -> Hashes:
        site, items = runs(offsets[part.start : part.stop], offsets[part.start + 1 : part.stop + 1])
        return _repeated(_Passages.of(texts, items), site)

    sizes = sample["size"].list.sum().to_numpy().astype(np.int64)
    return np.concatenate(work.map(learn, batches(sizes, BATCH_BYTES)))


def _repeated(passages: _Passages, site: Ints) -> Hashes:
    """The passages on most of those texts of a site that have words of their own."""
    keys = passages.keys + np.repeat(site.astype(np.uint64) * ODD, np.diff(passages.offsets))
    ordered, skip = np.sort(keys), max(_FEWEST_ITEMS - 1, np.bincount(site).min() // 2)
    if not len(often := ordered[skip:][ordered[skip:] == ordered[:-skip]]):
        return often
    at, text = passages.among(np.unique(often), keys)
    _, first, key = np.unique(keys[at], return_index=True, return_inverse=True)
    pairs = np.unique(key * len(site) + text)

    def total(weights: Ints | Flags) -> Ints:
        """For each key, the sum over the texts that have it."""
        return np.bincount(pairs // len(site), weights[pairs % len(site)]).astype(np.int64)

    def on_most(voters: Flags) -> Flags:
        votes = total(voters)
        return (votes >= _FEWEST_ITEMS) & (2 * votes > np.bincount(site, voters)[site[text[first]]])

    common = on_most(np.ones(len(site), np.bool_))
    whose, firsts, stops = passages.rest(at[common[key]], text[common[key]])
    own = np.diff(passages.words.offsets)
    own[text[common[key]]] = 0
    np.add.at(own, whose, (stops - firsts) * (stops - firsts >= _RUN))
    return passages.keys[at[first[common & on_most(own > 0) & (total(own) >= _FEWEST_OWN_WORDS)]]]


def _cut(texts: Texts, items: Ints, learnt: Hashes) -> tuple[Ints, list[str]]:
    """The items that have any of these passages, and their texts without them."""
    passages = _Passages.of(texts, items)
    if not len(items := items[np.unique(passages.among(learnt, passages.keys)[1])]):
        return items, []
    passages = _Passages.of(texts, items, marked=True)
    at, text = passages.among(learnt, passages.keys)
    words, data, left = (
        passages.words,
        passages.words.data.tobytes(),
        [list[bytes]() for _ in items],
    )
    for number, first, stop in zip(
        *(each.tolist() for each in passages.rest(at, text)), strict=True
    ):
        start, end = words.marks[first] >> 8, words.stops[stop - 1]
        # The punctuation at either end stays with its words.
        while start and data[start - 1] in b"\"'([":
            start -= 1
        while data[end] in b"\"')].!?":
            end += 1
        left[number].append(data[start:end])
    return items, [b"\n".join(pieces).decode() for pieces in left]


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

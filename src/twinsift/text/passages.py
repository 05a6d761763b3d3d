"""Learn which passages a site repeats, and cut them out of texts.

Only items that also say something of their own vote, so an article is not taken for
boilerplate just because most of a site is copies of it.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Hashes, Ints, batches, offsets_of, runs
from twinsift.kernels.elements import shingles
from twinsift.kernels.jit import ODD
from twinsift.kernels.words import Words
from twinsift.settings import Settings
from twinsift.text.texts import BATCH_BYTES, Texts
from twinsift.work import Work

RUN = 8  # Words in the shortest passage that counts, whether repeated or an item's own.
FEWEST_ITEMS = 3
_MANY_ITEMS, _MINORITY = 5, 5  # So many voters need be no more than one in so many.
_FEWEST_OWN_WORDS = 50  # Between them. With less, they are as likely edits of one text.
_SUBSTANTIAL = 40  # Words. Fewer may be a byline, a credit or an update.
_STORY = 200  # Words. A text that opens with so many shared ones is seldom opening with a notice.
_SAMPLE = 32  # Items of each site.
_SIEVE = 1 << 16


class _Passages(NamedTuple):
    """Every run of `RUN` words in some texts."""

    words: Words
    keys: Hashes
    offsets: Ints

    @staticmethod
    def of(texts: Texts, items: Ints, *, marked: bool = False) -> _Passages:
        words, _ = texts.words(items, marked=marked)
        found = shingles(words.offsets, words.hashes, RUN)
        return _Passages(words, found.keys[: found.offsets[-1]], found.offsets)

    def among(self, wanted: Hashes, keys: Hashes) -> tuple[Ints, Ints]:
        """The passages whose keys are wanted, and their texts."""
        at = np.arange(len(keys))
        if len(wanted) < 2 * _SIEVE:  # More would leave it no gaps.
            sieve = np.zeros(_SIEVE, np.bool_)
            sieve[wanted.astype(np.uint16)] = True
            at = np.flatnonzero(sieve.take(keys.astype(np.uint16)))
        at = at[wanted.take(np.searchsorted(wanted, keys[at]), mode="clip") == keys[at]]
        return at, np.searchsorted(self.offsets, at, "right") - 1

    def rest(self, at: Ints, text: Ints) -> tuple[Ints, Ints, Ints]:
        """The text, first word and end of each stretch that these passages leave uncovered."""
        starts, touched = at - self.offsets[text] + self.words.offsets[text], np.unique(text)
        firsts = np.sort(np.r_[self.words.offsets[touched] * 2 + 1, (starts + RUN) * 2]) // 2
        stops = np.sort(np.r_[starts, self.words.offsets[touched + 1]])
        some = firsts < stops
        return np.sort(np.r_[touched, text])[some], firsts[some], stops[some]


def sample_of(column: pl.Series, sites: pl.Series, fewest: int = FEWEST_ITEMS) -> pl.DataFrame:
    """For each `site` with enough different texts, lists of the `row`, `size` and `key` of some."""
    rows = (
        pl.DataFrame({"site": sites, "size": column.str.len_bytes()})
        .with_row_index("row")
        .filter(pl.col("site").is_not_null(), pl.col("size") >= 10 * RUN)
    )
    return sample_among(rows.with_columns(key=column.gather(rows["row"]).hash()), fewest)


def sample_among(rows: pl.DataFrame, fewest: int) -> pl.DataFrame:
    """The first row of each of a site's lowest keys, so the sample of samples is the whole's."""
    return (
        rows.sort("key", "row")
        .unique(["site", "key"], keep="first", maintain_order=True)
        .group_by("site")
        .agg(pl.all().head(_SAMPLE))
        .filter(pl.col("row").list.len() >= fewest)
    )


def fewest_voters(any_page: bool) -> int:
    """Two pages can show a template."""
    return 2 if any_page else FEWEST_ITEMS


def learn(items: pl.DataFrame, sites: pl.Series, fewest: int, work: Work) -> Hashes:
    """The passages that are boilerplate on any site, given `text`, `title` and `is_page`."""
    sample = sample_of(items["text"], sites, fewest)
    counts = sample["row"].list.len().to_numpy().astype(np.int64)
    if not len(counts):
        return np.empty(0, np.uint64)
    chosen, offsets = items[sample["row"].explode()], offsets_of(counts)
    texts, is_page = Texts([chosen["text"]], Settings()), chosen["is_page"].to_numpy()
    # Equal titles get one number, and each missing title gets its own.
    named = chosen["title"].str.to_lowercase().rank("dense").fill_null(0).to_numpy()
    titles = np.where(named > 0, named.astype(np.int64), -np.arange(len(named)))

    def learn_part(part: slice) -> Hashes:
        site, rows = runs(offsets[part.start : part.stop], offsets[part.start + 1 : part.stop + 1])
        ballot = _Ballot(_Passages.of(texts, rows), site, titles[rows], is_page[rows])
        return np.concatenate([ballot.repeated(), *ballot.templates()])

    sizes = sample["size"].list.sum().to_numpy().astype(np.int64)
    return np.concatenate(work.map(learn_part, batches(sizes, BATCH_BYTES)))


class _Ballot(NamedTuple):
    """The sampled texts of some sites, in order of site."""

    passages: _Passages
    site: Ints
    title: Ints
    is_page: Flags

    def repeated(self) -> Hashes:
        """The passages on most of a site's voters, or on many."""
        passages, site = self.passages, self.site
        keys = passages.keys + np.repeat(site.astype(np.uint64) * ODD, np.diff(passages.offsets))
        skip = np.clip(np.bincount(site).min() // 2, FEWEST_ITEMS - 1, _MANY_ITEMS - 1)
        ordered = np.sort(keys)
        if not len(often := ordered[skip:][ordered[skip:] == ordered[:-skip]]):
            return often
        at, text = passages.among(np.unique(often), keys)
        _, first, key = np.unique(keys[at], return_index=True, return_inverse=True)
        pairs = np.unique(key * len(site) + text)

        def total(weights: Ints | Flags) -> Ints:
            """For each key, the sum over the texts that have it."""
            return np.bincount(pairs // len(site), weights[pairs % len(site)]).astype(np.int64)

        def carried(voters: Flags) -> Flags:
            votes, everyone = total(voters), np.bincount(site, voters)[site[text[first]]]
            most = (votes >= FEWEST_ITEMS) & (2 * votes > everyone)
            return most | ((votes >= _MANY_ITEMS) & (_MINORITY * votes >= everyone))

        common = carried(np.ones(len(site), np.bool_))
        own, voters = self._voters(at[common[key]], text[common[key]])
        elected = common & carried(voters) & (total(own) >= _FEWEST_OWN_WORDS)
        return passages.keys[at[first[elected]]]

    def _voters(self, at: Ints, text: Ints) -> tuple[Ints, Flags]:
        """Given the common passages: how many words of its own each text has, and who votes."""
        starts, site = self.passages.words.offsets, self.site
        whose, firsts, stops = self.passages.rest(at, text)
        own, early = np.diff(starts), np.zeros(len(site), np.bool_)
        own[text] = 0
        long = stops - firsts >= RUN
        np.add.at(own, whose[long], (stops - firsts)[long])
        early[whose[firsts - starts[whose] < _STORY]] = True
        # Versions of one story have little of their own, and share a title or a long opening.
        # A title alone says nothing, for some sites give one to every page.
        slight = (own > 0) & (own < _SUBSTANTIAL)
        names = pl.DataFrame({"site": site, "title": self.title, "slight": slight})
        again = ~names.to_struct().is_first_distinct().to_numpy()
        tail = slight & ~early & ~self.is_page
        tail &= np.bincount(site, tail)[site] < _MANY_ITEMS
        return own, (own > 0) & ~(slight & again) & ~tail

    def templates(self) -> Iterator[Hashes]:
        """On a site too small for a vote, what two different pages mostly consist of."""
        keys, offsets = self.passages.keys, self.passages.offsets
        few = np.flatnonzero(self.is_page & (np.bincount(self.site)[self.site] < _MANY_ITEMS))
        for pages in np.split(few, np.flatnonzero(np.diff(self.site[few])) + 1):
            for a, b in combinations(pages, 2):
                one, other = (keys[offsets[page] : offsets[page + 1]] for page in (a, b))
                sides = np.isin(one, other), np.isin(other, one)
                if self.title[a] != self.title[b] and all(map(_frames_a_passage, sides)):
                    yield one[sides[0]]


def _frames_a_passage(shared: Flags) -> bool:
    """Whether most of a page's passages are shared, and a substantial stretch of words is not."""
    if 2 * shared.sum() <= len(shared):
        return False
    gaps = np.diff(np.r_[-RUN, np.flatnonzero(shared), len(shared) + RUN - 1]) - RUN
    return bool(gaps.max() >= _SUBSTANTIAL)


def open_apart(texts: Texts, a: Ints, b: Ints) -> Flags:
    """Whether both texts of each pair open with substantial words that the other has nowhere."""
    items, places = np.unique(np.r_[a, b], return_inverse=True)
    passages, others = _Passages.of(texts, items), np.roll(places, len(a))
    counts, steps = np.diff(passages.offsets), np.arange(2 * _SUBSTANTIAL)
    salts = np.arange(len(items), dtype=np.uint64) * ODD
    held = np.sort(passages.keys + np.repeat(salts, counts))
    sought = passages.keys.take(passages.offsets[places, None] + steps, mode="clip")
    sought += salts[others, None]
    shared = held.take(np.searchsorted(held, sought), mode="clip") == sought
    shared &= steps < counts[places, None]
    # A word is the text's own if no shared passage starts at it, or close enough before it.
    own = steps - np.maximum.accumulate(np.where(shared, steps, -RUN), axis=1) >= RUN
    own &= steps < np.diff(passages.words.offsets)[places, None]
    enough = own.sum(axis=1) >= _SUBSTANTIAL
    return enough[: len(a)] & enough[len(a) :]


def cut(texts: Texts, items: Ints, learnt: Hashes) -> tuple[Ints, list[str]]:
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

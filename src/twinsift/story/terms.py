"""What each item is about, as a unit vector of weighted stems, of which some are names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import polars as pl

from twinsift.arrays import Bytes, Flags, Floats, Hashes, Ints
from twinsift.kernels import facts
from twinsift.kernels.characters import UPPER
from twinsift.kernels.terms import SORTS, Bags, bags, stems
from twinsift.kernels.words import Words, split_strings
from twinsift.settings import Settings
from twinsift.text.counts import Counts, Frequencies, Sparse, rows_of, unit_rows
from twinsift.text.lexicon import lexicon, word_lists
from twinsift.text.texts import Texts
from twinsift.work import Work

KINDS = PLAIN, NAME, WEEKDAY = range(3)
# How a text uses a stem. Capitals prove a name only inside a sentence that is not in Title Case.
LOWER, PROPER, OPENS = 1, 2, 4
_CHARACTERS = 2500  # News says what it is about at its start.
_TITLE_WEIGHT, _HALF_WEIGHT_AT, _DAMPING = 1.5, 50, 0.4
# By sort, the usual share of words that are one such stem: short words are the common ones.
_USUAL = np.array([0.3, 1e-2, 5e-3, 4e-4, 2e-4, 8e-5, 4e-5, 1e-4])
_FEW_TEXTS = 30
_STARTS_SENTENCE = np.isin(np.arange(256), list(b".:-!?"))


@dataclass(frozen=True)
class Terms:
    """Row `r` is item `items[r]`, and a column is a stem."""

    vectors: Sparse
    keys: Hashes
    kinds: Bytes
    opening: Ints
    """For each row, the column of its first word if that is never in lower case, or else -1."""
    capitals: Flags
    """For each column, whether it may be part of a name, as `Federal` is beside `federal funds`."""
    texts: Texts
    items: Ints

    def pooled(self, labels: Ints, least: int) -> tuple[Ints, Ints, Ints]:
        """The entries in clusters of `least` rows or more, their rows, and their terms.

        A term is a number that the entries of one column in one cluster share.
        """
        row = rows_of(self.vectors)
        entry = np.flatnonzero(np.bincount(labels)[labels[row]] >= least)
        row, column = row[entry], self.vectors.indices[entry]
        _, term = np.unique(labels[row] * len(self.keys) + column, return_inverse=True)
        return entry, row, term


class Usage(NamedTuple):
    """How some texts use the stems that are the columns of a `Counts`."""

    stems: Ints
    """For each, how many texts have it, have it in lower case, and prove it a name."""
    texts: int
    entries: int

    @staticmethod
    def of(counts: Counts, first: int = 0) -> Usage:
        """In its own rows, from this one on."""
        matrix, start = counts.matrix, counts.matrix.indptr[first]
        column, traits = matrix.indices[start:], counts.traits[start:]
        uses = column, column[traits & LOWER != 0], column[traits & PROPER != 0]
        stems = np.stack([np.bincount(use, minlength=len(counts.keys)) for use in uses], axis=1)
        return Usage(stems, matrix.shape[0] - first, len(column))


def openings(title: pl.Series | None, text: pl.Series | None, settings: Settings) -> Texts:
    """The part of each item that is read."""
    start = pl.first().str.slice(0, _CHARACTERS + 1)
    whole_words = start.str.replace(r"(?s)(?:\s\S{0,30}|.)$", "")
    read = pl.when(start.str.len_chars() > _CHARACTERS).then(whole_words).otherwise(start)
    columns = (column for column in (title, text) if column is not None)
    return Texts([column.to_frame().select(read).to_series() for column in columns], settings)


def stems_of(words: Words) -> Hashes:
    """Each word's key, as in `Terms.keys`, or 0."""
    return stems(facts.classify(words, np.zeros_like(words.hashes), lexicon()))


def read_terms(
    texts: Texts, items: Ints, days: float, known: Frequencies | None, boost: float, work: Work
) -> Terms:
    """`days` is the time that the items span, and a name weighs `boost` times a plain word."""
    counts = count_stems(texts, items, work)
    return weigh(texts, items, counts, Usage.of(counts), days, known, boost)


def count_stems(texts: Texts, items: Ints, work: Work) -> Counts:
    return Counts.of(lambda part: _bags(texts, items[part]), texts.batches(items), work)


def weigh(
    texts: Texts,
    items: Ints,
    counts: Counts,
    usage: Usage,
    days: float,
    known: Frequencies | None,
    boost: float,
) -> Terms:
    """`read_terms`, where the `usage` may be that of more texts than these."""
    matrix, keys, traits = counts
    column, sort = matrix.indices, (keys & np.uint64(SORTS)).astype(np.int64)
    _, lower, proper = usage.stems.T
    row, (plain, weekdays) = rows_of(matrix), known_stems()
    is_name = proper + np.where(np.isin(keys, plain), -0.5, 0.5) > 2 * lower
    is_name &= (sort > 1) & (sort < SORTS)
    kinds = np.select([np.isin(keys, weekdays), is_name], [WEEKDAY, NAME], PLAIN).astype(np.uint8)
    weights = _rarity(keys, usage, sort, days, known) * np.where(is_name, boost, 1)
    vectors = unit_rows(matrix, matrix.data**_DAMPING * weights[column]).astype(np.float32)
    opens = (traits & OPENS != 0) & (lower[column] == 0)
    opening = np.full(len(items), -1)
    opening[row[opens]] = column[opens]
    capitals = is_name | ((proper > lower) & (sort > 1) & (sort < SORTS) & (kinds == PLAIN))
    return Terms(vectors, keys, kinds, opening, capitals, texts, items)


def _rarity(
    keys: Hashes, usage: Usage, sort: Ints, days: float, known: Frequencies | None
) -> Floats:
    """IDF, drawn towards what is usual: in few texts or days, a story's words are common."""
    size = max(usage.texts, 1)
    usual = 1 - np.exp(-_USUAL[sort] * usage.entries / size)
    if known is not None:
        usual = (known.at(keys) + 100 * usual) / (known.texts + 100)
    trust = (0.7 - 0.3 / np.sqrt(max(days / 2, 1))) * size / (size + _FEW_TEXTS)
    seen = (usage.stems[:, 0] + 0.5) / (size + 1)
    return -trust * np.log(seen) - (1 - trust) * np.log(usual.clip(max=0.99))


def _bags(texts: Texts, items: Ints) -> Bags:
    words, titles = texts.words(items, marked=True)
    keys, text = stems_of(words), np.repeat(np.arange(len(items)), np.diff(words.offsets))
    place = np.arange(len(keys)) - words.offsets[text]
    in_body = (place - titles[text]).astype(np.float32)
    weights = np.where(in_body < 0, _TITLE_WEIGHT, 1 / (1 + in_body.clip(0) / _HALF_WEIGHT_AT))
    upper, inside, _ = casing(words, titles, keys)
    read = np.cumsum(keys != 0)
    opens = read - np.r_[0, read][words.offsets[text]] == 1
    traits = np.where(upper, PROPER * inside + OPENS * opens, LOWER).astype(np.uint8)
    return bags(Bags(words.offsets, keys, weights * (keys != 0), traits))


def casing(words: Words, titles: Ints, keys: Hashes) -> tuple[Flags, Flags, Flags]:
    """Which words have a capital, where one proves a name, and which stand in headline case."""
    text = np.repeat(np.arange(len(titles)), np.diff(words.offsets))
    place = np.arange(len(keys)) - words.offsets[text]
    part = 2 * text + (place >= titles[text])
    upper, start = words.marks & UPPER != 0, words.marks >> 8
    sort = keys.astype(np.uint8) & SORTS
    long = (sort > 3) & (sort < SORTS)
    headline = (np.bincount(part, long & upper) > 0.7 * np.bincount(part, long))[part]
    inside = (words.data[start - 1] == ord(" ")) & ~_STARTS_SENTENCE[words.data[start - 2]]
    return upper, inside & (place > 0) & ~headline, headline


@cache
def known_stems() -> Sequence[Hashes]:
    """The stems of English words that are no names, and of the weekdays."""
    lines = (files(__package__) / "plain_words.txt").read_text("ascii").splitlines()
    plain = " ".join(line for line in lines if not line.startswith("#"))
    days = " ".join(group for group in word_lists()["dates"].split() if "day|" in group)
    return [stems_of(split_strings([words.replace("|", " ")])) for words in (plain, days)]

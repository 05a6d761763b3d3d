"""Tell a publisher's logo or stock picture, which says nothing of its item, from a news photo."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import takewhile

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Hashes, Ints
from twinsift.kernels.picture_join import first_twins

LOGO = "image is on many unrelated texts"
FEWEST, _MOST = 6, 100
"""Texts on one picture: with fewer it is never a logo, with more it always is."""
_RELATED = 0.08
OPENING = 300
# Short words are mostly those that all texts share. Unspaced scripts are read in pairs.
_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]{2}|[\p{L}\p{M}]{5,}"


def twins(views: Hashes, decoded: Flags) -> Ints:
    """A number that pictures share if only size and compression tell them apart, or -1."""
    twin, first = np.full(len(views), -1), np.empty(decoded.sum(), np.int64)
    first_twins(views[decoded], first)
    twin[decoded] = first
    return twin


def on_unrelated_texts(picture: Ints, texts: Sequence[pl.Series]) -> Flags:
    """For each item, whether its picture is on many texts that are not about one thing.

    `picture` is a number that items with the same picture share, or -1.
    """
    openings = [pl.lit(text).str.slice(0, OPENING) for text in texts]
    text = pl.concat_str(openings, separator=" ", ignore_nulls=True).str.to_lowercase()
    crowds = (
        pl.select(picture=pl.Series(picture), text=text)
        .filter(pl.col("picture") >= 0, pl.col("text").str.strip_chars() != "")
        .unique(maintain_order=True)
        .group_by("picture")
        .agg("text")
        .filter(pl.col("text").list.len() >= FEWEST)
    )
    logos = [
        number
        for number, crowd in zip(crowds["picture"], crowds["text"], strict=True)
        if len(crowd) > _MOST or _relatedness(crowd) < _RELATED
    ]
    return np.isin(picture, logos)


def _shared_start(texts: pl.Series) -> str:
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*texts, strict=False))
    return "".join(column[0] for column in columns)


def _unsigned(texts: pl.Series) -> pl.Series:
    """Without a dateline or a sign-off that all have: a logo's texts share their publisher."""
    start = _shared_start(texts.str.replace(r"^[^()]{0,30}\(", "("))
    end = _shared_start(texts.str.reverse())[::-1]
    if start.startswith("(") and ")" in start:
        texts = texts.str.replace(r"^[^)]*\)", "")
    if sign_off := re.search(r"(?:\s[-|–—]|\.)\s.*", end, re.DOTALL):
        texts = texts.str.strip_suffix(sign_off[0])
    return texts


def _relatedness(texts: pl.Series) -> float:
    """The mean cosine of the texts' sets of words, over all pairs."""
    sets = [set(words) for words in _unsigned(texts).str.extract_all(_WORD).to_list()]
    cosines = [
        len(a & b) / (len(a) * len(b) or 1) ** 0.5 for k, a in enumerate(sets) for b in sets[:k]
    ]
    return float(np.mean(cosines))

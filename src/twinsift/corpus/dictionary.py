"""The words of a store and how many articles have each, in gensim's text format."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from twinsift.arrays import Hashes, Ints
from twinsift.kernels.words import Words, split_strings
from twinsift.text.counts import Frequencies

_COLUMNS = pl.Schema({"id": pl.Int64, "word": pl.String, "articles": pl.Int64})
# These signs are words only beside another, as in a grade or in C#.
_IN_CONTEXT = {"-": "a-", "#": "c#"}


@dataclass(frozen=True)
class Dictionary:
    """A word's id is its row, and rows are only ever added."""

    articles: int = 0
    words: pl.DataFrame = field(default_factory=_COLUMNS.to_frame)

    @staticmethod
    def parse(content: bytes) -> Dictionary:
        articles, _, lines = content.partition(b"\n")
        if not lines:
            return Dictionary(int(articles))
        words = pl.read_csv(
            lines, has_header=False, separator="\t", quote_char=None, schema=_COLUMNS
        )
        if not content.endswith(b"\n") or words["id"][-1] != len(words) - 1:
            raise ValueError("Lines are missing.")
        return Dictionary(int(articles), words)

    def content(self) -> bytes:
        lines = self.words.write_csv(include_header=False, separator="\t", quote_style="never")
        return f"{self.articles}\n{lines}".encode()

    def extended(self, words: pl.Series, uses: Ints, articles: int) -> tuple[Dictionary, Ints]:
        """With more articles, of which `uses` have each of these distinct words, and their ids."""
        known = self.words.select("word", "id")
        given = words.to_frame("word").join(known, on="word", how="left", maintain_order="left")
        ids, new = given["id"].fill_null(-1).to_numpy(writable=True), given["id"].is_null()
        size = len(known) + int(new.sum())
        ids[ids < 0] = np.arange(len(known), size)
        counts = np.pad(self.words["articles"].to_numpy(), (0, size - len(known)))
        counts[ids] += uses
        columns = [np.arange(size), pl.concat([known["word"], words.filter(new)]), counts]
        frame = pl.DataFrame(dict(zip(_COLUMNS, columns, strict=True)))
        return Dictionary(self.articles + articles, frame), ids

    def frequencies(self, keys: Callable[[Words], Hashes]) -> Frequencies:
        words = split_strings(self.words["word"].replace(_IN_CONTEXT).to_list())
        found = np.flatnonzero(np.diff(words.offsets))
        own = keys(words)[words.offsets[found + 1] - 1]
        return Frequencies.of(own, self.words["articles"].to_numpy()[found], self.articles)

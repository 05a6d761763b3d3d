"""Which items are corrections, and which reports they replace."""

from __future__ import annotations

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Ints, batches, flattened, runs
from twinsift.story.digest import firsts, same_title
from twinsift.story.terms import Terms
from twinsift.text.counts import products
from twinsift.text.lexicon import word_lists
from twinsift.work import Work

_CORRECTS = 0.6  # A correction is at least this close to what it corrects, or has its title.
_AS_CLOSE = 0.85
_PAIRS_AT_ONCE = 1 << 20
_NOTE = r"(?i)this (?:story|article|report) (?:has been|was) corrected"


def _marks() -> tuple[str, str, str]:
    """Patterns for wire tags, and for a correction's mark at the start and at the end of a line."""
    tag, mark = ("|".join(word_lists()[name].split()) for name in ("tags", "corrections"))
    tags = rf"(?:(?i:{tag})(?: ?\d+)?\s*[-–—:]\s*)*"
    # Set off by a sign or by capitals: "Correction looms for stocks" corrects nothing.
    start = rf"^\W*{tags}(?:(?i:{mark})(?: ?\d+)?\s*[-–—:)\]/]|CORRECT(?:ED|S|ING)\s)\W*"
    return tags, start, rf"(?i:[(\[](?:{mark})[)\]]|[-–—]\s*(?:corrected|correction))\s*$"


def marked(fields: pl.DataFrame) -> Flags:
    """Which items say that they are corrections, by their `title` or `text`."""
    _, start, end = _marks()
    title, text = pl.col("title"), pl.col("text")
    headline = pl.coalesce(title, text.str.slice(0, 300).str.extract(r"[^\r\n]+", 0))
    signs = title.str.contains(start), text.str.contains(start), headline.str.contains(end)
    said = pl.any_horizontal(*signs, text.str.contains(_NOTE))
    return fields.select(said.fill_null(False)).to_series().to_numpy()


def title_keys(titles: pl.Series) -> Ints:
    """A number that titles share if only case, signs, tags or marks differ. 0 is for no title."""
    tags, start, end = _marks()
    bare = titles.str.replace(start, "").str.replace(f"^{tags}", "").str.replace(end, "")
    bare = bare.str.to_lowercase().str.replace_all(r"\W+", " ").str.strip_chars()
    return bare.replace("", None).rank("dense").fill_null(0).to_numpy().astype(np.int64)


def successors(
    terms: Terms, story: Ints, corrects: Flags, time: Ints, title: Ints, work: Work
) -> Ints:
    """For each report, the last correction of it in its story, or else itself."""
    order = np.lexsort((corrects, time, story))
    last, late = np.arange(len(order)), np.flatnonzero(corrects[order])
    starts = np.searchsorted(story[order], story[order[late]])
    for part in batches(late - starts + 1, _PAIRS_AT_ONCE):
        which, old = runs(starts[part], late[part])
        new = late[part][which]
        a, b = order[new], order[old]
        close = products(terms.vectors, a, b, work)
        # It corrects its closest, with that one's other versions, and no other paper's own report.
        best = firsts(new, -close)[np.unique(new, return_inverse=True)[1]]
        same = (close >= _CORRECTS) & (
            (close >= _AS_CLOSE * close[best]) | same_title(title, b, b[best])
        )
        same |= same_title(title, a, b)
        np.maximum.at(last, old[same], new[same])
    return order[flattened(last)][np.argsort(order)]

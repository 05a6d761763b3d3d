"""The order in which a keep rule prefers items."""

from __future__ import annotations

import numpy as np

from twinsift.arrays import Ints
from twinsift.items import Items
from twinsift.match.matcher import Matcher
from twinsift.site import standing


def preference(matcher: Matcher, original: Ints, merit: Ints | None = None) -> Ints:
    """Every item, the best first. References lead, missing values trail, and ties stay in order."""
    items, settings = matcher.items, matcher.settings
    rows = np.arange(len(items))
    merits = [] if merit is None else [merit]
    if settings.keep_rule == "last":
        merits = [rows]
    elif settings.keep_rule == "longest":
        sizes = (rule.size for rule in matcher.rules.values() if rule.size is not None)
        merits = [*(size[original] for size in sizes), characters(items)]
    elif items.rank is not None:
        rank = items.rank.rank("dense", descending=settings.keep_rule.startswith("min:"))
        merits = [rank.fill_null(0).to_numpy().astype(np.int64)]
    if items.standing is not None and settings.keep is None:
        merits = [items.standing.to_numpy(), *merits]
    elif items.page is not None and settings.keep is None:
        merits = [standing(items), *merits]
    # A component is dropped for one item, which a rule with a direction wants to be its longest.
    if settings.keep_rule == "longest" or settings.groups == "connected":
        lengths = (rule.length for rule in matcher.rules.values() if rule.length is not None)
        merits = [length[original].astype(np.int64) for length in lengths] + merits
    if merits:
        inputs = slice(items.references, None)
        rows[inputs] = items.references + np.lexsort([-merit[inputs] for merit in merits[::-1]])
    return rows


def characters(items: Items) -> Ints:
    """The length of each item's title and text together."""
    if items.characters is not None:
        return items.characters.to_numpy().astype(np.int64)
    texts = (text for text in (items.title, items.text) if text is not None)
    lengths = (text.str.len_chars().fill_null(0).to_numpy() for text in texts)
    return sum(lengths, np.zeros(len(items), np.int64))

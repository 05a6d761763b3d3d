"""Load `lexicon.toml`."""

from __future__ import annotations

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from twinsift.kernels import facts, words

_ROOM = 1 << 14  # So sparse that nearly every look-up ends at its first slot.
_KINDS = {
    "figures": facts.FIGURE,
    "dates": facts.DATE,
    "negations": facts.NEGATION,
    "corrections": facts.CORRECTION,
    "tags": facts.TAG,
    "common": facts.COMMON,
    "bylines": facts.BYLINE,
    "spellings": 0,
}


@cache
def word_lists() -> dict[str, Any]:
    """The file's lists, by name."""
    return tomllib.loads((files(__package__) / "lexicon.toml").read_text(encoding="utf-8"))


@cache
def lexicon() -> facts.Lexicon:
    """The lists as one table of word hashes."""
    lists = word_lists()
    entries = [(group, kind, 0) for name, kind in _KINDS.items() for group in lists[name].split()]
    numbers = enumerate(lists["small_numbers"].split())
    entries += [(f"{number}|{group}", facts.FIGURE, 0) for number, group in numbers]
    ends = enumerate((end for scale in lists["opposites"] for end in scale), start=2)
    entries += [(word, 0, pole) for pole, end in ends for word in end.split()]

    spellings = [word for group, _, _ in entries for word in group.split("|")]
    hashes = iter(words.split_strings(spellings).hashes.tolist())
    table = facts.Lexicon(*np.zeros((2, _ROOM), np.uint64), *np.zeros((2, _ROOM), np.uint8))
    for group, kind, pole in entries:
        alike = [next(hashes) for _ in group.split("|")]
        for word in alike:
            slot = (word >> 32) % _ROOM
            while table.keys[slot] not in (0, word):
                slot = (slot + 1) % _ROOM
            table.keys[slot] = word
            table.kinds[slot] |= kind
            table.poles[slot] |= pole
            if len(alike) > 1:
                table.values[slot] = alike[0]
    return table

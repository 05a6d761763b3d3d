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
    "correction_tags": facts.CORRECTION_TAG,
    "tags": facts.TAG,
    "common": facts.COMMON,
    "bylines": facts.BYLINE,
    "spellings": 0,
}


@cache
def word_lists() -> dict[str, Any]:
    """The file's lists, by name."""
    return tomllib.loads((files(__package__) / "lexicon.toml").read_text(encoding="utf-8"))


def _poles(lists: dict[str, Any]) -> dict[str, int]:
    """See `facts.Facts.poles`."""
    marks = {"minus_signs": facts.MINUS_SIGN, "compass": facts.COMPASS}
    poles = {word: [mark] for name, mark in marks.items() for word in lists[name].split()}
    for number, scale in enumerate(lists["opposites"], start=1):
        for pole, step in enumerate(scale, start=facts.STEPS * number):
            for word in step.split():
                poles.setdefault(word, []).append(pole)
    return {word: int.from_bytes(each, "little") for word, each in poles.items()}


@cache
def lexicon() -> facts.Lexicon:
    """The lists as one table of word hashes."""
    lists = word_lists()
    entries = [(group, kind, 0) for name, kind in _KINDS.items() for group in lists[name].split()]
    numbers = enumerate(lists["small_numbers"].split())
    entries += [(f"{number}|{group}", facts.FIGURE, 0) for number, group in numbers]
    entries += [(word, 0, pole) for word, pole in _poles(lists).items()]

    spellings = [word for group, _, _ in entries for word in group.split("|")]
    hashes = iter(words.split_strings(spellings).hashes.tolist())
    table = facts.Lexicon._make(
        np.zeros(_ROOM, kind) for kind in (np.uint64, np.uint64, np.uint8, np.uint32)
    )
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

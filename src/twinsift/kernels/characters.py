"""What each character folds to and what part it plays in a word, as a table that kernels read.

An entry holds the folded code point in bits 0-20, the role in bits 21-23 and traits from bit 24.
Working out all 1.1 million entries takes seconds, so they are filled in as texts bring them.
"""

from __future__ import annotations

import re
import unicodedata
from functools import cache

import numpy as np

from twinsift.arrays import Codes

FOLDED = (1 << 21) - 1
ROLE_SHIFT, TRAIT_SHIFT = 21, 24

# Roles. An entry of zero is not filled in yet.
GAP = 1  # spacing and punctuation
LETTER = 2  # letters, digits and marks, which run together into words
ALONE = 3  # symbols, emoji and the letters of scripts without spaces: each is a word
UNSEEN = 4  # soft hyphens, joiners and variation selectors

# Traits. A word has those of all its characters.
UPPER, LOWER, CASELESS, DIGIT, NUMERAL, CURRENCY, LINK = 1, 2, 4, 8, 16, 32, 64
UNSTABLE = 128  # Its normal form depends on its neighbours, or is several characters.

_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u1950-\u19df\u1a20-\u1aaf"  # Thai to Tai Tham
    "\u3005-\u3007\u3040-\u312f\u31a0-\u31ff\u3400-\u9fff\ua000-\ua48f\uf900-\ufaff"  # Han, kana
    "\U0001b000-\U0001b16f\U00020000-\U0003ffff]"
)
_UNSEEN = re.compile("[\u034f\u0640\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_COMPOSING_JAMO = re.compile("[\u1160-\u11ff]")
_STAND_INS = {"İ": "i", "−": "-", "‐": "-", "–": "-", "٫": ".", "٬": ",", "٪": "%"}
_ACTS_AS_PUNCTUATION = "`´ʼ\u200b"
_ACTS_AS_SYMBOL = "%‰‱"

table: Codes = np.zeros(0x110000, np.uint32)


def learn(code: int) -> None:
    """Fill in the block of 128 entries around a code point."""
    first = code & ~127
    table[first : first + 128] = [_entry(chr(point)) for point in range(first, first + 128)]


def stabilise(text: str) -> str:
    """Rewrite a text so that folding it character by character is right. Capitals stay."""
    text = unicodedata.normalize("NFKC", text.replace("´", "'"))
    return _folding_to_several().sub(lambda found: found[0].casefold(), text)


@cache
def _folding_to_several() -> re.Pattern[str]:
    """Such as ß. Past U+2000 there are only ligatures, which NFKC has taken apart."""
    found = (each for each in map(chr, range(0x2000)) if len(each.casefold()) > 1)
    return re.compile(f"[{''.join(each for each in found if each not in _STAND_INS)}]")


def fold(word: str) -> str:
    """A word that has been split already, as its hash sees it."""
    entries = (int(table[ord(character)]) for character in word)
    return "".join(chr(entry & FOLDED) for entry in entries if entry >> ROLE_SHIFT & 7 != UNSEEN)


def _role(character: str) -> int:
    category = unicodedata.category(character)
    if character in _ACTS_AS_SYMBOL:
        return ALONE
    if character in _ACTS_AS_PUNCTUATION or category[0] in "PZ" or category == "Cc":
        return GAP
    if category == "Cf" or _UNSEEN.match(character):
        return UNSEEN
    if category == "Nd" or (category[0] in "LMN" and not _UNSPACED.match(character)):
        return LETTER
    return ALONE


def _traits(character: str) -> int:
    category = unicodedata.category(character)
    if category == "Nd":
        return DIGIT
    if category == "Sc":
        return CURRENCY
    if character.isnumeric():
        return NUMERAL
    if character.islower():
        return LOWER
    if character.istitle():
        return UPPER
    return CASELESS if category == "Lo" else 0


def _entry(character: str) -> int:
    normal = " " if character in _ACTS_AS_PUNCTUATION else unicodedata.normalize("NFKC", character)
    if len(normal) > 1 and all(_role(part) == GAP for part in normal):
        normal = " "
    folded = _STAND_INS.get(normal) or normal.casefold()
    role, traits = _role(folded[0]), _traits(normal[0])
    combines = unicodedata.category(folded[0])[0] == "M" or _COMPOSING_JAMO.match(folded)
    if len(folded) > 1 or (combines and role != UNSEEN):
        traits |= UNSTABLE
    return ord(folded[0]) | role << ROLE_SHIFT | traits << TRAIT_SHIFT


learn(0)

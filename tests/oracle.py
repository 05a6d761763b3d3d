"""The slow, obvious twin of the product: every pair is scored, and the promises are read literally.

Nothing here imports twinsift.
"""

import itertools
import math
import re
import sys
import unicodedata
from collections import Counter
from fractions import Fraction
from functools import cache

UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "IDEOGRAPHIC")
STAND_INS = str.maketrans("İ−‐–´ʼ`\u200b…", "i---     ")


@cache
def _patterns():
    letters, alone, unseen, money = [], [], ["\ufe0e\ufe0f"], []
    for character in map(chr, range(min(sys.maxunicode, 0x1FFFF))):
        category = unicodedata.category(character)
        spaced = not unicodedata.name(character, "").startswith(UNSPACED)
        if category == "Sc":
            money.append(character)
        if category == "Cf":
            unseen.append(character)
        elif category == "Nd" or (category[0] in "LMN" and spaced):
            letters.append(character)
        elif category[0] in "LMNS" or category in ("Co", "Cn") or character in "%‰":
            alone.append(character)
    letter, alone, unseen, money = (_any_of(each) for each in (letters, alone, unseen, money))
    link_letter = rf"(?:[!#-;=?-~]|{letter})"
    link_end = rf"(?![.,;:!?)\]}}'*]){link_letter}"
    link = rf"(?:(?:https?|ftp):/|www(?=\.)){link_letter}*{link_end}"
    opening = rf"(?<!{letter})(?<![)%.])"
    sign = rf"{opening}(?:(?<!-)-|(?<!\+)\+)"
    start = rf"{sign}\.?(?=\d)|{opening}\.(?=\d)|{letter}"
    word = rf"(?:{start})(?:{letter}|(?<=\d)[.,](?=\d))*"
    sharp = rf"(?<={letter})#(?!{letter})"
    grades = (rf"(?<=(?<!{letter}){each * times})" for each in "abc" for times in (1, 2, 3))
    grade = rf"(?:{'|'.join(grades)})-(?!{letter})"
    return re.compile(unseen), re.compile(
        rf"{link}|{word}|{sign}(?={money}\d)|{sharp}|{grade}|{alone}"
    )


def _any_of(characters):
    codes = sorted(map(ord, "".join(characters)))
    spans = [list(run) for _, run in itertools.groupby(enumerate(codes), lambda e: e[1] - e[0])]
    return "[" + "".join(f"\\U{run[0][1]:08x}-\\U{run[-1][1]:08x}" for run in spans) + "]"


def words(text):
    unseen, word = _patterns()
    text = unicodedata.normalize("NFKC", (text or "").translate(STAND_INS)).translate(STAND_INS)
    return word.findall(unseen.sub("", text.casefold()))


def shingles(tokens, size):
    return {tuple(tokens[at : at + size]) for at in range(max(1, len(tokens) - size + 1))}


def letter_pairs(tokens):
    unspaced = [unicodedata.name(token[0], "").startswith(UNSPACED) for token in tokens]
    pairs = Counter(token[at : at + 2] for token in tokens for at in range(len(token) - 1))
    for at in range(len(tokens) - 1):
        if unspaced[at] and unspaced[at + 1]:
            pairs[tokens[at] + tokens[at + 1]] += 1
    return pairs


def score(rule, a, b, size=5):
    """The exact score of two lists of words."""
    if a == b or rule in ("exact", "url"):
        return Fraction(a == b)
    if rule == "letters":
        x, y = letter_pairs(a), letter_pairs(b)
        return Fraction(2 * (x & y).total(), x.total() + y.total() or 1)
    x, y = (shingles(tokens, 1 if rule == "title" else size) for tokens in (a, b))
    if rule == "contained":
        if min(len(a), len(b)) < 10:
            return Fraction(0)
        return Fraction(len(x & y), min((len(a), len(x)), (len(b), len(y)))[1])
    return Fraction(len(x & y), len(x | y))


def tfidf_cosine(a, b, texts_with, texts):
    def vector(tokens):
        return {
            word: (1 + math.log(n)) * (1 + math.log((1 + texts) / (1 + texts_with[word])))
            for word, n in Counter(tokens).items()
        }

    x, y = vector(a), vector(b)
    product = sum(x[word] * y.get(word, 0) for word in x)
    return Fraction(f"{product / math.hypot(*x.values()) / math.hypot(*y.values()):.6f}")


class Brute:
    """Rows are dicts with text, and perhaps title, a canonical url, shop, hour and votes."""

    def __init__(
        self,
        rows,
        match,
        *,
        require="any",
        against=(),
        cross_only=False,
        within=None,
        hours=None,
        shingle_size=5,
        min_words=1,
        conflict=lambda rule, a, b: False,
    ):
        self.rows, self.references = [*against, *rows], len(against)
        self.match = match
        self.words = [words(row.get("title")) + words(row.get("text")) for row in self.rows]
        read = dict.fromkeys(match, self.words) | {
            "title": [words(row.get("title")) for row in self.rows],
            "url": [[row["url"]] * min_words if row.get("url") else [] for row in self.rows],
        }
        texts_with = Counter(word for tokens in self.words for word in set(tokens))
        self.pairs, self.stands_for = {}, set()
        for i, j in itertools.combinations(range(len(self.rows)), 2):
            a, b = self.rows[i], self.rows[j]
            if j < self.references or (cross_only and i >= self.references):
                continue
            if within and (a[within] is None or a[within] != b[within]):
                continue
            if hours and (None in (a["hour"], b["hour"]) or abs(a["hour"] - b["hour"]) > hours):
                continue
            found = {}
            for rule, threshold in match.items():
                x, y = read[rule][i], read[rule][j]
                if min(len(x), len(y)) >= min_words:
                    if rule == "tfidf":
                        value = tfidf_cosine(x, y, texts_with, len(self.rows))
                    else:
                        value = score(rule, x, y, shingle_size)
                    if value >= Fraction(str(threshold)) and not conflict(rule, a, b):
                        found[rule] = float(value)
            if found and (require == "any" or len(found) == len(match)):
                self.pairs[i, j] = self.pairs[j, i] = next(iter(found.items()))
                directed = "contained" in found and (require == "all" or len(found) == 1)
                for x, y in ((i, j), (j, i)):
                    longer = len(self.words[x]) >= len(self.words[y])
                    if longer or not directed or i < self.references:
                        self.stands_for.add((x, y))

    def _order(self, keep, lengths_first):
        def key(i):
            row = self.rows[i]
            characters = len(row.get("title") or "") + len(row.get("text") or "")
            votes = row.get("votes")
            neighbours = sum((i, j) in self.stands_for for j in range(len(self.rows)))
            own = {
                "first": 0,
                "last": -i,
                "longest": -characters,
                "max:votes": (votes is None, -(votes or 0)),
                "min:votes": (votes is None, votes or 0),
                "fewest": -neighbours,
                "most": neighbours,
            }
            by_length = "contained" in self.match and (lengths_first or keep == "longest")
            return -len(self.words[i]) * by_length, own[keep]

        inputs = range(self.references, len(self.rows))
        return [*range(self.references), *sorted(inputs, key=key)]

    def owners(self, keep, groups="direct"):
        """For each row, references first, the row that is kept for it."""
        order = self._order(keep, groups == "connected")
        owner = {}
        if groups == "connected":
            for first in order:
                frontier = [] if first in owner else [first]
                while frontier:
                    i = frontier.pop()
                    owner[i] = first
                    frontier += [j for j in order if j not in owner and (i, j) in self.pairs]
            return [owner[i] for i in range(len(order))]
        greedy = keep in ("fewest", "most")
        kept = []
        for i in order:
            earlier = [k for k in kept if (k, i) in self.stands_for]
            if earlier:
                owner[i] = earlier[0]
            elif not greedy or i < self.references:
                owner[i] = i
                kept.append(i)
        while remaining := [i for i in range(len(order)) if i not in owner]:
            near = {i: [j for j in remaining if (i, j) in self.stands_for] for i in remaining}
            best = (max if keep == "fewest" else min)(remaining, key=lambda i: len(near[i]))
            owner |= dict.fromkeys([best, *near[best]], best)
        return [owner[i] for i in range(len(order))]

    def table(self, keep, groups="direct"):
        """id, group, group_size, keep, duplicate_of, and for dropped rows match and similarity."""
        owners = self.owners(keep, groups)
        sizes, numbers, table = Counter(owners), {}, []
        for i in range(self.references, len(owners)):
            owner = owners[i]
            group = numbers.setdefault(owner, len(numbers) + 1) if sizes[owner] > 1 else None
            kept_for = None if owner == i else self.rows[owner]["id"]
            how = self.pairs.get((owner, i), (None, None))
            table.append((self.rows[i]["id"], group, sizes[owner], owner == i, kept_for, *how))
        return table

    def pair_list(self):
        ids = [row["id"] for row in self.rows]
        return [(ids[i], ids[j], *how) for (i, j), how in sorted(self.pairs.items()) if i < j]

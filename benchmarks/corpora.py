"""The inputs of the benchmarks: real corpora from a folder, and generated hard cases."""

import random
from pathlib import Path

import polars as pl

TEMPLATE_ROWS = 100_000


def real(folder: Path, name: str) -> list[str]:
    """The text column of `NAME.parquet`."""
    return pl.read_parquet(folder / f"{name}.parquet")["text"].to_list()


def with_copies(texts: list[str], seed: int = 0) -> list[str]:
    """A third more texts: copies in which up to 3% of the words are replaced, added or cut."""
    rng, copies = random.Random(seed), []
    for text in rng.choices(texts, k=len(texts) // 3):
        words = text.split(" ")
        for _ in range(rng.randint(1, max(1, len(words) * 3 // 100))):
            at = rng.randrange(len(words))
            words[at : at + rng.randint(0, 1)] = rng.choices(words, k=rng.randint(0, 1))
        copies.append(" ".join(words))
    mixed = texts + copies
    rng.shuffle(mixed)
    return mixed


def ten_times(texts: list[str]) -> list[str]:
    """Ten corpora like this one with no words in common: each shifts the alphabet further."""
    letters = "abcdefghijklmnopqrstuvwxyz"
    shifted = (letters[by:] + letters[:by] for by in range(10))
    tables = (str.maketrans(letters + letters.upper(), to + to.upper()) for to in shifted)
    return [text.translate(table) for table in tables for text in texts]


def in_cyrillic(texts: list[str]) -> list[str]:
    """The same texts, letter for letter."""
    latin, cyrillic = "abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопярстувшжыз"
    letters = str.maketrans(latin + latin.upper(), cyrillic + cyrillic.upper())
    return [text.translate(letters) for text in texts]


def in_han(texts: list[str]) -> list[str]:
    """The same texts with one or two Chinese characters for each word, and no spaces."""
    rng, spelling = random.Random(0), {}

    def spell(word: str) -> str:
        if word not in spelling:
            codes = (0x4E00 + rng.randrange(3000) for _ in range(1 + (len(word) > 3)))
            spelling[word] = "".join(map(chr, codes)) + "，" * word.endswith((",", "."))
        return spelling[word]

    return ["".join(map(spell, text.split())) for text in texts]


def made_up_word(number: int) -> str:
    """A word of its own for each number."""
    return "".join("bcdfghjklm"[int(digit)] + "y" for digit in str(100 + number))


def templates(articles: list[str], rows: int = TEMPLATE_ROWS) -> dict[str, list[str]]:
    """Sets of 100-word texts: ordinary ones, and a bot's template filled in four ways."""
    rng = random.Random(0)
    words = [word for text in articles for word in text.lower().split() if word.isalpha()]
    head, tail = " ".join(words[:50]), " ".join(words[50:99])
    shared = " ".join(words[:88])

    def own(count: int) -> str:
        return " ".join(rng.choices(words, k=count))

    stock = [own(10) for _ in range(40)]
    return {
        "ordinary": [own(100) for _ in range(rows)],
        "all match": [f"{head} {made_up_word(n)} {tail}" for n in range(rows)],
        "all conflict on a number": [f"{head} {n} {tail}" for n in range(rows)],
        "all conflict on a name": [f"{head} {made_up_word(n).title()} {tail}" for n in range(rows)],
        "all just miss": [f"{shared} {made_up_word(n)} {own(11)}" for n in range(rows)],
        "10 of 40 stock sentences": [" ".join(rng.sample(stock, 10)) for _ in range(rows)],
    }

"""A seeded corpus of any size, in shards, with planted copies.

Words are drawn by their frequency in the real corpora, and so are phrases that recur there. The
planted pairs go to OUT.planted.parquet, which is written last.

Usage: python benchmarks/generated.py FOLDER OUT --documents N [--format parquet|jsonl]
       (with articles.parquet, headlines.parquet and wires.parquet)
"""

import argparse
import random
import re
import tomllib
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from timing import header, row

SHARD, ROW_GROUP = 100_000, 10_000
SHINGLE, THRESHOLD = 5, 0.8
MEDIAN_WORDS, SPREAD, FEWEST_WORDS, MOST_WORDS = 102, 0.8, 12, 10_000  # Log-normal lengths.
PHRASE, RECURS, WORDS_A_PHRASE = 8, 5, 180  # Its words, its uses in the corpora, its spacing.
COPIES, EXACT = 0.03, 1 / 3
SAMPLE = 5_000_000  # About so many shingles are counted.


def planted_path(shards: Path) -> Path:
    return shards.with_name(f"{shards.name}.planted.parquet")


def hashes(values: np.ndarray, width: int) -> np.ndarray:
    """One for each run of so many random 64-bit values."""
    count = len(values) - width + 1
    mixed = values[:count].copy()
    for at in range(1, width):
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed += values[at : at + count]
    return mixed


class Language:
    """The real corpora as one stream of word numbers. A document is a list of such numbers."""

    def __init__(self, folder: Path) -> None:
        lexicon = tomllib.loads(files("twinsift.text").joinpath("lexicon.toml").read_text("utf-8"))
        # An edit could move one of these into the opening of a text, and so make a conflict.
        corrections = lexicon["corrections"].split()
        words = pl.concat(
            texts["text"].str.extract_all(r"\S+").explode().drop_nulls().cast(pl.Categorical)
            for name in ("articles", "headlines", "wires")
            for texts in pl.read_parquet(folder / f"{name}.parquet").iter_slices(2000)
        )
        # Every tokenizer reads these as one word each.
        spellings = words.unique().cast(pl.String).sort()
        spellings = spellings.filter(spellings.str.contains(r"^[A-Za-z0-9]+[.,]?$"))
        bare = spellings.str.to_lowercase().str.strip_chars(".,")
        spellings, bare = (each.filter(~bare.is_in(corrections)) for each in (spellings, bare))
        numbers = words.cast(pl.Enum(spellings), strict=False).to_physical().drop_nulls()
        self.stream = numbers.cast(pl.Int32).to_numpy()
        self.spellings = pa.array(spellings.to_list(), pa.large_string())

        keys = np.random.default_rng(0).integers(0, 2**64, len(bare) + 1, np.uint64)
        self.keys = keys[bare.rank("dense").to_numpy()]
        runs = hashes(self.keys[self.stream], PHRASE)
        ranked = np.sort(runs)
        recurring = ranked[RECURS - 1 :][ranked[RECURS - 1 :] == ranked[: 1 - RECURS]]
        self.phrases = np.flatnonzero(pl.Series(runs).is_in(pl.Series(recurring).implode()))

        facts = re.findall(r"\w+", str(lexicon).replace("\\n", " "))
        self.plain = (spellings.str.contains("^[a-z]{4,}$") & ~spellings.is_in(facts)).to_numpy()
        self.plain_stream = self.stream[self.plain[self.stream]]

    def documents(self, count: int, rng: np.random.Generator) -> pa.Array:
        lengths = rng.lognormal(np.log(MEDIAN_WORDS), SPREAD, count)
        offsets = np.r_[0, lengths.clip(FEWEST_WORDS, MOST_WORDS).astype(np.int64).cumsum()]
        words = self.stream[rng.integers(len(self.stream), size=offsets[-1])]
        places = rng.integers(len(words) - PHRASE, size=(len(words) // WORDS_A_PHRASE, 1))
        phrases = rng.choice(self.phrases, places.shape)
        words[places + np.arange(PHRASE)] = self.stream[phrases + np.arange(PHRASE)]
        return pa.ListArray.from_arrays(offsets, words)

    def texts(self, documents: pa.Array) -> pa.Array:
        words = pa.ListArray.from_arrays(documents.offsets, self.spellings.take(documents.values))
        return pc.binary_join(words, pa.scalar(" ", pa.large_string()))

    def edited(self, words: np.ndarray, edits: int, rng: random.Random) -> np.ndarray:
        """Plain words are either added or cut, so that no fact changes and no word moves."""
        plain = np.flatnonzero(self.plain[words]).tolist()
        if rng.random() < 0.5 and edits <= len(plain):
            return np.delete(words, rng.sample(plain, edits))
        places = rng.sample(range(1, len(words) + 1), edits)
        return np.insert(words, places, rng.choices(self.plain_stream, k=edits))

    def shingles(self, documents: pa.Array) -> np.ndarray:
        inside = np.ones(len(documents.values), bool)
        inside[documents.offsets.to_numpy()[1:, None] - np.arange(1, SHINGLE)] = False
        return hashes(self.keys[documents.values.to_numpy()], SHINGLE)[inside[: 1 - SHINGLE]]


def jaccard(a: str, b: str) -> float:
    """From the texts alone, with no code of twinsift's or of the generator's."""
    left, right = (
        set(zip(*(words[at:] for at in range(SHINGLE)), strict=False))
        for words in (text.lower().replace(".", "").replace(",", "").split() for text in (a, b))
    )
    shared = len(left & right)
    return shared / (len(left) + len(right) - shared)


def pairs(language: Language, count: int) -> Iterator[tuple[pa.Array, pa.Array, list[float]]]:
    """Originals, their copies and the similarities, a batch at a time."""
    rng = random.Random(0)
    for first in range(0, count, ROW_GROUP):
        size = min(ROW_GROUP, count - first)
        originals = language.documents(size, np.random.default_rng([1, first]))
        words = np.split(originals.values.to_numpy(), originals.offsets.to_numpy()[1:-1])
        texts, copies, scores = language.texts(originals).to_pylist(), list(words), [0.0] * size
        # One edit in 40 words brings a copy down to about the threshold.
        edits = [0 if rng.random() < EXACT else rng.randint(1, len(w) // 40 + 1) for w in words]
        while low := [at for at, score in enumerate(scores) if score < THRESHOLD]:
            for at in low:
                copies[at] = language.edited(words[at], edits[at], rng) if edits[at] else words[at]
                edits[at] -= 1
            tried = language.texts(pa.array([copies[at] for at in low], originals.type))
            for at, text in zip(low, tried.to_pylist(), strict=True):
                scores[at] = jaccard(texts[at], text)
        yield originals, pa.array(copies, originals.type), scores


def ids(rows: np.ndarray) -> pl.Series:
    return "doc-" + pl.Series(rows).cast(pl.String).str.zfill(10)


def write(folder: Path, out: Path, documents: int, form: str) -> None:
    out.mkdir(parents=True)
    language, copies = Language(folder), int(documents * COPIES)
    originals, edited, scores = zip(*pairs(language, copies), strict=True)
    planted = pa.concat_arrays(originals + edited)
    del originals, edited
    places = np.random.default_rng(2).choice(documents, 2 * copies, replace=False)

    # A shingle is sampled by its hash, so all its occurrences in the whole corpus are counted.
    limit = np.uint64(int(2**64 * min(0.5, SAMPLE / (documents * MEDIAN_WORDS))))
    sampled, size = [], 0
    shards = max(2, round(documents / SHARD))  # Two at least, so that two workers each have one.
    for shard in range(shards):
        start, end, parts = documents * shard // shards, documents * (shard + 1) // shards, []
        for first in range(start, end, ROW_GROUP):
            rows = np.arange(first, min(first + ROW_GROUP, end))
            here = np.flatnonzero((places >= first) & (places <= rows[-1]))
            order = np.arange(len(rows))
            order[places[here] - first] = len(rows) + np.arange(len(here))
            fresh = language.documents(len(rows), np.random.default_rng([3, first]))
            part = pa.concat_arrays([fresh, planted.take(here)]).take(order)
            shingles = language.shingles(part)
            sampled.append(shingles[shingles < limit])
            parts.append(pl.DataFrame({"id": ids(rows), "text": language.texts(part)}))
        frame, path = pl.concat(parts), out / f"part-{shard:05}.{form}"
        size += frame["text"].str.len_bytes().sum()
        if form == "parquet":
            frame.write_parquet(path, row_group_size=ROW_GROUP)
        else:
            frame.write_ndjson(path)

    a, b = np.sort(places.reshape(2, -1), axis=0)
    answers = pl.DataFrame({"id_a": ids(a), "id_b": ids(b), "jaccard": np.concatenate(scores)})
    answers.sort("id_a").write_parquet(planted_path(out))
    counts = np.unique(np.concatenate(sampled), return_counts=True)[1]
    header("Generated", out.name)
    row("documents", f"{documents:,}")
    row("text, GB", f"{size / 1e9:.2f}")
    row("bytes a document", f"{size / documents:.0f}")
    row("planted pairs", f"{copies:,}")
    row("of which exact", f"{(answers['jaccard'] == 1).sum():,}")
    row("of which under 0.85", f"{(answers['jaccard'] < 0.85).sum():,}")
    row("shingles that occur once", f"{(counts == 1).sum() / counts.sum():.1%}")
    row("shingles that occur over twice", f"{counts[counts > 2].sum() / counts.sum():.1%}")
    row("distinct shingles", f"{len(counts) / counts.sum():.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--documents", type=int, required=True)
    parser.add_argument("--format", choices=["parquet", "jsonl"], default="parquet")
    flags = parser.parse_args()
    write(flags.folder, flags.out, flags.documents, flags.format)

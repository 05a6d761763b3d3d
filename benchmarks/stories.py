"""Stories against labels: the scores, what each kind of evidence adds, and what a feed covers.

Usage: python benchmarks/stories.py FOLDER   (Parquet files with a label column)
"""

import random
import re
import statistics
import sys
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from timing import header, row

import twinsift
from twinsift.encoders.text import read
from twinsift.settings import Settings
from twinsift.story import reports
from twinsift.story.evidence import Weights
from twinsift.work import Work

SETS = {path.stem: pl.read_parquet(path) for path in sorted(Path(sys.argv[1]).glob("*.parquet"))}
SETTINGS = Settings().update({"ignore": "tags", "model": "none", "progress": False})
# The search starts at the first value of each, which turns that evidence off where it can.
CHOICES = {
    "brevity": (6, 3, 9),
    "meaning": (0.4, 0.25, 0.55),
    "decay": (0, 0.2, 0.4, 0.8),
    "names": (1, 1.25, 1.5),
    "growth": (0, 6, 12),
    "weekday": (0, 0.08, 0.16),
    "dated": (0, 0.06, 0.12),
    "pull": (0, 0.12, 0.24),
}
THRESHOLDS = np.arange(0.25, 0.6, 0.03).round(2).tolist()


@cache
def found(name: str, **settings: str) -> twinsift.Stories:
    return twinsift.stories(SETS[name].drop("label"), progress=False, **settings)


@cache
def embedded(name: str) -> pl.Series:
    terms = found(name)._catalogue.terms
    texts = terms.texts.strings(np.arange(len(SETS[name])))
    reading = read(texts, Settings(), Work(), found(name)._items.memo)
    return pl.Series(reading.screen(np.arange(len(texts))))


@cache
def bcubed(name: str, weights: Weights, model: bool = True) -> float:
    """The score under other constants. Duplicates and embeddings are those of the default run."""
    news = found(name)
    items = replace(news._items, vectors=embedded(name) if model else None)
    labels = reports.find(items, news._catalogue.terms.items, SETTINGS, weights).labels
    table = pl.DataFrame({"story": labels[news._catalogue.report]})
    return 100 * twinsift.evaluate(table, SETS[name]["label"]).bcubed_f1


def mean(names: list[str], weights: Weights, model: bool = True) -> float:
    return statistics.mean(bcubed(name, weights, model) for name in names)


def at_best_threshold(names: list[str], weights: Weights, model: bool = True) -> Weights:
    """Climbs from the present one."""
    while True:
        near = sorted(THRESHOLDS, key=lambda each: abs(each - weights.threshold))[:3]
        options = [replace(weights, threshold=each) for each in near]
        best = max(options, key=lambda option: mean(names, option, model))
        if best == weights:
            return best
        weights = best


def chosen_on(names: list[str], model: bool) -> Weights:
    weights = Weights(**{field: values[0] for field, values in CHOICES.items()})
    for field, values in CHOICES.items():
        options = (at_best_threshold(names, replace(weights, **{field: v}), model) for v in values)
        weights = max(options, key=lambda option: mean(names, option, model))
    return weights


def line(label: str, scores: list[float]) -> None:
    row(label, *(f"{score:.1f}" for score in (*scores, statistics.mean(scores))))


def quality() -> None:
    header("B-cubed F1 / pairwise F1 / stories", *SETS, "Mean B-cubed")
    row("labels", *(each["label"].n_unique() for each in SETS.values()), "")
    for label, settings in {
        "default": {},
        "`--model none`": {"model": "none"},
        "`--method ward`": {"method": "ward"},
    }.items():
        scores = [twinsift.evaluate(found(name, **settings), SETS[name]["label"]) for name in SETS]
        cells = (
            f"{s.bcubed_f1 * 100:.1f} / {s.pairwise_f1 * 100:.1f} / {s.clusters}" for s in scores
        )
        row(label, *cells, f"{100 * statistics.mean(s.bcubed_f1 for s in scores):.1f}")


def held_out() -> None:
    header("Constants chosen on the other sets", *SETS, "Mean")
    for label, model in (("with the model", True), ("`--model none`", False)):
        rest = {name: [other for other in SETS if other != name] for name in SETS}
        line(label, [bcubed(name, chosen_on(rest[name], model), model) for name in SETS])


def evidence() -> None:
    header("Without, at its own best threshold", *SETS, "Mean")
    for label, changes in {
        "nothing": {},
        "embeddings": {"meaning": 0},
        "words in the score": {"meaning": 1},
        "names' extra weight": {"names": 1, "strangers": 1},
        "dates": {"decay": 0, "dated": 0},
        "weekdays named in the text": {"weekday": 0},
        "allowance for short texts": {"brevity": 0, "growth": 0},
        "pull of large stories": {"pull": 0},
    }.items():
        weights = at_best_threshold([*SETS], Weights(**changes))
        line(label, [bcubed(name, weights) for name in SETS])


def coverage() -> None:
    """The share of a story's words that five items hold, a word counting for each item with it."""
    header("Stories of 10 or more", "Stories", "The feed's five", "The first five", "A random five")
    for name, given in SETS.items():
        news, rng = found(name), random.Random(0)
        texts = given.select(pl.concat_str(pl.col("^title|text$"), separator=" ")).to_series()
        order = given.with_row_index().sort(pl.col("^published|index$")).get_column("index")
        words = [set(re.findall(r"\w{4,}", text.lower())) for text in texts]
        place, members = {each: at for at, each in enumerate(given["id"])}, {}
        for at in order:
            members.setdefault(news.table["story"][at], []).append(at)
        shares = []
        for story, ids in news.feed().group_by("story", maintain_order=True).agg("id").rows():
            if len(rows := members[story]) >= 10:
                uses = Counter(word for at in rows for word in words[at])
                picks = [place[each] for each in ids], rows[:5], rng.sample(rows, 5)
                held = (set().union(*(words[at] for at in pick)) for pick in picks)
                shares.append([sum(map(uses.get, each)) / uses.total() for each in held])
        if shares:
            row(name, len(shares), *(f"{share:.1%}" for share in np.mean(shares, axis=0)))


if __name__ == "__main__":
    quality()
    coverage()
    evidence()
    held_out()

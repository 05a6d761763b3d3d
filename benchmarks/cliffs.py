"""twinsift away from its defaults: other settings and scripts, templates, and ten times the rows.

Usage: python benchmarks/cliffs.py FOLDER   (with headlines.parquet and articles.parquet)
"""

import sys
from pathlib import Path

import corpora
from timing import header, median_seconds, row

import twinsift

SETTINGS = [
    {},
    {"match": "near=0.5"},
    {"shingle_size": 2},
    {"match": "contained"},
    {"match": "exact"},
    {"keep": "fewest"},
    {"groups": "connected"},
    {"ignore": "links,numbers,tags"},
    {"stem": "english"},
]


def seconds(texts: list[str], **settings: object) -> float:
    return median_seconds(lambda: twinsift.dedupe(texts, progress=False, **settings))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    headlines, articles = corpora.real(folder, "headlines"), corpora.real(folder, "articles")
    both = headlines, corpora.with_copies(articles)

    header("Seconds", "headlines", "articles and copies")
    for settings in SETTINGS:
        name = " ".join(f"`--{key.replace('_', '-')} {value}`" for key, value in settings.items())
        row(name or "defaults", *(f"{seconds(texts, **settings):.2f}" for texts in both))
    for name, respell in ("in Cyrillic", corpora.in_cyrillic), ("in Han", corpora.in_han):
        row(name, *(f"{seconds(respell(texts)):.2f}" for texts in both))
    row(
        "`--match letters`, first 100,000",
        f"{seconds(headlines[:100_000], match='letters'):.2f}",
        "",
    )
    row("ten times the rows", *(f"{seconds(corpora.ten_times(texts)):.2f}" for texts in both))

    header("100,000 texts of 100 words", "Kept", "Seconds", "Times ordinary")
    ordinary = None
    for name, texts in corpora.templates(articles).items():
        taken = seconds(texts)
        ordinary = ordinary or taken
        kept = len(twinsift.dedupe(texts).kept)
        row(name, f"{kept:,}", f"{taken:.2f}", f"{taken / ordinary:.1f}")

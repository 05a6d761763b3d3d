"""The table: one row for each input row."""

from __future__ import annotations

import numpy as np
import polars as pl

from twinsift.arrays import Ints
from twinsift.match.matcher import Matcher


def tabulate(matcher: Matcher, original: Ints, owner: Ints, ids: pl.Series) -> pl.DataFrame:
    """`owner` is the item kept for each item, and `ids` are those of the input alone."""
    settings, references = matcher.settings, matcher.items.references
    size = np.bincount(owner, minlength=len(owner))[owner[references:]]
    rows = np.flatnonzero(size > 1)
    members = rows + references
    owners = owner[members]
    dropped = owners != members

    first_member = np.full(len(owner), len(owner))
    np.minimum.at(first_member, owners, members)
    number = np.zeros(len(owner), np.int64)
    opens = owners[first_member[owners] == members]
    number[opens] = np.arange(1, len(opens) + 1)

    # Copies are judged once, through their originals. An item and its own copy meet every rule.
    a, b = original[owners], original[members]
    rule, score = np.zeros(len(rows), np.int64), np.ones(len(rows))
    for position, each in reversed(list(enumerate(matcher.rules.values()))):
        rule[each.readable[b]] = position
    other = np.flatnonzero((a != b) & (b == members))
    verdict = matcher.judge(a[other], b[other], known=settings.groups == "direct")
    at, apart = np.searchsorted(b[other], b[a != b]), a != b
    rule[apart], score[apart] = verdict.rule[at], verdict.score[at]
    # The kept item shows the first rule by which anything matches it.
    first_rule = np.full(len(opens) + 1, len(matcher.rules))
    matched = dropped & (rule >= 0)
    np.minimum.at(first_rule, number[owners[matched]], rule[matched])
    rule[~dropped] = first_rule[number[owners[~dropped]]]

    def column(name: str, values: pl.Series, where: Ints) -> pl.Series:
        """These values in these rows, and null in the rest."""
        places = np.full(len(size), len(where), np.uint32)
        places[where] = np.arange(len(where))
        return pl.concat([values, values.clear(1)], rechunk=True).gather(places).alias(name)

    notes = matcher.notes()
    note = np.select(list(notes.values()), list(range(len(notes))), -1)[original[references:]]
    noted = np.flatnonzero((note >= 0) & (size == 1))
    scored = rule >= 0
    columns = [
        ids,
        column("group", pl.Series(number[owners]), rows),
        pl.Series("group_size", size),
        pl.Series("keep", owner[references:] == np.arange(references, len(owner))),
        column("duplicate_of", matcher.items.id.gather(owners[dropped]), rows[dropped]),
        column("similarity", pl.Series(score[scored]), rows[scored]),
        column("match", matcher.names(rule[scored]), rows[scored]),
        column("note", pl.Series(list(notes)).gather(note[noted]), noted),
    ]
    if settings.against is not None:
        columns.append(pl.Series("in_reference", owner[references:] < references))
    return pl.DataFrame(columns)

"""The table: one row for each input row."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from twinsift.arrays import Floats, Ints
from twinsift.group import group
from twinsift.items import Items
from twinsift.match.matcher import Matcher
from twinsift.settings import Settings


class Outcome(NamedTuple):
    """Items, matched and grouped."""

    table: pl.DataFrame
    owner: Ints
    """For each item, references first, the item that is kept for it."""
    original: Ints
    matcher: Matcher


def settle(items: Items, settings: Settings, ids: pl.Series | None = None) -> Outcome:
    """`ids` are the input's own, where joining a reference set has changed their type."""
    return settle_by(Matcher(items, settings), ids)


def settle_by(matcher: Matcher, ids: pl.Series | None = None) -> Outcome:
    """Likewise, given a matcher that has prepared nothing yet."""
    items, original = matcher.items, matcher.originals()
    matcher.prepare(np.flatnonzero(original == np.arange(len(items))))
    owner = group(matcher, original)
    ids = items.id.slice(items.references) if ids is None else ids
    return Outcome(_tabulate(matcher, original, owner, ids), owner, original, matcher)


def _tabulate(matcher: Matcher, original: Ints, owner: Ints, ids: pl.Series) -> pl.DataFrame:
    references = matcher.items.references
    size = np.bincount(owner, minlength=len(owner))[owner[references:]]
    rows = np.flatnonzero(size > 1)
    members = rows + references
    owners = owner[members]
    dropped = owners != members
    group = _number(owners)

    rule, score = _matches(matcher, original, owners, members)
    # The kept item shows the first rule by which anything matches it.
    first_rule = np.full(len(rows) + 1, len(matcher.rules))
    np.minimum.at(first_rule, group[dropped & (rule >= 0)], rule[dropped & (rule >= 0)])
    rule[~dropped] = first_rule[group[~dropped]]
    scored = rule >= 0

    note = notes_of(matcher, original[references:]).scatter(rows, None)

    def column(name: str, values: pl.Series, where: Ints) -> pl.Series:
        """These values in these rows, and null in the rest."""
        if values.dtype.is_integer() or values.dtype.is_float():
            return values.clear(len(size)).scatter(where, values).alias(name)
        places = np.full(len(size), len(where), np.uint32)
        places[where] = np.arange(len(where))
        return pl.concat([values, values.clear(1)], rechunk=True).gather(places).alias(name)

    columns = [
        ids,
        column("group", pl.Series(group), rows),
        pl.Series("group_size", size),
        pl.Series("keep", owner[references:] == np.arange(references, len(owner))),
        column("duplicate_of", matcher.items.id.gather(owners[dropped]), rows[dropped]),
        column("similarity", pl.Series(score[scored]), rows[scored]),
        column("match", matcher.names(rule[scored]), rows[scored]),
        note,
    ]
    if matcher.settings.against is not None:
        columns.append(pl.Series("in_reference", owner[references:] < references))
    return pl.DataFrame(columns)


def notes_of(matcher: Matcher, items: Ints) -> pl.Series:
    """Why each of these prepared items was not compared, or null."""
    notes = matcher.notes()
    first = np.select([*notes.values()], [*np.arange(len(notes), dtype=np.int16)], len(notes))
    return pl.Series("note", [*notes, None], pl.String).gather(first[items].astype(np.uint32))


def _number(owners: Ints) -> Ints:
    """Groups 1, 2, ... in order of first appearance."""
    places = np.arange(len(owners))
    first = np.full(owners.max(initial=0) + 1, len(owners))
    np.minimum.at(first, owners, places)
    return np.cumsum(first[owners] == places)[first[owners]]


def _matches(matcher: Matcher, original: Ints, owners: Ints, members: Ints) -> tuple[Ints, Floats]:
    """The rule (or -1) and the score by which each member matches its owner."""
    a, b = original[owners], original[members]
    # Copies of each other match by the first rule that can read them.
    rule = np.argmax([rule.readable[b] for rule in matcher.rules.values()], axis=0)
    score, apart = np.ones(len(b)), a != b
    # A copy of another member shares that one's verdict.
    judged = apart & (b == members)
    verdict = matcher.judge(a[judged], b[judged], known=matcher.settings.groups == "direct")
    at = np.searchsorted(b[judged], b[apart])
    rule[apart], score[apart] = verdict.rule[at], verdict.score[at]
    return rule, score

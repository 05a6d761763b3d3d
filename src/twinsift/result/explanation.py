"""Why two items match, or do not."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from twinsift.errors import InputError
from twinsift.items import Items
from twinsift.match.matcher import Matcher
from twinsift.settings import Settings
from twinsift.text.conflicts import Conflict


@dataclass(frozen=True, repr=False)
class Explanation:
    """Print it for a few lines of prose, or read its fields."""

    matches: bool
    reason: str
    """What decided."""
    scores: dict[str, float | None]
    """Each rule's score, or None if it cannot read both items."""
    thresholds: dict[str, float]
    conflicts: dict[str, Conflict]
    """For each rule that checks them, what the texts disagree on, if anything."""

    def __repr__(self) -> str:
        lines = [f"{'Duplicates' if self.matches else 'Not duplicates'}: {self.reason}."]
        for name, score in self.scores.items():
            shown = "not compared" if score is None else f"{round(score, 4):g}"
            clash = f", conflict: {self.conflicts[name]}" if name in self.conflicts else ""
            lines.append(f"  {name}: {shown} (needs {self.thresholds[name]:g}){clash}")
        return "\n".join(lines)


def explain_ids(
    items: Items,
    settings: Settings,
    fate: Callable[[int], Mapping[str, Any]],
    ids: tuple[Any, Any],
    in_reference: bool,
) -> Explanation:
    """`Result.explain`. `fate` gives an item's row of the table."""

    def row_of(wanted: Any, in_reference: bool) -> int:
        rows = rows_with_id(items.id, wanted)
        if not rows or (in_reference and rows[0] >= items.references):
            raise InputError(f"No item{' of the reference' * in_reference} has the id {wanted!r}.")
        return rows[0 if in_reference else -1]

    row = row_of(ids[0], False)
    if items.references and row >= items.references:
        own = fate(row)
        in_reference |= own["in_reference"] and str(own["duplicate_of"]) == str(ids[1])
    return explain(items, settings, row, row_of(ids[1], in_reference))


def rows_with_id(ids: pl.Series, wanted: Any) -> list[int]:
    """Ids from a CSV file are strings, and 7 finds "7"."""
    if ids.dtype == pl.Object:
        return [row for row, given in enumerate(ids) if given == wanted]
    spelt = pl.Series([wanted]).cast(pl.String, strict=False)
    return (ids.cast(pl.String) == spelt).arg_true().to_list()


def explain(items: Items, settings: Settings, a: int, b: int) -> Explanation:
    """Judge two rows on their own: no score depends on the other items."""
    matcher = Matcher(items.take(np.sort([a, b])), settings)
    matcher.prepare(np.arange(2), every_score=True)
    first, second = np.array([0]), np.array([1])
    scores: dict[str, float | None] = {}
    conflicts = {}
    for name, rule in matcher.rules.items():
        scores[name] = float(rule.score(first, second)[0]) if rule.readable.all() else None
        # Unlike texts differ in their facts as a matter of course, which is not worth saying.
        if rule.conflicts and scores[name] and (found := rule.conflicts.describe(0, 1)):
            conflicts[name] = found if a <= b else replace(found, a=found.b, b=found.a)

    matched = int(matcher.judge(first, second).rule[0])
    reached = [name for name, score in scores.items() if (score or 0) >= settings.match[name]]
    barriers = [why for why, barred in matcher.barriers(first, second).items() if barred[0]]
    if matched >= 0:
        every = settings.require == "all" and len(scores) > 1
        reason = f"{'every rule' if every else list(scores)[matched]} reaches its threshold"
    elif not matcher.readable.all():
        note = next(note for note, fits in matcher.notes().items() if fits[~matcher.readable].any())
        reason = f"one of them is not compared ({note})"
    elif barriers:
        reason = barriers[0]
    elif clash := next((conflicts[name] for name in reached if name in conflicts), None):
        reason = f"they conflict: {clash}"
    else:
        causes = []
        for name, rule in matcher.rules.items():
            if scores[name] is None:
                note = next(
                    note for note, fits in rule.notes().items() if fits[~rule.readable].any()
                )
                causes.append(f"{name} cannot read both ({note})")
            elif name not in reached:
                causes.append(f"{name} is under its threshold")
        reason = ", and ".join(causes)
    return Explanation(matched >= 0, reason, scores, dict(settings.match), conflicts)

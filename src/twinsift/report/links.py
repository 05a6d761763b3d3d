"""Each item's closest matches, near misses and refused pairs among them."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from twinsift.arrays import Floats, Ints
from twinsift.match.matcher import Matcher
from twinsift.report.run import Run
from twinsift.report.scale import floors
from twinsift.report.scope import CROWD, Scope, places
from twinsift.text.conflicts import Conflicts

_LINKS_AN_ITEM = 3
_MOST_DESCRIBED = 3_000
_WIDTH = 80


class Scored(NamedTuple):
    """Pairs of places in a scope."""

    a: Ints
    b: Ints
    scores: Floats
    """A row for each rule."""


def survey(run: Run, scope: Scope) -> tuple[Scored, pl.DataFrame]:
    """The pairs that reach the floor (in a crowd, only some), and the closest few of each item.

    Those are `a`, `b`, `rule`, `score` and `conflict`, the closest first.
    """
    own, related = run.settings.match, np.flatnonzero(scope.related)
    if not len(related):
        return Scored(related, related, np.empty((len(own), 0))), pl.DataFrame()
    scope = scope.where(scope.related)
    batch = places(scope.family) // CROWD * scope.crowded
    within = pl.Series(scope.family * len(related) + batch)
    items = replace(run.items.take(scope.rows), within=within, marks=None)
    matcher = Matcher(items, replace(run.settings, match=floors(own)))
    everyone = np.arange(len(items))
    matcher.prepare(everyone)
    checks = [rule.conflicts for rule in matcher.rules.values()]
    for each in matcher.rules.values():
        each.conflicts = None  # A refused pair is worth showing, so the search must not lose it.
    search = matcher.search(everyone)
    found = [pairs for _, pairs in search.sweep(search.order, "Finding near misses")]
    found.append(matcher.judge(everyone[:0], everyone[:0]))
    a, b, _, first, _ = map(np.concatenate, zip(*found, strict=True))
    scores = np.array([first] if len(own) == 1 else [r.score(a, b) for r in matcher.rules.values()])

    # Rules have scales of their own: 1 stands for any rule's threshold, and 2 for a full score.
    levels = np.array(
        [
            np.interp(row, [0, at, 1], [0, 1, 2])
            for row, at in zip(scores, own.values(), strict=True)
        ]
    )
    rule = levels.argmin(axis=0) if run.settings.require == "all" else levels.argmax(axis=0)
    order = np.lexsort([b, a, -levels[rule, np.arange(len(a))]])
    ranks = places(np.stack([a[order], b[order]], axis=1).ravel()).reshape(-1, 2)
    best = order[ranks.min(axis=1) < _LINKS_AN_ITEM]
    deciding = [rule[best] == at for at in range(len(own))]
    conflict: list[str | None] = [None] * len(best)
    for check, decides in zip(checks, deciding, strict=True):
        asked = np.flatnonzero(decides | (run.settings.require == "all"))
        clashing = asked[check.between(a[best[asked]], b[best[asked]])] if check else asked[:0]
        for count, at in enumerate(clashing):
            described = check if count < _MOST_DESCRIBED else None
            conflict[at] = _describe(described, a[best[at]], b[best[at]])
    links = {
        "a": related[a[best]],
        "b": related[b[best]],
        "rule": rule[best],
        "score": scores[rule[best], best],
        "conflict": pl.Series(conflict, dtype=pl.String),
    }
    return Scored(related[a], related[b], scores), pl.DataFrame(links)


def _describe(check: Conflicts | None, a: int, b: int) -> str:
    found = check.describe(a, b) if check else None
    if found is None:
        return "a figure, date, name or other fact"
    words = [word[:_WIDTH] for word in (found.a, found.b) if word]
    if len(words) == 1:
        return f'only one says "{words[0]}"'
    return f"{' against '.join(words)} ({found.kind})" if words else found.kind

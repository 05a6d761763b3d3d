"""Everything that the page's script reads, and what had to be left out of it."""

from __future__ import annotations

import hashlib
from typing import Any

import numpy as np
import polars as pl

from twinsift.io.cells import as_label, as_text, to_json
from twinsift.report import scale
from twinsift.report.audit import audit, with_handling
from twinsift.report.fields import fields, fitted, thumbnails
from twinsift.report.links import survey
from twinsift.report.run import Run
from twinsift.report.scope import CROWD, Scope, choose
from twinsift.report.slider import groupings
from twinsift.report.stories import Listing

MOST_BYTES = 18_000_000
_MOST_OTHER_BYTES = 5_000_000
_MOST_IN_FULL = 500
_STORY = pl.selectors.by_name("story", "story_size", require_all=False)


def embedded(value: Any) -> str:
    """JSON that cannot end the element that holds it."""
    return to_json(value).replace("<", "\\u003c")


def page_data(run: Run, stories: Listing | None) -> dict[str, Any]:
    """Items are known by their place among those shown."""
    scope, stops = choose(run), scale.stops(run.settings.match)
    pairs, links = survey(run, scope)
    dropped = groupings(run, scope, pairs, stops)
    site = run.items.page is not None
    if site:
        dropped = with_handling(run, scope.rows, dropped)
    shown, (pictures, picture_of) = fields(run, scope.rows), thumbnails(run, scope.rows)
    marks = [] if run.items.decisions is None else run.items.decisions.to_dicts()
    labels = as_label(run.items.id.gather(scope.rows))  # As `marks_on` spells them.
    rows = scope.rows - run.items.references
    in_run = run.table[rows[rows >= 0]]
    data = {
        "key": _key(shown),
        "counts": counts(run.table),
        "complete": scope.complete,
        "against": run.settings.against is not None,
        "lead": scale.leading_rule(run.settings.match),
        "require": run.settings.require,
        "own": stops.index(dict(run.settings.match)),
        "stops": [
            {"match": match, "dropped": _columns(each)}
            for match, each in zip(stops, dropped, strict=True)
        ],
        "links": _columns(links),
        "rows": rows.tolist(),
        "inRun": None if scope.complete else _columns(in_run.select("group", "group_size")),
        "inStory": _columns(in_run.select(_STORY)),
        "stories": stories and _stories(stories),
        "others": _others(run, scope),
        "pictures": pictures,
        "pictureOf": picture_of,
        "site": audit(run, scope.rows) if site else None,
        "marks": marks,
        "markIds": None if labels.equals(shown["id"]) else labels.to_list(),
    }
    # Texts that resemble none would be most of a large report, and are never set beside another.
    brief = ~scope.related & (len(shown) > _MOST_IN_FULL)
    fits, most = fitted(shown, brief, MOST_BYTES - len(embedded(data).encode()))
    cut = (shown["text"] != fits["text"]).fill_null(False).to_numpy()
    data["items"], data["leftOut"] = _columns(fits), _left_out(run, scope, data)
    if (cut & ~brief).any():
        data["leftOut"].append(f"Texts are shown up to {most:,} characters, but compared in full.")
    if (cut & brief).any():
        data["leftOut"].append("A text that resembles no other is shown, and searched, in part.")
    return data


def counts(table: pl.DataFrame) -> dict[str, int]:
    kept, groups = int(table["keep"].sum()), table["group"].drop_nulls().n_unique()
    return {"total": len(table), "kept": kept, "duplicates": len(table) - kept, "groups": groups}


def _columns(frame: pl.DataFrame) -> dict[str, list[Any]]:
    """Scores are cut, not rounded, so that none seems to reach a threshold that it misses."""
    lists = frame.to_dict(as_series=False)
    if "score" in lists:
        lists["score"] = [score and int(score * 1e6 + 1e-6) / 1e6 for score in lists["score"]]
    return lists


def _stories(listing: Listing) -> dict[str, Any]:
    stories, reports = (
        _columns(frame.with_columns(pl.col(pl.Datetime).dt.epoch("ms")))
        for frame in (listing.stories.drop("reports"), listing.reports)
    )
    about = {"counts": listing.counts, "leftOut": listing.left_out}
    return about | {"stories": stories, "reports": reports}


def _key(shown: pl.DataFrame) -> str:
    """What the browser files this report's marks under. Ids alone may be row numbers."""
    start = shown.head(100).select(pl.col("id", "title", "text").str.slice(0, 200))
    return hashlib.sha256(to_json(start.rows()).encode()).hexdigest()[:16]


def _others(run: Run, scope: Scope) -> dict[str, list[Any]] | None:
    """The rows that are not shown, for the table's download, if there is room for them all."""
    if not scope.complete:
        return None
    others = np.ones(len(run.items), np.bool_)
    others[scope.rows] = False
    table = run.table.filter(others[run.items.references :])
    found = {"id": as_text(table["id"]).to_list(), "note": table["note"].to_list()}
    found |= _columns(table.select(_STORY))
    room = _MOST_OTHER_BYTES if run.catalogue is None else _MOST_OTHER_BYTES // 2
    return found if len(embedded(found).encode()) <= room else None


def _left_out(run: Run, scope: Scope, data: dict[str, Any]) -> list[str]:
    total, shown = len(run.table), int((scope.rows >= run.items.references).sum())
    lines = []
    if not scope.complete:
        groups, every = len(set(data["stops"][data["own"]]["dropped"]["owner"])), data["counts"]
        lines.append(
            f"This report shows {shown:,} of the {total:,} items and {groups:,} of the "
            f"{every['groups']:,} groups; the rest are left out. The slider, the chart and the "
            "closest matches compare only the items shown, so a new run may find more."
        )
    elif shown < total:
        lines.append(
            f"{total - shown:,} of the {total:,} items are left out of the lists: nothing "
            "resembles them at any position of the slider."
        )
    if data["others"] is None:
        lines.append(
            f"The CSV download holds only the {shown:,} items shown. For every row, run twinsift "
            "with --table FILE."
        )
    if scope.crowded.any():
        lines.append(
            f"Where more than {CROWD} items are all alike, each one's closest match was looked "
            f"for among {CROWD} of them."
        )
    return lines

"""What a template is given. docs/reference/report.md promises these names."""

from __future__ import annotations

from typing import Any

import polars as pl

from twinsift.report.fields import TIME_FORMAT
from twinsift.report.run import Run
from twinsift.report.stories import Listing


def variables(run: Run, data: dict[str, Any], stories: Listing | None) -> dict[str, Any]:
    return {
        "name": "" if run.source.own_take else run.source.name,
        "summary": run.summary,
        "counts": data["counts"] | (stories.counts if stories else {}),
        "rules": dict(run.settings.match),
        "groups": _groups(run, data),
        "stories": stories and _stories(stories),
        "left_out": (stories.left_out if stories else []) + data["leftOut"],
    }


def _stories(listing: Listing) -> list[dict[str, Any]]:
    """In feed order, each with the feed's reports."""
    stories, reports = (
        frame.with_columns(pl.col(pl.Datetime).dt.strftime(TIME_FORMAT)).fill_null("")
        for frame in (listing.stories, listing.reports.drop_nulls("position"))
    )
    report = pl.struct("id", "title", "text", "url", "source", "published")
    return (
        stories.drop("reports")
        .join(reports.group_by("story").agg(reports=report), "story", maintain_order="left")
        .with_columns(more=pl.col("story_size") - pl.col("reports").list.len())
        .rename({"story": "number", "story_size": "size"})
        .to_dicts()
    )


def _groups(run: Run, data: dict[str, Any]) -> list[dict[str, Any]]:
    """The run's own groups, the largest first."""

    def item(place: int) -> dict[str, Any]:
        fields = {name: column[place] or "" for name, column in data["items"].items()}
        picture = data["pictures"] and data["pictures"][data["pictureOf"][place]]
        return fields | {"thumbnail": picture or ""}

    dropped, groups = data["stops"][data["own"]]["dropped"], {}
    for at, (place, owner) in enumerate(zip(dropped["item"], dropped["owner"], strict=True)):
        if owner not in groups:
            number, size = (
                run.table[name][data["rows"][place]] for name in ("group", "group_size")
            )
            groups[owner] = {"number": number, "size": size, "kept": item(owner), "duplicates": []}
        verdict = {"match": dropped["match"][at], "similarity": dropped["score"][at]}
        handled = dropped["handled"][at] if "handled" in dropped else None
        groups[owner]["duplicates"].append(item(place) | verdict | {"handled": handled})
    return sorted(groups.values(), key=lambda group: (-group["size"], group["number"]))

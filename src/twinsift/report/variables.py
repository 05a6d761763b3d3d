"""What a template is given. docs/reference/report.md promises these names."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import polars as pl

from twinsift.report.fields import TIME_FORMAT
from twinsift.report.run import Run
from twinsift.report.stories import Listing


def variables(run: Run, data: dict[str, Any], stories: Listing | None) -> dict[str, Any]:
    return {
        "name": "" if run.source.own_take else _without_folders(run.source.name, run),
        "summary": _without_folders(run.summary, run),
        "counts": data["counts"] | (stories.counts if stories else {}),
        "rules": dict(run.settings.match),
        "groups": _groups(run, data),
        "stories": stories and _stories(stories),
        "left_out": (stories.left_out if stories else []) + data["leftOut"],
    }


def _without_folders(text: str, run: Run) -> str:
    """A report is handed on, and where its inputs lay names a user or another client."""
    sources = [source for source in (run.source, run.reference) if source is not None]
    names = {table.name for source in sources for table in source.tables}
    names |= {source.name for source in sources}
    paths = (name for name in names if "://" not in name)
    folders = {Path(path).parent for path in paths}
    for folder in sorted(folders, key=lambda folder: -len(folder.parts)):
        text = text.replace(f"{folder}{os.sep}", "") if folder.name else text
    return text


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

"""The short view of a result in a notebook."""

from __future__ import annotations

from twinsift.report.content import counts
from twinsift.report.fields import clipped, fields
from twinsift.report.layout import Layout
from twinsift.report.run import Run
from twinsift.report.stories import described

_STORIES, _GROUPS, _MEMBERS, _WIDTH = 10, 5, 3, 120


def glance(run: Run) -> str:
    """The first stories or the largest groups, for a notebook. Nothing is compared again."""
    if run.catalogue is not None:
        ranked = run.catalogue.ranked
        stories = described(run.catalogue, ranked.head(_STORIES)).to_dicts()
        first = {"summary": run.summary, "rows": stories, "count": len(ranked)}
        return Layout(built_in="glance_stories").render(first)
    table = run.table.select("group", "group_size", "keep", "match", "similarity")
    dropped = table.with_row_index("row", run.items.references).filter(~table["keep"])
    dropped = dropped.sort("group_size", "group", descending=[True, False], maintain_order=True)
    numbers, groups = dropped["group"].unique(maintain_order=True).head(_GROUPS), []
    for number in numbers:
        members = dropped.filter(group=number).head(_MEMBERS)
        rows = members["row"].cast(int).to_numpy()
        kept, duplicates = (
            clipped(fields(run, each), _WIDTH) for each in (run.owner[rows[:1]], rows)
        )
        shown = [*kept.to_dicts(), *duplicates.hstack(members).to_dicts()]
        groups.append({"number": number, "size": members["group_size"][0], "shown": shown})
    found = {"summary": run.summary, "rows": groups, "count": counts(run.table)["groups"]}
    return Layout(built_in="glance_groups").render(found)

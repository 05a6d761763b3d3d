"""A few lines on what a run found."""

from __future__ import annotations

import polars as pl

from twinsift.arrays import Ints
from twinsift.items import Items
from twinsift.match.matcher import Matcher

_LARGEST = 3
_WIDTH = 70


def counted(count: int, noun: str) -> str:
    """As in "1 group" and "2,000 groups"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def headline(table: pl.DataFrame) -> str:
    """How many were kept."""
    kept, groups = int(table["keep"].sum()), table["group"].drop_nulls().n_unique()
    found = f"{counted(len(table) - kept, 'duplicate')} in {counted(groups, 'group')}"
    return (
        f"Kept {kept:,} of {counted(len(table), 'item')}: {found if groups else 'no duplicates'}."
    )


def summarise(table: pl.DataFrame, items: Items, gaps: list[str]) -> str:
    """The headline, the largest groups, and what was not compared, which ends with `gaps`."""
    lines = [headline(table)]
    if "in_reference" in table.columns:
        lines.append(f"Matched the reference: {counted(int(table['in_reference'].sum()), 'item')}.")
    largest = (
        table.select("group", "group_size", "keep")
        .with_row_index("row", offset=items.references)
        .drop_nulls("group")
        .sort(["group_size", "group", "keep", "row"], descending=[True, False, True, False])
        .unique("group", keep="first", maintain_order=True)
        .head(_LARGEST)
    )
    if len(largest):
        lines.append("Largest groups:")
    for row, size in largest.select("row", "group_size").iter_rows():
        lines.append(f"  {size:>7,}  {_excerpt(items, row)}")
    notes = (
        table["note"].drop_nulls().value_counts().sort(["count", "note"], descending=[True, False])
    )
    if len(notes):
        reasons = ", ".join(f"{count:,} {note}" for note, count in notes.iter_rows())
        lines.append(f"Kept without comparing: {reasons}.")
    return "\n".join(lines + gaps)


def rule_gaps(matcher: Matcher, original: Ints) -> list[str]:
    """What each rule could not read among the items that another rule did compare."""
    lines = []
    for name, rule in matcher.rules.items() if len(matcher.rules) > 1 else ():
        left, reasons = matcher.readable[original], []
        for note, fits in rule.notes().items():
            if count := int((left & fits[original]).sum()):
                reasons.append(f"{count:,} {note}")
            left &= ~fits[original]
        if reasons:
            lines.append(f"Not compared by {name}: {', '.join(reasons)}.")
    return lines


def _excerpt(items: Items, row: int) -> str:
    fields = (column[row] for column in (items.title, items.text, items.url) if column is not None)
    return one_line(next(filter(None, fields), str(items.id[row])))


def one_line(text: str) -> str:
    """A short one, with nothing in it that a terminal would obey."""
    start = text[: 10 * _WIDTH]
    line = " ".join("".join(c if c.isprintable() else " " for c in start).split())
    return line if len(line) <= _WIDTH else f"{line[: _WIDTH - 3]}..."

"""A few lines on what a run found."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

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
    return _headline(len(table), int(table["keep"].sum()), table["group"].drop_nulls().n_unique())


def _headline(items: int, kept: int, groups: int) -> str:
    found = f"{counted(items - kept, 'duplicate')} in {counted(groups, 'group')}"
    return f"Kept {kept:,} of {counted(items, 'item')}: {found if groups else 'no duplicates'}."


def summarise(
    parts: Iterable[pl.DataFrame], shown: Callable[[int], str], gaps: Sequence[str]
) -> str:
    """A table's headline, largest groups and notes, and then `gaps`. `shown` describes a row."""
    rows = kept = groups = 0
    matched, largest, notes = [], [], Counter[str]()
    for part in parts:
        grouped = part.select("group", "group_size", "keep").with_row_index("row", rows)
        largest.append(_largest(grouped.drop_nulls("group")))
        rows, kept = rows + len(part), kept + int(part["keep"].sum())
        # An index has its own ids for groups, and gives one part. Elsewhere they count up.
        groups += part["group"].filter(part["group"] > groups).n_unique()
        matched += [int(part["in_reference"].sum())] if "in_reference" in part.columns else []
        notes.update(dict(part["note"].drop_nulls().value_counts().iter_rows()))
    lines = [_headline(rows, kept, groups)]
    lines += [f"Matched the reference: {counted(sum(matched), 'item')}."] * bool(matched)
    lines += ["Largest groups:"] * bool(groups)
    for row, size in _largest(pl.concat(largest)).select("row", "group_size").iter_rows():
        lines.append(f"  {size:>7,}  {shown(row)}")
    if notes:
        ranked = sorted(notes, key=lambda note: (-notes[note], note))
        lines.append(f"Kept without comparing: {_listed({note: notes[note] for note in ranked})}.")
    return "\n".join([*lines, *gaps])


def _largest(grouped: pl.DataFrame) -> pl.DataFrame:
    """A row for each of the largest groups: the kept one, or else the first."""
    order = ["group_size", "group", "keep", "row"]
    ranked = grouped.sort(order, descending=[True, False, True, False])
    return ranked.unique("group", keep="first", maintain_order=True).head(_LARGEST)


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {note}" for note, count in counts.items() if count)


def input_gaps(shortened: int, unknown: int, passed_over: Iterable[str]) -> list[str]:
    """Given how many texts lost boilerplate, how many marks fit nothing, and the unread sheets."""
    lines = [f"Texts compared without their boilerplate: {shortened:,}."] * bool(shortened)
    lines += [f"Marks on ids that are not in this run: {unknown:,}."] * bool(unknown)
    return lines + [f"Not read, for it has no column of texts: {part}." for part in passed_over]


def rule_gaps(matcher: Matcher, original: Ints) -> list[str]:
    """What each rule could not read among the items that another rule did compare."""
    return gap_lines([unread_counts(matcher, original)])


def unread_counts(matcher: Matcher, original: Ints) -> dict[str, dict[str, int]]:
    """How many such items each rule has, by its note."""
    counts: dict[str, dict[str, int]] = {}
    for name, rule in matcher.rules.items() if len(matcher.rules) > 1 else ():
        left, counts[name] = matcher.readable[original], {}
        for note, fits in rule.notes().items():
            counts[name][note] = int((left & fits[original]).sum())
            left &= ~fits[original]
    return counts


def gap_lines(parts: Iterable[Mapping[str, Mapping[str, int]]]) -> list[str]:
    """A sentence for each rule, given the `unread_counts` of each part of an input."""
    totals = defaultdict[str, Counter[str]](Counter)
    for part in parts:
        for name, counts in part.items():
            totals[name].update(counts)
    return [f"Not compared by {name}: {_listed(of)}." for name, of in totals.items() if of.total()]


def excerpt(items: Items, row: int) -> str:
    """The start of an item, counted from the first after the reference set."""
    row += items.references
    fields = (column[row] for column in (items.title, items.text, items.url) if column is not None)
    return one_line(next(filter(None, fields), str(items.id[row])))


def one_line(text: str) -> str:
    """A short one, with nothing in it that a terminal would obey."""
    start = text[: 10 * _WIDTH]
    line = " ".join("".join(c if c.isprintable() else " " for c in start).split())
    return line if len(line) <= _WIDTH else f"{line[: _WIDTH - 3]}..."

"""Pairs that somebody marked "not duplicates"."""

from __future__ import annotations

from collections.abc import Set
from typing import Any

import polars as pl

from twinsift.errors import InputError
from twinsift.io.cells import as_label
from twinsift.io.loading import load
from twinsift.io.table import quoted
from twinsift.items import Items
from twinsift.settings import Settings

APART = "not duplicates"
_DECISIONS = (APART, "duplicates")
_SIDES = ("id_a", "id_b")


def read_marks(given: Any) -> pl.DataFrame:
    """`id_a` and `id_b` as strings, and `in_reference`: whether `id_a` is of the reference set."""
    if isinstance(given, list | tuple | Set) and all(
        isinstance(pair, list | tuple) for pair in given
    ):
        if any(len(pair) != len(_SIDES) for pair in given):
            raise InputError("Each of the decisions must be two ids. Give (a, b) pairs.")
        given = [dict(zip(_SIDES, pair, strict=True)) for pair in given]
    # Readers look for these names to tell a header row.
    source = load([] if given is None else given, Settings(text="id_a", title="id_b"))

    def column(name: str, missing: str | None = None) -> pl.Series:
        cells = source.column(name)
        return (
            pl.Series([missing] * len(source), dtype=pl.String)
            if cells is None
            else as_label(cells)
        )

    marks = pl.DataFrame({side: column(side) for side in _SIDES}).with_columns(
        in_reference=column("in_reference")
        .str.to_lowercase()
        .is_in(["true", "1"])
        .fill_null(False),
        decision=column("decision", APART).str.to_lowercase().str.replace_all(r"\s+", " "),
    )
    if len(odd := (~marks["decision"].is_in(_DECISIONS)).arg_true()):
        raise InputError(
            f"{source.name} row {odd[0]} (counting from 0) has the decision "
            f"{quoted([marks['decision'][odd[0]]])}. Write one of {quoted(_DECISIONS)}, or nothing."
        )
    marks = marks.filter(decision=APART).drop("decision")
    if any(marks[side].has_nulls() for side in _SIDES):
        raise InputError(f"A mark in {source.name} lacks id_a or id_b. Give each mark both.")
    return marks.unique(maintain_order=True)


def marks_on(items: Items, marks: pl.DataFrame) -> tuple[pl.Series, int]:
    """The column `Items.marks`, and how many of the marks name an id that is not there."""
    rows = pl.DataFrame({"id": as_label(items.id)}).with_row_index("row")
    return marks_among(rows, items.references, marks)


def marks_among(rows: pl.DataFrame, references: int, marks: pl.DataFrame) -> tuple[pl.Series, int]:
    """Likewise for the `row` and `id`, as a label, of at least the items that the marks name."""
    rows = rows.with_columns(in_reference=pl.col("row") < references)
    found = (
        marks.with_row_index("mark")
        .join(rows.rename({"id": "id_a", "row": "a"}), on=["id_a", "in_reference"])
        .join(rows.filter(in_reference=False).select(id_b="id", b="row"), on="id_b")
    )
    named = (
        found.filter(pl.col("a") != pl.col("b"))
        .with_row_index("pair")
        .unpivot(["a", "b"], index="pair", value_name="row")
        .group_by("row")
        .agg("pair")
    )
    column = rows.join(named, on="row", how="left", maintain_order="left")["pair"]
    return column, len(marks) - found["mark"].n_unique()

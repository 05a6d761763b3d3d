"""Score any grouping against labels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from twinsift.arrays import Ints
from twinsift.errors import InputError
from twinsift.io import Source, load
from twinsift.io.cells import as_label
from twinsift.io.table import quoted
from twinsift.settings import Settings


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Each score is 1 for a grouping that equals the labels."""

    items: int
    clusters: int
    labels: int
    bcubed_precision: float
    bcubed_recall: float
    bcubed_f1: float
    pairwise_precision: float
    pairwise_recall: float
    pairwise_f1: float
    ari: float
    """The adjusted Rand index, which is about 0 for a random grouping."""

    def __repr__(self) -> str:
        lines = [f"Items: {self.items:,}. Clusters: {self.clusters:,}. Labels: {self.labels:,}."]
        for name, shown in (("bcubed", "B-cubed"), ("pairwise", "Pairwise")):
            f1, precision, recall = (
                vars(self)[f"{name}_{x}"] for x in ("f1", "precision", "recall")
            )
            lines.append(
                f"{shown + ' F1':12}{f1:.4f} (precision {precision:.4f}, recall {recall:.4f})"
            )
        return "\n".join([*lines, f"{'ARI':12}{self.ari:.4f}"])


def evaluate(
    table: Any,
    truth: Any = None,
    *,
    label: str = "label",
    column: str | None = None,
    id: str = "id",
) -> Evaluation:
    """Compare a table's `column` (by default `story`, or else `group`) with a column of labels.

    >>> round(evaluate([{"story": 1}, {"story": 1}, {"story": 1}], ["a", "a", "b"]).pairwise_f1, 2)
    0.5

    The labels are in the table, or in `truth`: a list in the table's order, or another table, which
    is joined on its `id` column if it has one. An empty cluster cell is an item on its own, and an
    item without a label is left out.
    """
    found = load(getattr(table, "table", table), Settings(text=column or "story", title="group"))
    known = found if truth is None else load(truth, Settings(text=label, id=id))
    column = column or ("group" if found.column("story") is None else "story")
    clusters = found.read(column, "--column {}", _as_name)
    labels = _labels(
        known, label, "--label {}" if truth is not None else "--truth INPUT or --label {}"
    )
    own_id = "id" if found.column(id) is None else id
    both_have_ids = known.column(id) is not None and found.column(own_id) is not None
    if truth is not None and (both_have_ids or id != "id"):
        ids, wanted = known.read(id, "--id {}", as_label), found.read(own_id, "--id {}", as_label)
        labels = _joined(labels, ids, wanted, known.name)
    elif len(labels) != len(clusters):
        raise InputError(
            f"{found.name} has {len(clusters):,} rows and the labels {len(labels):,}. Give a label "
            "for each row, or an id column to both."
        )
    labelled = labels.is_not_null()
    if not labelled.any():
        raise InputError(f"No row of {found.name} has a label in {quoted([label])}. Add some.")
    return scores(_numbers(clusters.filter(labelled)), _numbers(labels.filter(labelled)))


def _as_name(column: pl.Series) -> pl.Series:
    """A label in which full-width digits and the like are the plain ones. An id stays as given."""
    return as_label(column).str.normalize("NFKC")


def _labels(known: Source, name: str, flag: str) -> pl.Series:
    bare = all(table.bare for table in known.tables)
    return known.read("text" if bare else name, flag, _as_name)


def _joined(labels: pl.Series, ids: pl.Series, wanted: pl.Series, name: str) -> pl.Series:
    known = pl.DataFrame({"id": ids, "label": labels}).drop_nulls("id").unique(maintain_order=True)
    if len(twice := known["id"].filter(known["id"].is_duplicated())):
        raise InputError(f"{name} gives the id {quoted([twice[0]])} two labels. Keep one.")
    return wanted.to_frame("id").join(known, "id", "left", maintain_order="left")["label"]


def _numbers(names: pl.Series) -> Ints:
    """From 0 up, with a number of its own for each null."""
    ranks = names.rank("dense").fill_null(0).to_numpy().astype(np.int64)
    return np.unique(np.where(ranks, ranks, -np.arange(len(ranks))), return_inverse=True)[1]


def scores(clusters: Ints, labels: Ints) -> Evaluation:
    """Both are numbers from 0 up."""
    cells, common = np.unique(clusters * len(labels) + labels, return_counts=True)
    sizes = [np.bincount(numbers).astype(float) for numbers in (clusters, labels)]
    sides = zip(sizes, np.divmod(cells, len(labels)), strict=True)
    bcubed = [float((common**2 / size[which]).sum() / len(labels)) for size, which in sides]
    both, found, true, every = (
        float((n * (n - 1.0)).sum() / 2) for n in (common, *sizes, np.array([len(labels)]))
    )
    pairwise = [both / pairs if pairs else 1.0 for pairs in (found, true)]
    chance = found * true / max(every, 1)
    ari = (both - chance) / most if (most := (found + true) / 2 - chance) else 1.0
    counts = len(labels), len(sizes[0]), len(sizes[1])
    return Evaluation(*counts, *_with_f1(*bcubed), *_with_f1(*pairwise), ari)


def _with_f1(precision: float, recall: float) -> tuple[float, float, float]:
    return precision, recall, 2 * precision * recall / (precision + recall or 1)

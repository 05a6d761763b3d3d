"""What a report is made from."""

from __future__ import annotations

from dataclasses import dataclass

import polars as pl

from twinsift.arrays import Ints
from twinsift.io import Source
from twinsift.items import Items
from twinsift.settings import Settings
from twinsift.story.catalogue import Catalogue


@dataclass(frozen=True)
class Run:
    """A finished run. Its items are known by their row; those of the reference come first."""

    items: Items
    settings: Settings
    table: pl.DataFrame
    owner: Ints
    source: Source
    reference: Source | None
    summary: str
    catalogue: Catalogue | None = None
    """The stories, if that is what the run looked for."""

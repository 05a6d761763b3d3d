"""The `image` rule: the cosine of two pictures' edges, once one is laid over the other."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Floats, Ints, Ints32, Singles
from twinsift.encoders import image_model
from twinsift.encoders.image import CROPS
from twinsift.items import Items
from twinsift.kernels import picture_join
from twinsift.kernels.picture_align import make_room
from twinsift.kernels.setjoin import Ranges
from twinsift.match.image_cells import described, is_described
from twinsift.match.image_logos import LOGO
from twinsift.match.rule import Finder, Searchable, Sketch
from twinsift.settings import Settings
from twinsift.text.conflicts import Conflicts
from twinsift.work import Work

_PAIRS_A_JOB, _PROBES_A_STEP = 256, 64
_POWER = 5  # A model's cosines run high. This brings them to the scale of the others.
_SLACK = 1e-3  # More than single precision and rounding can move a cosine.


class Image:
    """Each distinct cell is decoded once, and is a row of `Pictures`."""

    conflicts: Conflicts | None = None
    length: Ints32 | None = None

    def __init__(self, items: Items, settings: Settings, work: Work) -> None:
        assert items.image is not None
        ready = is_described(items.image)
        self.columns: Sequence[pl.Series] = [
            items.image.struct.field("key") if ready else items.image
        ]
        self.size: Ints | None = None
        self.readable: Flags = np.zeros(len(items), np.bool_)
        self._items, self._settings, self._work = items, settings, work
        if settings.image_model and not ready:
            image_model.load(settings.image_model)  # A wrong name is better found before the work.

    def prepare(self, items: Ints, threshold: float) -> None:
        found = described(self._items, self._settings, self._work)
        self._row, self._pictures, self._vectors = found.row, found.pictures, found.vectors
        self.size = found.pixels[self._row]
        self._notes = {
            note: found.notes.eq_missing(note).to_numpy()[self._row]
            for note in sorted({*found.notes.drop_nulls(), LOGO})
        }
        self.readable[items] = found.notes.is_null().to_numpy()[self._row[items]]
        self.candidates = np.flatnonzero(self.readable)
        self._least = threshold ** (1 / _POWER) - _SLACK

    def sketch(self, items: Ints, threshold: float) -> Sketch:
        self.prepare(items, threshold)
        return Sketch()

    def notes(self) -> dict[str, Flags]:
        return self._notes

    def searches(self) -> Sequence[Searchable]:
        return [self]

    def index(self, items: Ints) -> Finder:
        rows = self._row[items]
        return partial(
            self._find, items, rows, None if self._vectors is None else self._vectors[rows]
        )

    def _find(
        self,
        items: Ints,
        members: Ints,
        vectors: Singles | None,
        probes: Ints,
        ranges: Ranges,
        turn: Ints,
        budget: int,
    ) -> tuple[int, Ints, Ints]:
        turns, rows = turn[items], np.where(self.readable[probes], self._row[probes], -1)
        done, codes = 0, [np.empty(0, np.int64)]
        while done < len(probes) and (not done or sum(map(len, codes)) < budget):
            # The first steps are short, so that a dense group cannot overrun the budget by much.
            part = slice(done, min(done + min(done + 1, _PROBES_A_STEP), len(probes)))
            reach = ranges._replace(offsets=ranges.offsets[part.start : part.stop + 1])
            own, found = turn[probes[part]], np.zeros((part.stop - done, len(items)), np.bool_)
            picture_join.search(self._pictures, members, turns, rows[part], own, reach, found)
            if self._vectors is not None and vectors is not None:
                near = self._vectors[rows[part]] @ vectors.T >= self._least
                found |= near & (turns > own[:, None]) & (rows[part, None] >= 0)
            codes.append(np.flatnonzero(found) + done * len(items))
            done = part.stop
        probe, place = np.divmod(np.concatenate(codes), max(len(items), 1))
        return done, probe, items[place]

    def score(self, a: Ints, b: Ints) -> Floats:
        both = np.flatnonzero(self.readable[a] & self.readable[b])
        x, y = self._row[a[both]], self._row[b[both]]
        scores = np.zeros(len(a))
        scores[both[x == y]] = 1
        apart = both[x != y]

        def score(first: int) -> None:
            pairs = apart[first : first + _PAIRS_A_JOB]
            x, y, cosines = self._row[a[pairs]], self._row[b[pairs]], np.zeros(len(pairs))
            picture_join.scores(self._pictures, CROPS, x, y, make_room(), cosines)
            if self._vectors is not None:
                products = self._vectors[x].astype(np.float64) * self._vectors[y]
                cosines = np.maximum(cosines, products.sum(axis=1).clip(0) ** _POWER)
            scores[pairs] = cosines

        self._work.map(score, range(0, len(apart), _PAIRS_A_JOB))
        return scores.round(6).clip(0, 1)

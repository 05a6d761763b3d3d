"""The `image` rule: the cosine of two pictures' edges, once one is laid over the other."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Floats, Ints, Ints32, Singles
from twinsift.encoders import image_model
from twinsift.encoders.image import CROPS, blank, describe
from twinsift.io.pictures import Unreadable, cells_of, identities, remotes_of
from twinsift.io.web.downloads import download
from twinsift.items import Items
from twinsift.kernels import picture_join
from twinsift.kernels.picture_align import DRAWN, make_room
from twinsift.kernels.picture_join import Pictures
from twinsift.kernels.setjoin import Ranges
from twinsift.match.image_logos import on_unrelated_texts
from twinsift.match.rule import Finder, Searchable
from twinsift.settings import Settings
from twinsift.text.conflicts import Conflicts
from twinsift.work import Work

_LOGO = "image is on many unrelated texts"
_PICTURES_A_JOB, _PAIRS_A_JOB, _PROBES_A_STEP = 16, 256, 64
_POWER = 5  # A model's cosines run high. This brings them to the scale of the others.
_SLACK = 1e-3  # More than single precision and rounding can move a cosine.


class _Described(NamedTuple):
    """Where a picture's descriptor lies, or why it has none."""

    pictures: Pictures
    row: int
    pixels: int
    note: str | None


class Image:
    """Each distinct cell is decoded once, and is a row of `Pictures`."""

    conflicts: Conflicts | None = None
    length: Ints32 | None = None

    def __init__(self, items: Items, settings: Settings, work: Work) -> None:
        assert items.image is not None
        self.columns: Sequence[pl.Series] = [items.image]
        self.size: Ints | None = None
        self.readable: Flags = np.zeros(len(items), np.bool_)
        self._items, self._settings, self._work = items, settings, work
        keys, first, self._row = np.unique(identities(items.image).to_numpy(), True, True)
        self._keys: list[int] = keys.tolist()
        self._cell: Callable[[int], pl.Series] = lambda row: self.columns[0].slice(first[row], 1)
        self._vectors: Singles | None = None
        if settings.image_model:
            image_model.load(settings.image_model)  # A wrong name is better found before the work.

    def prepare(self, items: Ints, threshold: float) -> None:
        described = self._describe()
        self.size = np.array([each.pixels for each in described], np.int64)[self._row]
        notes = np.array([each.note or "" for each in described], str)
        self._notes = {str(note): (notes == note)[self._row] for note in np.unique(notes) if note}
        self._notes[_LOGO] = self._logos(notes == "")[self._row]
        self.readable[items] = ~np.any(list(self._notes.values()), axis=0)[items]
        self.candidates = np.flatnonzero(self.readable)
        self._least = threshold ** (1 / _POWER) - _SLACK
        if self._settings.image_model:
            self._vectors = self._embed(self._settings.image_model)

    def _describe(self) -> list[_Described]:
        known: dict[int, _Described] = self._items.memo.setdefault("pictures", {})
        pictures = self._pictures = blank(len(self._keys))
        held = self._items.memo.setdefault("downloads", {})
        held |= download(
            (at for at in remotes_of(self.columns[0]) if at not in held), self._settings
        )

        def read(first: int) -> None:
            for row, key in enumerate(self._keys[first : first + _PICTURES_A_JOB], first):
                if earlier := known.get(key):
                    for field in Pictures._fields:
                        getattr(pictures, field)[row] = getattr(earlier.pictures, field)[
                            earlier.row
                        ]
                    continue
                try:
                    pixels = describe(cells_of(self._cell(row))[0], pictures, row)
                    known[key] = _Described(pictures, row, pixels, None)
                except Unreadable as why:
                    known[key] = _Described(pictures, row, 0, str(why))

        self._work.map(read, range(0, len(self._keys), _PICTURES_A_JOB), "Reading pictures")
        return [known[key] for key in self._keys]

    def _logos(self, decoded: Flags) -> Flags:
        """These are learnt once, from the whole input, and hold for any part of it later."""
        items, name = (
            self._items,
            ("logos", self._settings.text, self._settings.title, self._settings.image),
        )
        texts = [text for text in (items.title, items.text) if text is not None]
        keys = np.array(self._keys, np.uint64)
        if texts and name not in items.memo:
            twin, first = np.full(len(keys), -1), np.empty(decoded.sum(), np.int64)
            picture_join.first_twins(self._pictures.views[decoded], first)
            twin[decoded] = first
            items.memo[name] = keys[self._row[on_unrelated_texts(twin[self._row], texts)]]
        return np.isin(keys, items.memo.get(name, keys[:0]))

    def _embed(self, model: str) -> Singles | None:
        """Drawn pictures get no vector: to a model, all charts of one kind are alike."""
        known: dict[int, Singles] = self._items.memo.setdefault(("picture vectors", model), {})
        rows = np.unique(self._row[self.candidates])
        rows = rows[self._pictures.flat[rows] < DRAWN]
        if not len(rows):
            return None
        new = [row for row in rows if self._keys[row] not in known]
        found = image_model.embed(model, [cells_of(self._cell(row))[0] for row in new], self._work)
        known.update(zip((self._keys[row] for row in new), found, strict=True))
        vectors = np.zeros((len(self._keys), len(known[self._keys[rows[0]]])), np.float32)
        vectors[rows] = [known[self._keys[row]] for row in rows]
        return vectors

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

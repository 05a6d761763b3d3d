"""Texts as a model reads them: how much of each it can read, and their vectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from twinsift.arrays import Flags, Hashes, Ints, batches
from twinsift.encoders.loading import load
from twinsift.encoders.model import Model, Vectors
from twinsift.encoders.store import Store
from twinsift.settings import Settings
from twinsift.work import Work

_CHARACTERS_A_PART = 50_000
# An interrupted run loses no more than this many texts' vectors.
_TEXTS_A_SAVE = 20_000


def read(texts: Sequence[str], settings: Settings, work: Work, memo: dict[Any, Any]) -> Reading:
    """Tokenise the texts. Runs that share a `memo` never embed a text twice."""
    return Reading(texts, *known_vectors(settings, memo), settings, work)


def remember(
    texts: Sequence[str], vectors: Vectors, settings: Settings, memo: dict[Any, Any]
) -> None:
    """Put full-precision vectors that were made earlier into a `memo`."""
    known_vectors(settings, memo)[1][False].update(zip(texts, vectors, strict=True))


def known_vectors(
    settings: Settings, memo: dict[Any, Any]
) -> tuple[Model, dict[bool, dict[str, Vectors]]]:
    given = settings.model
    # The memo holds the model and so the object, whose id therefore stays its own.
    key = ("text model", given if isinstance(given, str) else id(given))
    if key not in memo:
        memo[key] = load(given), {False: {}, True: {}}
    return memo[key]


class Reading:
    """Tokenised texts, embedded on demand.

    Attributes:
        readable: False where much of the text is unknown to the model, or in a script that it
            can only spell.
        unknown: A hash of the stretches that became unknown tokens, or 0 if there are none.
        stops: The character offset at which the model stops reading.
        margin: How far `screen` may understate a cosine, or None if there is no screening.
    """

    def __init__(
        self,
        texts: Sequence[str],
        model: Model,
        known: dict[bool, dict[str, Vectors]],
        settings: Settings,
        work: Work,
    ) -> None:
        self._texts, self._model, self._known, self._work = texts, model, known, work
        self._stores = {
            quick: Store(settings.cache, f"{model.identity} {'quick' if quick else 'full'}")
            for quick in known
            if settings.cache
        }
        parts = batches(np.fromiter(map(len, texts), np.int64, len(texts)), _CHARACTERS_A_PART)
        found = work.map(lambda part: list(map(model.split, texts[part])), parts, "Tokenising")
        tokens = [each for part in found for each in part]
        self._ids = [each.ids for each in tokens]
        self.readable: Flags = np.array([each.readable for each in tokens], np.bool_)
        self.unknown: Hashes = np.array([each.unknown for each in tokens], np.uint64)
        self.stops: Ints = np.array([each.stop for each in tokens], np.int64)
        self.margin = model.margin if settings.screen else None

    def embed(self, rows: Ints) -> Vectors:
        """Unit vectors at full precision. For no rows, the shape is (0, 0)."""
        return self._vectors(rows, quick=False)

    def screen(self, rows: Ints) -> Vectors:
        """Unit vectors whose cosines are within `margin` of the true ones, but for 0.1%."""
        return self._vectors(rows, quick=self.margin is not None)

    def _vectors(self, rows: Ints, quick: bool) -> Vectors:
        if not len(rows):
            return np.zeros((0, 0), np.float32)
        known, store = self._known[quick], self._stores.get(quick)
        texts = [self._texts[row] for row in rows.tolist()]
        lacking = {t: row for t, row in zip(texts, rows.tolist(), strict=True) if t not in known}
        if store and lacking:
            known.update(store.get(list(lacking)))
        new = [text for text in lacking if text not in known]
        step = _TEXTS_A_SAVE if store else len(rows)
        for start in range(0, len(new), step):
            part = new[start : start + step]
            ids = [self._ids[lacking[text]] for text in part]
            vectors = list(self._model.embed(part, ids, quick, self._work))
            known.update(zip(part, vectors, strict=True))
            if store:
                store.put(part, vectors)
        return np.array([known[text] for text in texts], np.float32)

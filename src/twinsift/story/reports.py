"""The distinct reports of a run, one for each group of duplicates, and the story of each."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

from twinsift.arrays import Floats, Ints, Matrix
from twinsift.encoders.text import Reading, known_vectors
from twinsift.items import Items
from twinsift.match.tfidf import weighed
from twinsift.settings import Settings
from twinsift.story import graph, ward
from twinsift.story.evidence import Weights
from twinsift.story.remote_model import RemoteModel
from twinsift.story.tasks import Tasks
from twinsift.story.terms import Terms, openings, read_terms, stems_of
from twinsift.text.counts import tfidf
from twinsift.text.texts import Texts
from twinsift.work import Work

DAY = 86_400_000_000
REACH = timedelta(days=14)
_FEW = 30
_TEXTS_A_READING = 100_000  # Tokens and a model's own copies are let go after so many.


@dataclass(frozen=True)
class Reports:
    """Row `r` of `terms` has the story `labels[r]`, which is one of that story's rows."""

    terms: Terms
    labels: Ints


def find(
    items: Items,
    kept: Ints,
    settings: Settings,
    weights: Weights | None = None,
    tasks: Tasks | None = None,
) -> Reports:
    """The stories of the kept items. `items.time` is null for the undated ones."""
    work, weights = Work(settings.threads, settings.progress), weights or Weights()
    tasks, days = tasks or Tasks(work), np.full(len(kept), np.nan)
    if items.time is not None:
        days = items.time.to_physical().gather(kept).to_numpy() / DAY
    known = None
    if settings.corpus and settings.method == "graph":
        from twinsift.corpus import word_frequencies

        known = word_frequencies(settings.corpus, stems_of)
    texts = openings(items.headline, items.text, settings)
    terms = read_terms(texts, kept, span_of(days), known, weights.names, work)
    if len(kept) < 2:
        return Reports(terms, np.arange(len(kept)))
    order, parts, spans = arranged(items, kept, terms, settings)
    broader = 2 * settings.breadth - 1
    if settings.method == "ward":
        whole = Texts([each for each in (items.title, items.text) if each is not None], settings)
        vectors = tfidf(*weighed(items, settings, whole, work))[kept[order]]
        height = ward.HEIGHT * (1 + broader / 2) if settings.height is None else settings.height
        return Reports(terms, ward.cluster(vectors, order, parts, spans, height, tasks))
    weights = eased(weights, settings.breadth, len(kept))
    meanings = meanings_of(items, terms, settings, work, tasks)
    return Reports(terms, graph.cluster(terms, meanings, days, order, spans, weights, work, tasks))


def span_of(days: Floats) -> float:
    """The time that most of the dated ones span."""
    dated = days[np.isfinite(days)]
    return float(np.subtract(*np.quantile(dated, [0.95, 0.05]))) if len(dated) else 0


def eased(weights: Weights, breadth: float, reports: int) -> Weights:
    """With the threshold for so many reports: among few, a likeness is less often chance."""
    scale = 2 ** (1 - 2 * breadth) * (1 - weights.ease * _FEW / (_FEW + reports))
    return replace(weights, threshold=weights.threshold * scale)


def arranged(
    items: Items, kept: Ints, terms: Terms, settings: Settings, *, link_undated: bool = False
) -> tuple[Ints, Ints, Ints]:
    """The rows by `within` and time, where each part starts, and the span that each row reaches."""
    size, never = len(kept), np.iinfo(np.int64).max
    part, time = np.ones(size, np.int64), np.full(size, never)
    if items.within is not None:
        part = items.within.gather(kept).rank("dense").fill_null(0).to_numpy().astype(np.int64)
    if items.time is not None:
        time = items.time.to_physical().gather(kept).fill_null(never).to_numpy()
    alone = (part == 0) | (np.diff(terms.vectors.indptr) == 0)
    alone |= (time == never) & (settings.window is not None and not link_undated)
    part[alone] = -1 - np.arange(alone.sum())
    order = np.lexsort((time, part))
    part, time, times = np.unique(part[order], return_inverse=True)[1], time[order], np.unique(time)
    window = settings.window or (REACH if settings.method == "graph" else None)
    reach, bounded = (window or REACH) // timedelta(microseconds=1), (time != never) & bool(window)
    low = np.where(bounded, np.searchsorted(times, time - reach), 0)
    high = np.where(bounded, np.searchsorted(times, time * bounded + reach, "right"), len(times))
    keys = part * len(times) + np.searchsorted(times, time)
    spans = np.searchsorted(keys, part[:, None] * len(times) + np.stack([low, high], axis=1))
    return order, np.searchsorted(part, np.arange(part[-1] + 2)), spans


def meanings_of(
    items: Items, terms: Terms, settings: Settings, work: Work, tasks: Tasks | None = None
) -> Matrix | None:
    """Unit embeddings, and zeros for an item without one. None if none has one."""
    if items.vectors is not None:
        vectors = np.nan_to_num(items.vectors.gather(terms.items).to_numpy())
        # A length's square must fit in 32 bits.
        vectors /= np.abs(vectors).max(axis=1, keepdims=True).clip(1e-37)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)
    if isinstance(settings.model, str) and settings.model.lower() == "none":
        return None
    found: Matrix | None = None
    model, known = known_vectors(settings, items.memo)
    if tasks is not None and tasks.map is not None:
        model = RemoteModel(model, settings.model, tasks)
    for first in range(0, len(terms.items), _TEXTS_A_READING):
        texts = terms.texts.strings(terms.items[first : first + _TEXTS_A_READING])
        reading = Reading(texts, model, known, settings, work)
        if len(rows := np.flatnonzero(reading.readable)):
            vectors = reading.screen(rows)
            if found is None:
                found = np.zeros((len(terms.items), vectors.shape[1]), np.float32)
            found[first + rows] = vectors
    return found

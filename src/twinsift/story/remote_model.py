"""A text model that embeds on a cluster. What is remembered and cached stays with the caller."""

from __future__ import annotations

import os
import pickle
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from twinsift.arrays import Ints32
from twinsift.encoders.loading import load
from twinsift.encoders.model import Model, Vectors, first_line
from twinsift.encoders.objects import TEXTS_A_CALL
from twinsift.errors import SettingError, import_extra
from twinsift.story.tasks import Tasks
from twinsift.work import Work

_MEND = "Give the model as a name or a folder, or leave dask out."


class RemoteModel:
    """`model`, loaded from the setting `given`, with the same vectors to the bit."""

    def __init__(self, model: Model, given: Any, tasks: Tasks) -> None:
        self._model, self._packed, self._tasks = model, _packed(given), tasks
        self.split, self.margin = model.split, model.margin

    @property
    def identity(self) -> str:
        return self._model.identity

    def embed(
        self, texts: Sequence[str], ids: Sequence[Ints32], quick: bool, work: Work
    ) -> Vectors:
        """An object's vector may depend on its batch, so tasks get whole `ObjectModel` batches."""
        order = sorted(range(len(texts)), key=lambda at: (len(ids[at]), len(texts[at]), texts[at]))
        starts = np.arange(0, len(order), TEXTS_A_CALL)
        costs = np.add.reduceat([len(ids[at]) + 1 for at in order], starts)
        shares = (
            order[part.start * TEXTS_A_CALL : part.stop * TEXTS_A_CALL]
            for part in self._tasks.cut(costs)
        )
        jobs = [partial(_embed, self._packed, [texts[at] for at in own], quick) for own in shares]
        found = self._tasks.run(jobs, "Embedding")
        if len({vectors.shape[1] for vectors in found}) > 1:
            raise SettingError("The model's vectors differ in length. They must all have one.")
        return np.concatenate(found)[np.argsort(order)]


def _packed(given: Any) -> str | bytes:
    if isinstance(given, str):
        # A worker has another working folder. Path.is_dir raises on a long name.
        return os.path.realpath(given) if os.path.isdir(given) else given  # noqa: PTH112
    dumps = import_extra("cloudpickle", "dask", "--dask").dumps
    try:
        return bytes(dumps(given))
    except Exception as fault:  # An object's own pickling may raise anything.
        raise SettingError(
            f"The model {type(given).__name__} cannot be pickled for the Dask workers: "
            f"{first_line(fault)}. {_MEND}"
        ) from None


def _embed(packed: str | bytes, texts: list[str], quick: bool, work: Work) -> Vectors:
    try:
        given = packed if isinstance(packed, str) else pickle.loads(packed)
    except Exception as fault:
        raise SettingError(
            f"A Dask worker cannot unpickle the model: {first_line(fault)}. {_MEND}"
        ) from None
    model = load(given)
    return model.embed(texts, [model.split(text).ids for text in texts], quick, work)

"""What every text model offers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twinsift.arrays import Ints32
from twinsift.encoders.tokens import Tokens
from twinsift.work import Work

Vectors = NDArray[np.float32]


class Model(Protocol):
    """A loaded text model."""

    @property
    def split(self) -> Callable[[str], Tokens]:
        """Its tokenizer."""

    @property
    def margin(self) -> float | None:
        """How far its quick pass may understate a cosine, or None if it has no quick pass."""

    @property
    def identity(self) -> str:
        """A digest of everything that decides its vectors."""

    def embed(
        self, texts: Sequence[str], ids: Sequence[Ints32], quick: bool, work: Work
    ) -> Vectors:
        """Unit vectors for at least one text."""


def unit(vectors: ArrayLike) -> Vectors:
    """Each row at length 1. A row of zeros stays, and so matches nothing."""
    rows = np.asarray(vectors, np.float64)
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return (rows / np.where(lengths > 0, lengths, 1)).astype(np.float32)


def first_line(fault: BaseException) -> str:
    """A library's complaint, cut to fit in a message of one line."""
    return (str(fault).strip() or type(fault).__name__).splitlines()[0].rstrip(". ")

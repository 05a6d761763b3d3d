"""Where the costly steps run: whole in this process, or in pieces on a cluster."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Any

from twinsift.arrays import Ints, batches
from twinsift.text.counts import Sparse
from twinsift.work import Answer, Work

_TASKS_A_SLOT = 4


@dataclass(frozen=True)
class Tasks:
    """No answer may depend on where the cuts fall."""

    work: Work
    map: Callable[..., list[Any]] | None = None
    """As `scale.workers.Workers.map`. Without it, nothing is cut."""
    slots: int = 1

    def cut(self, costs: Ints, most: int | None = None) -> list[slice]:
        """Stretches of about equal cost, one for each task."""
        count = 1 if self.map is None else _TASKS_A_SLOT * self.slots
        return batches(costs, int(costs.sum()) // min(count, most or count) + 1)

    def run(self, jobs: Sequence[Callable[[Work], Answer]], label: str) -> list[Answer]:
        """Each job's answer. A job carries its own data."""
        if self.map is None:
            return [job(self.work) for job in jobs]
        return self.map(call, [partial(job, Work(1, progress=False)) for job in jobs], label)


def stretch(matrix: Sparse, start: int, stop: int) -> Sparse:
    """Some rows, with no copy if they are all."""
    return matrix if stop - start == matrix.shape[0] else matrix[start:stop]

"""Pack the components of linked items into bins, and run the in-memory code on each.

No pair matches across two components, so a bin's verdicts are those of the whole input.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from twinsift.arrays import Ints32
from twinsift.kernels.graph import unite_narrow
from twinsift.match.matcher import Matcher
from twinsift.scale.engine.stages import Stages
from twinsift.scale.plan import Plan
from twinsift.scale.settle.spread import SpreadMatcher

Job = Callable[[Matcher, pl.DataFrame], Iterable[pl.DataFrame]]
"""Given a matcher whose ids are rows, and the `row` and stored `id` of each of its items: frames
with a column `row`."""

_ALONE = -1
_LARGE = 1 << 30  # Components that no task can hold are numbered from here.
_FEWEST_BINS = 8


@dataclass(frozen=True)
class Bins:
    """The linked items of a run, gathered."""

    plan: Plan
    small: list[int]
    large: list[int]

    def run(self, stages: Stages, name: str, job: Job, label: str) -> list[str]:
        """Gives the files that the job's frames are in. Their buckets are the rows' pieces."""
        files = stages.run(name, partial(_run_small, self.plan, name, job), self.small, label)
        for number in self.large:
            files.append(
                stages.once(f"{name} {number}", partial(self._run_large, stages, name, job, number))
            )
        return [file for each in files for file in each]

    def _run_large(self, stages: Stages, name: str, job: Job, number: int) -> list[str]:
        matcher = SpreadMatcher(stages.workers, self.plan, number)
        try:
            return _keep(self.plan, name, number, job(matcher, matcher.frame))
        finally:
            matcher.discard()


def pack(stages: Stages, plan: Plan, links: list[str]) -> Bins:
    """Only this step holds anything for every row: eight bytes."""
    numbers = stages.once("bins", partial(_assign, plan, links))
    stages.used("links")
    stages.run("gather", partial(_gather, plan), range(len(plan.pieces)), "Gathering")
    return Bins(plan, [n for n in numbers if n < _LARGE], [n for n in numbers if n >= _LARGE])


def _assign(plan: Plan, links: list[str]) -> list[int]:
    """Note each row's bin, and give the bins' numbers. A root is its component's lowest row."""
    starts, facts = plan.pieces.starts, plan.spill / "facts"
    spans = [slice(*starts[piece : piece + 2]) for piece in range(len(plan.pieces))]
    root = _roots(plan, links, spans)

    def weights(piece: int) -> np.ndarray:
        return facts.scan(piece).select("weight").collect().to_series().to_numpy()

    others = np.zeros(len(root), np.float32)  # What the rest of each root's component weighs.
    for piece, span in enumerate(spans):
        led = root[span] != np.arange(span.start, span.stop)
        np.add.at(others, root[span][led], weights(piece)[led].astype(np.float32))
    # A bin ends with the component that fills it, so it may weigh twice this.
    room = min(plan.size // 2, int(others.sum()) * 2 // min(len(spans), _FEWEST_BINS) + 1)
    bins, filled, large, numbers = others.view(np.int32), 0, _LARGE, set[int]()
    for piece, span in enumerate(spans):
        roots = np.flatnonzero(others[span])
        weight = others[span][roots].astype(np.int64) + weights(piece)[roots]
        fits = weight <= plan.size
        before = filled + np.cumsum(weight * fits) - weight
        number = np.where(fits, before // room, large + np.cumsum(~fits) - 1)
        filled, large = filled + int(weight[fits].sum()), large + int((~fits).sum())
        numbers.update(np.unique(number).tolist())
        bins[span] = _ALONE
        bins[span][roots] = number
        (plan.spill / "bins").write(piece, pl.DataFrame({"bin": bins[root[span]]}))
    return sorted(numbers)


def _roots(plan: Plan, links: list[str], spans: list[slice]) -> Ints32:
    parent = np.arange(plan.pieces.starts[-1], dtype=np.int32)
    for name in links:
        a, b = (side.to_numpy(writable=True) for side in (plan.spill / "links").read(name))
        unite_narrow(a, b, parent)
    for span in spans:  # Parents come first, so a span is finished in a few rounds.
        while (parent[span] != (above := parent[parent[span]])).any():
            parent[span] = above
    return parent


def _gather(plan: Plan, piece: int) -> None:
    bins = (plan.spill / "bins").read(piece).to_series().alias("bucket")
    frame = plan.read(piece).hstack((plan.spill / "facts").read(piece).drop("note"))
    (plan.spill / "gathered").write(piece, frame.with_columns(bins).filter(bins != _ALONE))


def _run_small(plan: Plan, name: str, job: Job, number: int) -> list[str]:
    frame = (plan.spill / "gathered").bucket(number, len(plan.pieces))
    return _keep(plan, name, number, job(plan.matcher(frame), frame))


def _keep(plan: Plan, name: str, number: int, frames: Iterable[pl.DataFrame]) -> list[str]:
    files = []
    for at, frame in enumerate(frames):
        files.append(f"{number}-{at}")
        bucket = plan.piece_of(frame["row"].to_numpy())
        (plan.spill / name).write(files[-1], frame.with_columns(bucket=bucket))
    return files

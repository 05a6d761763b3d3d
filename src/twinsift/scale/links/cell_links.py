"""Link vectors approximately: regroup them by `match.cells`, and join within each cell."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import combinations_with_replacement

import numpy as np
import polars as pl

from twinsift.arrays import batches
from twinsift.match.cells import Cells, sample_size
from twinsift.scale.engine.stages import Stages
from twinsift.scale.links.block_links import linked
from twinsift.scale.plan import Plan

_NUMBER_WEIGHT = 5


@dataclass(frozen=True)
class _Task:
    """Some whole cells, or one or two stretches of a cell that is too large for a task."""

    cells: slice
    firsts: tuple[int, ...]
    most: int


def link(stages: Stages, plan: Plan, floor: float, sizes: list[int]) -> list[str] | None:
    """`sizes` are those of the pieces' blocks. None if cells would not pay."""
    filled = [piece for piece, size in enumerate(sizes) if size]
    if not filled:
        return None
    listed, width = stages.once("cells", partial(_learn, plan, floor, filled, sum(sizes)))
    if not listed:
        return None
    most = max(plan.size // (_NUMBER_WEIGHT * width), 2)
    sent = stages.run("list", partial(_list, plan, listed, most), filled, "Sorting vectors")
    stages.used("semantic blocks")
    files, counts = [file for each, _ in sent for file in each], np.sum([n for _, n in sent], 0)
    tasks = []
    for cells in batches(counts, most // 2):
        stretches = combinations_with_replacement(range(0, counts[cells].sum(), most), 2)
        tasks += [_Task(cells, tuple(sorted({*firsts})), most) for firsts in stretches]
    job = partial(_join, plan, floor, files)
    links = stages.run("cell pairs", job, [*enumerate(tasks)], "Screening")
    stages.used("cells")
    return links


def _learn(plan: Plan, floor: float, pieces: list[int], total: int) -> tuple[int, int]:
    """In how many cells a vector is listed, or 0; and its width."""
    blocks, step = plan.spill / "semantic blocks", total // sample_size(total)
    sample = np.concatenate([blocks.read(at)["vectors"].to_numpy()[::step].copy() for at in pieces])
    cells = Cells.learn(sample, total, floor)
    (plan.spill / "cells").write("centres", pl.DataFrame({"centre": cells.centres}))
    return cells.listed * (len(cells.centres) > 1), sample.shape[1]


def _list(plan: Plan, listed: int, most: int, piece: int) -> tuple[list[str], list[int]]:
    """The files that hold the piece's vectors by cell, and how many each cell got."""
    spill, block = plan.spill / "cells", (plan.spill / "semantic blocks").read(piece)
    cells = Cells(spill.read("centres")["centre"].to_numpy(), listed)
    files, counts = list[str](), np.zeros(len(cells.centres), np.int64)
    for part in block.iter_slices(max(4 * most // listed, 1)):
        vectors = part["vectors"].to_numpy()
        number, cell = cells.of(vectors)
        counts += np.bincount(cell, minlength=len(counts))
        order = np.argsort(cell, kind="stable")
        # Half precision moves a cosine by far less than the slack of the floor.
        halves = pl.Series([each.tobytes() for each in vectors.astype(np.float16)])
        files.append(f"{piece}-{len(files)}")
        listing = part.with_columns(vectors=halves)[number[order]].with_columns(bucket=cell[order])
        spill.write(files[-1], listing)
    return files, counts.tolist()


def _join(plan: Plan, floor: float, files: list[str], numbered: tuple[int, _Task]) -> str:
    number, task = numbered
    wanted = pl.col("bucket").is_between(task.cells.start, task.cells.stop - 1)
    listed, blocks = (plan.spill / "cells").scan(*files).filter(wanted), []
    for first in task.firsts:
        block = listed.slice(first, task.most).collect()
        halves = np.frombuffer(b"".join(block["vectors"]), np.float16).reshape(len(block), -1)
        part = pl.concat_str(pl.col("^(bucket|within)$"), separator=" ")
        blocks.append(
            block.with_columns(vectors=halves.astype(np.float32), within=part).drop("bucket")
        )
    return plan.write_links(f"cells-{number}", *linked(plan, "semantic", floor, blocks))

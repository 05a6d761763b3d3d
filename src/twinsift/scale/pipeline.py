"""The pipeline in pieces: cut up, link, pack, settle."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from twinsift.errors import InputError, SettingError
from twinsift.io import Source
from twinsift.result.summary import gap_lines
from twinsift.scale.engine import memory
from twinsift.scale.engine.stages import Stages, for_tasks
from twinsift.scale.engine.workers import workers_for
from twinsift.scale.links import survey
from twinsift.scale.pieces import cut_up
from twinsift.scale.plan import Plan
from twinsift.scale.result import Spilled
from twinsift.scale.scratch import Scratch, name_of
from twinsift.scale.settle import bins, table
from twinsift.scale.shards import Shards
from twinsift.settings import Settings

MOST_ROWS = 2**31 - 1
_BYTES_A_ROW = 8


def run(sides: Sequence[Shards | Source], settings: Settings) -> tuple[Spilled, list[str]]:
    """What the run leaves on disk, and sentences for its summary."""
    if "tfidf" in settings.match:
        raise SettingError(
            "tfidf weighs words by the whole input, which must be in memory on one machine. "
            "Pass --match near, or leave out --memory and --dask."
        )
    given, reference = sides[0], sides[1] if sides[1:] else None
    with workers_for(settings) as workers:
        scratch = Scratch(name_of(sides, settings, workers.piece_size), settings)
        try:
            scratch.check_shared(workers)
            stages = Stages(workers, scratch.spill)
            pieces, gaps = cut_up(given, reference, settings, stages)
            _check_rows(int(pieces.starts[-1]), settings)
            plan = Plan(pieces, stages.spill, for_tasks(settings), workers.piece_size)
            if "image" in settings.match:
                from twinsift.scale.links.pictures import with_descriptors

                stages, plan = with_descriptors(stages, plan)
            surveys, links = survey.link(stages, plan)
            packed = bins.pack(stages, plan, links)
            spilled = Spilled(given, reference, packed, table.settle(stages, packed), scratch)
        except BaseException as fault:
            scratch.end(type(fault))
            raise
    scratch.expire_with(spilled)
    gaps += gap_lines(each["unread"] for each in surveys)
    if settings.memory and settings.memory < (least := memory.overhead(settings)):
        print(f"twinsift: a run takes about {least // 10**6} MB at the least.", file=sys.stderr)
    return spilled, gaps + ["Went on from an interrupted run."] * scratch.resumed


def _check_rows(rows: int, settings: Settings) -> None:
    if rows > MOST_ROWS:
        raise InputError(
            f"There are {rows:,} rows, and the limit is {MOST_ROWS:,}. Split the input."
        )
    if rows * _BYTES_A_ROW > max(memory.allowed(settings), memory.overhead(settings)):
        needed = (rows * _BYTES_A_ROW + memory.overhead(settings)) // 10**9 + 1
        raise SettingError(
            f"{rows:,} rows need more memory to be linked. Pass --memory {needed}GB."
        )

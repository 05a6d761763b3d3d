"""Read each piece once: what is known of each item alone, and what its partners must share."""

from __future__ import annotations

from functools import partial
from typing import Any, TypedDict

import numpy as np
import polars as pl

from twinsift.group.order import characters
from twinsift.group.table import notes_of
from twinsift.match.matcher import Matcher
from twinsift.match.search import searching
from twinsift.result.summary import unread_counts
from twinsift.scale.engine.stages import Stages
from twinsift.scale.links import block_links, cell_links, set_links
from twinsift.scale.pieces import weights
from twinsift.scale.plan import Plan

_SLACK = 1e-3  # A model's vectors may vary a little with the texts beside them.


class Survey(TypedDict):
    """What one piece held."""

    unread: dict[str, dict[str, int]]
    """As `unread_counts` gives it."""
    elements: dict[str, int]
    """How many each rule sent to be counted."""
    blocks: dict[str, tuple[int, int, float]]
    """How many vectors or pictures each rule has, their bytes, and the score that links two."""


def link(stages: Stages, plan: Plan) -> tuple[list[Survey], list[str]]:
    """The surveys, and the files of links. A chain of links joins every matching pair."""
    pieces = range(len(plan.pieces))
    surveys = stages.run("survey", partial(_survey, plan), pieces, "Reading words")
    links = [f"copies-{piece}" for piece in pieces]
    for name in searching(plan.settings):
        if name in surveys[0]["elements"]:
            counted = sum(each["elements"][name] for each in surveys)
            links += set_links.link(stages, plan, name, counted)
        if name in surveys[0]["blocks"]:
            links += _link_blocks(stages, plan, name, [each["blocks"][name] for each in surveys])
    if "marks" in plan.pieces.schema:
        links.append(stages.once("mark links", partial(_link_marks, stages, plan)))
    return surveys, links


def _survey(plan: Plan, piece: int) -> Survey:
    frame = plan.read(piece)
    matcher, rows = Matcher(plan.items(frame), plan.settings), frame["row"].to_numpy()
    original = matcher.originals()
    # A text that is repeated a million times goes on as one item a piece.
    items = matcher.placed(np.flatnonzero(original == np.arange(len(frame))))
    sketches, readable = matcher.sketch(items), matcher.readable[original]
    plan.write_links(f"copies-{piece}", rows[original[readable]], rows[readable])

    facts: dict[str, Any] = {
        "note": notes_of(matcher, original),
        "weight": weights(frame, plan.settings),
        "content": matcher.contents(),
        "characters": characters(matcher.items),
        "searched": np.isin(np.arange(len(frame)), items),
    }
    for name, rule in matcher.rules.items():
        known = {"readable": rule.readable, "length": rule.length, "size": rule.size}
        facts |= {f"{name} {of}": each[original] for of, each in known.items() if each is not None}
    (plan.spill / "facts").write(piece, pl.DataFrame(facts))

    survey = Survey(unread=unread_counts(matcher, original), elements={}, blocks={})
    for name in searching(plan.settings):
        sketch, read = sketches[name], matcher.rules[name].readable[items]
        if sketch.sets is not None:
            survey["elements"][name] = set_links.SetLinks(plan, name).send(
                piece, sketch, frame, items
            )
        if sketch.vectors is not None or name == "image":
            block = block_links.block_of(frame[items], read, sketch)
            (plan.spill / f"{name} blocks").write(piece, block)
            floor = plan.settings.match[name] if sketch.vectors is None else sketch.floor
            survey["blocks"][name] = (
                len(block),
                int(block.estimated_size()) * bool(len(block)),
                floor,
            )
    return survey


def _link_blocks(
    stages: Stages, plan: Plan, name: str, blocks: list[tuple[int, int, float]]
) -> list[str]:
    counts, sizes, floors = map(list, zip(*blocks, strict=True))
    floor = min(floors) - _SLACK * (name == "semantic")
    by_cells = name == "semantic" and plan.settings.search == "approximate"
    if by_cells and (links := cell_links.link(stages, plan, floor, counts)) is not None:
        return links
    return block_links.link(stages, plan, name, floor, sizes)


def _link_marks(stages: Stages, plan: Plan) -> str:
    """A mark counts only where both of its items are at hand."""
    named = pl.concat(stages.workers.map(partial(_marked, plan), range(len(plan.pieces))))
    pairs = named.group_by("marks").agg(a=pl.col("row").min(), b=pl.col("row").max())
    return plan.write_links("marks", pairs["a"].to_numpy(), pairs["b"].to_numpy())


def _marked(plan: Plan, piece: int) -> pl.DataFrame:
    return plan.pieces.read(piece, ["marks"]).drop_nulls().explode("marks")

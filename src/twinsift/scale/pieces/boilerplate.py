"""The steps of `text.boilerplate`, with each site's sample brought to one task.

A text is written again only if it is in a sample or loses something.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from twinsift.items import Items
from twinsift.scale.engine.stages import Stages, whole_file
from twinsift.scale.pieces.layers import Pieces
from twinsift.scale.pieces.shuffle import Replies, shuffle
from twinsift.text import boilerplate as steps
from twinsift.text.passages import FEWEST_ITEMS, fewest_voters, learn, sample_among, sample_of
from twinsift.work import Work

_TEXT = {"text": pl.String()}
_NOTE_BYTES = 32  # A row's weight where only its site and a few numbers travel.
_RANGE_BITS = 4  # The learnt passages are merged a sixteenth at a time.


@dataclass(frozen=True)
class _Sites:
    """The pieces, and what all of them together say of their sites."""

    pieces: Pieces
    sole: str = ""
    own_sources: bool = True

    def read(self, piece: int, *more: str) -> tuple[Items, list[pl.Series]]:
        rows = self.pieces.read(piece, ["source", "page", *more])
        items = self.pieces.items(rows.with_columns(id="row"))
        return items, steps.sites_of(items, self.sole, self.own_sources)


def without_boilerplate(pieces: Pieces, stages: Stages) -> tuple[Pieces, int]:
    """The pieces with shorter texts and page titles, and how many texts are shorter."""
    if not pieces.schema.keys() & {"source", "page"} or not pieces.starts[-1]:
        return pieces, 0
    every, sites, any_page = range(len(pieces)), _Sites(pieces), False
    if "page" in pieces.schema:
        seen = stages.run("hosts", partial(_hosts, pieces), every, None)
        hosts = pl.Series([host for some in seen for host in some], dtype=pl.String)
        sites, any_page = replace(sites, sole=steps.sole_host(hosts)), bool(len(hosts))
        own = stages.run("sources", partial(_has_own_sources, sites), every, None)
        sites = replace(sites, own_sources=any(own))
    shorter, cut, count = pieces, False, 0
    if "text" in pieces.schema:
        shorter, count = _without_repeats(sites, fewest_voters(any_page), stages)
        if cut := bool(count):
            ask = partial(_scrap_counts, shorter)
            equal = shuffle(
                stages, "equal", every, ask, "words", steps.equal_scraps, _few(pieces, stages)
            )
            count -= sum(stages.run("mended", partial(_mend, shorter, equal), every, None))
            shorter = shorter.under("mended", _TEXT)
    if "page" in pieces.schema:
        ask = partial(_titles, sites)
        shared = shuffle(stages, "titles", every, ask, "site", _shared, _few(pieces, stages))
        job = partial(_amend_pages, replace(sites, pieces=shorter), shared, cut)
        stages.run("pages", job, every, None)
        shorter = shorter.under("pages", {"page": pieces.schema["page"]})
    return shorter, count


def _few(pieces: Pieces, stages: Stages) -> int:
    return min(int(pieces.starts[-1]) * _NOTE_BYTES // stages.workers.piece_size + 1, len(pieces))


def _hosts(pieces: Pieces, piece: int) -> list[str | None]:
    """Enough of them to tell one host from several, and pages from none."""
    hosts: list[str | None] = (
        steps.named_hosts(pieces.read(piece, ["page"])["page"].drop_nulls())
        .unique()
        .head(3)
        .to_list()
    )
    return hosts


def _has_own_sources(sites: _Sites, piece: int) -> bool:
    return steps.has_own_sources(sites.read(piece)[0], sites.sole)


def _in_one(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """A frame for each way to sort items into sites, as one in which no two ways share a site."""
    return pl.concat(
        frame.with_columns(site=str(way) + pl.col("site")) for way, frame in enumerate(frames)
    )


def _without_repeats(sites: _Sites, fewest: int, stages: Stages) -> tuple[Pieces, int]:
    """Without passages and then labels, and how many texts that shortens."""
    pieces, count = sites.pieces, 0
    shorter, every, path = pieces, range(len(pieces)), pieces.spill.folder / "learnt.bin"
    learnt = _by_site("passages", sites, False, fewest, partial(_learn, fewest), stages)
    if learnt and stages.once("learnt", partial(_merge, learnt, path)):
        job = partial(_shorten, "cut", sites, pieces, partial(_cut, path))
        count = sum(stages.run("cut", job, every, "Cutting boilerplate"))
        shorter = shorter.under("cut", _TEXT)
    if "page" in pieces.schema:
        found = _by_site(
            "labels", replace(sites, pieces=shorter), True, FEWEST_ITEMS, _labels, stages
        )
        if found:
            job = partial(_shorten, "unlabelled", sites, shorter, partial(_unlabel, found))
            count = sum(stages.run("unlabelled", job, every, "Cutting boilerplate"))
            shorter = shorter.under("unlabelled", _TEXT)
    return shorter, count


def _by_site(
    name: str,
    sites: _Sites,
    pages_only: bool,
    fewest: int,
    job: Callable[[pl.DataFrame], pl.DataFrame],
    stages: Stages,
) -> Replies | None:
    """The job's answers for the samples of whole sites. None if no site has enough texts."""
    every, buckets = range(len(sites.pieces)), _few(sites.pieces, stages)
    ask, choose = partial(_sample, sites, pages_only), partial(_choose, fewest)
    chosen = shuffle(stages, f"{name}-sample", every, ask, "site", choose, buckets)
    size = chosen.scan().select(pl.col("size").cast(pl.Int64).sum()).collect().item()
    if not size:
        return None
    ask, buckets = partial(_voters, sites, chosen), size // stages.workers.piece_size + 1
    return shuffle(stages, name, every, ask, "site", job, buckets)


def _sample(sites: _Sites, pages_only: bool, piece: int) -> pl.DataFrame:
    items, ways = sites.read(piece)
    ways = [steps.of_pages(site, items) for site in ways] if pages_only else ways
    texts = sites.pieces.read(piece, ["text"])["text"]
    sample = _in_one([sample_of(texts, site, 1) for site in ways]).explode("row", "size", "key")
    return sample.with_columns(row=items.id.gather(sample["row"]))


def _choose(fewest: int, samples: pl.DataFrame) -> pl.DataFrame:
    return sample_among(samples, fewest).drop("key").explode("row", "size", "to")


def _voters(sites: _Sites, chosen: Replies, piece: int) -> pl.DataFrame:
    rows, items = chosen.to(piece), sites.read(piece, "text", "title")[0]
    places = rows["row"] - int(sites.pieces.starts[piece])
    return steps.voters(items)[places].with_columns(rows["site"])


def _learn(fewest: int, voters: pl.DataFrame) -> pl.DataFrame:
    keys = np.unique(learn(voters, voters["site"], fewest, Work(1)))
    return pl.DataFrame({"key": keys, "to": keys >> np.uint64(64 - _RANGE_BITS)})


def _merge(learnt: Replies, path: Path) -> int:
    """One sorted file, which every task maps into memory."""
    with whole_file(path) as file:
        ranges = (learnt.to(at)["key"].unique().sort() for at in range(1 << _RANGE_BITS))
        return sum(file.write(keys.to_numpy().tobytes()) for keys in ranges)


def _cut(path: Path, rows: pl.DataFrame) -> pl.Series:
    return steps.without_passages(rows["text"], np.memmap(path, np.uint64, "r"), Work(1))


def _labels(voters: pl.DataFrame) -> pl.DataFrame:
    found = pl.Series(steps.labels(voters["text"], voters["site"]), dtype=pl.String)
    return found.unique().to_frame("label").with_columns(to=0)


def _unlabel(found: Replies, rows: pl.DataFrame) -> pl.Series:
    return steps.without_labels(rows["text"], rows["page"].is_not_null(), found.to(0)["label"])


def _shorten(
    layer: str, sites: _Sites, now: Pieces, step: Callable[[pl.DataFrame], pl.Series], piece: int
) -> int:
    """Write what the step changes, and the scraps that are left. How many texts are shorter."""
    items = sites.read(piece, "text", "title")[0]
    assert items.text is not None
    rows = now.read(piece, ["text", "page"])
    after = step(rows)
    (now.spill / layer).write(piece, after.set(after == rows["text"], None).to_frame("text"))
    (now.spill / layer / "scraps").write(piece, steps.scraps_in(items, after))
    return steps.count_shorter(items.text, after)


def _scraps(pieces: Pieces, piece: int) -> pl.DataFrame:
    return (pieces.spill / pieces.layers[-1][0] / "scraps").read(piece)


def _scrap_counts(pieces: Pieces, piece: int) -> pl.DataFrame:
    return steps.scrap_counts(_scraps(pieces, piece))


def _mend(pieces: Pieces, equal: Replies, piece: int) -> int:
    """How many texts are whole again."""
    scraps = _scraps(pieces, piece)
    mended = steps.mend(scraps, equal.to(piece)["words"])
    places = pieces.read(piece, []).with_row_index("place").select("place")
    texts = places.join(scraps.select("place", text=mended), "place", "left", maintain_order="left")
    (pieces.spill / "mended").write(piece, texts.drop("place"))
    return len(scraps) - steps.count_shorter(scraps["whole"], mended)


def _titles(sites: _Sites, piece: int) -> pl.DataFrame:
    items, ways = sites.read(piece)
    assert items.page is not None
    return _in_one([steps.site_titles(items.page.struct.field("title"), site) for site in ways])


def _shared(titles: pl.DataFrame) -> pl.DataFrame:
    shared = steps.shared_parts(titles.drop("to").unique())
    return shared.join(titles.select("site", "to").unique(), "site")


def _amend_pages(sites: _Sites, shared: Replies, cut: bool, piece: int) -> None:
    items, ways = sites.read(piece, *["text"] * cut)
    assert items.page is not None
    named = [str(way) + site for way, site in enumerate(ways)]
    pages = steps.with_headlines(items.page, named, [shared.to(piece)] * len(ways))
    pages = pages if items.text is None else steps.with_notes(pages, items.text)
    (sites.pieces.spill / "pages").write(piece, pages.to_frame("page"))

"""A table of web pages, or one with a column of HTML, as the rules see it."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import replace

import polars as pl

from twinsift.io.cells import as_text
from twinsift.io.table import BODIES, Found, Table, fold
from twinsift.io.web.markup import read_page
from twinsift.io.web.page import Page, frame_of
from twinsift.settings import Settings
from twinsift.work import Work

_PAGES_A_JOB = 8
_HOST = r"^[^/]*//(?:www\.)?([^/?#]+)"
_HOME = r"(?i)^(?:[a-z]+://[^/]*)?(?:/|/index\.\w+|/[a-z]{2}/?)?(?:[?#].*)?$"


def html_column(table: Table, settings: Settings) -> str | None:
    """The column to reduce to its main content. One of texts that the user names comes first."""
    name = settings.column("html")
    passed_over = not settings.html and fold(settings.text or name) != fold(name)
    return name if table.find(name) and not passed_over else None


def html_signs(table: Table, settings: Settings, *, tags: bool = True) -> set[str]:
    """Whether any row has HTML that is "wanted" for lack of a text, and any has "tags"."""
    name = html_column(table, settings) if table.pages is None else None
    if name is None or (markup := table.get(name)) is None:
        return set()
    wanted = (markup.is_not_null() & ~_has_text(_own_texts(table, settings))).any()
    tags = tags and as_text(markup).str.contains("<", literal=True).any()
    return {sign for sign, seen in (("wanted", wanted), ("tags", tags)) if seen}


def reads_html(table: Table, settings: Settings, signs: Set[str] | None = None) -> bool:
    """Whether the table's HTML makes its rows pages. A part goes by the `signs` of its file."""
    if table.pages is not None or html_column(table, settings) is None:
        return False
    # Beside a column of texts, one called "html" may be a flag or a file's name.
    doubtful = not (settings.html or settings.text) and any(map(table.find, ("text", *BODIES)))
    signs = html_signs(table, settings, tags=doubtful) if signs is None else signs
    needed = "wanted" in signs or not _has_texts(table, settings)
    return needed and ("tags" in signs or not doubtful)


def _has_texts(table: Table, settings: Settings) -> bool:
    return not (settings.text or settings.html or settings.content) and bool(table.find("text"))


def _own_texts(table: Table, settings: Settings) -> pl.Series:
    texts = table.get("text") if _has_texts(table, settings) else None
    return pl.Series(dtype=pl.String).clear(table.height) if texts is None else as_text(texts)


def _has_text(texts: pl.Series) -> pl.Series:
    return (texts.str.strip_chars() != "").fill_null(False)


def with_pages(table: Table, settings: Settings, signs: Set[str] | None = None) -> Table:
    """The table with what its pages say in its columns, which then are no longer as given."""
    names = {field: settings.column(field) for field in ("text", "title", "url", "source", "image")}
    names["published"] = settings.column("time")
    own: dict[str, pl.Series | None] = {}
    if (pages := table.pages) is None:
        if not reads_html(table, settings, signs):
            return table
        own = {field: table.get(column) for field, column in names.items()}
        pages = _read(table, own["url"], settings)
        if own["image"] is None:
            table = replace(table, found=Found(private=settings.allow_private))
    said = _fields(pages, table.get(settings.column("id")))
    shown = {fold(names[f]): said[f] if (cells := own.get(f)) is None else cells for f in names}
    # These two have taken the table's own into account.
    shown |= {fold(names[field]): said[field] for field in ("url", "text")}
    if table.pages is not None:  # As in `--text description`, which must read that column.
        chosen = {fold(name) for f, name in names.items() if fold(name) != f and table.find(name)}
        shown = {name: cells for name, cells in shown.items() if name not in chosen}
    return replace(_with_columns(table, shown), pages=pages)


def _fields(pages: pl.DataFrame, ids: pl.Series | None) -> pl.DataFrame:
    """What the pages give for each column that rules read."""
    url, canonical = pl.col("url"), pl.col("canonical")
    # Many sites name their home page as the canonical of every page.
    believed = ~canonical.str.contains(_HOME) | url.str.contains(_HOME)
    hosts = (address.str.to_lowercase().str.extract(_HOST) for address in (canonical, url))
    folder = pl.lit(None if ids is None else as_text(ids).str.extract(r"^([^/]+)/"), pl.String)
    return pages.select(
        "text",
        "published",
        "image",
        title=pl.lit(None, pl.String),
        url=pl.coalesce("redirect", pl.when(believed.fill_null(False)).then(canonical), url),
        source=pl.coalesce(*hosts, folder),
    )


def _with_columns(table: Table, columns: dict[str, pl.Series]) -> Table:
    rest = [at for at, name in enumerate(table.names) if fold(name) not in columns]
    added = list(columns.values())
    return replace(
        table,
        names=[*columns, *(table.names[at] for at in rest)],
        column=lambda at: added[at] if at < len(added) else table.column(rest[at - len(added)]),
    )


def _read(table: Table, urls: pl.Series | None, settings: Settings) -> pl.DataFrame:
    """The pages of the rows that have no text of their own."""
    markup, given = table.get(settings.column("html")), _own_texts(table, settings)
    assert markup is not None
    blank, has_text = given.clear(table.height), _has_text(given)
    markup = markup if markup.dtype in (pl.Binary, pl.Object) else as_text(markup)
    urls, content = blank if urls is None else as_text(urls), settings.content
    utf8 = markup.dtype == pl.String

    def read(first: int) -> list[Page]:
        part = slice(first, first + _PAGES_A_JOB)
        # Python's strings would be decoded here and encoded again by the parser.
        cells = markup[part].cast(pl.Binary) if utf8 else markup[part]
        rows = zip(cells.to_list(), urls[part].to_list(), has_text[part].to_list(), strict=True)
        return [
            read_page(
                "" if skip or not isinstance(html, str | bytes) else html, url, content, utf8=utf8
            )
            for html, url, skip in rows
        ]

    work = Work(settings.threads, settings.progress)
    parts = work.map(read, range(0, table.height, _PAGES_A_JOB), "Reading pages")
    pages = frame_of([page for part in parts for page in part])
    return pages.with_columns(
        text=given.zip_with(has_text, pages["text"]), note=pl.when(~pl.lit(has_text)).then("note")
    )

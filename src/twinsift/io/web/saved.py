"""Web content in files: pages, archives and feeds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from twinsift.errors import InputError
from twinsift.io.formats import read_bytes
from twinsift.io.table import Found, Table
from twinsift.io.web.archives import read_archive
from twinsift.io.web.feeds import read_feed
from twinsift.io.web.markup import read_page
from twinsift.io.web.page import Page, table_of_pages
from twinsift.io.web.xml import SITEMAP_ROOTS, root_of
from twinsift.settings import Settings
from twinsift.work import Work


def pages_in_files(
    name: str, ids: Sequence[str], files: Sequence[Path], settings: Settings
) -> Table:
    """A row for each HTML file."""

    def read(file: Path) -> Page:
        try:
            markup = read_bytes(file)
        except InputError:
            if len(files) == 1:
                raise
            return Page(None, note="unreadable file")
        return read_page(markup, None, settings.content)

    pages = Work(settings.threads, settings.progress).map(read, files, "Reading pages")
    return replace(table_of_pages(name, ids, pages), found=Found(settings.allow_private))


def pages_in_archive(path: Path, settings: Settings) -> Table:
    """A row for each page in a WARC file."""
    pages, remarks = read_archive(path, settings)
    table = table_of_pages(str(path), [page.url or "" for page in pages], pages)
    return replace(table, found=Found(settings.allow_private), remarks=remarks)


def feed_in_file(path: Path, settings: Settings) -> Table:
    """A row for each entry."""
    data = read_bytes(path)
    if root_of(data) in SITEMAP_ROOTS:
        raise InputError(f"{path} is a sitemap. Pass its URL, to fetch the pages that it lists.")
    return read_feed(str(path), data, Found(settings.allow_private))

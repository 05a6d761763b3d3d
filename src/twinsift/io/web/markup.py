"""HTML to a `Page`."""

from __future__ import annotations

from collections.abc import Mapping
from urllib.parse import urljoin

from twinsift.errors import import_extra
from twinsift.io.web.page import NO_CONTENT, Page


def read_page(
    markup: str | bytes,
    url: str | None,
    content: str | None,
    headers: Mapping[str, str] | None = None,
    *,
    links: bool = False,
) -> Page:
    """`content` is a selector of the content area. The names in `headers` are in lower case."""
    import_extra("resiliparse", "web", "Reading HTML")
    from resiliparse.extract.html2text import extract_plain_text
    from resiliparse.parse.html import HTMLTree

    tree = HTMLTree.parse(markup if isinstance(markup, str) else markup.decode(errors="replace"))
    assert tree.document is not None
    found = [a.getattr("href") or "" for a in tree.document.query_selector_all("a[href]")]
    text = extract_plain_text(tree, main_content=True) or None
    return Page(
        url,
        title=tree.title or None,
        text=text,
        note=None if text else NO_CONTENT,
        links=[urljoin(url or "", link) for link in found] if links else (),
    )


def plain_text(fragment: str) -> str:
    """All the text of a piece of HTML, such as a feed's entry."""
    from resiliparse.extract.html2text import extract_plain_text

    return extract_plain_text(fragment, list_bullets=False, alt_texts=False)

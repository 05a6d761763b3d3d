"""HTML to a `Page`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.message import Message
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from twinsift.errors import import_extra
from twinsift.io.web.page import Page
from twinsift.items import NO_CONTENT

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser

_DATES = (
    *("article:published_time", "datepublished", "og:published_time", "dcterms.issued"),
    *("dc.date.issued", "dc.date", "pubdate", "publishdate", "date"),
)
_STATED_DATE = re.compile(r'"datePublished"\s*:\s*"([^"]+)"')
_STATED_ARTICLE = re.compile(r'"@type"[\s:\[]*"\w*(?:Article|Posting)"')
_REFRESH = re.compile(r"""\s*\d(?:\.\d*)?\s*[;,]\s*(?:url\s*=\s*)?['"]?([^'"]+)""", re.IGNORECASE)
_LINK = re.compile(r"<([^>]*)>([^<]*)")
_PARAMETER = re.compile(r';\s*(\w+)\s*=\s*"?([^";,]*)')


@cache
def _content() -> ModuleType:
    for module in ("selectolax", "resiliparse"):
        import_extra(module, "web", "Reading HTML")
    from twinsift.io.web import content

    return content


def plain_text(fragment: str) -> str:
    """All the text of a piece of HTML, such as a feed's entry."""
    return _content().flatten(fragment)


def read_page(
    markup: str | bytes,
    url: str | None,
    content: str | None,
    headers: Mapping[str, str] | None = None,
    *,
    links: bool = False,
) -> Page:
    """`content` is a selector of the content area. The names in `headers` are in lower case."""
    areas, headers = _content(), headers or {}
    tree = _parse(markup, headers.get("content-type", ""))
    found = tree.css("title, base, meta, link[rel=canonical i], link[hreflang], time, script[type]")
    meta: dict[str, str] = {}
    related, robots, stated = [*_header_links(headers)], headers.get("x-robots-tag", ""), ""
    for node in found:
        tag, given = node.tag, node.attributes
        if tag == "meta":
            keys = (given.get(key) for key in ("property", "name", "itemprop", "http-equiv"))
            name, value = next(filter(None, keys), "").lower(), given.get("content") or ""
            robots += f",{value}" if name in ("robots", "googlebot") else ""
            meta[name] = meta.get(name) or value.strip()
        elif tag == "link":
            related.append(given)
        elif tag == "script":
            stated += node.text() if given["type"] == "application/ld+json" else ""
        elif tag != "title":
            meta.setdefault(f"<{tag}>", given.get("href") or given.get("datetime") or "")
        elif node.parent and node.parent.tag in ("head", "body"):  # Drawings have titles too.
            meta.setdefault("<title>", node.text())
    base = _absolute(url, meta.get("<base>")) or url
    directives = set(
        re.findall(r"[\w-]+(?!\s*:)", re.sub(r"preview\s*:\s*\w+", "", robots.lower()))
    )

    def linked(relation: str) -> list[str]:
        named = (link for link in related if relation in (link.get("rel") or "").lower().split())
        return [*filter(None, (_absolute(base, link.get("href")) for link in named))]

    refresh = _REFRESH.match(meta.get("refresh", ""))
    moved = _absolute(base, refresh and refresh[1])
    moved = None if moved == url else moved
    followed = [*linked("canonical"), *linked("alternate"), *filter(None, [moved])]
    if links and not directives & {"nofollow", "none"}:
        anchors = tree.css("a[href]:not([rel~=nofollow i]), area[href]")
        targets = dict.fromkeys(anchor.attrs["href"] for anchor in anchors)
        followed += filter(None, (_absolute(base, target) for target in targets))
    if tree.body is None or moved:
        text = ""
    elif content:
        text = areas.selected(tree.body, content)
    else:
        is_article = meta.get("og:type") == "article" or _STATED_ARTICLE.search(stated)
        text = areas.main_content(tree.body, is_article=bool(is_article))
    dates = [*map(meta.get, _DATES[:3]), *_STATED_DATE.findall(stated), *map(meta.get, _DATES[3:])]
    return Page(
        url,
        title=_line(meta.get("<title>")) or _line(meta.get("og:title")),
        description=_line(meta.get("description")),
        published=next(filter(None, [*dates, meta.get("<time>")]), None),
        text=text or None,
        image=_absolute(base, meta.get("og:image") or meta.get("twitter:image")),
        canonical=next(iter(linked("canonical")), None),
        redirect=moved,
        noindex=bool(directives & {"noindex", "none"}),
        hreflang=linked("alternate"),
        note=None if text else "redirects" if moved else NO_CONTENT,
        links=followed if links else (),
    )


def _parse(markup: str | bytes, content_type: str) -> LexborHTMLParser:
    from resiliparse.parse.encoding import bytes_to_str, detect_encoding, map_encoding_to_html5
    from selectolax.lexbor import LexborHTMLParser

    if isinstance(markup, bytes):
        header = Message()
        header["content-type"] = content_type
        stated = map_encoding_to_html5(header.get_content_charset(""), fallback_utf8=False)
        encoding = stated or detect_encoding(markup, from_html_meta=True)
        markup = bytes_to_str(markup, encoding or "utf-8")
    return LexborHTMLParser(markup, scripting=True)


def _header_links(headers: Mapping[str, str]) -> Iterator[Mapping[str, str | None]]:
    """The canonical and hreflang links of a Link header, like the attributes of a link element."""
    for target, parameters in _LINK.findall(headers.get("link", "")):
        link = dict(_PARAMETER.findall(parameters.lower()), href=target)
        if "hreflang" in link or link.get("rel") == "canonical":
            yield link


def _absolute(base: str | None, link: str | None) -> str | None:
    with suppress(ValueError):
        return urljoin(base or "", link.strip()) if link and link.strip() else None
    return None


def _line(text: str | None) -> str | None:
    return " ".join((text or "").split()) or None

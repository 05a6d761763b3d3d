"""HTML to a `Page`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.message import Message
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urljoin

import numpy as np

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
_REFRESH = re.compile(r"""\s*\d(?:\.\d*)?\s*[;,]\s*(?:url\s*=\s*)?['"]?([^'"#]*)""", re.IGNORECASE)
_AGENT = re.compile(r"\s*(?!max-|unavailable_after)([a-z][\w-]*)\s*:")
_NESTING = re.compile(
    r"(?i)<(/?)(?:div|span|font|section|article|main|aside|nav|header|footer|blockquote|center"
    r"|figure|details|fieldset|ul|ol|dl)(?=[\s/>])[^<>]*>"
)
_MANY_TAGS, _DEEPEST = 5000, 512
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
    return _content().flatten(_shallow(fragment))


class _Head(NamedTuple):
    """What a page and its HTTP headers declare."""

    meta: dict[str, str]
    """By name in lower case, and `<title>`, `<base>` and `<time>` for the first of those tags."""
    links: list[Mapping[str, str | None]]
    robots: set[str]
    stated: str
    """Its JSON-LD."""

    def linked(self, relation: str, base: str | None) -> list[str]:
        named = (link for link in self.links if relation in (link.get("rel") or "").lower().split())
        return [*filter(None, (_absolute(base, link.get("href")) for link in named))]

    @property
    def published(self) -> str | None:
        tagged = [*map(self.meta.get, (*_DATES, "<time>"))]
        dates = [*tagged[:3], *_STATED_DATE.findall(self.stated), *tagged[3:]]
        return next(filter(None, dates), None)

    @property
    def is_dated(self) -> bool:
        """By more than a `<time>`, which each entry of a listing may have."""
        return any(map(self.meta.get, _DATES)) or bool(_STATED_DATE.search(self.stated))

    @property
    def is_article(self) -> bool:
        return self.meta.get("og:type") == "article" or bool(_STATED_ARTICLE.search(self.stated))


def read_page(
    markup: str | bytes,
    url: str | None,
    content: str | None,
    headers: Mapping[str, str] | None = None,
    *,
    links: bool = False,
    utf8: bool = False,
) -> Page:
    """`content` is a selector of the content area. The names in `headers` are in lower case.

    `utf8` vouches for bytes, which the parser then takes as they are.
    """
    areas, headers = _content(), headers or {}
    tree = _parse(markup, headers.get("content-type", ""), utf8=utf8)
    head = _head(tree, headers)
    meta = head.meta
    base = _absolute(url, meta.get("<base>")) or url
    canonical, alternates = head.linked("canonical", base), head.linked("alternate", base)
    refresh = _REFRESH.match(meta.get("refresh") or headers.get("refresh", ""))
    moved = _absolute(base, refresh and refresh[1])
    moved = None if moved == url else moved
    followed = [*canonical, *alternates, *filter(None, [moved])]
    if links and not head.robots & {"nofollow", "none"}:
        followed += _anchors(tree, base)
    if tree.body is None or moved:
        text = ""
    elif content:
        text = areas.selected(tree.body, content)
    else:
        text = areas.main_content(tree.body, is_article=head.is_article, is_dated=head.is_dated)
    return Page(
        url,
        title=_line(meta.get("<title>")) or _line(meta.get("og:title")),
        description=_line(meta.get("description")),
        published=head.published,
        text=text or None,
        image=_absolute(base, meta.get("og:image") or meta.get("twitter:image")),
        canonical=next(iter(canonical), None),
        redirect=moved,
        noindex=bool(head.robots & {"noindex", "none"}),
        hreflang=alternates,
        note=None if text else "redirects" if moved else NO_CONTENT,
        links=followed if links else (),
    )


def _head(tree: LexborHTMLParser, headers: Mapping[str, str]) -> _Head:
    found = tree.css("title, base, meta, link[rel=canonical i], link[hreflang], time, script[type]")
    meta: dict[str, str] = {}
    links, robots = [*_header_links(headers)], {*_directives(headers.get("x-robots-tag", ""))}
    stated = ""
    for node in found:
        tag, given = node.tag, node.attributes
        if tag == "meta":
            get = given.get
            key = get("property") or get("name") or get("itemprop") or get("http-equiv")
            name, value = (key or "").lower(), get("content") or ""
            if name in ("robots", "googlebot"):
                robots.update(_directives(value))
            meta[name] = meta.get(name) or value.strip()
        elif tag == "link":
            links.append(given)
        elif tag == "script":
            stated += node.text() if given["type"] == "application/ld+json" else ""
        elif tag != "title":
            meta.setdefault(f"<{tag}>", given.get("href") or given.get("datetime") or "")
        elif node.parent and node.parent.tag in ("head", "body"):  # Drawings have titles too.
            meta.setdefault("<title>", node.text())
    return _Head(meta, links, robots, stated)


def _directives(robots: str) -> Iterator[str]:
    """Those without a value, and not those after `otherbot:`, which are for that crawler alone."""
    applies = True
    for part in robots.lower().split(","):
        if agent := _AGENT.match(part):
            applies = agent[1] == "googlebot"
        if applies:
            yield from re.findall(r"[\w-]+", re.sub(r"preview\s*:\s*\w+", "", part))


def _anchors(tree: LexborHTMLParser, base: str | None) -> Iterator[str]:
    anchors = tree.css("a[href]:not([rel~=nofollow i]), area[href]")
    targets = dict.fromkeys(anchor.attrs["href"] for anchor in anchors)
    return filter(None, (_absolute(base, target) for target in targets))


def _parse(markup: str | bytes, content_type: str, *, utf8: bool) -> LexborHTMLParser:
    from resiliparse.parse.encoding import bytes_to_str, detect_encoding, map_encoding_to_html5
    from selectolax.lexbor import LexborHTMLParser

    if isinstance(markup, bytes) and utf8:
        if np.count_nonzero(np.frombuffer(markup, np.uint8) == ord("<")) < _MANY_TAGS:
            return LexborHTMLParser(markup, scripting=True)
        markup = markup.decode()
    elif isinstance(markup, bytes):
        header = Message()
        header["content-type"] = content_type
        stated = map_encoding_to_html5(header.get_content_charset(""), fallback_utf8=False)
        encoding = stated or detect_encoding(markup, from_html_meta=True)
        markup = bytes_to_str(markup, encoding or "utf-8")
    return LexborHTMLParser(_shallow(markup), scripting=True)


def _shallow(markup: str) -> str:
    """Without the tags that nest too deeply: reading takes time by the square of the depth."""
    if markup.count("<") < _MANY_TAGS:
        return markup
    depth = 0

    def limited(tag: re.Match[str]) -> str:
        nonlocal depth
        before, depth = depth, max(depth + (-1 if tag[1] else 1), 0)
        return tag[0] if max(before, depth) <= _DEEPEST else " "

    return _NESTING.sub(limited, markup)


def _header_links(headers: Mapping[str, str]) -> Iterator[Mapping[str, str | None]]:
    """The canonical and hreflang links of a Link header, like the attributes of a link element."""
    for target, parameters in _LINK.findall(headers.get("link", "")):
        link = dict(_PARAMETER.findall(parameters.lower()), href=target)
        if "hreflang" in link or link.get("rel") == "canonical":
            yield link


def _absolute(base: str | None, link: str | None) -> str | None:
    if link and (link := link.strip()):
        with suppress(ValueError):
            return urljoin(base, link) if base else link
    return None


def _line(text: str | None) -> str | None:
    return " ".join((text or "").split()) or None

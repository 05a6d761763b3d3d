"""A page's main content: the area is chosen here, and resiliparse clears and flattens it.

Nodes are told apart by `mem_id`, for `==` writes out the HTML of both.
"""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate

from resiliparse.extract.html2text import extract_plain_text
from selectolax.lexbor import LexborNode, SelectolaxError

from twinsift.errors import SettingError

_NEVER_READ = ["script", "style", "svg", "noscript", "template", "button", "select"]
_AROUND = ["nav", "aside", "footer"]
_PARAGRAPH = 80  # Characters. Shorter ones are as often labels and bylines.
_ARTICLE = 800  # With less prose than this, a heading or a price is a real part of the page.
_OUTLYING = 0.15  # So much of the prose, at either end, may be teasers and notices.
_FEW_WORDS = 60


def flatten(markup: str, *, clear: bool = False) -> str:
    """Text, with a line for each block. `clear` leaves out menus, comments and the like."""
    return extract_plain_text(
        markup,
        main_content=clear,
        list_bullets=False,
        alt_texts=False,
        comments=not clear,
        post_meta=not clear,
    ).strip()


def selected(body: LexborNode, selector: str) -> str:
    """All the text of the areas that the user named. This changes the tree."""
    body.strip_tags(_NEVER_READ)
    try:
        areas = {area.mem_id: area for area in body.css(selector)}
    except SelectolaxError:
        raise SettingError(
            f"content {selector!r} is not a CSS selector. Try main, #content or .article-body."
        ) from None
    outermost = (a for a in areas.values() if not any(up.mem_id in areas for up in _above(a)))
    return "\n\n".join(flatten(area.html or "") for area in outermost).strip()


def main_content(body: LexborNode, *, is_article: bool) -> str:
    """The text that the page is for. This changes the tree.

    To lose text is to make different pages equal, so only an article is cut down to its prose.
    """
    body.strip_tags(_NEVER_READ)
    area = _declared(body)
    area.strip_tags([tag for tag in _AROUND if tag != area.tag])
    if is_article and (prose := _prose(area)):
        return flatten(prose.inner_html or "", clear=True) or flatten(prose.html or "")
    markup = area.inner_html or ""
    text = flatten(markup, clear=True)
    if (is_article or area.tag == "body") and len(text) >= _FEW_WORDS:
        return text
    # A listing's links are its content, and clearing takes them for a menu.
    whole = flatten(markup)
    return text if not text or 2 * len(text) >= len(whole) else whole


def _above(node: LexborNode | None) -> Iterator[LexborNode]:
    while node is not None and (node := node.parent) is not None:
        yield node


def _declared(area: LexborNode) -> LexborNode:
    """The innermost part that the markup calls the content."""
    mains = [main for main in area.css("main, [role=main]") if main.text(strip=True)]
    area = mains[0] if len({main.mem_id for main in mains}) == 1 else area
    articles = [article for article in area.css("article") if article.text(strip=True)]
    if len(articles) != 1 or any(node.tag in _AROUND for node in _above(articles[0])):
        return area
    # A lone article may be a teaser or a testimonial, and then the page's heading is elsewhere.
    headed = articles[0].css_first("h1") or not area.css_first("h1:not(header *)")
    return articles[0] if headed else area


def _prose(area: LexborNode) -> LexborNode | None:
    """The smallest part that holds an article's paragraphs, without captions and teasers."""
    paragraphs = area.css("p")
    sizes = (len(paragraph.text(strip=True)) for paragraph in paragraphs)
    reach = [*accumulate(size * (size >= _PARAGRAPH) for size in sizes)]
    if not reach or reach[-1] < _ARTICLE:
        return None
    first, last = (paragraphs[bisect(reach, at * reach[-1])] for at in (_OUTLYING, 1 - _OUTLYING))
    held = [{up.mem_id for up in _above(node)} for node in (last, *area.css("table, pre"))]
    prose = next(node for node in _above(first) if all(node.mem_id in above for above in held))
    for caption in prose.css("figcaption, [class*=caption]"):
        if caption.mem_id != prose.mem_id and len(caption.text(strip=True)) < reach[-1] / 4:
            caption.decompose(recursive=False)
    for link in prose.css("p > a:only-child, li > a:only-child"):
        if (line := link.parent) and len(link.text()) > 0.8 * len(line.text().strip()):
            line.decompose(recursive=False)
    return prose

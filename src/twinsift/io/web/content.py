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
_PASSAGE = 200  # An area with less may be the target of a "skip to content" link.
_LIST, _LIST_SHARE = 4, 0.1  # So many links, with so much of the text, make a listing.
_LONG_LIST = 8  # Links. More than an article's "read also" has.
# The tag is named because it is checked much sooner than a list of names.
_USUAL_AREAS = (
    "div:is(#content, #main, #main-content, #maincontent, #page-content, #primary, "
    ".main-content, .site-content, .page-content, .content-area)"
)
_FURNITURE = (
    "div:is(.author-bio, .author-box, .author-info, .about-author, "
    ".sharedaddy, .share-buttons, .social-share, .post-share)"
)
_HEADING = "h1:not(header *)"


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


def main_content(body: LexborNode, *, is_article: bool, is_dated: bool) -> str:
    """The text that the page is for. This changes the tree.

    To lose text is to make different pages equal, so only an article is cut down to its prose.
    """
    area = _declared(body)
    # Pictures have no text, but often most of the markup.
    area.strip_tags([tag for tag in (*_NEVER_READ, *_AROUND, "img", "source") if tag != area.tag])
    _remove_furniture(area)
    is_declared = area.tag != "body"
    # Some plugins call every page an article, but they give a listing no date.
    is_article = is_article and (is_dated or not _is_listing(area))
    if is_article and (prose := _prose(area)):
        return _article(prose, is_declared=is_declared)
    heading = area.css_first("h1" if is_declared else _HEADING)
    # A listing's links are its content.
    if listed := area if is_declared else heading and heading.parent:
        _unlink(listed)
    markup = area.inner_html or ""
    text = flatten(markup, clear=True)
    if len(text) < _FEW_WORDS or (is_declared and not is_article):
        whole = flatten(markup)
        # Clearing goes by names, and the page may be about cookies or copyright.
        if 2 * len(text) < len(whole) and (text or (is_declared and heading)):
            return whole
    # The heading may be all that tells two short pages apart.
    title = " ".join(heading.text().split()) if heading and is_declared else ""
    return text if not text or title in " ".join(text.split()) else f"{title}\n\n{text}"


def _article(prose: LexborNode, *, is_declared: bool) -> str:
    """Without its pointers to other articles, unless a list of them is what it is for."""
    if is_declared and len(prose.css("li > a")) >= _LONG_LIST:
        _unlink(prose)
    for link in prose.css("p > a:only-child, li > a:only-child"):
        if (line := link.parent) and len(link.text()) > 0.8 * len(line.text().strip()):
            line.decompose(recursive=False)
    return flatten(prose.inner_html or "", clear=True) or flatten(prose.html or "")


def _unlink(part: LexborNode) -> None:
    """Let its links and lists pass for text: clearing takes either for a menu."""
    for node in part.css("a, ul"):
        if node.mem_id != part.mem_id:
            node.unwrap()


def _is_listing(area: LexborNode) -> bool:
    sizes = [size for link in area.css("a:not(p *)") if (size := len(link.text(strip=True)))]
    return len(sizes) >= _LIST and sum(sizes) >= _LIST_SHARE * len(area.text(strip=True))


def _remove_furniture(area: LexborNode) -> None:
    """Not the biography on an author's own page, nor those of a list of authors."""
    parts = {part.mem_id: part for part in area.css(_FURNITURE) if not part.css_first("h1")}
    outer = [part for part in parts.values() if not any(up.mem_id in parts for up in _above(part))]
    if outer and 2 * sum(len(part.text(strip=True)) for part in outer) < len(area.text(strip=True)):
        for part in outer:
            part.decompose(recursive=False)


def _above(node: LexborNode | None) -> Iterator[LexborNode]:
    while node is not None and (node := node.parent) is not None:
        yield node


def _has_text(part: LexborNode) -> bool:
    texts = (node for node in part.traverse(include_text=True) if (node.text_content or "").strip())
    return any(all(up.tag not in _NEVER_READ for up in _above(node)) for node in texts)


def _declared(area: LexborNode) -> LexborNode:
    """The innermost part that the markup calls the content."""
    mains = [main for main in area.css("main, [role=main]") if _has_text(main)]
    area = mains[0] if len({main.mem_id for main in mains}) == 1 else area
    articles = [article for article in area.css("article") if _has_text(article)]
    if len(articles) != 1 or any(node.tag in _AROUND for node in _above(articles[0])):
        return _named(area)
    # A lone article may be a teaser or a testimonial, and then the page's heading is elsewhere.
    headed = articles[0].css_first("h1") or not area.css_first(_HEADING)
    return articles[0] if headed else _named(area)


def _named(area: LexborNode) -> LexborNode:
    """For want of `<main>`, a part with a usual name that holds the heading and its namesakes."""
    if area.tag != "body" or not (parts := area.css(_USUAL_AREAS)):
        return area
    held = [*area.css(_HEADING), *parts]
    around = [{node.mem_id, *(up.mem_id for up in _above(node))} for node in held]
    if not all(parts[0].mem_id in above for above in around):
        return area
    parts[0].strip_tags(_NEVER_READ)
    return parts[0] if len(parts[0].text(strip=True)) >= _PASSAGE else area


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
    return prose

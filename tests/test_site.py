"""What a site has done about its duplicates."""

import numpy as np
import polars as pl
import pytest
from test_pages import page, prose

import twinsift
from twinsift import site
from twinsift.io.web.page import Page, frame_of
from twinsift.items import Items

NOINDEX = '<meta name="robots" content="noindex">'


def canonical(path):
    return f'<link rel="canonical" href="{path}">'


def versions(*paths):
    return "".join(f'<link rel="alternate" hreflang="x" href="{path}">' for path in paths)


def audit(heads, **settings):
    rows = [
        {"id": name, "url": f"https://a.example/{name}", "html": page(prose(name[0], 50), head)}
        for name, head in heads.items()
    ]
    result = twinsift.dedupe(rows, **settings)
    return result.pages, result


@pytest.mark.parametrize(
    ("first", "second", "kept", "how"),
    [
        ("", "", "a1", None),
        (canonical("a2"), "", "a2", "canonical link"),
        (canonical("HTTPS://A.example:443/a2#top"), canonical("a2"), "a2", "canonical link"),
        (canonical("//b.example/x"), canonical("//b.example/x"), "a1", "canonical link"),
        ("", canonical("a2"), "a2", None),
        (canonical("a1"), canonical("a2"), "a1", None),
        (canonical("a2"), canonical("a1"), "a1", None),
        (canonical("b"), "", "a2", None),
        (NOINDEX, "", "a2", "noindex"),
        (versions("a1", "a2"), versions("a1", "a2"), "a1", "hreflang"),
        (versions("a2"), "", "a1", None),
    ],
)
def test_the_declared_page_is_kept_and_the_group_is_judged(first, second, kept, how):
    pages, _ = audit({"a1": first, "a2": second, "b": ""})
    assert pages.filter(keep=True)["id"].to_list() == [kept, "b"]
    assert pages.filter(keep=False)["handled_by"].to_list() == [how]
    assert pages["verdict"].to_list() == ["handled" if how else "needs action"] * 2 + [None]


def test_one_page_that_nothing_handles_needs_action():
    pages, _ = audit({"a1": canonical("a3"), "a2": "", "a3": ""})
    assert pages["handled_by"].to_list() == ["canonical link", None, None]
    assert pages["verdict"].to_list() == ["needs action"] * 3


def test_a_keep_rule_that_is_given_overrides_the_site():
    pages, _ = audit({"a1": canonical("a2"), "a2": ""}, keep="first")
    assert pages["keep"].to_list() == [True, False]
    assert pages["verdict"].to_list() == ["handled"] * 2


@pytest.mark.parametrize(
    ("link", "path"),
    [
        ("https://a.example/news/b.html", "news/b.html"),
        ("https://a.example/news/b/", "news/b/index.html"),
        ("https://a.example/blog/news/b", "news/b.html"),
        ("https://a.example/news/b%20c", "a.example/news/b c.html"),
        ("https://a.example/", "index.html"),
        ("../news/b.html", "news/b.html"),
    ],
)
def test_a_saved_page_is_found_by_its_path(link, path):
    heads = {"print/b.html": canonical(link), path: ""}
    rows = [{"id": name, "html": page("red fox", head)} for name, head in heads.items()]
    assert twinsift.dedupe(rows).table["keep"].to_list() == [False, True]


def test_repeated_titles_count_only_pages_that_search_engines_list():
    title = "<title>Shop</title>"
    heads = {"a": title, "b": "<title>SHOP</title>", "c": title + NOINDEX, "d": "<title>D</title>"}
    _, result = audit(heads | {"e": title + canonical("a")})
    assert site.repeated(result._items, "title").rows() == [("Shop", [0, 1])]
    assert site.repeated(result._items, "description").rows() == []


def saved(heads, text="red fox"):
    return [{"id": name, "html": page(text, head)} for name, head in heads.items()]


def test_a_link_leads_to_the_input_before_an_older_copy_in_the_reference():
    new = saved(dict.fromkeys(["a.html", "b.html"], canonical("b.html")))
    old = saved(dict.fromkeys(["a.html", "b.html"], ""), "blue owl")
    pages = twinsift.dedupe(new, against=old).pages
    assert pages.select("keep", "handled_by").rows() == [(False, "canonical link"), (True, None)]


def test_a_file_and_a_folder_of_one_name_are_two_pages():
    rows = saved({path: canonical(f"/{path}") for path in ("a.html", "a/index.html")})
    assert twinsift.dedupe(rows).pages["verdict"].to_list() == ["needs action"] * 2


def test_a_second_capture_of_one_address_needs_no_action():
    def verdicts(*paths):
        html = page("red fox", "<title>Fox</title>")
        result = twinsift.dedupe([{"url": f"https://a.example/{p}", "html": html} for p in paths])
        return result.pages["handled_by"].to_list(), len(site.repeated(result._items, "title"))

    assert verdicts("a", "a") == ([None, "same address"], 0)
    assert verdicts("a", "b", "b") == ([None, None, "same address"], 1)


@pytest.mark.parametrize(("status", "how"), [(200, "canonical link"), (404, None)])
def test_a_canonical_link_to_an_error_page_handles_nothing(status, how):
    pages = [Page(f"https://a.example/{n}", 200, canonical="https://a.example/x") for n in "ab"]
    frame = frame_of([*pages, Page("https://a.example/x", status)])
    items = Items(pl.Series([0, 1, 2]), page=frame.to_struct())
    assert site.handled(items, np.array([0, 0, 2])).to_list() == [None, how, None]


@pytest.mark.parametrize("root", ["a.example:8080/", "saved/www.a.example/", "copy/"])
@pytest.mark.parametrize(
    ("link", "path"),
    [
        ("/post/", "post/index.html"),
        ("/?p=1", "index.html?p=1"),
        ("/?p=1", "index.html?p=1.html"),
        ("/c/men?page=2", "c/men?page=2"),
    ],
)
def test_a_mirrors_page_is_found_below_its_root_and_by_its_query(root, link, path):
    heads = {"index.html": "", "old/index.html": canonical(link), path: canonical(link)}
    rows = saved({root + name: head for name, head in heads.items()})
    assert twinsift.dedupe(rows).table["keep"].to_list() == [False, False, True]


def test_language_versions_without_a_return_link_are_handled_only_among_themselves():
    links = versions("a1", "a2", "a3", "a4")
    pages, _ = audit({"a1": "", "a2": links, "a3": links, "a4": links})
    assert pages["handled_by"].to_list() == [None, None, "hreflang", "hreflang"]
    assert set(pages["verdict"]) == {"needs action"}


def test_the_map_is_built_once_for_the_same_items():
    _, result = audit({"a1": canonical("a2"), "a2": ""})
    items = result._items
    assert site._Map.of(items) is site._Map.of(items)
    assert len(site.standing(items.take(np.array([1])))) == 1

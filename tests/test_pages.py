"""Web pages are compared on their own content."""

import random
import time
from datetime import UTC, datetime

import polars as pl
import pytest

import twinsift
from twinsift.io.web.markup import read_page


def prose(seed, words):
    rng = random.Random(seed)
    made = ("".join(rng.choices("aeioubdklmnprst", k=rng.randint(3, 8))) for _ in range(words))
    return " ".join(made).capitalize() + "."


def page(body, head=""):
    return f"<!doctype html><html><head>{head}</head><body>{body}</body></html>"


TEMPLATES = {
    "landmarks": "<header>{0}</header><nav>{1}</nav><main>{text}</main><footer>{2}</footer>",
    "article": "<div>{0}</div><div>{1}</div><article>{text}</article><div>{2}</div>",
    "classes": '<div class="sidebar">{0}{1}</div><div>{text}</div><div id="footer">{2}</div>',
    "plain": "<div>{0}</div><div>{1}</div><div>{text}</div><div>{2}</div>",
}


def dressed(text, site, template="plain"):
    parts = (f"<p>{prose(f'{site}{part}', 200)}</p>" for part in range(3))
    body = TEMPLATES[template].format(*parts, text=f"<p>{text}</p>")
    return {"html": page(body, f"<title>{text[:20]} | {site.title()} Daily</title>")}


def fates(rows, **settings):
    return twinsift.dedupe(rows, **settings).table["duplicate_of"].to_list()


@pytest.mark.parametrize("other", ["landmarks", "article", "classes"])
@pytest.mark.parametrize("template", ["landmarks", "article", "classes"])
def test_only_the_same_article_matches_whatever_the_template(template, other):
    rows = [dressed(prose(n, 60), "alpha", template) for n in (1, 2)]
    assert fates([*rows, dressed(prose(1, 60), "beta", other)]) == [None, None, 0]


def test_a_template_without_markup_is_learnt_from_each_site():
    rows = [
        dressed(prose(n, 60), site) | {"url": f"https://{site}.example/{n}"}
        for site, numbers in (("alpha", (1, 2, 3, 4)), ("beta", (5, 6, 2)))
        for n in numbers
    ]
    rows.append(dressed("", "alpha") | {"url": "https://alpha.example/a"})
    rows.append(dressed("", "alpha") | {"url": "https://alpha.example/b"})
    table = twinsift.dedupe(rows).table
    assert table["duplicate_of"].to_list() == [None] * 6 + [1, None, None]
    assert table["note"].to_list() == [None] * 7 + ["no content"] * 2
    assert fates(rows, boilerplate=False)[:4] == [None, 0, 0, 0]


@pytest.mark.parametrize("match", ["near", "contained", "exact"])
def test_a_publishers_footer_neither_joins_texts_nor_hides_a_copy(match):
    footer = prose("footer", 300)
    rows = [{"text": f"{prose(n, 25)}\n{footer}", "Source": "Wire"} for n in range(5)]
    rows += [{"text": prose(1, 25), "Source": "Blog"}, rows[2] | {"Source": "Copycat"}]
    rows += [{"text": footer, "Source": None}] * 2
    result = twinsift.dedupe(rows, match=match, keep="first")
    assert result.table["duplicate_of"].to_list() == [None] * 5 + [1, 2, None, 7]
    assert result.kept[0] == rows[0]


def test_an_article_is_no_boilerplate_for_being_most_of_a_site():
    words = prose("article", 300).split()
    edits = [" ".join([*words[:at], "changed", *words[at + 1 :]]) for at in range(50, 290, 20)]
    footer = prose("footer", 200)
    texts = [*edits, *(prose(n, 30) for n in range(4))]
    rows = [{"text": f"{text} {footer}", "source": "Wire"} for text in texts]
    assert fates(rows) == [None] + [0] * 11 + [None] * 4


@pytest.mark.parametrize("seed", range(10))
def test_learnt_boilerplate_gives_the_table_of_the_texts_without_it(seed):
    rng = random.Random(seed)
    rows, bare = [], []
    for _ in range(200):
        site, number = rng.randrange(6), rng.randrange(150)
        parts = prose(f"{number}a", 20), prose(f"{number}b", 30)
        before, between, after = (prose(f"{site}{at}", 10 + 30 * site) for at in "xyz")
        rows.append({"text": f"{before} {parts[0]} {between}\n{parts[1]} {after}", "source": site})
        bare.append(" ".join(parts))
    assert twinsift.dedupe(rows).table.equals(twinsift.dedupe(bare).table)


def test_the_title_rule_disregards_the_sites_name():
    titles = ["Prices", "Contact", "Team", "Contact"]
    name = "The Harbour and Lake District Evening Gazette and Weekly Post"
    rows = [
        {"html": page(prose(n, 20), f"<title>{t} | {name}</title>")} for n, t in enumerate(titles)
    ]
    assert fates(rows, match="title") == [None, None, None, 1]


def test_content_names_the_area_by_hand():
    rows = [
        {
            "html": page(
                f'<main>{prose(n, 90)}<div class="x"><b class="x">{prose(0, 30)}</b></div></main>'
            )
        }
        for n in (1, 2)
    ] + [{"html": page(prose(0, 30))}]
    result = twinsift.dedupe(rows)
    assert result.table["keep"].all()
    table = result.regroup(content=".x").table
    assert table.select("duplicate_of", "note").rows() == [
        (None, None),
        (0, None),
        (None, "no content"),
    ]
    assert read_page(rows[0]["html"], None, ".x").text == prose(0, 30)
    with pytest.raises(twinsift.SettingError, match="not a CSS selector"):
        twinsift.dedupe(rows, content="div[")


def test_pages_without_content_are_kept_with_a_note():
    shell = page('<div id="app"></div><script>start()</script>', "<title>App</title>")
    table = twinsift.dedupe(pl.DataFrame({"HTML": [shell, shell, None, "", "<frameset>"]})).table
    assert table.select("keep", "note").rows() == [(True, "no content")] * 5


@pytest.mark.parametrize(
    "body",
    [
        "<main><h1>Shoes</h1><p>All our shoes.</p><ul>{links}</ul></main>",
        "<h1>Products</h1><ul>{links}</ul>",
        "<h1>Guide</h1><div>{text}</div><article>{shared}</article>",
        "<main><div><p>{shared}</p><p>{shared}</p></div><table><tr><td>{text}</table></main>",
        "<main><div><p>{shared}</p><p>{shared}</p></div><pre>{text}</pre></main>",
    ],
)
@pytest.mark.parametrize("head", ["", '<meta property="og:type" content="article">'])
def test_what_tells_two_pages_apart_is_not_cut(body, head):
    def filled(n):
        links = "".join(f'<li><a href="/{k}">{prose(f"{n}{k}", 3)}</a></li>' for k in range(20))
        return page(body.format(links=links, text=prose(n, 80), shared=prose(0, 90)), head)

    assert fates([{"html": filled(1)}, {"html": filled(2)}]) == [None, None]


def test_an_article_is_cut_down_to_its_prose():
    paragraphs = [prose(n, 40) for n in range(5)]
    inside = "".join(f"<p>{text}</p>" for text in paragraphs)
    inside += '<div class="photo-caption">A photo</div><p><a href="/x">Read another story</a></p>'
    body = f"<div><h1>Head</h1><span>By A. Writer</span></div><div>{inside}</div><p>Sign up</p>"
    head = '<script type="application/ld+json">{"@type": "NewsArticle"}</script>'
    assert read_page(page(body, head), None, None).text == "\n\n".join(paragraphs)


def test_a_text_column_comes_before_html_unless_html_is_named():
    rows = [
        {"text": "red fox", "page": page("blue owl")},
        {"text": "green frog", "page": page("Blue owl")},
        {"text": None, "page": page("<p>Red fox</p>")},
    ]
    assert fates(rows, html="page") == fates(rows, html="page", text="page") == [None, 0, None]
    rows = [{"text": row["text"], "html": row["page"]} for row in rows]
    assert fates(rows) == [None, None, 0]
    assert fates(rows, text="html") == [None, 0, None]


def test_what_a_page_says_of_itself_is_picked_up():
    head = """<base href="/news/"><title> Bridge
        reopens </title><meta name="Description" content="At last."><link rel="Canonical" href="a">
        <meta property="og:image" content="//img.example/a.jpg">
        <link rel=alternate hreflang=de href=/de>
        <meta name="robots" content="max-image-preview:none, NOINDEX">"""
    body = '<svg><title>Icon</title></svg><a href="b">b</a><a rel="x nofollow" href="c">c</a>'
    found = read_page(page(body, head), "https://a.example/x", None, links=True)
    assert (found.title, found.description, found.noindex) == ("Bridge reopens", "At last.", True)
    assert (found.canonical, found.image) == (
        "https://a.example/news/a",
        "https://img.example/a.jpg",
    )
    assert found.hreflang == ["https://a.example/de"]
    assert [link[17:] for link in found.links] == ["/news/a", "/de", "/news/b"]
    headers = {"link": '</a>; rel="canonical", </s.css>; rel=preload', "x-robots-tag": "noindex"}
    found = read_page(page("x"), "https://a.example/x", None, headers)
    assert (found.canonical, found.noindex) == ("https://a.example/a", True)
    assert not read_page(
        page("x", '<meta name=robots content="max-image-preview:none">'), None, None
    ).noindex


def test_a_pages_date_bounds_the_window():
    heads = [
        '<meta property="article:published_time" content="2024-03-01T10:00:00+01:00">',
        '<script type="application/ld+json">{"datePublished": "March 1, 2024 11:00"}</script>',
        '<meta name="date" content="2024-04-01">',
        '<meta name="date" content="01/03/2024">',
    ]
    result = twinsift.dedupe([{"html": page("red fox", head)} for head in heads], window="2h")
    assert result.table.select("duplicate_of", "note").rows() == [
        (None, None), (0, None), (None, None), (None, "no date")
    ]  # fmt: skip
    assert result._items.time[0] == datetime(2024, 3, 1, 9, tzinfo=UTC)


def test_the_url_rule_follows_canonical_links_but_not_to_the_home_page():
    targets = ["/a", "/a", "/", "/"]
    rows = [
        {"url": f"https://a.example/{n}", "html": page("x", f'<link rel=canonical href="{to}">')}
        for n, to in enumerate(targets)
    ]
    assert fates(rows, match="url") == [None, 0, None, None]


@pytest.mark.parametrize(
    ("encoding", "head", "header"),
    [
        ("utf-8", "", ""),
        ("utf-8-sig", "", ""),
        ("utf-16", "", ""),
        ("cp1251", "", ""),
        ("koi8-r", '<meta charset="KOI8-R">', ""),
        ("koi8-r", '<meta charset="utf-8">', "text/html; charset=koi8-r"),
        ("utf-8", "", "text/html; charset=nonsense"),
    ],
)
def test_pages_are_read_in_their_encoding(encoding, head, header):
    text = "Мост через реку снова открыт после долгого ремонта, сообщили в городской администрации."
    data = page(f"<p>{text}</p>", head).encode(encoding)
    assert read_page(data, None, None, {"content-type": header}).text == text


def test_short_lines_that_a_site_repeats_do_not_hide_a_copy():
    labels = (
        "<p>Posted by Alpha Staff</p><p>{}</p><p>Share this story</p><p>{}</p><p>Back to top</p>"
    )
    parts = [(prose(f"{n}a", 12), prose(f"{n}b", 12)) for n in range(4)]
    rows = [{"html": page(labels.format(*own)), "source": "Alpha"} for own in parts]
    rows.append({"html": page("<p>{}</p><p>{}</p>".format(*parts[1])), "source": "Beta"})
    assert fates(rows) == [None] * 4 + [1]
    assert fates(rows, boilerplate=False) == [None] * 5


def test_regroup_refuses_a_selector_for_pages_that_it_no_longer_holds(tmp_path):
    (tmp_path / "a.html").write_text(page("red fox"))
    with pytest.raises(twinsift.SettingError, match="cannot change content"):
        twinsift.dedupe(tmp_path).regroup(content="main")


@pytest.mark.parametrize(
    "body",
    [
        "<div>fox " * 20_000,
        "<article>fox " * 20_000,
        f"<p>{prose(0, 200)} fox</p>" + "<div class=caption>x</div>" * 20_000,
    ],
    ids=["unclosed", "articles", "captions"],
)
def test_a_deep_or_wide_page_is_read_whole_and_soon(body):
    began = time.process_time()
    found = read_page(page(body, '<meta property="og:type" content="article">'), None, None)
    assert time.process_time() - began < 3
    assert found.text.split().count("fox") == body.count("fox")


@pytest.mark.parametrize("refresh", ["5;url=", "5; URL=''", "0;url=#top", "5;url=/x#top"])
def test_a_page_that_reloads_itself_keeps_its_content(refresh):
    head = f'<meta http-equiv="refresh" content="{refresh}">'
    found = read_page(page("red fox", head), "https://a.example/x", None)
    assert (found.redirect, found.text) == (None, "red fox")


@pytest.mark.parametrize(
    ("header", "noindex"),
    [
        ("otherbot: nofollow, noindex", False),
        ("otherbot: nofollow, Googlebot: noindex", True),
        ("max-snippet: 20, unavailable_after: Fri, 25 Jun 2010 15:00:00 PST, noindex", True),
    ],
)
def test_noindex_for_another_crawler_does_not_count(header, noindex):
    assert read_page(page("x"), None, None, {"x-robots-tag": header}).noindex == noindex


def test_what_the_variants_of_a_short_page_share_is_their_content():
    rows = [
        {
            "id": f"{product}/{colour}.html",
            "html": page(f"<p>{prose(product, 6)}<p>{prose(product * 2, 6)}<p>Colour: {colour}"),
        }
        for product in ("coat", "hat")
        for colour in ("red", "blue", "green")
    ]
    assert fates(rows, match="exact") == [None] * 6


def test_a_flag_called_html_is_not_compared():
    rows = [{"text": text, "html": True} for text in ("red fox", None, "")]
    assert fates(rows) == [None] * 3
    with pytest.raises(twinsift.InputError, match="Pass --text body"):
        fates([{"body": text, "html": "yes"} for text in ("red fox", "blue owl")])


@pytest.mark.parametrize("role", ["html", "source", "time", "title", "url"])
def test_a_misspelt_column_is_refused_beside_html_too(role):
    with pytest.raises(twinsift.InputError, match=f'no column "nope".*--{role}'):
        fates([{"html": page("red fox")}], **{role: "nope"})


@pytest.mark.parametrize("column", ["description", "title"])
def test_saved_pages_are_compared_on_the_column_that_is_named(column, tmp_path):
    for name, head, body in (("a", "fox", 0), ("b", "owl", 0), ("c", "fox", 1)):
        tags = f'<title>{head}</title><meta name="description" content="{head}">'
        (tmp_path / f"{name}.html").write_text(page(prose(body, 30), tags))
    assert fates(tmp_path, text=column) == [None, None, "a.html"]


def test_a_mirrors_pages_are_read_whatever_their_names(tmp_path):
    names = ["coats", "coats?page=2", "index.php", "release-1.2"]
    for name in names:
        (tmp_path / name).write_text("<!-- saved -->\n" + page(f"<nav>{name}</nav>red fox"))
    (tmp_path / "LICENSE").write_text("red fox")
    assert twinsift.dedupe(tmp_path).pages["id"].to_list() == names
    for number in range(4):
        (tmp_path / str(number)).write_text("blue owl")
    assert len(twinsift.dedupe(tmp_path).table) == 9


ARTICLE = '<meta property="og:type" content="article">'
DATED = ARTICLE + '<meta name="date" content="2024-04-01">'


@pytest.mark.parametrize("item", ["<a href=/{0}>{1}</a>", "<a href=/{0}><h2>{1}</h2>$5</a>"])
@pytest.mark.parametrize("area", ["main", "div id=content", "div"])
@pytest.mark.parametrize(("head", "intro"), [("", 80), (ARTICLE, 80), (ARTICLE, 300), (DATED, 80)])
def test_listings_with_one_introduction_differ_by_their_links(head, intro, area, item):
    def listing(n):
        items = "".join(f"<li>{item.format(k, prose(f'{n}-{k}', 4))}" for k in range(intro // 7))
        return page(f"<{area}><h1>Coats</h1><p>{prose(0, intro)}</p><ul>{items}</ul>", head)

    rows = [{"html": listing(n)} for n in (1, 2, 1)]
    assert fates(rows, boilerplate=False) == [None, None, 0]


def test_a_usual_id_is_the_area_only_if_it_holds_the_heading():
    def framed(n, site, body="<div id=content><h1>News</h1><p>{1}</div>"):
        return {"html": page(f"<div><p>{{0}}</div>{body}".format(prose(site, 300), prose(n, 60)))}

    assert fates([framed(1, "a"), framed(2, "a"), framed(1, "b")]) == [None, None, 0]
    beside = f"<h1>News</h1><p>{{1}}</p><div id=content><p>{prose(0, 60)}</div>"
    assert fates([framed(1, "a", beside), framed(2, "b", beside)]) == [None, None]


def test_two_pages_show_a_template_unless_they_have_one_title():
    rows = [dressed(prose(n, 60), site) for n, site in ((1, "alpha"), (2, "alpha"), (1, "beta"))]
    assert fates(rows)[:2] == [None, None]
    bodies = (f"<p>{prose(0, 600)}<p>{prose(n, 45)}" for n in (1, 2))
    assert fates([{"html": page(body, "<title>Story</title>")} for body in bodies]) == [None, 0]


def test_a_footer_on_some_of_a_sources_items_is_learnt_and_counted():
    texts = [f"{prose(n, 25)}\n{prose('x', 300)}" if n < 6 else prose(n, 200) for n in range(24)]
    result = twinsift.dedupe([{"text": text, "source": "Wire"} for text in texts])
    assert result.table["keep"].all()
    assert "Texts compared without their boilerplate: 6." in result.summary()


@pytest.mark.parametrize(
    "row",
    [
        lambda n, text: {"html": page(text, f'<link rel=canonical href="//p{n}.example/a">')},
        lambda n, text: {"html": page(text), "url": f"https://p{n}.example/a"},
        lambda n, text: {"html": page(text, "<title>Story</title>")},
        lambda n, text: {"text": text, "source": "Wire"},
    ],
    ids=["canonical hosts", "hosts", "one title", "plain"],
)
def test_a_story_with_different_tails_is_no_boilerplate(row):
    assert fates([row(n, f"{prose('x', 350)} {prose(n, 20)}") for n in range(4)]) == [None, 0, 0, 0]


def test_a_template_is_learnt_where_every_page_has_one_title():
    bodies = (f"<p>{prose('x', 600)}<p>{prose(n, 60)}" for n in range(3))
    assert fates([{"html": page(body, "<title>Acme</title>")} for body in bodies]) == [None] * 3


def test_a_scrap_that_is_left_matches_only_an_equal_text():
    def source(name, *scraps):
        texts = [*(prose(f"{name}{n}", 30) for n in range(3)), *scraps]
        return [{"text": f"{text}\n{prose(name, 200)}", "source": name} for text in texts]

    rows = source("a", "Reuters") + source("b", "Reuters") + source("c", "Gold up", "Gold up")
    assert fates(rows) == [None] * 12 + [11]


@pytest.mark.parametrize("words", [60, 250])
def test_a_short_post_matches_its_print_version(words):
    text = "".join(f"<p>{prose(n, words // 5)}</p>" for n in range(5))
    around = (
        f"<div class=sharedaddy>Share this</div><div class=author-bio><p>{prose(9, words // 3)}"
    )
    post = page(f"<article><div>{text}</div>{around}</div></article>", DATED)
    assert fates([{"html": post}, {"html": page(text)}], match="exact") == [None, 0]


def test_a_page_about_what_is_usually_cleared_keeps_its_text():
    body = f"<main><section id=copyright><h1>Copyright</h1><p>{prose(0, 30)}</p></section></main>"
    assert prose(0, 30) in read_page(page(body), None, None).text


def test_an_area_with_only_a_script_is_not_the_content():
    body = "<main><script>start()</script><button><b>Go</b></button></main><p>Grüße"
    assert twinsift.dedupe([{"html": page(body)}]).pages["text"].to_list() == ["Grüße"]


def manual(title, opening, ending=""):
    body = f"<main><p>{opening}</p><p>{prose('options', 1500)}</p><p>{ending}</p></main>"
    return {"html": page(body, f"<title>{title}</title>")}


def test_pages_with_their_own_title_and_opening_stay_though_they_share_the_rest():
    rows = [manual("diff-files", prose(1, 45)), manual("diff-index", prose(2, 45))]
    rows += [{"html": page(prose(seed, 100))} for seed in range(10, 20)]
    result = twinsift.dedupe(rows)
    assert result.table["keep"].all()
    assert 'subject ("diff-files" against "diff-index")' in str(result.explain(0, 1))
    assert fates(rows, conflicts=False)[:2] == [None, 0]


@pytest.mark.parametrize(
    "pair",
    [
        [manual("Bridge", prose(1, 45)), manual("Bridge", prose(2, 45))],
        [manual("Bridge", prose(1, 20), prose(3, 45)), manual("Quay", prose(2, 20), prose(4, 45))],
        [manual("Bridge", ""), manual("Quay", prose(2, 45))],
    ],
    ids=["one title", "new heading and credits", "added preface"],
)
def test_a_reprint_has_no_other_subject(pair):
    assert fates(pair, boilerplate=False) == [None, 0]

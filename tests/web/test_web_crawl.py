import gzip
import itertools
import random
import time
from pathlib import Path

import pytest
from sites import article, redirect, reply

import twinsift
from twinsift.io import load
from twinsift.io.web.client import _wait_asked
from twinsift.io.web.response import Response
from twinsift.settings import Settings


@pytest.fixture
def crawl(read):
    return lambda site, **given: read(crawl=site.url, under=site.url, **given)


def notes(rows):
    return {path: row["note"] for path, row in rows.items() if row["note"]}


def drip():
    while True:
        yield b"<p>"
        time.sleep(0.02)


def test_a_crawl_finds_the_copy_and_stays_on_the_site(serve):
    other = serve({"/": article("far")})
    home = article("home", "/a", "a#top", "/print/a", other.url, "mailto:a@b", "file:///a.html")
    site = serve({"/": home, "/a": article("fox"), "/print/a": article("fox")})
    table = twinsift.dedupe(crawl=site.url).table
    assert table["id"].to_list() == [site.url + path for path in ("/", "/a", "/print/a")]
    assert table["duplicate_of"].to_list() == [None, None, f"{site.url}/a"]
    assert sorted(site.asked) == ["/", "/a", "/print/a", "/robots.txt"]
    assert other.asked == []


def test_each_failure_is_a_row_with_a_note(serve, crawl):
    other = serve()
    pages = {
        "/broken": reply(status=500),
        "/paper": reply(drip(), content_type="application/pdf"),
        "/endless": reply(itertools.repeat(b"x" * 2**16)),
        "/bomb": reply(gzip.compress(bytes(5 * 10**6)), content_encoding="gzip"),
        "/garbled": reply("plain", content_encoding="gzip"),
        "/cut": reply(iter([b"<p>"]), content_length=100),
        "/slow": reply(drip()),
        "/away": redirect(other.url),
        "/file": redirect("file:///page.html"),
        "/loop": redirect("/loop"),
    }
    rows, _ = crawl(
        serve(pages | {"/": article("home", "/gone", *pages)}), max_megabytes=1, timeout="2s"
    )
    assert notes(rows) == {
        "/gone": "HTTP 404",
        "/broken": "HTTP 500",
        "/paper": "not HTML",
        "/endless": "over 1 MB",
        "/bomb": "over 1 MB",
        "/garbled": "damaged response",
        "/cut": "connection failed",
        "/slow": "timed out",
        "/away": "redirects off the site",
        "/file": "redirects off the web",
        "/loop": "too many redirects",
    }
    assert (rows["/gone"]["status"], rows["/away"]["redirect"]) == (404, f"{other.url}/")
    assert other.asked == []


def test_a_redirect_has_its_targets_content_which_is_fetched_once(serve, crawl):
    site = serve({"/": article("home", "/old", "/new"), "/new": article("fox")})
    site.pages |= {"/old": redirect("/mid"), "/mid": redirect("/new", 302)}
    rows, _ = crawl(site)
    assert [(path, row["status"], row["redirect"]) for path, row in rows.items()][1:] == [
        ("/old", 301, f"{site.url}/new"),
        ("/mid", 302, f"{site.url}/new"),
        ("/new", 200, None),
    ]
    assert "foxaa" in rows["/old"]["text"]
    assert site.asked.count("/new") == 1


def test_endless_redirects_end(serve, crawl):
    site = serve({"/": article("home", "/r"), "*": lambda path: redirect(f"{path}x")})
    assert crawl(site)[0]["/r"]["note"] == "too many redirects"
    assert len(site.asked) == 2 + 11


def test_the_start_may_redirect_to_www_but_not_to_another_site(serve, hosts, read, refusal):
    hosts |= dict.fromkeys(("shop.test", "www.shop.test", "mall.test"), ("127.0.0.1",))
    site = serve({"/home": article("home", "/a"), "/a": article("fox")})
    bare, www, mall = (f"http://{h}.test:{site.port}" for h in ("shop", "www.shop", "mall"))
    site.pages |= {"/": redirect(f"{www}/home"), "/moved": redirect(mall)}
    assert list(read(crawl=bare)[0]) == [f"{bare}/", f"{www}/home", f"{www}/a"]
    assert refusal(crawl=f"{bare}/moved").endswith(f"Pass --crawl {mall}/.")


def test_a_start_that_gives_nothing_is_an_error(serve, refusal):
    site = serve({"/feed": reply("<rss/>", content_type="application/rss+xml")})
    assert refusal(crawl=site.url) == f"Cannot read {site.url}/: HTTP 404. Check the address."
    assert "as the input" in refusal(crawl=f"{site.url}/feed")
    assert "host not found" in refusal(crawl="http://unknown.test/")
    assert "not a web address" in refusal(crawl="http://a:port/")
    with pytest.raises(twinsift.Error, match="crawl must be an address"):
        twinsift.dedupe(crawl="shop.test")


def test_robots_txt_is_obeyed_for_links_and_redirects(serve, crawl):
    rules = "User-agent: *\nDisallow: /\n\nUser-agent: twinsift\nDisallow: /no\nAllow: /no/but$"
    site = serve({"/robots.txt": redirect("/rules"), "/rules": "\ufeff" + rules})
    site.pages |= {"/": article("home", "/no/a", "/no/but", "/in"), "/in": redirect("/no/b")}
    site.pages["/no/but"] = article("fox")
    assert notes(crawl(site)[0]) == dict.fromkeys(
        ("/no/a", "/in", "/no/b"), "blocked by robots.txt"
    )
    assert not {"/no/a", "/no/b"} & {*site.asked}


@pytest.mark.parametrize(
    ("agent", "ours"), [("TwinSift/1.0", True), ("twin", False), ("twinsift-news", False)]
)
def test_a_group_of_robots_txt_names_the_whole_product_token(serve, crawl, agent, ours):
    rules = reply(f"User-agent: *\rDisallow: /all\r\rUser-agent: {agent}\rDisallow: /named\r")
    site = serve({"/robots.txt": rules, "*": article("fox", "/all", "/named")})
    assert list(notes(crawl(site)[0])) == ["/named" if ours else "/all"]


def test_the_whole_lines_at_the_start_of_an_endless_robots_txt_count(serve, crawl):
    start = b"User-agent: *\nDisallow: /a\n#".ljust(2**19 - len("\nDisallow: /"))
    rules = itertools.chain([start, b"\nDisallow: /b\n"], itertools.repeat(b"#" * 2**16))
    site = serve({"/robots.txt": reply(rules), "*": article("fox", "/a", "/b")})
    assert notes(crawl(site)[0]) == {"/a": "blocked by robots.txt"}


def test_headers_are_read_as_http_has_them(serve, crawl):
    status, headers, body = reply(article("fox"))
    pages = {
        "/packed": reply(gzip.compress(body.encode()), content_encoding="X-Gzip"),
        "/twice": (status, headers | {"Content-Type": "text/html"}, body),
        "/moved": (301, {"location": "/twice", "Location": "/twice"}, ""),
        "/refresh": reply("<p>Moved", refresh="0; url=/twice"),
    }
    rows, _ = crawl(serve(pages | {"/": article("home", *pages)}))
    assert [rows[path]["title"] for path in ("/packed", "/twice", "/moved")] == ["fox"] * 3
    assert rows["/refresh"]["redirect"] == rows["/twice"]["url"]


def test_a_date_to_retry_after_is_read_on_the_servers_clock():
    stamps = {"date": "Mon, 01 Jan 2001 10:00:00 GMT", "retry-after": "Mon Jan  1 10:00:07 2001"}
    assert _wait_asked(Response("http://shop.test/", 503, stamps), 0) == 7


def test_a_forbidden_robots_txt_allows_all_and_a_failing_one_nothing(serve, crawl, refusal):
    site = serve({"/robots.txt": reply(status=403), "/": article("home")})
    assert list(crawl(site)[0]) == ["/"]
    site = serve({"/robots.txt": reply(status=500), "/": article("home")})
    assert "robots.txt failed (HTTP 500)" in refusal(crawl=site.url)
    assert site.asked == ["/robots.txt"]


def test_a_crawl_delay_longer_than_the_time_allowed_fetches_nothing(serve, refusal):
    site = serve({"/robots.txt": "User-agent: *\nCrawl-delay: 7200", "/": article("home")})
    assert refusal(crawl=site.url).endswith("out of time. Raise --max-time.")
    assert site.asked == ["/robots.txt"]


@pytest.mark.parametrize("wait", ["0", "Sun, 06 Nov 1994 08:49:37 GMT"])
def test_a_busy_page_is_asked_again(serve, crawl, wait):
    answers = iter([reply(status=503, retry_after=wait), article("fox")])
    busy = reply(status=429, retry_after=wait)
    site = serve({"/": article("home", "/a", "/b"), "/a": lambda _: next(answers), "/b": busy})
    assert notes(crawl(site)[0]) == {"/b": "HTTP 429"}
    assert (site.asked.count("/a"), site.asked.count("/b")) == (2, 3)


@pytest.mark.parametrize("wait", ["3000", "9" * 400, "Fri, 31 Dec 2100 23:59:59 GMT"])
def test_a_long_retry_after_ends_the_requests_to_the_site(serve, crawl, wait):
    site = serve({"/": article("home", "/a", "/b"), "/a": reply(status=429, retry_after=wait)})
    rows, _ = crawl(site, connections=1)
    assert notes(rows) == {"/a": "HTTP 429", "/b": "server asks for a long wait"}
    assert site.asked == ["/robots.txt", "/", "/a"]


def test_the_time_limit_is_reported(serve, crawl):
    site = serve({"/": article("home", "/a", "/b"), "/a": reply(status=503, retry_after="100")})
    rows, remarks = crawl(site, connections=1, max_time="60s")
    assert list(rows) == ["/", "/a"]
    assert remarks == [
        f"{site.url}/: Stopped early, with at least 1 left to fetch. Raise --max-time."
    ]


def test_the_page_limit_picks_the_same_pages_whatever_the_timing(serve, crawl):
    def tree(path):
        time.sleep(random.random() / 50)
        return article("page", f"{path}0", f"{path}1")

    for connections in (1, 8):
        site = serve({"*": tree})
        rows, remarks = crawl(site, max_pages=9, connections=connections)
        assert list(rows) == "/ /0 /1 /00 /01 /10 /11 /000 /001".split(" ")
        assert len(site.asked) == 1 + 9
        assert "at least 10 left to fetch. Raise --max-pages." in remarks[0]


def test_traps_end(serve, crawl):
    rows, _ = crawl(serve({"*": article("page", "more/")}))
    assert notes(rows) == {"/more/more/more/more/": "looks like a crawler trap"}
    calendar = serve({"*": lambda path: article("day", f"/?day={int(path[6:] or 0) + 1}")})
    assert notes(crawl(calendar)[0]) == {"/?day=501": "looks like a crawler trap"}


def test_a_canonical_page_is_fetched_though_nothing_links_to_it(serve, crawl):
    site = serve({"/": article("fox", head='<link rel="canonical" href="/a">')})
    site.pages["/a"] = article("fox")
    assert list(crawl(site)[0]) == ["/", "/a"]


def test_the_crawl_is_part_of_the_input_and_not_of_the_reference(serve, tmp_path):
    site = serve({"/": article("fox")})
    settings = Settings().update({"crawl": site.url})
    assert len(load(["a", "b"], settings, reference=True)) == 2
    assert site.asked == []
    Path(tmp_path, "a.html").write_text(article("fox"))
    assert load(tmp_path, settings).column("id").to_list() == ["a.html", f"{site.url}/"]
    with pytest.raises(twinsift.Error, match="in memory"):
        load(["a"], settings)

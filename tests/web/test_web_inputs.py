import gzip
import sys
from datetime import UTC, datetime

import pytest
from sites import article, redirect, reply

import twinsift
from twinsift.io import Outputs
from twinsift.locations import URL, location
from twinsift.settings import Settings

RSS = """<?xml version="1.0" encoding="{}"?>
<rss version="2.0" xmlns:media="http://search.yahoo.com/mrss/"><channel><title>Alma Post</title>
<item><guid>7</guid><title>Café opens</title><link>https://post.test/cafe</link>
  <description>&lt;p&gt;It &lt;b&gt;opens&lt;/b&gt;.&lt;script&gt;x()&lt;/script&gt;</description>
  <pubDate>Wed, 31 Jan 2024 09:30:00 +0100</pubDate>
  <enclosure url="https://post.test/a.mp3" type="audio/mpeg"/>
  <media:content url="https://post.test/a.jpg" medium="image"/></item>
<item><guid>7</guid><title>Bridge shuts</title><pubDate>soon</pubDate></item>
<item><title>No guid</title></item>
</channel></rss>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><title>Log</title><entry><id>tag:1</id>
<title>1 &lt; 2</title><link href="/one"/><link rel="enclosure" type="image/png" href="one.png"/>
<updated>2024-01-31T09:30:00Z</updated><summary>Short</summary>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">The <b>whole</b></div></content>
</entry></feed>"""


def sitemap(*urls, root="urlset", entry="url"):
    entries = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
    return f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'


def record(url, body=b"", head="200 OK\r\nContent-Type: text/html", kind="response", more=""):
    block = f"HTTP/1.1 {head}\r\n\r\n".encode() + (body.encode() if isinstance(body, str) else body)
    fields = (
        f"WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Target-URI: {url}\r\n{more}"
        f"Content-Type: application/http; msgtype=response\r\nContent-Length: {len(block)}\r\n\r\n"
    )
    return fields.encode() + block + b"\r\n\r\n"


def test_an_address_is_told_from_a_path(tmp_path, save):
    assert location("HTTPS://a.test//b") == URL("HTTPS://a.test//b")
    assert location(str(tmp_path)) == tmp_path
    config = save("c.toml", 'against = ["http://a.test/feed", "old.csv"]')
    against = Settings().update({"config": config}).against
    assert against == [URL("http://a.test/feed"), tmp_path / "old.csv"]
    Outputs([tmp_path / "out.csv"], [URL("http://a.test/")])
    assert twinsift.dedupe(["http://a.test/"] * 2).kept == ["http://a.test/"]


def test_a_saved_site_is_its_pages(tmp_path, save, read):
    save("index.html", article("home"))
    save("news/a.HTM", article("fox"))
    save("news/b.xhtml.gz", gzip.compress(article("owl").encode()))
    save("news/c.html.gz", "not gzip")
    for name in ("a.css", "a.js", "logo.png", "feed.xml", "data.json", "robots.txt", "a.csv"):
        save(name, "x")
    rows, remarks = read(tmp_path)
    assert {name: row["title"] or row["note"] for name, row in rows.items()} == {
        "index.html": "home",
        "news/a.HTM": "fox",
        "news/b.xhtml.gz": "owl",
        "news/c.html.gz": "unreadable file",
    }
    assert rows["index.html"]["url"] is None
    assert remarks == [f"Files in {tmp_path} that are not pages: 7."]


def test_pages_may_be_named_one_by_one_or_in_two_folders(tmp_path, save, read):
    files = [save(f"{folder}/index.html", article("fox")) for folder in "ab"]
    assert list(read(files[0])[0]) == ["index.html"]
    assert list(read(files)[0]) == ["a/index.html", "b/index.html"]
    assert list(read([tmp_path / "a", tmp_path / "b"])[0]) == ["index.html", "index.html#2"]


def test_a_stray_page_does_not_hide_a_folder_of_data(tmp_path, save, refusal):
    for name in ("a.csv", "b.csv", "report.html"):
        save(name, "text\nfox")
    assert "both pages (report.html) and other files (a.csv)" in refusal(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "iso-8859-1", "utf-16"])
def test_a_feed_is_a_table(save, read, encoding):
    path = save("post.xml", RSS.format(encoding).encode(encoding))
    rows, remarks = read(path)
    assert (list(rows), remarks) == (["7", "7#2", f"{path}#2"], [])
    assert rows["7"] == {
        "id": "7",
        "title": "Café opens",
        "text": "It opens.",
        "url": "https://post.test/cafe",
        "published": datetime(2024, 1, 31, 8, 30, tzinfo=UTC),
        "source": "Alma Post",
        "image": "https://post.test/a.jpg",
    }
    assert (rows["7#2"]["url"], rows["7#2"]["published"]) == (None, None)


def test_a_folder_of_feeds_is_one_table_and_other_xml_is_documents(tmp_path, save, read):
    save("feeds/a.xml", ATOM)
    save("feeds/b.atom.gz", gzip.compress(ATOM.encode()))
    table = twinsift.dedupe(tmp_path / "feeds", window="1h").table
    assert table.select("id", "keep").rows() == [("tag:1", True), ("tag:1#2", False)]
    assert read(save("notes/a.xml", "<note/>").parent)[0]["a.xml"]["text"] == "<note/>"


def test_a_malformed_feed_gives_what_can_be_read(save, read):
    items = "<item><title>A & B &#xD800; &#99999999999;</title></item><item><title>C</title>"
    rows, remarks = read(save("a.rss", f"Warning: x<br/><rss><channel>{items}"))
    assert [row["title"] for row in rows.values()] == ["A & B \ufffd \ufffd", "C"]
    assert "malformed" in remarks[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_entities_are_neither_expanded_nor_read(save, read, encoding):
    secret = save("secret.txt", "hidden")
    entities = f'<!ENTITY a "hidden"><!ENTITY b "&a;&a;"><!ENTITY c SYSTEM "{secret.as_uri()}">'
    feed = "<rss><channel><item><title>Fox &a; &b; &c;</title></item></channel></rss>"
    (row,) = read(save("a.rss", f"<!DOCTYPE rss [{entities}]>{feed}".encode(encoding)))[0].values()
    assert row["title"].startswith("Fox")
    assert "hidden" not in row["title"]


def test_what_is_no_feed_is_refused(save, serve, refusal):
    real = save("real.atom", ATOM)
    assert "not an RSS or Atom feed" in refusal(save("a.rss", str(real)))
    assert "Pass its URL" in refusal(save("map.xml", sitemap("http://a.test/")))
    site = serve({"/a": reply(str(real), content_type="text/plain")})
    assert "not a feed, a sitemap or a page" in refusal(f"{site.url}/a")
    assert "HTTP 404" in refusal(f"{site.url}/b")


def test_a_url_is_told_apart_by_its_content(serve, read):
    site = serve({"/old": redirect("/log/"), "/log/": ATOM, "/a.xml": article("fox")})
    rows, _ = read([URL(f"{site.url}/old"), URL(f"{site.url}/a.xml")], under=site.url)
    assert [rows["tag:1"][name] for name in ("title", "text", "url", "image")] == [
        "1 < 2",
        "The whole",
        f"{site.url}/one",
        f"{site.url}/log/one.png",
    ]
    assert (rows["/a.xml"]["title"], rows["/a.xml"]["status"]) == ("fox", 200)


def test_a_sitemap_index_leads_to_packed_text_and_malformed_sitemaps(serve, read):
    other, site = serve(), serve({"*": article("fox", "/unlisted"), "/gone": reply(status=404)})
    at = site.url
    parts = (f"{at}/{name}" for name in ("1.gz", "2.txt", "3.xml", "gone", "map", "no.xml"))
    picture = f'<i:image xmlns:i="i"><i:loc>{at}/a.jpg</i:loc></i:image></url>'
    packed = sitemap(f"{at}/a", f"\n{at}/b?x=1&y=2 ", "file:///a").replace("</url>", picture)
    site.pages |= {
        "/robots.txt": "User-agent: *\nDisallow: /no",
        "/map": sitemap(*parts, root="sitemapindex", entry="sitemap"),
        "/1.gz": reply(gzip.compress(packed.encode()), content_type="application/gzip"),
        "/2.txt": reply(f"{at}/a\r\n{at}/no\r\n{other.url}/x\r\n", content_type="text/plain"),
        "/3.xml": sitemap(f"{at}/c", f"{at}/d")[:-20],
    }
    rows, remarks = read(f"{at}/map", under=at)
    assert [(path, row["note"]) for path, row in rows.items()] == [
        ("/a", None),
        ("/b?x=1&y=2", None),
        ("/no", "blocked by robots.txt"),
        (f"{other.url}/x", "off the site"),
        ("/c", None),
    ]
    assert [line.removeprefix(f"{at}/map: ") for line in remarks] == [
        f"Sitemaps not read in full (malformed): 1, such as {at}/3.xml.",
        f"Sitemaps not read in full (HTTP 404): 1, such as {at}/gone.",
        f"Sitemaps not read in full (blocked by robots.txt): 1, such as {at}/no.xml.",
        "Entries that are no web address: 1.",
    ]
    assert other.asked == []
    rows, remarks = read(f"{at}/map", under=at, max_pages=1)
    assert list(rows) == ["/a"]
    assert remarks[-1].endswith("Raise --max-pages.")


def test_a_sitemap_may_be_six_times_as_large_as_a_page(serve, read, refusal):
    site = serve({"/a": article("fox")})
    for size in (5, 7):
        body = sitemap(site.url + "/a") + " " * size * 10**6
        site.pages[f"/{size}.xml"] = reply(body, content_type="text/xml")
    assert list(read(site.url + "/5.xml", site.url, max_megabytes=1)[0]) == ["/a"]
    assert "over 6 MB" in refusal(site.url + "/7.xml", max_megabytes=1)


@pytest.mark.parametrize("encoding", [b"u\xebf-8", b"utf\0-8"])
def test_a_declared_encoding_that_is_no_name_is_disregarded(save, read, encoding):
    rows, _ = read(save("a.rss", RSS.encode().replace(b"{}", encoding)))
    assert rows["7"]["title"] == "Café opens"


def test_a_garbled_header_does_not_cost_an_archive_its_page(save, read):
    head = "200 OK\r\nContent-Type: text/html\r\nÉÚ: 1"
    rows, _ = read(save("a.warc", record("http://post.test/", article("fox"), head)))
    assert rows["http://post.test/"]["title"] == "fox"


def test_a_packed_sitemap_is_held_to_the_size_limit(serve, refusal):
    site = serve({"/": reply(gzip.compress(b"<urlset>" + b" " * 2 * 10**6))})
    assert refusal(site.url, max_megabytes=1).endswith("over 1 MB. Raise --max-megabytes.")


@pytest.mark.parametrize("name", ["a.warc", "a.warc.gz"])
def test_an_archive_gives_a_row_for_each_capture_of_a_page(save, read, name):
    at, packed = "http://a.test", gzip.compress(article("owl").encode())
    coded = "200 OK\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked"
    digest = "WARC-Payload-Digest: sha1:A\r\n"
    records = [
        record(f"{at}/old", head="301 Moved\r\nLocation: /a"),
        record(f"<{at}/a>", article("fox"), more=digest),
        record(f"{at}/a", b"%x\r\n%b\r\n0\r\n\r\n" % (len(packed), packed), coded),
        record(f"{at}/again", kind="revisit", more=digest),
        record(f"{at}/a.css", "p {}", "200 OK\r\nContent-Type: text/css"),
        record(f"{at}/gone", head="404 Not Found"),
        record(f"{at}/out", head="302 Found\r\nLocation: /b"),
        record(f"{at}/big", gzip.compress(bytes(2 * 10**6)), "200 OK\r\nContent-Encoding: gzip"),
        record(f"{at}/garbled", "plain", "200 OK\r\nContent-Encoding: gzip"),
    ]
    path = save(name, b"".join(map(gzip.compress if name.endswith("gz") else bytes, records)))
    rows, remarks = read(path, under=at, max_megabytes=1)
    assert [(key, row["status"], row["note"] or row["title"]) for key, row in rows.items()] == [
        ("/old", 301, "fox"),
        ("/a", 200, "fox"),
        ("/a#2", 200, "owl"),
        ("/again", 200, "fox"),
        ("/gone", 404, "HTTP 404"),
        ("/out", 302, "redirects out of the archive"),
        ("/big", 200, "over 1 MB"),
        ("/garbled", 200, "damaged response"),
    ]
    assert rows["/old"]["redirect"] == f"{at}/a"
    assert remarks == [f"Records in {path} that are not pages: 1."]


def test_a_damaged_archive_gives_what_can_be_read(save, read, refusal):
    whole = b"".join(gzip.compress(record(f"http://a.test/{n}", article(n))) for n in "ab")
    rows, remarks = read(save("a.warc.gz", whole[:-150]))
    assert rows["http://a.test/a"]["title"] == "a"
    assert "cut short" in remarks[0]
    assert "as WARC" in refusal(save("b.warc", "<html>"))


@pytest.mark.parametrize(
    ("module", "name"), [("fastwarc.warc", "a.warc"), ("feedparser", "a.atom")]
)
def test_a_missing_extra_is_named(save, monkeypatch, module, name):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(twinsift.Error, match=r"\[web\] extra"):
        twinsift.dedupe(save(name, ATOM))


def test_a_password_in_an_address_stays_out_of_the_report(serve):
    address = serve({"/": "<p>Red fox</p>"}).url.replace("//", "//me:hunter2@")
    assert "hunter2" not in twinsift.dedupe(address).html()

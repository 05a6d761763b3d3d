import gc
import io
import socket
import ssl
import threading
import time
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
import trustme
from PIL import Image
from sites import article, redirect, reply

import twinsift
from twinsift.io.pictures import as_pictures, cells_of, decode
from twinsift.io.web import downloads
from twinsift.io.web.addresses import absolute
from twinsift.io.web.client import Client
from twinsift.io.web.network import is_public
from twinsift.settings import Settings

PRIVATE = "image not fetched (private address)"


def picture(seed, side=200):
    cells = np.random.default_rng(seed).integers(0, 255, (12, 12, 3), np.uint8)
    stream = io.BytesIO()
    Image.fromarray(cells).resize((side, side), Image.Resampling.BICUBIC).save(stream, "PNG")
    return reply(stream.getvalue(), content_type="image/png")


def feed(*pictures):
    item = '<item><title>Fox</title><enclosure type="image/png" url="{}"/></item>'
    return f"<rss><channel>{''.join(map(item.format, pictures))}</channel></rss>"


def notes(data, **settings):
    return twinsift.dedupe(data, match="image", **settings).table["note"].to_list()


def test_addresses_are_classed_by_where_they_lead():
    private = (
        "127.0.0.1 10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 0.0.0.0 224.0.0.1 :: ::1 "
        "fd00::1 fe80::1 fec0::1 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::10.0.0.1 2002:7f00:1::"
    )
    assert list(filter(is_public, private.split(" "))) == []
    assert all(map(is_public, ["1.2.3.4", "::ffff:1.2.3.4", "64:ff9b::1.2.3.4", "2600::1"]))


def test_an_address_has_one_spelling():
    assert absolute("HTTP://me:pw@A.Test:80/x/../é b?q#top") == "http://a.test/%C3%A9%20b?q"
    assert absolute("https://bücher.test") == "https://xn--bcher-kva.test/"
    assert absolute("//[::1]:8/a", "https://a.test/") == "https://[::1]:8/a"
    for text in ("file:///a", "/a", "http://", "http://a:b", "http://a:99999/", "http://a/\ud800"):
        assert absolute(text) is None


def test_a_conditional_request_gets_its_answer(serve):
    site = serve({"/": reply(status=304, etag='"1"')})
    with Client(Settings()) as client:
        (answer,) = client.follow(site.url, True, {"If-None-Match": '"1"'})
    assert (answer.status, answer.headers["etag"]) == (304, '"1"')
    assert (site.headers[0]["If-None-Match"], site.headers[0]["User-Agent"]) == ('"1"', "twinsift")


def test_a_certificate_is_checked_against_the_name(serve, hosts, read, refusal, monkeypatch):
    hosts |= dict.fromkeys(("a.test", "b.test"), ("127.0.0.1",))
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("a.test").configure_cert(tls)
    port = serve({"/": article("fox")}, "127.0.0.1", tls).port
    url = f"https://a.test:{port}/"
    assert "certificate not trusted" in refusal(url)
    with authority.cert_pem.tempfile() as trusted:
        monkeypatch.setenv("SSL_CERT_FILE", trusted)
        assert read(url)[0][url]["title"] == "fox"
        assert "certificate not trusted" in refusal(f"https://b.test:{port}/")


def test_headers_that_drip_time_out():
    def drip(server):
        with server.accept()[0] as connection, suppress(OSError):
            connection.sendall(b"HTTP/1.1 200 OK\r\nX: ")
            while connection.send(b"x"):
                time.sleep(0.02)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=drip, args=(server,), daemon=True).start()
        with Client(Settings().update({"timeout": "0.3s"})) as client:
            answer = client.get(f"http://127.0.0.1:{server.getsockname()[1]}/", True)
    assert answer.failure == "timed out"


def test_a_public_start_may_not_redirect_to_a_private_address(public, serve, read, refusal):
    inside = serve({"/": article("secret")})
    public.pages |= {"/": redirect("/on"), "/on": redirect(inside.url)}
    assert "private address. Pass --allow-private" in refusal(public.url)
    public.pages["/robots.txt"] = redirect(inside.url)
    assert "robots.txt failed (private address)" in refusal(crawl=public.url)
    assert inside.asked == []
    assert read(public.url, allow_private=True)[0][f"{public.url}/"]["title"] == "secret"


def test_a_name_cannot_be_rebound_to_a_private_address(public, hosts, read):
    answers = iter([["127.0.0.1", "127.0.0.2"]])
    hosts |= {"a.test": lambda: next(answers, ["127.0.0.1"]), "www.a.test": ["127.0.0.1"]}
    start, www = f"http://a.test:{public.port}", f"http://www.a.test:{public.port}/"
    public.pages |= {"/": reply(article("home", "/a", www), connection="close"), "/a": article("a")}
    rows, _ = read(crawl=start, under=start)
    assert {path: row["note"] for path, row in rows.items()} == {
        "/": None,
        "/a": None,
        www: "private address",
    }


def test_pictures_at_addresses_are_fetched_once_and_compared(serve):
    site = serve({"/a": picture(1), "/small": picture(1, 150), "/b": picture(2), "/page": "<p>"})
    site.pages["/big"] = reply(bytes(2 * 10**6))
    urls = [site.url + path for path in ("/a", "/small", "/b", "/a", "/gone", "/page", "/big")]
    result = twinsift.dedupe(pl.DataFrame({"image": urls}), match="image", max_megabytes=1)
    assert result.table["duplicate_of"].to_list()[:4] == [None, 0, None, 0]
    assert result.table["note"].to_list()[4:] == [
        "image not fetched (HTTP 404)",
        "unreadable image",
        "image not fetched (over 1 MB)",
    ]
    cell = cells_of(as_pictures(pl.Series(urls), None))[0]
    assert decode(cell, "RGB", 64)[1] == 200 * 200
    assert result.regroup(keep="last").table["keep"].to_list()[:4] == [False, False, True, True]
    assert len(site.asked) == 6
    folder = downloads.downloaded(cell).path.parent
    del result
    gc.collect()
    assert not folder.exists()
    assert decode(cell, "RGB", 64)[1] == 200 * 200


def test_the_users_public_picture_may_not_redirect_to_a_private_one(public, serve):
    inside = serve({"/a": picture(1), "/b": picture(2)})
    public.pages["/"] = redirect(f"{inside.url}/b")
    assert notes([{"image": f"{inside.url}/a"}, {"image": public.url}]) == [None, PRIVATE]
    assert inside.asked == ["/a"]


def test_a_feeds_pictures_are_trusted_as_far_as_its_own_address(public, serve, tmp_path):
    inside = serve({"/a": picture(1)})
    inside.pages["/feed"] = public.pages["/feed"] = feed(f"{inside.url}/a")
    (saved := tmp_path / "a.rss").write_text(feed(f"{inside.url}/a"))
    assert notes(f"{public.url}/feed") == notes(saved) == [PRIVATE]
    assert inside.asked == []
    assert notes(f"{inside.url}/feed") == notes(saved, allow_private=True) == [None]


@pytest.mark.parametrize("spelling", ["{}", "file://{}", "file://localhost{}", "a.png"])
def test_content_never_leads_to_a_local_file(tmp_path, monkeypatch, spelling):
    monkeypatch.chdir(tmp_path)
    (local := tmp_path / "a.png").write_bytes(picture(1)[2])
    link = spelling.format(local)
    (tmp_path / "a.rss").write_text(feed(link))
    head = f'<meta property="og:image" content="{link}">'
    (tmp_path / "a.html").write_text(article("fox", head=head))
    for name in ("a.rss", "a.html"):
        (note,) = notes(name, allow_private=True)
        assert note in ("no image", "image not fetched (not a web address)")

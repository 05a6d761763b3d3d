"""Subscriptions in, and the corpus store out."""

import csv
import threading

import pytest
from running import Service, until
from samples import prose
from sites import Site, redirect, reply

import twinsift
from twinsift.service.subscriptions import read_subscriptions


def rss(*entries, **headers):
    """An entry is its guid, which may be None, and its title."""
    items = "".join(
        f"<item>{f'<guid>{guid}</guid>' if guid else ''}<title>{title}</title></item>"
        for guid, title in entries
    )
    body = f'<rss version="2.0"><channel><title>News</title>{items}</channel></rss>'
    return reply(body, content_type="application/rss+xml", **headers)


def polled_twice(site, path):
    """After this, a whole poll has seen the page as it is now."""
    before = site.asked.count(path)
    until(lambda: site.asked.count(path) >= before + 2)


def test_lists_and_opml_name_the_same_feeds(tmp_path):
    (file := tmp_path / "feeds").write_text(
        '<?xml version="1.0" encoding="ISO-8859-1"?><opml version="2.0"><body>'
        '<outline text="Café & news"><outline xmlUrl="https://a.example/?x=1&y=2"/></outline>'
        '<outline isComment="true"><outline xmlUrl="https://old.example/"/></outline>'
        '<outline xmlurl="feed://b.example/rss"/><outline xmlUrl="http://b.example/rss"/>'
        "</body></opml>",
        "latin-1",
    )
    wanted = ["https://a.example/?x=1&y=2", "http://b.example/rss"]
    assert read_subscriptions(file) == wanted
    file.write_text("\n".join(["\ufeff# Mine", "", *wanted]), "utf-8")
    assert read_subscriptions(file) == wanted
    file.write_text("news.rss")
    with pytest.raises(twinsift.InputError, match="no web address"):
        read_subscriptions(file)


def test_subscriptions_become_one_feed(tmp_path):
    date, over = "Mon, 04 May 2026 09:00:00 GMT", threading.Event()

    def conditional(_):
        sent = [(each["if-none-match"], each["if-modified-since"]) for each in one.headers]
        if sent[-1] == ('"v1"', date):
            return reply(status=304)
        return rss((1, prose(12, 1)), (2, prose(12, 2)), etag='"v1"', last_modified=date)

    pages = {"/hangs": lambda _: over.wait(), "/page": "<p>No feed</p>", "/old": redirect("/b")}
    pages["/b"] = rss((1, prose(12, 3)), (2, prose(12, 1)), (None, prose(12, 4)))
    with Site({"/a": conditional}) as one, Site(pages) as two:
        urls = [two.url + path for path in ("/hangs", "/page", "/gone?key=secret", "/old")]
        (feeds := tmp_path / "feeds.txt").write_text("\n".join([*urls, f"{one.url}/a"]))
        flags = ["--feeds", feeds, "--feeds-every", "0.05s", "--model", "none", "--title", "head"]
        with Service(tmp_path, *flags) as service:
            until(lambda: service.metric("twinsift_live_items") == 5)
            until(lambda: service.metric('twinsift_failing_jobs{kind="feeds"}') == 2)
            titles = sorted(entry["title"] for entry in service.get("/feed").json())
            assert titles == sorted(prose(12, seed) for seed in (1, 2, 3, 4))

            # An entry without a guid moves down, one is edited, and one was removed by hand.
            events = service.get("/events").json()
            ids = {service.get(f"/items/{e['id']}").json()["item"]["head"]: e["id"] for e in events}
            service.delete(f"/items/{ids[prose(12, 4)]}")
            two.pages["/b"] = rss((None, prose(12, 5)), (1, prose(12, 6)), (None, prose(12, 4)))
            polled_twice(two, "/b")
            titles = sorted(entry["title"] for entry in service.get("/feed").json())
            assert titles == sorted(prose(12, seed) for seed in (1, 2, 5, 6))
            assert [each["if-none-match"] for each in one.headers[:2]] == [None, '"v1"']
            assert service.log.count("HTTP 404") == 1 and "secret" not in service.log
        over.set()
    with twinsift.Index(service.db) as index:
        assert index.settings.stories


def test_expired_entries_stay_away_after_an_edit_and_a_restart(tmp_path):
    with Site({"/a": rss((1, "Red fox"), (2, "Blue owl"))}) as site:
        (feeds := tmp_path / "feeds.txt").write_text(f"{site.url}/a")
        flags = ["--feeds", feeds, "--feeds-every", "0.05s", "--model", "none", "--window", "0.3s"]
        with Service(tmp_path, *flags) as service:
            until(lambda: len(service.get("/events").json()) >= 4)
            polled_twice(site, "/a")
        site.pages["/a"] = rss((1, "Red fox, 3 comments"), (2, "Blue owl"))
        with Service(tmp_path, *flags) as service:
            polled_twice(site, "/a")
            kinds = [event["type"] for event in service.get("/events").json()]
    assert kinds == ["kept", "kept", "expired", "expired"]


def test_the_corpus_gets_every_article_and_its_weights_are_picked_up(tmp_path):
    store, flags = tmp_path / "store", ["--match", "tfidf=0.7", "--conflicts", "off"]
    common = "the cat sat on a mat with"
    pair = [{"id": 1, "text": f"{common} herons"}, {"id": 2, "text": f"{common} finches"}]
    with Service(tmp_path, *flags, "--corpus", store, "--corpus-every", "1h") as service:
        assert not service.post("/query", json=pair).json()[1]["keep"]  # Each word weighs the same.
        service.add(*({"id": at, "text": f"{common} {prose(9, at)}"} for at in range(10, 60)))
        service.delete("/items/10")

    (store / ".lock").unlink()
    (store / ".lock").mkdir()  # Now the store can be read, and not written.
    with Service(tmp_path, "--corpus", store, "--corpus-every", "0.1s") as service:
        until(lambda: service.get("/health").json()["failing"] == ["corpus"])
        (store / ".lock").rmdir()
        until(lambda: service.post("/query", json=pair).json()[1]["keep"])
        service.add({"id": 60, "text": "wren", "published": "2026-05-04"})
        assert service.stop() == 0
    twinsift.Corpus(store).export(tmp_path / "all.mm")
    with (tmp_path / "all.ids.csv").open() as listed:
        days = [(int(row["id"]), row["day"]) for row in csv.DictReader(listed)]
    assert days[0] == (60, "2026-05-04") and [at for at, _ in days[1:]] == [*range(10, 60)]

"""A feed is left alone for as long as its server asks."""

import pytest
from running import Service, until
from sites import Site, reply
from test_service_feeds import rss

from twinsift.io.web.response import Response
from twinsift.service.caching import rest_asked

NINE, LATER = "Mon, 04 May 2026 09:00:00 GMT", "Mon, 04 May 2026 09:20:00 GMT"


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (200, {}, 0),
        (200, {"cache-control": 'public, Max-Age="600", s-maxage=5', "age": "100"}, 500),
        (304, {"cache-control": "max-age=60", "date": NINE, "expires": LATER}, 60),
        (200, {"date": NINE, "expires": LATER}, 1200),
        (200, {"date": LATER, "expires": NINE}, 0),
        (200, {"expires": "0"}, 0),
        (200, {"cache-control": "max-age=soon", "date": NINE, "expires": LATER}, 0),
        (200, {"cache-control": "max-age=600, no-cache"}, 0),
        (200, {"cache-control": "no-store, max-age=600"}, 0),
        (200, {"cache-control": 'no-cache="a, max-age=1", max-age=600'}, 600),
        (200, {"cache-control": f"max-age={'9' * 5000}"}, 3600),
        (500, {"cache-control": "max-age=600"}, 0),
        (429, {"retry-after": "7200"}, 7200),
        (503, {"retry-after": LATER, "date": NINE}, 1200),
        (503, {"retry-after": "9999999"}, 86400),
    ],
)
def test_the_rest_follows_the_headers(status, headers, seconds):
    assert rest_asked([Response("http://a.example/", status, headers)]) == seconds


@pytest.mark.parametrize(("status", "seconds"), [(301, 600), (302, 0)])
def test_a_passing_redirect_is_not_as_fresh_as_its_target(status, seconds):
    moved = Response("http://a.example/", status, {"location": "/b"})
    target = Response("http://a.example/b", 200, {"cache-control": "max-age=600"})
    assert rest_asked([moved, target]) == seconds


def test_a_fresh_or_busy_feed_is_passed_over(tmp_path):
    fresh = Site({"/": rss((1, "Red fox"), cache_control="max-age=900")})
    busy, plain = Site({"/": reply(status=429, retry_after="900")}), Site({"/": rss((1, "Owl"))})
    with fresh, busy, plain:
        (feeds := tmp_path / "feeds").write_text(f"{fresh.url}\n{busy.url}\n{plain.url}")
        flags = ["--feeds", feeds, "--feeds-every", "0.01s", "--model", "none"]
        with Service(tmp_path, *flags) as service:
            until(lambda: service.metric("twinsift_live_items") == 2)
            before = len(plain.asked)
            until(lambda: len(plain.asked) > before + 5)
            assert service.get("/health").json()["failing"] == ["feeds"]
    assert (fresh.asked, busy.asked) == (["/"], ["/"])

"""What an address answered, now or when it was archived."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from email.utils import mktime_tz, parsedate_tz
from itertools import chain, islice

import httpx2

from twinsift.io.web.addresses import absolute
from twinsift.io.web.xml import SITEMAP_ROOTS, root_of

MOST_REDIRECTS = 10
NOT_WEB = "not a web address"
TOO_MANY_REDIRECTS = "too many redirects"
DAMAGED = "damaged response"
HTML_TYPES = ("text/html", "application/xhtml+xml")
_SINGLE = ("location", "content-type", "retry-after", "date")
_SITEMAP_ROOM = 6  # Times the limit. The protocol allows 50 MiB, and the default is 10 MB.


def named(fields: Iterable[tuple[bytes, bytes]]) -> dict[str, str]:
    """Header fields by name. Of one that is no list and comes twice, the last counts."""
    found: dict[str, str] = {}
    for name, value in httpx2.Headers(list(fields)).multi_items():
        found[name] = f"{found[name]}, {value}" if name in found and name not in _SINGLE else value
    return found


@dataclass(frozen=True)
class Response:
    """One request's outcome. A failure is a value, for it seldom ends a run."""

    url: str
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    """The names are in lower case."""
    body: bytes = field(default=b"", repr=False)
    fault: str | None = None
    """What kept the answer from arriving whole."""

    @property
    def redirect(self) -> str | None:
        """The next address, if this is a redirect to the web."""
        return absolute(self.headers["location"], self.url) if self._moves() else None

    def _moves(self) -> bool:
        return self.status in (301, 302, 303, 307, 308) and "location" in self.headers

    @property
    def failure(self) -> str | None:
        """Why there is no content, in a few words that many addresses can share."""
        if self._moves() and not self.redirect:
            return "redirects off the web"
        return self.fault or (None if (self.status or 0) // 100 == 2 else f"HTTP {self.status}")

    @property
    def media_type(self) -> str:
        """As in "text/html". Empty if none is declared."""
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    def seconds_until(self, header: str) -> float | None:
        """Given a header of seconds or a date, such as Retry-After. None if it is neither."""
        said = self.headers.get(header, "").strip()
        with suppress(ValueError, OverflowError):
            if said.isdecimal() and header != "expires":
                return float(said)
            if date := parsedate_tz(said):
                # The server's clock may be wrong, but it is the one that the date was read from.
                sent = parsedate_tz(self.headers.get("date", ""))
                return max(mktime_tz(date) - (mktime_tz(sent) if sent else time.time()), 0)
        return None

    def decoded(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """The content without its Content-Encoding. Raises `httpx2.DecodingError`."""
        # RFC 9110 has x-gzip for gzip, and httpx2 would pass it on still packed.
        coding = self.headers.get("content-encoding", "").lower().replace("x-gzip", "gzip")
        headers = {b"content-encoding": coding.encode()}
        return httpx2.Response(200, headers=headers, content=chunks).iter_bytes()

    def with_body(self, chunks: Iterable[bytes], megabytes: int) -> Response:
        """This response with its content, which is read no further than the limit."""
        body = bytearray()
        for chunk in chunks:
            body += chunk
            if len(body) > megabytes * 10**6:
                is_sitemap = self.media_type not in HTML_TYPES and root_of(body) in SITEMAP_ROOTS
                most = megabytes * (_SITEMAP_ROOM if is_sitemap else 1)
                if len(body) > most * 10**6:
                    return replace(self, body=b"", fault=f"over {most} MB")
        return replace(self, body=bytes(body))

    def with_start(self, chunks: Iterable[bytes], size: int) -> Response:
        """This response with no more than the first so many bytes of its content."""
        return replace(self, body=bytes(islice(chain.from_iterable(chunks), size)))

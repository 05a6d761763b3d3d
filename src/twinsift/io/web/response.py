"""What an address answered, now or when it was archived."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from twinsift.io.web.addresses import absolute

MOST_REDIRECTS = 10
NOT_WEB = "not a web address"
TOO_MANY_REDIRECTS = "too many redirects"
DAMAGED = "damaged response"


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

    def with_body(self, chunks: Iterable[bytes], megabytes: int) -> Response:
        """This response with its content, which is read no further than the limit."""
        body = bytearray()
        for chunk in chunks:
            body += chunk
            if len(body) > megabytes * 10**6:
                return replace(self, body=b"", fault=f"over {megabytes} MB")
        return replace(self, body=bytes(body))

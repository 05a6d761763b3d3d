"""Polite HTTP requests, with limits on size, time and where they may go."""

from __future__ import annotations

import math
import ssl
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

import httpcore2
import httpx2

from twinsift.io.web.addresses import absolute, site_of
from twinsift.io.web.network import DEADLINE, Network
from twinsift.io.web.response import (
    DAMAGED,
    MOST_REDIRECTS,
    NOT_WEB,
    TOO_MANY_REDIRECTS,
    Response,
    named,
)
from twinsift.settings import Settings

AGENT = "twinsift"
OUT_OF_TIME = "out of time"
PRIVATE = "private address"
_DROPPED = "connection failed"
_HEADERS = {"User-Agent": AGENT, "Accept": "*/*", "Accept-Encoding": "gzip, deflate"}
_TRIES = 3
_LONGEST_WAIT = 120


@dataclass
class _Pace:
    """How fast one site may be asked. Times are `time.monotonic`'s."""

    connections: threading.Semaphore
    delay: float = 0
    last: float = -math.inf
    paused_until: float = -math.inf
    turn: threading.Lock = field(default_factory=threading.Lock)


class Client:
    """For one job, such as a crawl: `max_time` runs from its making. Threads may share it."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._network = settings, Network()
        self._end = time.monotonic() + settings.max_time.total_seconds()
        self._paces: dict[str, _Pace] = {}
        self._closed = threading.Event()
        self._pool = httpcore2.ConnectionPool(
            httpx2.create_ssl_context(),
            max_connections=None,
            max_keepalive_connections=64,
            keepalive_expiry=5,
            network_backend=self._network,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._pool.close()

    def trusts(self, start: str) -> bool:
        """Whether the user's own address, and all that it leads to, may be private."""
        with suppress(OSError, ValueError):
            url = absolute(start)
            return self._settings.allow_private or (url is not None and self._is_private(url))
        return False

    def slow_down(self, url: str, delay: float) -> None:
        """Start requests to this site at least so many seconds apart."""
        pace = self._pace(url)
        pace.delay = max(pace.delay, delay)

    def follow(
        self,
        url: str,
        private: bool,
        headers: Mapping[str, str] | None = None,
        refusal: Callable[[str], str | None] = lambda _: None,
        start: int | None = None,
    ) -> list[Response]:
        """The answer at each address, to the end of the redirects or a `refusal` of one."""
        hops = [self.get(url, private, headers, start=start)]
        while target := hops[-1].redirect:
            if len(hops) > MOST_REDIRECTS:
                return [*hops[:-1], replace(hops[-1], fault=TOO_MANY_REDIRECTS)]
            if fault := refusal(target):
                return [*hops, Response(target, fault=fault)]
            hops.append(self.get(target, private, headers, start=start))
        return hops

    def get(
        self,
        url: str,
        private: bool,
        headers: Mapping[str, str] | None = None,
        wanted: Callable[[Response], bool] = lambda _: True,
        start: int | None = None,
    ) -> Response:
        """One address's answer. Its body is read if it is a success and its head is `wanted`.

        With `start`, only so many bytes are read, and a longer body is no fault.
        """
        if (address := absolute(url)) is None:
            return Response(url, fault=NOT_WEB)
        pace = self._pace(address)
        with pace.connections:
            response = None
            for attempt in range(_TRIES):
                if fault := self._await_turn(pace):
                    return response or Response(address, fault=fault)
                response = self._request(address, private, headers or {}, wanted, start)
                if (wait := _wait_asked(response, attempt)) is not None:
                    pace.paused_until = max(pace.paused_until, time.monotonic() + wait)
                busy = wait is not None and response.status in (429, 503)
                # A server may close an idle connection just as it is used again.
                if not busy and (response.fault != _DROPPED or attempt):
                    break
        assert response is not None
        return response

    def _is_private(self, url: str) -> bool:
        return self._network.is_private(httpx2.URL(url).raw_host.decode())

    def _pace(self, url: str) -> _Pace:
        fresh = _Pace(threading.Semaphore(self._settings.connections))
        return self._paces.setdefault(site_of(url), fresh)

    def _await_turn(self, pace: _Pace) -> str | None:
        """Sleep until the site may be asked, or say why it will not be."""
        with pace.turn:
            while True:
                now = time.monotonic()
                due = max(now, pace.last + pace.delay, pace.paused_until)
                if pace.paused_until - now > _LONGEST_WAIT:
                    return "server asks for a long wait"
                if due >= self._end or self._closed.is_set():
                    return OUT_OF_TIME
                if due == now:
                    pace.last = now
                    return None
                self._closed.wait(due - now)

    def _request(
        self,
        url: str,
        private: bool,
        headers: Mapping[str, str],
        wanted: Callable[[Response], bool],
        start: int | None,
    ) -> Response:
        try:
            if self._is_private(url) and not private:
                return Response(url, fault=PRIVATE)
        except (OSError, ValueError):
            return Response(url, fault="host not found")
        deadline = time.monotonic() + self._settings.timeout.total_seconds()
        DEADLINE.set(min(deadline, self._end))
        response, parts = Response(url), httpx2.URL(url)
        target = httpcore2.URL(
            scheme=parts.raw_scheme, host=parts.raw_host, port=parts.port, target=parts.raw_path
        )
        sent = {"Host": parts.netloc.decode(), **_HEADERS, **headers}
        try:
            with self._pool.stream("GET", target, headers=list(sent.items())) as raw:
                response = Response(url, raw.status, named(raw.headers))
                if response.failure or not wanted(response):
                    return response
                chunks = response.decoded(raw.iter_stream())
                if start is not None:
                    return response.with_start(chunks, start)
                return response.with_body(chunks, self._settings.max_megabytes)
        except httpcore2.TimeoutException:
            fault = "timed out" if deadline < self._end else OUT_OF_TIME
        except httpx2.DecodingError:
            fault = DAMAGED
        except (httpcore2.NetworkError, httpcore2.ProtocolError, OSError) as cause:
            untrusted = any(isinstance(why, ssl.SSLCertVerificationError) for why in cause.args)
            fault = "certificate not trusted" if untrusted else _DROPPED
        return replace(response, fault=fault)


def _wait_asked(response: Response, attempt: int) -> float | None:
    """The seconds until the site wants another request."""
    if response.failure and (asked := response.seconds_until("retry-after")) is not None:
        return asked
    return 2.0**attempt if response.status == 429 else None

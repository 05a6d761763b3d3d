"""Connections that go only where they were checked to go, and that end on time."""

from __future__ import annotations

import ipaddress
import socket
import time
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

import httpcore2

DEADLINE: ContextVar[float] = ContextVar("deadline")
"""When this thread's request must be over. A timeout on each read would let a server drip."""
_HOLD_IPV4 = tuple(map(ipaddress.ip_network, ("::ffff:0:0/96", "64:ff9b::/96")))


def resolve(host: str) -> list[str]:
    """The host's IP addresses, best first."""
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def is_public(address: str) -> bool:
    """Whether an IP address is on the open internet, as is any IPv4 address inside it."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if any(ip in network for network in _HOLD_IPV4):
            ip = ipaddress.IPv4Address(ip.packed[-4:])
        elif ip.is_site_local:
            return False
        else:
            ip = ip.sixtofour or ip
    return ip.is_global and not (ip.is_multicast or ip.is_reserved)


class Network(httpcore2.NetworkBackend):
    """Looks each host up once, so that a name cannot pass a check and then point elsewhere."""

    def __init__(self) -> None:
        self._known: dict[str, list[str]] = {}

    def is_private(self, host: str) -> bool:
        """Whether connections to it go to a private address. Raises OSError if it is unknown."""
        return not is_public(self._addresses(host)[0])

    def _addresses(self, host: str) -> list[str]:
        """All public or all private, so the one that answers is of the kind that was checked."""
        if host not in self._known:
            found = resolve(host)
            self._known.setdefault(host, list(filter(is_public, found)) or found)
        return self._known[host]

    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore2.NetworkStream:
        *others, last = self._addresses(host)
        connect = httpcore2.SyncBackend().connect_tcp
        for address in others:
            # A dead route, as IPv6 often is, must leave time for the next.
            with suppress(httpcore2.ConnectError, httpcore2.ConnectTimeout):
                return _Timed(connect(address, port, _time_left() / 4))
        return _Timed(connect(last, port, _time_left()))


def _time_left() -> float:
    if (left := DEADLINE.get() - time.monotonic()) <= 0:
        raise httpcore2.ReadTimeout
    return left


class _Timed(httpcore2.NetworkStream):
    def __init__(self, stream: httpcore2.NetworkStream) -> None:
        self._stream = stream

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._stream.read(max_bytes, _time_left())

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._stream.write(buffer, _time_left())

    def start_tls(
        self, ssl_context: Any, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore2.NetworkStream:
        return _Timed(self._stream.start_tls(ssl_context, server_hostname, _time_left()))

    def close(self) -> None:
        self._stream.close()

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)

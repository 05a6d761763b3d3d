"""What robots.txt allows, as RFC 9309 has it."""

from __future__ import annotations

import re
import threading
from typing import Any
from urllib.parse import urljoin

from twinsift.errors import import_extra
from twinsift.io.web.client import AGENT, Client

BLOCKED = "blocked by robots.txt"
_MOST_READ = 512 * 1024
_AGENT_LINE = re.compile(r"(?im)^[ \t]*user-agent[ \t]*:[ \t]*([a-z_-]+).*")


class Robots:
    """Each scheme, host and port has its own file, which is fetched once."""

    def __init__(self, client: Client, private: bool) -> None:
        self._parse = import_extra("protego", "web", "Crawling").Protego.parse
        self._client, self._private = client, private
        self._rules: dict[str, Any] = {}
        self._lock = threading.Lock()

    def refusal(self, url: str) -> str | None:
        """Why the address may not be fetched, or None if it may."""
        address = urljoin(url, "/robots.txt")
        with self._lock:
            if address not in self._rules:
                self._rules[address] = self._fetch(address)
        rules = self._rules[address]
        if isinstance(rules, str):
            return rules
        return None if rules.can_fetch(url, AGENT) else BLOCKED

    def _fetch(self, address: str) -> Any:
        """The rules, or why to keep out. A missing file allows all, and a failing one nothing."""
        hops = self._client.follow(address, self._private, start=_MOST_READ)
        last, status = hops[-1], hops[-1].status or 0
        if hops[0].status is None:
            return last.fault  # The host itself is out of reach.
        missing = 300 <= status < 500 and status != 429
        if last.failure and not missing:
            return f"robots.txt failed ({last.failure})"
        rules = self._parse(_lines(last.body))
        self._client.slow_down(address, rules.crawl_delay(AGENT) or 0)
        return rules


def _lines(body: bytes) -> str:
    """The whole lines, with only the groups for this very product token left to name it."""
    lines = body.splitlines()
    if len(body) == _MOST_READ and body[-1] not in b"\r\n":
        lines.pop()  # Half a path would allow or forbid more than the whole does.
    text = b"\n".join(lines).decode("utf-8-sig", "replace")
    # Protego would take a group for "twin" as ours, and not one for "twinsift/1.0".
    return _AGENT_LINE.sub(
        lambda line: f"User-agent: {AGENT if line[1].lower() == AGENT else 'other'}", text
    )

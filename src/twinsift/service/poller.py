"""The new entries of a feed, into the index."""

from __future__ import annotations

import hashlib
import json
import threading
import time
from collections import Counter
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from twinsift.errors import InputError
from twinsift.io.table import Found
from twinsift.io.web.client import Client
from twinsift.io.web.feeds import read_feed
from twinsift.io.web.response import Response
from twinsift.live import Index
from twinsift.service.bodies import Item, checked
from twinsift.service.buffer import Buffer
from twinsift.service.caching import rest_asked
from twinsift.service.notes import Notes

_VALIDATORS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_REMEMBERED_SECONDS = 30 * 86400  # After an entry has left its feed, in case it returns.
_FETCHING = threading.Semaphore(16)


class Feed:
    """It remembers its entries, for the index forgets those that expire or are removed."""

    def __init__(self, url: str, index: Index, buffer: Buffer, notes: Notes) -> None:
        self._url, self._index, self._buffer, self._notes = url, index, buffer, notes
        # The query of a private feed is often its password, and stays out of ids and logs.
        parts = urlsplit(url)
        self._key, self._name = _digest(url), parts.netloc + parts.path
        self._rest = 0.0

    def rest(self) -> float:
        """The seconds for which the server asked not to be polled, at the last poll."""
        return self._rest

    def poll(self) -> None:
        self._rest = 0
        found = self._notes.run("SELECT memory FROM feeds WHERE key = ?", self._key)
        conditions, seen = json.loads(found[0][0] if found else "[{}, {}]")
        with _FETCHING, Client(self._index.settings) as client:
            private = client.trusts(self._url)
            hops = client.follow(self._url, private, conditions)
        response, self._rest = hops[-1], rest_asked(hops)
        if response.status == 304:
            return
        if response.failure:
            raise InputError(f"Cannot read {self._name}: {response.failure}.")
        entries, now = self._entries(response), time.time()
        digests = {name: _digest(entry) for name, entry in entries.items()}
        changed = [name for name in entries if name in seen and seen[name][0] != digests[name]]
        live = {*self._index.table(changed)["id"]} if changed else set()
        if news := [entry for name, entry in entries.items() if name not in seen or name in live]:
            # A date in the future is a wrong time zone, and would hurry the whole window along.
            dates, present = self._index.settings.column("time"), datetime.now(UTC)
            news = [entry | {dates: entry[dates] and min(entry[dates], present)} for entry in news]
            self._buffer.put(checked(self._index, news, private=private)).result()
        seen = {name: each for name, each in seen.items() if each[1] > now - _REMEMBERED_SECONDS}
        seen |= {name: (digest, now) for name, digest in digests.items()}
        headers = {asks: response.headers.get(tells, "") for tells, asks in _VALIDATORS.items()}
        conditions = {name: value for name, value in headers.items() if value and value.isascii()}
        memory = json.dumps([conditions, seen])
        self._notes.run("INSERT OR REPLACE INTO feeds VALUES (?, ?)", self._key, memory)

    def _entries(self, response: Response) -> dict[str, Item]:
        """By id, oldest first, as they would have arrived."""
        kind = response.headers.get("content-type")
        table = read_feed(self._name, response.body, Found(), response.url, kind)
        rows = [*zip(*map(table.column, range(len(table.names))), strict=True)]
        uses, entries = Counter(guid for guid, *_ in set(rows)), {}
        for at, (guid, title, text, url, published, source, image) in enumerate(rows):
            # A place in the feed, or a guid that others have too, does not tell an entry apart.
            if guid == f"{self._name}#{at}" or uses[guid] > 1:
                guid = _digest([title, url, text])
            fields = {"id": f"{self._key}:{guid}", "title": title, "text": text, "url": url}
            fields |= {"time": published, "source": source, "image": image}
            entries[fields["id"]] = fields
        ordered = [*reversed(entries.values())]  # Feeds list the newest first, dated or not.
        ordered.sort(key=lambda entry: (not entry["time"], entry["time"] or 0))
        settings = self._index.settings
        return {e["id"]: {settings.column(role): e[role] for role in e} for e in ordered}


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:12]

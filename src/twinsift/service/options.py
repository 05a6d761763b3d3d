"""How the service runs, apart from the settings of its index. It imports nothing heavy."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from twinsift.settings.values import as_count, as_duration, as_name

TOKEN = "TWINSIFT_TOKEN"
"""The environment variable. A flag would show the token to every user of the machine."""


def _option(default: Any, parse: Callable[[str], Any], metavar: str, help: str) -> Any:
    """The default is given as a user would write it."""
    help += f" (default: {default})" if default else ""
    about = {"parse": parse, "metavar": metavar, "help": help}
    return field(default=default and parse(default), metadata=about)


def _seconds(value: str) -> float:
    return as_duration(value).total_seconds()


def _port(value: str) -> int:
    return 0 if value == "0" else as_count(65535)(value)


def _path(value: str) -> Path:
    return Path(as_name(value)).expanduser()


_items = as_count(10**8)


@dataclass(frozen=True, kw_only=True)
class Options:
    """Lengths of time are in seconds."""

    host: str = _option("127.0.0.1", as_name, "H", "the address; off loopback it needs a token")
    port: int = _option("8000", _port, "N", "the port, or 0 for a free one")
    token_file: Path | None = _option(None, _path, "FILE", f"the bearer token (or set {TOKEN})")
    max_body: int = _option("16", as_count(1000), "N", "the largest request, in megabytes")
    buffer_size: int = _option("1000", _items, "N", "write once so many items wait")
    buffer_interval: float = _option("0.002s", _seconds, "SPAN", "or once one has waited so long")
    buffer_limit: int = _option("50000", _items, "N", "answer 429 past so many unwritten items")
    redis: str | None = _option(None, as_name, "URL", "consume a Redis Stream, and publish events")
    redis_prefix: str = _option("twinsift", as_name, "NAME", "how the names of its keys start")
    feeds: Path | None = _option(None, _path, "FILE", "poll the feeds in this list or OPML file")
    feeds_every: float = _option("15m", _seconds, "SPAN", "the time between polls of a feed")
    corpus_every: float = _option("5m", _seconds, "SPAN", "the time between writes to --corpus")

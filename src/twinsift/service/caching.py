"""How long a feed's server asks to be left alone (RFC 9111, and Retry-After of RFC 9110)."""

from __future__ import annotations

import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from urllib.request import parse_http_list

from twinsift.io.web.response import Response

# Many servers give all their files a lifetime of weeks, in which entries would come and go unseen.
_LONGEST_FRESH = 3600
_LONGEST_RETRY = 86400


def rest_asked(hops: list[Response]) -> float:
    """In seconds, given the answer at each address that a poll was led through."""
    if hops[-1].failure and hops[-1].status != 304:
        asked = hops[-1].headers.get("retry-after", "")
        return min(_seconds(asked) or _until(asked, hops[-1].headers), _LONGEST_RETRY)
    # A passing redirect may soon lead elsewhere, however long its target lasts.
    lives = (_fresh_for(hop.headers) for hop in hops if hop.status not in (301, 308))
    return min([*lives, _LONGEST_FRESH])


def _fresh_for(headers: Mapping[str, str]) -> float:
    parts = [each.partition("=") for each in parse_http_list(headers.get("cache-control", ""))]
    directives = {name.lower(): value.strip('"') for name, _, value in reversed(parts)}
    if "no-store" in directives or directives.get("no-cache") == "":
        return 0
    if "max-age" in directives:
        lifetime = _seconds(directives["max-age"])
    else:
        lifetime = _until(headers.get("expires", ""), headers)
    return max(lifetime - _seconds(headers.get("age", "")), 0)


def _seconds(value: str) -> float:
    return int(value.strip()[:18]) if value.strip().isdecimal() else 0


def _until(date: str, headers: Mapping[str, str]) -> float:
    """By the server's own clock. What is no date lies in the past."""
    return max((_moment(date) or 0) - (_moment(headers.get("date", "")) or time.time()), 0)


def _moment(date: str) -> float | None:
    with suppress(ValueError, OverflowError):
        if parts := parsedate_tz(date):
            return mktime_tz(parts)
    return None

"""How long a feed's server asks to be left alone (RFC 9111, and Retry-After of RFC 9110)."""

from __future__ import annotations

from urllib.request import parse_http_list

from twinsift.io.web.response import Response

# Many servers give all their files a lifetime of weeks, in which entries would come and go unseen.
_LONGEST_FRESH = 3600
_LONGEST_RETRY = 86400


def rest_asked(hops: list[Response]) -> float:
    """In seconds, given the answer at each address that a poll was led through."""
    if hops[-1].failure and hops[-1].status != 304:
        return min(hops[-1].seconds_until("retry-after") or 0, _LONGEST_RETRY)
    # A passing redirect may soon lead elsewhere, however long its target lasts.
    lives = (_fresh_for(hop) for hop in hops if hop.status not in (301, 308))
    return min([*lives, _LONGEST_FRESH])


def _fresh_for(response: Response) -> float:
    headers = response.headers
    parts = [each.partition("=") for each in parse_http_list(headers.get("cache-control", ""))]
    directives = {name.lower(): value.strip('"') for name, _, value in reversed(parts)}
    if "no-store" in directives or directives.get("no-cache") == "":
        return 0
    if "max-age" in directives:
        lifetime = _seconds(directives["max-age"])
    else:
        lifetime = response.seconds_until("expires") or 0  # What is no date lies in the past.
    return max(lifetime - _seconds(headers.get("age", "")), 0)


def _seconds(value: str) -> float:
    return int(value.strip()[:18]) if value.strip().isdecimal() else 0

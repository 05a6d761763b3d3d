"""One spelling for each web address, and the site that it belongs to."""

from __future__ import annotations

from functools import lru_cache
from urllib.parse import urljoin, urlsplit

import httpx2


@lru_cache(2**12)  # Every page of a site has the same menu.
def absolute(text: str, base: str = "") -> str | None:
    """The address as it is requested, without anchor or password. None unless it is http(s)."""
    try:
        url = httpx2.URL(urljoin(base, text.strip()).partition("#")[0])
        if url.scheme not in ("http", "https") or not url.host or not 0 < (url.port or 80) < 2**16:
            return None
        # Parsing again drops a default port that a scheme in capitals had kept.
        return str(httpx2.URL(f"{url.scheme}://{url.netloc.decode()}{url.raw_path.decode()}"))
    except (httpx2.InvalidURL, ValueError):
        return None


def site_of(url: str) -> str:
    """The host and port of an `absolute` address. Its scheme and `www.` make no other site."""
    return urlsplit(url).netloc.removeprefix("www.")

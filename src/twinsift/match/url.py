"""The `url` rule: the canonical URLs are equal."""

from __future__ import annotations

import numpy as np
import polars as pl

from twinsift.arrays import Flags, Ints
from twinsift.items import Items
from twinsift.kernels.elements import Elements
from twinsift.match.sets import SetRule
from twinsift.settings import Settings
from twinsift.work import Work

_URLS_A_JOB = 20_000
_PARTS = (
    r"^(?:(?P<scheme>[A-Za-z][A-Za-z0-9+.-]*://|//))?(?P<host>[^/?#\s]*)"
    r"(?P<path>/[^?#]*)?(?:\?(?P<query>[^#]*))?(?P<anchor>#.*)?$"
)
_TRACKING = (
    r"(?i)^(?:utm_[^=]*|fbclid|gclid|gclsrc|dclid|gbraid|wbraid|msclkid|yclid|twclid|ttclid|igshid"
    r"|mc_cid|mc_eid|_ga|_gl|_hsenc|_hsmi|mkt_tok)(?:=|$)"
)
_UNRESERVED = {f"%{byte:02X}": chr(byte) for byte in range(128) if chr(byte).isalnum()}
_UNRESERVED |= {"%2D": "-", "%2E": ".", "%5F": "_", "%7E": "~", "%20": " "}


def canonical(urls: pl.Series) -> pl.Series:
    """One spelling for each address. What is no address, such as `n/a`, becomes null."""
    scheme, host, path, query, anchor = (
        pl.col(part).fill_null("") for part in ("scheme", "host", "path", "query", "anchor")
    )
    parameter = pl.element()
    parameters = parameter.filter((parameter != "") & ~parameter.str.contains(_TRACKING))
    name = pl.concat_str(
        scheme.str.to_lowercase().str.replace(r"^(?:https?:)?//", ""),
        host.str.to_lowercase().str.replace(r"^www\.", "").str.replace(r"\.?(?::80|:443)?$", ""),
        path.str.strip_chars_end("/"),
        pl.lit("?"),
        query.str.split("&").list.eval(parameters).list.join("&"),
        # An anchor that is a route or a query picks the page in a single-page site.
        pl.when(anchor.str.contains("[/!=]") & ~anchor.str.starts_with("#:~:"))
        .then(anchor)
        .otherwise(pl.lit("")),
    )
    named = host.str.contains(r"\w\.\w") | ((host != "") & (scheme != ""))
    rooted = (host == "") & (path.str.len_bytes() > 1)
    plain = urls.str.strip_chars().str.replace_many(_UNRESERVED, ascii_case_insensitive=True)
    parts = plain.str.extract_groups(_PARTS).struct.unnest()
    return parts.select(pl.when(named | rooted).then(name)).to_series()


class Url(SetRule):
    """Each item is a set of one element."""

    def __init__(self, items: Items, settings: Settings, work: Work) -> None:
        assert items.url is not None
        starts = range(0, max(len(items), 1), _URLS_A_JOB)
        parts = work.map(canonical, [items.url.slice(start, _URLS_A_JOB) for start in starts])
        super().__init__([pl.concat(parts, rechunk=True)], work)

    def batches(self, items: Ints) -> list[slice]:
        return [slice(0, len(items))] if len(items) else []

    def elements(self, items: Ints) -> Elements:
        urls = self.columns[0].gather(items)
        everything = Elements(np.arange(len(items) + 1), urls.hash().to_numpy())
        return everything.only(urls.is_not_null().to_numpy())

    def notes(self) -> dict[str, Flags]:
        return {"no URL": ~self.readable}

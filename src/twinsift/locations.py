"""Where an input is: on this machine, or at an address."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from twinsift.errors import InputError

_SCHEMES = ("http://", "https://")


@dataclass(frozen=True)
class URL:
    """The address of a feed, a sitemap or a page. In a list, a plain string would be a text."""

    address: str

    def __post_init__(self) -> None:
        if not isinstance(self.address, str) or not self.address.lower().startswith(_SCHEMES):
            raise InputError(f"{self.address!r} is no web address. Start it with https://.")

    def __str__(self) -> str:
        return self.address


Location: TypeAlias = Path | URL


def location(text: str | os.PathLike[str] | URL) -> Location:
    """What a command line means by this. `Path` alone would fold the slashes of an address."""
    if isinstance(text, str) and text.lower().startswith(_SCHEMES):
        return URL(text)
    return text if isinstance(text, URL) else Path(text)

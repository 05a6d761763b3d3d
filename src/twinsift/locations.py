"""Where an input is: on this machine, or at an address."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TypeAlias

from twinsift.errors import InputError

_SCHEMES = ("http://", "https://")
_S3 = re.compile(r"[sS]3://?(?P<bucket>\w[\w.-]*)(?P<key>(/[^\x00-\x1f\ud800-\udfff]*)?)", re.ASCII)


@dataclass(frozen=True)
class URL:
    """The address of a feed, a sitemap or a page. In a list, a plain string would be a text."""

    address: str

    def __post_init__(self) -> None:
        if not isinstance(self.address, str) or not self.address.lower().startswith(_SCHEMES):
            raise InputError(f"{self.address!r} is no web address. Start it with https://.")

    def __str__(self) -> str:
        return self.address


@dataclass(frozen=True)
class S3:
    """An object, a prefix or a glob in S3. In a list, a plain string would be a text."""

    address: str

    def __post_init__(self) -> None:
        found = _S3.fullmatch(self.address) if isinstance(self.address, str) else None
        parts = [part for part in found["key"].split("/") if part] if found else []
        if not found or {".", ".."} & {*parts}:
            raise InputError(f"{self.address!r} is no address in S3. Write s3://BUCKET/KEY.")
        object.__setattr__(self, "address", "/".join([f"s3://{found['bucket']}", *parts]))

    def __str__(self) -> str:
        return self.address

    def __truediv__(self, name: str) -> S3:
        return S3(f"{self}/{name}")

    def at(self, key: str) -> S3:
        """Another key in the same bucket."""
        return S3(f"s3://{self.bucket}/{key}")

    @property
    def bucket(self) -> str:
        return self.address.split("/")[2]

    @property
    def parts(self) -> list[str]:
        return self.address.split("/")[3:]

    @property
    def key(self) -> str:
        return "/".join(self.parts)

    @property
    def parent(self) -> S3:
        return self.at("/".join(self.parts[:-1]))

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.key).suffix


Place: TypeAlias = Path | S3
"""What can be written as well as read."""
Location: TypeAlias = Place | URL


def location(text: str | os.PathLike[str] | URL | S3) -> Location:
    """What a command line means by this. `Path` alone would fold the slashes of an address."""
    if isinstance(text, str) and text.lower().startswith(_SCHEMES):
        return URL(text)
    if isinstance(text, URL | S3):
        return text
    return S3(os.fspath(text)) if os.fspath(text)[:4].lower() == "s3:/" else Path(text)


def destination(text: str | os.PathLike[str] | S3) -> Place:
    """The same, for something to write."""
    place = location(text) if text and isinstance(text, str | os.PathLike | S3) else None
    if not isinstance(place, Path | S3):
        raise InputError(f"{text!r} is neither a path nor an s3:// address. Give one of those.")
    return place

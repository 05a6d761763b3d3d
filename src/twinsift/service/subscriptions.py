"""A reader's feeds, from a list of addresses or an OPML file."""

from __future__ import annotations

import re
from pathlib import Path
from xml.etree import ElementTree

from twinsift.errors import InputError
from twinsift.io.table import quoted
from twinsift.io.web.addresses import absolute
from twinsift.io.web.xml import from_root

_BARE_AMPERSAND = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)")


def read_subscriptions(path: Path) -> list[str]:
    """Each address once."""
    try:
        data = path.read_bytes()
        if document := from_root(data, ("opml",), None):
            # Many readers export titles and addresses without escaping them.
            listed = _outlined(ElementTree.fromstring(_BARE_AMPERSAND.sub(b"&amp;", document)))
        else:
            lines = map(str.strip, data.decode("utf-8-sig").splitlines())
            listed = [line for line in lines if line and not line.startswith("#")]
    except OSError as fault:
        raise InputError(f"Cannot read {path}: {fault.strerror}. Check --feeds.") from None
    except (ElementTree.ParseError, UnicodeDecodeError, RecursionError) as fault:
        raise InputError(f"Cannot read {path}: {fault}. Mend it, or export it again.") from None
    if not listed:
        raise InputError(f"{path} lists no feeds. Give an address on each line, or OPML.")
    return [*dict.fromkeys(_address(path, each) for each in listed)]


def _outlined(element: ElementTree.Element) -> list[str]:
    """Folders nest, and a comment takes all that is under it."""
    attributes = {name.lower(): value.strip() for name, value in element.items()}
    if attributes.get("iscomment") == "true":
        return []
    own = filter(None, [attributes.get("xmlurl")])
    return [*own, *(url for child in element for url in _outlined(child))]


def _address(path: Path, given: str) -> str:
    if url := absolute(re.sub(r"(?i)^feed:(?=http)", "", given).replace("feed://", "http://", 1)):
        return url
    raise InputError(f"{path} lists {quoted([given])}, which is no web address. Mend or remove it.")

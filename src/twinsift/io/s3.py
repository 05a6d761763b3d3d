"""Requests to S3, with each fault as one line."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from twinsift.errors import Outage, SettingError, import_extra
from twinsift.io.paths import Stamp
from twinsift.locations import S3

if TYPE_CHECKING:
    from obstore import GetResult, ObjectMeta
    from obstore.store import S3Store

MOST_COPIED = 5 * 10**9
MOST_PARTS, _SMALLEST_PART = 10_000, 5 * 2**20  # What S3 allows in one upload.
_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
_IN_PLACE_OF_KEYS = (
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_METADATA_ENDPOINT",
)
_RETRIES: Any = {"max_retries": 5, "retry_timeout": timedelta(minutes=1)}
# The default limits a whole request to 30 seconds, which a large object may need.
_TIMEOUTS: Any = {"timeout": timedelta(hours=1), "read_timeout": timedelta(minutes=1)}
_BAD_KEYS = f"the keys are not accepted. Check {' and '.join(_KEYS)}"
_REASONS = {
    "NoSuchBucket": "there is no such bucket. Make it first",
    "InvalidAccessKeyId": _BAD_KEYS,
    "SignatureDoesNotMatch": _BAD_KEYS,
    "ExpiredToken": "the keys have expired. Renew AWS_SESSION_TOKEN",
    "403 Forbidden": "access is denied. Check what these keys may do",
    "incorrectly configured region": "the bucket is in another region. Set AWS_REGION",
    "error sending request": "the server does not answer. Check AWS_ENDPOINT_URL and the network",
}


def check_bucket(address: S3) -> None:
    """Find out before the work that a write cannot succeed. Keys may allow nothing but writing."""
    with _request("write", address, passing="AccessDenied|NoSuchKey") as client:
        client.get(address.key)  # Its content is never read.


def exists(address: S3) -> bool:
    return stamp(address) is not None


def stamp(address: S3) -> Stamp | None:
    """None if there is no such object."""
    with _request("read", address, passing="404 Not Found") as client:
        return _stamp(client.head(address.key))
    return None


class Reader(io.RawIOBase):
    """An object as a file, of which only what is read is fetched."""

    def __init__(self, address: S3, size: int) -> None:
        self._address, self._size, self._at = address, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        if (length := min(len(buffer), self._size - self._at)) <= 0:
            return 0
        with _request("read", self._address) as client:
            buffer[:length] = bytes(
                client.get_range(self._address.key, start=self._at, length=length)
            )
        self._at += length
        return length


@contextmanager
def _opened(address: S3) -> Iterator[GetResult | None]:
    found = None
    with _request("read", address, passing="NoSuchKey") as client:
        found = client.get(address.key)
    with _request("read", address):
        yield found


def read(address: S3) -> tuple[bytes, str] | None:
    """An object's content and version. None if there is no such object."""
    with _opened(address) as found:
        if found is None:
            return None
        version = found.meta["e_tag"] or ""
        return bytes(found.bytes()), version


def download(address: S3, path: Path) -> bool:
    """Whether there was such an object."""
    with _opened(address) as found:
        if found is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                file.writelines(found.stream())
        return found is not None


def write(address: S3, content: bytes | Path) -> None:
    """S3 shows an object whole or not at all."""
    with _request("write", address) as client:
        size = len(content) if isinstance(content, bytes) else content.stat().st_size
        client.put(address.key, content, chunk_size=max(_SMALLEST_PART, size // MOST_PARTS + 1))


def copy(address: S3, to: S3, size: int) -> None:
    """Within one bucket. S3 itself copies only up to a size."""
    if size <= MOST_COPIED:
        with _request("write", to) as client:
            client.copy(address.key, to.key)
        return
    with TemporaryDirectory(prefix="twinsift-s3-") as folder:
        download(address, Path(folder, "copy"))
        write(to, Path(folder, "copy"))


def swap(address: S3, content: bytes, version: str | None) -> bool:
    """Write only if the object still has this version, or for None, is still missing."""
    lost = "412 Precondition Failed|409 Conflict|NoSuchKey"
    with _request("write", address, passing=lost) as client:
        client.put(address.key, content, mode="create" if version is None else {"e_tag": version})
        return True
    return False


def listing(folder: S3, after: S3 | None = None) -> dict[S3, Stamp]:
    """Every object under a prefix, at any depth."""
    with _request("read", folder) as client:
        found = client.list(folder.key, offset=after.key if after else None).collect()
    return {folder.at(entry["path"]): _stamp(entry) for entry in found}


def _stamp(entry: ObjectMeta) -> Stamp:
    return Stamp(entry["size"], entry["e_tag"] or str(entry["last_modified"]))


def delete(addresses: Sequence[S3]) -> None:
    """Objects of one bucket."""
    if addresses:
        with _request("delete", addresses[0]) as client:
            client.delete([address.key for address in addresses])


@contextmanager
def _request(verb: str, address: S3, passing: str | None = None) -> Iterator[S3Store]:
    """A fault whose text matches `passing` only ends the block."""
    faults = import_extra("obstore", "s3", "An s3:// path").exceptions
    given = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
    unsigned = given.get("AWS_SKIP_SIGNATURE", "").lower() in ("true", "1")
    # With no keys the client would ask for an EC2 instance's, and wait long where there is none.
    if not (all(map(given.get, _KEYS)) or any(map(given.get, _IN_PLACE_OF_KEYS)) or unsigned):
        raise SettingError(f"There are no keys for {address}. Set {' and '.join(_KEYS)}.")
    try:
        yield _client(address.bucket, os.getpid(), tuple(given.items()))
    except (faults.BaseError, OSError, ValueError) as fault:
        if not (passing and re.search(passing, str(fault))):
            raise Outage(f"Cannot {verb} {address}: {_reason(fault)}.") from None


def _reason(fault: Exception) -> str:
    text = str(fault).partition("\n\nDebug source")[0]
    said = re.search("<Message>(.*?)</Message>", text)
    known = (reason for sign, reason in _REASONS.items() if sign.lower() in text.lower())
    return next(known, " ".join((said[1] if said else text).split())[:300].rstrip("."))


@lru_cache(maxsize=16)
def _client(bucket: str, process: int, variables: tuple[tuple[str, str], ...]) -> S3Store:
    """The client reads the variables itself. Its connections must not cross a fork."""
    from obstore.store import S3Store

    endpoints = [(name, value) for name, value in variables if name.startswith("AWS_ENDPOINT")]
    for name, value in endpoints:
        if not re.match(r"https?://[^\s/]+(/\S*)?$", value):
            raise SettingError(f"{name} must be an address such as https://s3.example.com.")
    plain = any(value.startswith("http://") for _, value in endpoints)
    return S3Store(bucket, client_options=_TIMEOUTS | {"allow_http": plain}, retry_config=_RETRIES)

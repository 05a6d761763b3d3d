"""The format that a file's name stands for, and the bytes and text behind it."""

from __future__ import annotations

import codecs
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, cast

from twinsift.errors import InputError

STANDARD_STREAM = Path("-")
TEXT_FORMATS = ("csv", "tsv", "jsonl", "json", "txt")
FORMATS = (*TEXT_FORMATS, "parquet", "xlsx")
_ALIASES = {"ndjson": "jsonl", "tab": "tsv", "pq": "parquet"}
_WEB_FORMATS = {
    **dict.fromkeys(("html", "htm", "xhtml"), "html"),
    **dict.fromkeys(("rss", "atom", "rdf", "xml"), "feed"),
    "warc": "warc",
}
_COMPRESSIONS = (".gz", ".zst")
# These spell other scripts in ASCII bytes, so valid UTF-8 can pass for them.
_ASCII_LOOKALIKES = (
    "utf-7",
    "hz",
    "iso2022_kr",
    "iso2022_jp_2",
    "iso2022_jp_2004",
    "iso2022_jp_ext",
)
MOST_UNPACKED = 2**30
MOST_RATIO = 100
_BLOCK, _TELLING_BLOCKS = 2**20, 4
_ASCII = bytes(range(128))


def format_of(path: Path) -> str | None:
    """One of FORMATS, or None if the extension names none."""
    if path == STANDARD_STREAM:
        return "jsonl"
    packed = path.suffix.lower() in _COMPRESSIONS
    suffix = _ALIASES.get(_extension(path), _extension(path))
    return suffix if suffix in (TEXT_FORMATS if packed else FORMATS) else None


def web_format_of(path: Path) -> str | None:
    """Which of "html", "feed" and "warc" the extension names. These are only read."""
    return _WEB_FORMATS.get(_extension(path))


def _extension(path: Path) -> str:
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSIONS else path).suffix.lower()[1:]


def known_format(path: Path, also: Sequence[str] = ()) -> str:
    """One of FORMATS, or an error that lists them and the text formats in `also`."""
    if found := format_of(path):
        return found
    raise InputError(
        f"{path} has no known format. Use .parquet or .xlsx, or one of "
        f"{' '.join(f'.{name}' for name in (*TEXT_FORMATS, *also))}, which may end in .gz or "
        ".zst."
    )


def name_of(path: Path) -> str:
    """What messages call an input."""
    return "standard input" if path == STANDARD_STREAM else str(path)


def _zstd() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


def through_compression(
    path: Path, stream: IO[bytes], mode: str
) -> AbstractContextManager[IO[bytes]]:
    """The stream, packing or unpacking as the path's extension says."""
    if path.suffix.lower() == ".gz":
        # With no name and no time in the header, equal data gives equal bytes.
        return cast(IO[bytes], gzip.GzipFile("", mode, 6, stream, mtime=0))
    if path.suffix.lower() == ".zst":
        return cast(IO[bytes], _zstd().ZstdFile(stream, mode))
    return nullcontext(stream)


def damage() -> tuple[type[Exception], ...]:
    """What reading through a compression may raise."""
    return OSError, EOFError, zlib.error, _zstd().ZstdError


def check_unpacked(path: Path, size: int, packed: int) -> None:
    """Refuse a small file that unpacks to a huge one, before it fills the memory."""
    if size > max(MOST_UNPACKED, MOST_RATIO * packed):
        raise InputError(
            f"{path} unpacks to over {MOST_UNPACKED / 2**30:g} GiB and over {MOST_RATIO} times its "
            "size, which is the limit. Pass the data as an uncompressed file."
        )


def read_bytes(path: Path) -> bytes:
    """A file's content, unpacked."""
    if path.suffix.lower() in _COMPRESSIONS:
        unpacked = io.BytesIO()
        unpacked.writelines(blocks_of(path))
        return unpacked.getvalue()
    try:
        return sys.stdin.buffer.read() if path == STANDARD_STREAM else path.read_bytes()
    except OSError as fault:
        raise InputError(f"Cannot read {name_of(path)}: {fault.strerror}.") from None


def blocks_of(path: Path) -> Iterator[bytes]:
    """The same, a block at a time."""
    size, line, is_packed = 0, 1, path.suffix.lower() in _COMPRESSIONS
    try:
        with path.open("rb") as file, through_compression(path, file, "rb") as stream:
            packed = os.fstat(file.fileno()).st_size
            while block := stream.read(_BLOCK):
                if is_packed:
                    size, line = size + len(block), line + block.count(b"\n")
                    check_unpacked(path, size, packed)
                yield block
    except damage() as fault:
        if reason := getattr(fault, "strerror", None):
            raise InputError(f"Cannot read {path}: {reason}.") from None
        raise InputError(
            f"{path} is cut short or damaged at line {line} or later ({fault}). Get a whole copy."
        ) from None


def read_utf8(path: Path, remarks: list[str] | None = None) -> bytes:
    """A text file's content in UTF-8 with no byte-order mark, however it was saved.

    A code page is only ever a guess, so `remarks` gets a sentence that names it.
    """
    data = read_bytes(path)
    blocks = (data[at : at + _BLOCK] for at in range(0, len(data), _BLOCK))
    start, text = 0, io.BytesIO()
    for block in _in_utf8(path, blocks, remarks):
        # UTF-8 is passed on uncopied.
        if not text.tell() and data.startswith(block, start):
            start += len(block)
        else:
            text.writelines([block] if text.tell() else [data[:start], block])
    return text.getvalue() or data[:start]


def utf8_blocks(path: Path, remarks: list[str] | None = None) -> Iterator[bytes]:
    """The same, a block at a time."""
    return _in_utf8(path, blocks_of(path), remarks)


def _in_utf8(path: Path, blocks: Iterator[bytes], remarks: list[str] | None) -> Iterator[bytes]:
    """The encoding is told from where plain ASCII ends, as chardet weighs only what comes first."""
    for block in blocks:
        if not block.isascii() or b"\0" in block:
            break
        yield block
    else:
        return
    sample = [block, *islice(blocks, _TELLING_BLOCKS - 1)]
    plain = 0 if b"\0" in block else len(block) - len(block.lstrip(_ASCII))
    encoding = _encoding_of(b"".join(sample)[block.rfind(b"\n", 0, plain) + 1 :])
    if remarks is not None and not encoding.startswith("utf"):
        remarks[:] = [
            f"{name_of(path)} is not valid UTF-8, and was read as {encoding}. If its letters look "
            "wrong, save it as UTF-8."
        ]
    decode = codecs.getincrementaldecoder(encoding)().decode
    try:
        for block in chain(sample, blocks):
            text = decode(block)
            yield block if encoding == "utf-8" else text.encode()
        yield decode(b"", True).encode()
    except UnicodeError:
        raise _not_text(path) from None


def _encoding_of(data: bytes) -> str:
    import chardet

    found = chardet.detect(
        data, max_bytes=len(data) or 1, exclude_encodings=_ASCII_LOOKALIKES, no_match_encoding=None
    )
    encoding = codecs.lookup(found["encoding"] or "utf-8-sig").name
    return "utf-8" if encoding == "ascii" else encoding


def _not_text(path: Path) -> InputError:
    return InputError(
        f"{name_of(path)} is not text in any one encoding. Save it as UTF-8, or leave it out."
    )

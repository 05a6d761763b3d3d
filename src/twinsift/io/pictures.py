"""Pictures as cells of a column, and a cell as pixels."""

from __future__ import annotations

import base64
import io
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote_to_bytes

import polars as pl

from twinsift.io.cells import is_missing, text_of
from twinsift.io.table import Found
from twinsift.io.web.downloads import Remote, downloaded

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_PIXELS = 80_000_000
NO_PICTURE = "no image"
_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".gif", ".avif")
# These are not decoded, but in a folder they are items with a note, so that none goes unseen.
_SUFFIXES_NOT_READ = (".bmp", ".tif", ".tiff", ".heic", ".heif", ".jxl", ".ico", ".svg")
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "AVIF")
_URL = re.compile(r"(?i)(?:[a-z][a-z0-9+.-]+:)?//")
_FIELDS: dict[str, Any] = {
    "path": pl.String,
    "bytes": pl.Binary,
    "url": pl.String,
    "private": pl.Boolean,
}
_ORIENTATION = 0x0112
_UPRIGHT = {2: 0, 3: 3, 4: 1, 5: 5, 6: 4, 7: 6, 8: 2}  # From EXIF's numbers to Pillow's.

Cell = str | Remote | bytes | None
"""An absolute path, an address, or a file's content."""


class Unreadable(Exception):
    """A picture cannot be compared. The message is its item's note."""


def is_picture(path: Path) -> bool:
    """Whether the extension is that of a picture."""
    return path.suffix.lower() in _SUFFIXES + _SUFFIXES_NOT_READ


def as_pictures(column: pl.Series, folder: Path | None, found: Found | None = None) -> pl.Series:
    """A struct for each cell. A path is looked for in the folder, then the working one.

    With `found`, the cells are from pages or feeds, and none is taken for a path.
    """
    if column.dtype == pl.Binary:  # Content is large, and is not copied.
        nothing = pl.DataFrame(schema=_FIELDS).clear(len(column))
        return nothing.with_columns(bytes=column).to_struct()
    cells = [_cell(value, folder, found) for value in column.to_list()]
    fields = {
        "path": [cell if isinstance(cell, str) else None for cell in cells],
        "bytes": [cell if isinstance(cell, bytes) else None for cell in cells],
        "url": [cell.url if isinstance(cell, Remote) else None for cell in cells],
        "private": [cell.private if isinstance(cell, Remote) else None for cell in cells],
    }
    return pl.DataFrame(fields, _FIELDS).to_struct()


def named_pictures(names: pl.Series, content: pl.Series) -> pl.Series:
    """Cells that go by a name of the caller's. Once one is decoded, its name alone will do."""
    nothing = pl.DataFrame(schema=_FIELDS).clear(len(names))
    return nothing.with_columns(path=names, bytes=content).to_struct()


def identities(pictures: pl.Series) -> pl.Series:
    """A hash that is equal for equal cells."""
    content = pl.when(pl.col("path").is_null()).then("bytes").alias("bytes")
    return pictures.struct.unnest().with_columns(content).hash_rows()


def cells_of(pictures: pl.Series) -> list[Cell]:
    """The cells of a column that `as_pictures` made."""
    rows = pictures.struct.unnest().iter_rows()
    return [Remote(url, private) if url else data or path for path, data, url, private in rows]


def remotes_of(pictures: pl.Series) -> list[Remote]:
    """The distinct cells that are addresses."""
    addresses = pictures.struct.unnest().select("url", "private").drop_nulls("url")
    return [Remote(*row) for row in addresses.unique(maintain_order=True).iter_rows()]


def _cell(value: Any, folder: Path | None, found: Found | None = None) -> Cell:
    if isinstance(value, Mapping):
        return _cell(value.get("bytes"), folder, found) or _cell(value.get("path"), folder, found)
    if is_missing(value):
        return None
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value) or None
    if hasattr(value, "getexif"):
        return _saved(value)
    text = os.fsdecode(value) if isinstance(value, str | os.PathLike) else text_of(value) or ""
    text = text.strip()
    if text[:5].lower() == "data:":
        head, _, body = text.partition(",")
        with suppress(ValueError):
            data = unquote_to_bytes(body)
            return base64.b64decode(data + b"==", b"-_") if "base64" in head.lower() else data
        return b"?"
    if not text:
        return None
    if found or _URL.match(text):
        return Remote(text_of(text) or "", found.private if found else None)
    # Path's own methods raise on a long text or an unknown user.
    path = Path(os.path.expanduser(text))  # noqa: PTH111
    if folder and os.path.isfile(folder / path):  # noqa: PTH113
        path = folder / path
    name = str(path.absolute())
    if text_of(name) != name:  # A column cannot hold a name that is not Unicode.
        with suppress(OSError, ValueError):
            return path.read_bytes()
    return text_of(name)


def _saved(image: Image) -> Cell:
    """A Pillow image as a file. One that is not loaded yet still is its file."""
    name = getattr(image, "filename", None)
    if name and getattr(image, "tile", None) and getattr(image, "format", None) in _FORMATS:
        return _cell(name, None)
    stream = io.BytesIO()
    with suppress(OSError, ValueError):
        plain = image.mode in ("1", "L", "LA", "I;16", "P", "RGB", "RGBA")
        (image if plain else image.convert("RGBA")).save(
            stream, "PNG", compress_level=0, exif=image.getexif()
        )
    return stream.getvalue() or b"?"


def decode(cell: Cell, mode: str, side: int) -> tuple[Image, int]:
    """The picture, upright and on white, and how many pixels it has in full.

    It is shrunk where that is cheap, but to no less than `side` each way.
    """
    from PIL import Image

    if cell is None:
        raise Unreadable(NO_PICTURE)
    if isinstance(cell, Remote):
        copy = downloaded(cell)
        if copy.failure:
            raise Unreadable(f"image not fetched ({copy.failure})")
        cell = str(copy.path)
    if isinstance(cell, str) and not os.path.isfile(cell):  # noqa: PTH113
        raise Unreadable("image file not found")
    too_large = Unreadable(f"image over {MOST_PIXELS // 10**6} megapixels")
    try:
        with io.BytesIO(cell) if isinstance(cell, bytes) else Path(cell).open("rb") as stream:
            image: Image.Image = Image.open(stream, formats=_FORMATS)
            pixels = image.width * image.height
            if pixels > MOST_PIXELS:
                raise too_large
            image.draft(mode, (side, side))
            image.load()
            turn = _turn(image)
        image = _opaque(image, mode)
        if (factor := min(image.size) // side) > 1:
            # By a power of 2, as JPEG does, so that every format gives the same pixels.
            image = image.reduce(1 << factor.bit_length() - 1)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise too_large from None
    except (Unreadable, MemoryError):
        raise
    except Exception:  # Pillow's decoders raise many types on a damaged file.
        raise Unreadable("unreadable image") from None
    return image if turn is None else image.transpose(Image.Transpose(turn)), pixels


def _turn(image: Image) -> int | None:
    """What sets the picture upright. Damaged metadata does not spoil good pixels."""
    with suppress(Exception):
        return _UPRIGHT.get(image.getexif().get(_ORIENTATION, 1))
    return None


def _opaque(image: Image, mode: str) -> Image:
    from PIL import Image

    if image.mode.startswith("I"):  # Converting would clip 16 bits to 8, and not scale them.
        image = image.convert("I").point(lambda value: value / 256).convert("L")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == mode else image.convert(mode)

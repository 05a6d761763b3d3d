"""Fuzz whatever parses input. Any fault but a `twinsift.Error` is a bug. It needs atheris:

NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(mktemp -d) python tests/fuzz.py TARGET -max_total_time=60
"""

import io
import sys
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import atheris
import polars as pl
from PIL import Image

with atheris.instrument_imports(include=["twinsift.io", "twinsift.settings"]):
    from twinsift.io import dates, load, pictures, ranks
    from twinsift.io.parts import read_parts
    from twinsift.io.table import CellError
    from twinsift.settings import Settings

import twinsift
from twinsift.encoders import image

FOLDER = tempfile.TemporaryDirectory()
# Bytes alone seldom get past a parser, so most of an input is made of pieces like these.
WORDS = (
    "the bank rate rose to not no never Alma Oru Inc Monday May twelve million CORRECTED "
    "4.25% -3 1,000 2024 $ . , ' n't http://a.example/b?c 東京 ไทย ﷺ İ ß ǅ ½ e\u0301 \u200d 👨‍🔬"
)
CSV = 'id,text\n|id\ttext\n|text\n|sep=|,|;|\t|"|""|\n|\r\n|\r| |a|1|é|```'
JSON = '{"text":|{"id":|,"id":|,"text":|,"a":|}\n|}|[|]|,|\n|"a"|1|1.5|1e999|null|true|{}|"\\ud800"'
DATES = "2024|1|01|13|31|99|0|-|/|.|:|T|Z|+| |Jan|Wed|EST|PM|e|9999999999|,|inf|%|$|(|)"
TOML = '=|\n|[|]|{|}|,|"|1|-1|0.5|1e999|nan|true|near|=0.7|6h|2GB|max:|2024-01-01|(|s3://|~|\\u0000'


def spelt(data, pieces):
    """Each byte stands for a piece, or for itself."""
    pieces = [piece.encode() for piece in pieces]
    return b"".join(pieces[b % len(pieces)] if b < 224 else bytes([b * 9 % 256]) for b in data)


def saved(name, content):
    (path := Path(FOLDER.name, name)).write_bytes(content)
    return path


def texts(data):
    """Edits of one text, so that pairs reach the conflict check."""
    words = [f"{word} " for word in WORDS.split()] + WORDS.split()
    text = spelt(data[8:], words).decode(errors="ignore")
    rows = [text, data.decode(errors="ignore"), data.decode("utf-16-le", errors="ignore")]
    for at, cut in zip(data[:4], data[4:8], strict=False):
        at = at * len(text) // 256
        rows.append(text[:at] + words[cut % len(words)] + text[at + cut % 9 :])
    for match in ("near=0.3", "letters=0.3", "contained=0.3"):
        assert twinsift.dedupe(rows, match=match, shingle_size=1).table.height == len(rows)


def table(suffixes, pieces, data):
    """A file gives the same texts whole and in parts."""
    path = saved(f"a.{suffixes[len(data) % len(suffixes)]}", spelt(data, pieces.split("|")))
    settings = Settings()
    source = load(path, settings)
    source.items(settings)
    if (whole := source.column("text")) is not None and whole.dtype == pl.String:
        parts = [part.get("text").to_list() for part in read_parts(path, settings, 16)]
        assert [text for part in parts for text in part] == whole.to_list()


def cells(read, data):
    parts = (spelt(part, DATES.split("|")) for part in data.split(b"\xff"))
    with suppress(CellError):
        read(pl.Series([part.decode(errors="ignore") for part in parts]))


def settings(data):
    names = list(Settings.__dataclass_fields__)
    key = names[sum(data[:1]) % len(names)].encode()
    value = spelt(data[2:], TOML.split("|"))
    value = b'"%s"' % value if sum(data[1:2]) % 2 else value
    Settings().update({"config": saved("a.toml", key + b"=" + value)})


def encoded(kind, mode):
    stream = io.BytesIO()
    Image.effect_mandelbrot((40, 24), (-2, -1, 1, 1), 50).convert(mode).save(stream, kind)
    return stream.getvalue()


PICTURES = [encoded(kind, "RGB") for kind in ("JPEG", "PNG", "WEBP", "GIF", "AVIF")]
PICTURES += [encoded("PNG", mode) for mode in ("1", "P", "LA", "I;16")] + [encoded("JPEG", "CMYK")]


def picture(data):
    """A whole picture with some bytes changed."""
    content = bytearray(PICTURES[sum(data[:1]) % len(PICTURES)])
    for at, value in zip(data[1::2], data[2::2], strict=False):
        content[at % len(content)] = value
    (cell,) = pictures.cells_of(pictures.as_pictures(pl.Series([bytes(content)]), None))
    with suppress(pictures.Unreadable):
        image.describe(cell, image.blank(1), 0)


TARGETS = {
    "texts": texts,
    "csv": partial(table, ("csv", "tsv", "txt"), CSV),
    "json": partial(table, ("jsonl",), JSON),
    "dates": partial(cells, dates.as_times),
    "ranks": partial(cells, ranks.as_ranks),
    "settings": settings,
    "pictures": picture,
}


@atheris.instrument_func
def run(target, data):
    with suppress(twinsift.Error):
        target(data)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(f"Name one of: {', '.join(TARGETS)}.")
    flags = [sys.argv[0], "-len_control=0", "-max_len=96", *sys.argv[2:]]
    atheris.Setup(flags, partial(run, TARGETS[sys.argv[1]]))
    atheris.Fuzz()

"""Paragraphs of Debian's documentation packages, in many languages, as one Parquet file.

Nothing in twinsift was chosen with these texts in view. Needs apt-get and dpkg.

Usage: python benchmarks/debian.py OUT.parquet
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl
from selectolax.lexbor import LexborHTMLParser

LANGUAGES = "cs de el en-us es fi fr hi hu it ja ko nl pl pt ru sv tr vi zh-cn"
PACKAGES = ["debian-handbook", "python3.11-doc", "postgresql-doc-15", "linux-doc-6.1"]
PACKAGES += [f"libreoffice-help-{language}" for language in LANGUAGES.split()]
SHORTEST = 30  # Bytes. Less is a label.


def paragraphs(package: str) -> Iterator[tuple[str, ...]]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["apt-get", "download", "-qq", package], cwd=folder, check=True)
        subprocess.run(["dpkg", "-x", *Path(folder).glob("*.deb"), folder], check=True)
        for path in sorted(filter(Path.is_file, Path(folder).rglob("*.html"))):
            page = LexborHTMLParser(path.read_text(errors="replace"))
            title = page.css_first("title")
            url = f"https://docs.example/{path.relative_to(folder).as_posix()}"
            for node in page.css("p, div.para"):
                if len((text := " ".join(node.text().split())).encode()) >= SHORTEST:
                    yield package, url, title.text().strip() if title else "", text


def build(out: Path) -> None:
    names = ["package", "url", "title", "text"]
    frames = (pl.DataFrame(list(paragraphs(each)), names, orient="row") for each in PACKAGES)
    pl.concat(frames).write_parquet(out)


if __name__ == "__main__":
    build(Path(sys.argv[1]))

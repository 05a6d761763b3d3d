"""`twinsift dedupe`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Any

from twinsift.cli.flags import add_settings, limit_threads
from twinsift.errors import SettingError
from twinsift.locations import location
from twinsift.settings import Settings

MAX_PAIRS = 500_000_000
_OUTPUTS = ("output", "table", "pairs", "leaked", "pages")
_EXAMPLES = """\
examples:
  twinsift dedupe news.csv -o kept.csv --table groups.csv
  twinsift dedupe feed.jsonl --match url --match near=0.7 --window 6h --keep longest -o kept.jsonl
  twinsift dedupe --crawl https://example.com/ --report audit.html --pages pages.csv
  twinsift dedupe train.parquet --against test.parquet --cross-only --leaked leaked.csv

A file's extension picks its format: .csv .tsv .jsonl .json .parquet .xlsx .txt, and .gz or .zst
on the text ones. "-" is JSON Lines on the standard streams. With no output named, the kept rows
go to standard output unless that is a terminal.
"""


def declare(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    parser.description = "Find copies and near copies, and keep one item of each group."
    parser.usage = "%(prog)s INPUT... [-o KEPT] [--table FILE] [--report FILE.html] [settings]"
    parser.epilog, parser.formatter_class = _EXAMPLES, argparse.RawDescriptionHelpFormatter
    parser.set_defaults(run=run)
    parser.add_argument(
        "inputs", nargs="*", type=location, metavar="INPUT", help="file, folder, glob or URL"
    )
    add = parser.add_argument_group("outputs").add_argument
    add("-o", "--output", type=Path, metavar="KEPT", help="the kept rows")
    add("--table", type=Path, metavar="FILE", help="every row's group, score and fate")
    add("--pairs", type=Path, metavar="FILE", help="every matching pair")
    add("--leaked", type=Path, metavar="FILE", help="the rows of --against that match the input")
    add("--pages", type=Path, metavar="FILE", help="every web page's status, fate and verdict")
    add("--report", type=Path, metavar="FILE.html", help="a page to explore the result in")
    add("--template", type=Path, metavar="FILE", help="your own Jinja layout for the report")
    add_settings(parser)


def run(flags: dict[str, Any]) -> None:
    """Check everything that can be checked quickly, then deduplicate and write."""
    inputs, report, template = (flags.pop(name) for name in ("inputs", "report", "template"))
    paths = {name: path for name in _OUTPUTS if (path := flags.pop(name)) is not None}
    if not paths and not report and not sys.stdout.isatty():
        paths["output"] = Path("-")
    flags["against"] = flags["against"] and [location(path) for path in flags["against"]]
    settings = Settings().update(flags)
    if not inputs and not settings.crawl:
        raise SettingError(
            "There is no input. Name a file, a folder or a URL, or pass --crawl URL."
        )
    if template and not report:
        raise SettingError("--template lays out the report. Pass --report FILE.html.")
    if "leaked" in paths and settings.against is None:
        raise SettingError("--leaked lists rows of a reference set. Pass --against INPUT.")
    limit_threads(settings)

    from twinsift.batch import read_and_run
    from twinsift.io import Outputs

    if template:
        from twinsift.report import Layout

        Layout(template)  # A fault in it is better found before the work.
    read = [*inputs, *(settings.against or ())]
    read += [Path(path) for path in (settings.decisions, template) if path]
    with Outputs(list(paths.values()), read, [report] if report else []) as outputs:
        result = read_and_run(inputs or None, settings)
        if "pairs" in paths:
            outputs.write(paths["pairs"], result.iter_pairs(MAX_PAIRS))
        if "output" in paths:
            outputs.write_rows(paths["output"], result.source, result.table["keep"].to_numpy())
        if "table" in paths:
            outputs.write(paths["table"], result.table)
        if "leaked" in paths and result.reference is not None:
            outputs.write_rows(paths["leaked"], result.reference, result.is_leaked)
        if "pages" in paths:
            outputs.write(paths["pages"], result.pages)
        if report:
            page = result.html(template)
            with outputs.open(report) as stream:
                stream.write(page.encode())
    print(result.summary(), file=sys.stderr)
    if "leaked" in paths:
        leaks = result.is_leaked
        print(f"Leaked: {leaks.sum():,} of the reference's {len(leaks):,}.", file=sys.stderr)
    if not paths and not report:
        print("Nothing was written. Pass -o FILE for the kept rows.", file=sys.stderr)

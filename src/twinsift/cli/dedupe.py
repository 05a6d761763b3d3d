"""`twinsift dedupe`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Any

from twinsift.cli.flags import add_settings, limit_threads
from twinsift.errors import SettingError
from twinsift.settings import Settings

MAX_PAIRS = 500_000_000
_OUTPUTS = ("output", "table", "pairs", "leaked")
_EXAMPLES = """\
examples:
  twinsift dedupe news.csv -o kept.csv --table groups.csv
  twinsift dedupe feed.jsonl --match url --match near=0.7 --window 6h --keep longest -o kept.jsonl
  twinsift dedupe train.parquet --against test.parquet --cross-only --leaked leaked.csv

A file's extension picks its format: .csv .tsv .jsonl .json .parquet .xlsx .txt, and .gz or .zst
on the text ones. "-" is JSON Lines on the standard streams. With no output named, the kept rows
go to standard output unless that is a terminal.
"""


def declare(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    parser.description = "Find copies and near copies, and keep one item of each group."
    parser.usage = "%(prog)s INPUT... [-o KEPT] [--table FILE] [--pairs FILE] [settings]"
    parser.epilog, parser.formatter_class = _EXAMPLES, argparse.RawDescriptionHelpFormatter
    parser.set_defaults(run=run)
    parser.add_argument(
        "inputs", nargs="+", type=Path, metavar="INPUT", help="file, folder or glob"
    )
    add = parser.add_argument_group("outputs").add_argument
    add("-o", "--output", type=Path, metavar="KEPT", help="the kept rows")
    add("--table", type=Path, metavar="FILE", help="every row's group, score and fate")
    add("--pairs", type=Path, metavar="FILE", help="every matching pair")
    add("--leaked", type=Path, metavar="FILE", help="the rows of --against that match the input")
    add_settings(parser)


def run(flags: dict[str, Any]) -> None:
    """Check everything that can be checked quickly, then deduplicate and write."""
    inputs = flags.pop("inputs")
    paths = {name: path for name in _OUTPUTS if (path := flags.pop(name)) is not None}
    if not paths and not sys.stdout.isatty():
        paths["output"] = Path("-")
    flags["against"] = flags["against"] and [Path(path) for path in flags["against"]]
    settings = Settings().update(flags)
    if "leaked" in paths and settings.against is None:
        raise SettingError("--leaked lists rows of a reference set. Pass --against INPUT.")
    limit_threads(settings)

    from twinsift.batch import read_and_run
    from twinsift.io import Outputs

    with Outputs(list(paths.values()), [*inputs, *(settings.against or ())]) as outputs:
        result = read_and_run(inputs, settings)
        if "pairs" in paths:
            outputs.write(paths["pairs"], result.iter_pairs(MAX_PAIRS))
        if "output" in paths:
            outputs.write_rows(paths["output"], result.source, result.table["keep"].to_numpy())
        if "table" in paths:
            outputs.write(paths["table"], result.table)
        if "leaked" in paths and result.reference is not None:
            outputs.write_rows(paths["leaked"], result.reference, result.is_leaked)
    print(result.summary(), file=sys.stderr)
    if "leaked" in paths:
        leaks = result.is_leaked
        print(f"Leaked: {leaks.sum():,} of the reference's {len(leaks):,}.", file=sys.stderr)
    if not paths:
        print("Nothing was written. Pass -o FILE for the kept rows.", file=sys.stderr)

"""`twinsift corpus`."""

from __future__ import annotations

import argparse
import sys
from typing import Any

from twinsift.cli.flags import add_settings, limit_threads
from twinsift.cli.job import add_inputs
from twinsift.settings import READING, reading_settings

_EXAMPLES = """\
examples:
  twinsift corpus add s3://news/corpus today.jsonl
  twinsift corpus export s3://news/corpus --from 2024-01-01 --to 2024-01-31 -o january.mm
  twinsift stories today.jsonl --corpus s3://news/corpus
"""


def declare(parser: argparse.ArgumentParser) -> None:
    """Add the commands and their flags."""
    parser.description = "Keep a dictionary, and a Matrix Market file of word counts for each day."
    parser.epilog, parser.formatter_class = _EXAMPLES, argparse.RawDescriptionHelpFormatter
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    adding = commands.add_parser("add", help="store the articles that are new")
    exporting = commands.add_parser("export", help="write a range of days as one matrix")
    for command, run in ((adding, add), (exporting, export)):
        command.add_argument("store", metavar="STORE", help="a folder, or s3://BUCKET/PREFIX")
        command.set_defaults(run=run)
    add_inputs(adding)
    add_settings(adding, READING)
    flag = exporting.add_argument
    flag("--from", dest="first", metavar="DAY", help="the first day, as 2024-01-31, in UTC")
    flag("--to", dest="last", metavar="DAY", help="the last day (with neither: all articles)")
    about = "the matrix; FILE.dictionary.txt and FILE.ids.csv go beside it"
    flag("-o", "--output", dest="path", required=True, metavar="FILE.mm", help=about)


def add(flags: dict[str, Any]) -> None:
    store, inputs = flags.pop("store"), flags.pop("inputs") or None
    limit_threads(reading_settings(flags))

    from twinsift.corpus import Corpus
    from twinsift.result.summary import counted

    added = Corpus(store).add(inputs, **flags)
    line = f"Added {counted(added.articles, 'article')} to {counted(added.days, 'day')}"
    lines = [f"{line}, with {counted(added.words, 'new word')}."]
    lines += [f"Stored already: {added.known:,}."] * bool(added.known)
    lines += [f"Undated, and so in no range of days: {added.undated:,}."] * bool(added.undated)
    print(*lines, sep="\n", file=sys.stderr)


def export(flags: dict[str, Any]) -> None:
    from twinsift.corpus import Corpus
    from twinsift.result.summary import counted

    done = Corpus(flags.pop("store")).export(**flags)
    size = f"{counted(done.articles, 'article')} by {counted(done.words, 'word')}"
    print(f"Wrote {size}: {done.matrix}, {done.dictionary}, {done.ids}.", file=sys.stderr)

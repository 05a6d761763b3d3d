"""`twinsift stories`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Any

from twinsift.cli.flags import add_settings, settings_but
from twinsift.cli.job import Job, add_inputs, add_outputs
from twinsift.errors import SettingError

_ATOM = (".atom", ".xml")
_EXAMPLES = """\
examples:
  twinsift stories news.csv --feed feed.atom --report stories.html
  twinsift stories headlines.parquet --model none --window 3d --table table.parquet

A file's extension picks its format. The feed may be any table, or Atom (.atom or .xml). With no
output named, the table goes to standard output as JSON Lines unless that is a terminal.
"""


def declare(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    parser.description = "Group news into stories, and choose the few reports of each to read."
    parser.usage = "%(prog)s INPUT... [--table FILE] [--feed FILE] [--report FILE.html] [settings]"
    parser.epilog, parser.formatter_class = _EXAMPLES, argparse.RawDescriptionHelpFormatter
    parser.set_defaults(run=run)
    add_inputs(parser)
    outputs = {
        "--table": "every row's story, group and fate",
        "--feed": "the stories by rank, with a few reports each",
        "--stories": "each story's headline, key words and sources",
        "-o --output": "the rows that are no duplicates",
    }
    add = add_outputs(parser, outputs).add_argument
    add("--per-story", default=5, metavar="N", help="reports of a story in the feed (default: 5)")
    parser.add_argument(
        "--memory", metavar="SIZE", help="refuse an input that plainly needs more, such as 2GB"
    )
    add_settings(parser, settings_but("against", "cross_only", "index", "memory", "scratch"))


def run(flags: dict[str, Any]) -> None:
    """Check everything that can be checked quickly, then find the stories and write."""
    asked = flags.pop("per_story")
    job = Job(flags, ("table", "feed", "stories", "output"))
    feed = job.paths.get("feed")
    is_atom = feed is not None and feed.suffix.lower() in _ATOM

    from twinsift.io.formats import format_of
    from twinsift.news import checked_count, read_and_run

    if feed and not is_atom and not format_of(Path(str(feed))):
        raise SettingError(
            f"--feed cannot write {feed}. Use .atom or .xml for a feed reader, or a table's "
            "extension, such as .csv, .jsonl or .parquet."
        )
    per_story = checked_count("per_story", asked)
    with job.outputs(untabled=["feed"] * is_atom) as outputs:
        news = read_and_run(job.inputs, job.settings)
        if feed and is_atom:
            outputs.write_bytes(feed, news.atom(per_story))
        elif feed:
            outputs.write(feed, news.feed(per_story))
        if "stories" in job.paths:
            outputs.write(job.paths["stories"], news.stories)
        job.write(outputs, news)
    print(news.summary(), file=sys.stderr)
    if not job.paths:
        print("Nothing was written. Pass --feed FILE or --table FILE.", file=sys.stderr)

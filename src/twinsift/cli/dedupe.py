"""`twinsift dedupe`."""

from __future__ import annotations

import argparse
import sys
from typing import Any

from twinsift.cli.flags import add_settings, settings_but
from twinsift.cli.job import Job, add_inputs, add_outputs
from twinsift.errors import SettingError

_EXAMPLES = """\
examples:
  twinsift dedupe news.csv -o kept.csv --table groups.csv
  twinsift dedupe feed.jsonl --match url --match near=0.7 --window 6h --keep longest -o kept.jsonl
  twinsift dedupe --crawl https://example.com/ --report audit.html --pages pages.csv
  twinsift dedupe train.parquet --against test.parquet --cross-only --leaked leaked.csv
  twinsift dedupe shards/ --memory 2GB -o kept/ --table table.parquet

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
    add_inputs(parser)
    outputs = {
        "-o --output": "the kept rows; a FOLDER/ gets a file for each input file",
        "--table": "every row's group, score and fate",
        "--pairs": "every matching pair",
        "--leaked": "the rows of --against that match the input",
        "--pages": "every web page's status, fate and verdict",
    }
    add_outputs(parser, outputs)
    add_settings(parser, settings_but("stories", "index"))


def run(flags: dict[str, Any]) -> None:
    """Check everything that can be checked quickly, then deduplicate and write."""
    job = Job(flags, ("output", "table", "pairs", "leaked", "pages"))
    paths = job.paths
    if "leaked" in paths and job.settings.against is None:
        raise SettingError("--leaked lists rows of a reference set. Pass --against INPUT.")

    from twinsift.batch import read_and_run

    with job.outputs() as outputs:
        result = read_and_run(job.inputs, job.settings, whole=bool({"report", "pages"} & {*paths}))
        job.write(outputs, result)
    print(result.summary(), file=sys.stderr)
    if "leaked" in paths:
        leaks = result.is_leaked
        print(f"Leaked: {leaks.sum():,} of the reference's {len(leaks):,}.", file=sys.stderr)
    if not paths:
        print("Nothing was written. Pass -o FILE for the kept rows.", file=sys.stderr)

"""`twinsift evaluate`."""

from __future__ import annotations

import argparse
import json
from typing import Any

from twinsift.locations import location

_EXAMPLES = """\
examples:
  twinsift evaluate table.csv --truth labelled_news.csv
  twinsift evaluate clusters.parquet --column cluster --label event --json
"""


def declare(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    parser.description = "Score a table's stories or groups against labels."
    parser.epilog, parser.formatter_class = _EXAMPLES, argparse.RawDescriptionHelpFormatter
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("table", type=location, metavar="TABLE", help="any table with a column of clusters")
    add("--truth", type=location, metavar="INPUT", help="the labels, if the table lacks them")
    add("--label", default="label", metavar="COLUMN", help="the column of labels (default: label)")
    add("--column", metavar="COLUMN", help="the column of clusters (default: story, or else group)")
    add("--id", default="id", metavar="COLUMN", help="the column of ids in --truth (default: id)")
    add("--json", action="store_true", help="print the scores as JSON")


def run(flags: dict[str, Any]) -> None:
    """Print the scores."""
    from twinsift.evaluation import evaluate

    as_json = flags.pop("json")
    found = evaluate(**flags)
    print(json.dumps(vars(found)) if as_json else found)

"""`twinsift calibrate`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Any

from twinsift.calibration.scope import PRECISION, RULE, SCORING, scoring_settings, wanted_precision
from twinsift.cli.flags import add_settings, limit_threads
from twinsift.locations import destination, location
from twinsift.settings import THRESHOLDS

_EXAMPLES = """\
examples:
  twinsift calibrate pairs.csv --precision 0.98 --plot curve.png
  twinsift calibrate pairs.csv --match near --shingle-size 2 --table curve.csv --mistakes wrong.csv

PAIRS has the columns text_a, text_b and label: 1, true or yes for duplicates, else 0, false or no.
A column's flag names both sides: --text question reads question_a and question_b. With no output
named, the curve goes to standard output as JSON Lines unless that is a terminal.
"""


def declare(parser: argparse.ArgumentParser) -> None:
    """Add the command's flags."""
    parser.description = "Choose a rule's threshold from pairs that are labelled duplicates or not."
    parser.usage = "%(prog)s PAIRS [--precision P] [--plot FILE] [--table FILE] [settings]"
    parser.epilog, parser.formatter_class = _EXAMPLES, argparse.RawDescriptionHelpFormatter
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("inputs", nargs="+", type=location, metavar="PAIRS", help="file, folder or glob")
    add(
        "--match",
        action="append",
        metavar="RULE",
        help=f"the rule to calibrate: {', '.join(THRESHOLDS)} (default: {RULE})",
    )
    add(
        "--precision",
        default=PRECISION,
        metavar="P",
        help="the share of matches that must be duplicates (default: %(default)s)",
    )
    add = parser.add_argument_group("outputs").add_argument
    add(
        "--plot", type=destination, metavar="FILE", help="the curve as a .png, .svg or .pdf picture"
    )
    add("--table", type=destination, metavar="FILE", help="precision and recall at each threshold")
    add(
        "--mistakes", type=destination, metavar="FILE", help="false matches and misses, worst first"
    )
    add_settings(parser, only=SCORING - {"match"})


def run(flags: dict[str, Any]) -> None:
    """Check everything that can be checked quickly, then calibrate and write."""
    inputs, plot = flags.pop("inputs"), flags.pop("plot")
    paths = {name: path for name in ("table", "mistakes") if (path := flags.pop(name)) is not None}
    if not paths and plot is None and not sys.stdout.isatty():
        paths["table"] = Path("-")
    precision = wanted_precision(flags.pop("precision"))
    settings = scoring_settings(flags)
    limit_threads(settings)

    from twinsift.calibration.picture import checked_format, write_plot
    from twinsift.calibration.pipeline import read_and_calibrate
    from twinsift.io import Outputs

    if plot is not None:
        checked_format(plot)
    with Outputs(list(paths.values()), inputs, [plot] if plot else []) as outputs:
        found = read_and_calibrate(inputs, settings, precision)
        if "table" in paths:
            outputs.write(paths["table"], found.curve)
        if "mistakes" in paths:
            outputs.write(paths["mistakes"], [found.false_matches, found.misses])
        if plot is not None:
            write_plot(outputs, plot, found)
    print(found.summary(), file=sys.stderr)

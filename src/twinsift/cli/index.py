"""`twinsift index`."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from twinsift.cli.flags import add_settings, limit_threads, settings_but
from twinsift.cli.job import add_inputs
from twinsift.errors import InputError
from twinsift.locations import destination
from twinsift.settings import Settings

if TYPE_CHECKING:
    from twinsift.live import Index

SETTINGS = settings_but(
    "against", "cross_only", "method", "height", "screen", "boilerplate", "scale"
)
_EXAMPLES = """\
examples:
  twinsift index add news.db today.jsonl --match url --match near --window 6h
  twinsift index query news.db drafts.csv --table answers.csv
  twinsift index export news.db --table table.csv -o kept.jsonl

The first add makes the index, which remembers its settings. With no output named, the table goes to
standard output as JSON Lines unless that is a terminal.
"""


def declare(parser: argparse.ArgumentParser) -> None:
    """Add the commands and their flags."""
    parser.description = "Keep a stream's items and their groups in one SQLite file."
    parser.epilog, parser.formatter_class = _EXAMPLES, argparse.RawDescriptionHelpFormatter
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(run: Callable[[dict[str, Any]], None]) -> argparse.ArgumentParser:
        found = commands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        found.add_argument("db", type=Path, metavar="DB", help="the index's file")
        found.set_defaults(run=run)
        return found

    adding, querying, removing, exporting = map(command, (add, query, remove, export))
    for each in (adding, querying, exporting):
        each.add_argument("--table", type=destination, metavar="FILE", help="each item's row")
    for each in (adding, querying):
        add_inputs(each)
        add_settings(each, SETTINGS)
    removing.add_argument("ids", nargs="+", metavar="ID")
    exporting.add_argument(
        "-o", "--output", type=destination, metavar="KEPT", help="the kept items"
    )
    about = "the cursor of the last event that you have (default: all that are kept)"
    command(events).add_argument("--after", type=int, metavar="CURSOR", help=about)


def _opened(flags: dict[str, Any], *, make: bool = False) -> Index:
    path = flags.pop("db")
    limit_threads(Settings().update(flags))
    if not make and not path.expanduser().exists():
        raise InputError(f"There is no index {path}. Make it with twinsift index add.")
    from twinsift.live import Index

    return Index(path, **flags)


def _table_path(flags: dict[str, Any], *, wanted: bool = True) -> list[Any]:
    path = flags.pop("table") or (Path("-") if wanted and not sys.stdout.isatty() else None)
    return [path] if path else []


def _take(flags: dict[str, Any], *, keep: bool) -> None:
    inputs, paths, db = flags.pop("inputs") or None, _table_path(flags), flags["db"]
    limit_threads(Settings().update({k: v for k, v in flags.items() if k != "db"}))
    from twinsift.io import Outputs
    from twinsift.live.clock import TOO_LATE
    from twinsift.result.summary import counted

    read = [*(inputs or ()), *[db] * db.exists()]
    with Outputs(paths, read) as outputs, _opened(flags, make=keep) as index:
        table = (index.add if keep else index.query)(inputs)
        for path in paths:
            outputs.write(path, table)
        held = f"The index holds {counted(len(index), 'item')}."
    kept = int(table["keep"].sum())
    if late := int(table["note"].eq_missing(TOO_LATE).sum()):
        held += f" Older than the window, and so not stored: {late:,}."
    found = f"{kept:,} kept, {counted(len(table) - kept, 'duplicate')}"
    print(
        f"{'Took' if keep else 'Checked'} {counted(len(table), 'item')}: {found}. {held}",
        file=sys.stderr,
    )


def add(flags: dict[str, Any]) -> None:
    """store items, and say which are duplicates"""
    _take(flags, keep=True)


def query(flags: dict[str, Any]) -> None:
    """say the same, and store nothing"""
    _take(flags, keep=False)


def remove(flags: dict[str, Any]) -> None:
    """take items out, and regroup their duplicates"""
    ids = {*flags.pop("ids")}
    with _opened(flags) as index:
        print(f"Removed {index.remove(ids):,} of {len(ids):,}.", file=sys.stderr)


def export(flags: dict[str, Any]) -> None:
    """write the table of the live items, or the kept items"""
    from twinsift.io import Outputs
    from twinsift.result.summary import headline

    kept, db = flags.pop("output"), flags["db"]
    paths = _table_path(flags, wanted=not kept)
    with _opened(flags) as index, Outputs([*paths, *filter(None, [kept])], [db]) as outputs:
        table = index.table()
        for path in paths:
            outputs.write(path, table)
        if kept:
            outputs.write(kept, index.items(table["id"].filter(table["keep"])))
    print(headline(table), file=sys.stderr)


def events(flags: dict[str, Any]) -> None:
    """print what changed, as JSON Lines"""
    after = flags.pop("after")
    with _opened(flags) as index:
        while found := index.events(after):
            print(*map(json.dumps, found), sep="\n")
            after = found[-1]["cursor"]

"""`twinsift serve`."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from twinsift.cli.flags import add_settings, limit_threads
from twinsift.cli.index import SETTINGS
from twinsift.errors import import_extra
from twinsift.service.options import Options
from twinsift.settings import Settings

_EXAMPLES = """\
examples:
  twinsift serve news.db --match url --match near --window 6h
  twinsift serve reader.db --feeds subscriptions.opml --window 3d
  twinsift serve news.db --host 0.0.0.0 --token-file token --redis redis://localhost

The report is at /, and the routes are described at /docs.
"""


def declare(parser: argparse.ArgumentParser) -> None:
    """Add the flags."""
    parser.description = "Serve an index over HTTP, and fill it from Redis or from feeds."
    parser.epilog, parser.formatter_class = _EXAMPLES, argparse.RawDescriptionHelpFormatter
    parser.add_argument("db", type=Path, metavar="DB", help="the index's file, made if need be")
    group = parser.add_argument_group("the service")
    for option in fields(Options):
        about = dict(option.metadata)
        flag, parse = f"--{option.name.replace('_', '-')}", partial(_parsed, about.pop("parse"))
        group.add_argument(flag, type=parse, default=option.default, **about)
    add_settings(parser, SETTINGS - {"crawl", "max_pages", "progress"})
    parser.set_defaults(run=run)


def _parsed(parse: Callable[[str], Any], value: str) -> Any:
    try:
        return parse(value)
    except ValueError as fault:  # argparse would put its own words in place of these.
        raise argparse.ArgumentTypeError(str(fault)) from None


def run(flags: dict[str, Any]) -> None:
    db = flags.pop("db").expanduser()
    options = Options(**{option.name: flags.pop(option.name) for option in fields(Options)})
    given = {name: value for name, value in flags.items() if value is not None}
    limit_threads(Settings().update(given))
    for module in ("fastapi", "uvicorn", "prometheus_client", "redis"):
        import_extra(module, "server", "twinsift serve")
    from twinsift.service.server import serve

    serve(db, options, given)

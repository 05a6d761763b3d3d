"""The `twinsift` command. It imports nothing heavy until it has work to do."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence

from twinsift.errors import Error


def parser() -> argparse.ArgumentParser:
    """Every command and flag."""
    # Imported here, where `main` already answers a Ctrl-C.
    from twinsift.cli import calibrate, corpus, dedupe, evaluate, index, serve, stories
    from twinsift.cli.flags import Parser, Version

    top = Parser(prog="twinsift", description="Find duplicate content, and keep the right copy.")
    about = "show the version and exit"
    top.add_argument("--version", action=Version, nargs=0, default=argparse.SUPPRESS, help=about)
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)
    dedupe.declare(commands.add_parser("dedupe", help="drop copies and near copies"))
    stories.declare(commands.add_parser("stories", help="group news into stories"))
    index.declare(commands.add_parser("index", help="deduplicate a stream into one file"))
    serve.declare(commands.add_parser("serve", help="serve an index over HTTP"))
    evaluate.declare(commands.add_parser("evaluate", help="score stories or groups against labels"))
    calibrate.declare(commands.add_parser("calibrate", help="choose a threshold from labels"))
    corpus.declare(commands.add_parser("corpus", help="keep word counts by day, and export them"))
    return top


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and give its exit status."""
    try:
        flags = vars(parser().parse_args(argv))
        flags.pop("run")(flags)
    except Error as fault:
        print(f"twinsift: {fault}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        # The reader has left. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as fault:
        print(f"twinsift: {fault}", file=sys.stderr)
        return 1
    except MemoryError as fault:
        print(f"twinsift: out of memory. {fault}".strip(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("twinsift: interrupted.", file=sys.stderr)
        return 130
    return 0

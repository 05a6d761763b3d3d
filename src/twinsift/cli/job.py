"""What `dedupe` and `stories` share: inputs, settings, and the outputs of any result."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from twinsift.cli.flags import limit_threads
from twinsift.errors import SettingError
from twinsift.locations import destination, location
from twinsift.settings import Settings

if TYPE_CHECKING:
    from twinsift.io import Outputs
    from twinsift.result import Result


def add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="*", type=location, metavar="INPUT", help="file, folder, glob, s3:// or URL"
    )


def add_outputs(parser: argparse.ArgumentParser, flags: Mapping[str, str]) -> Any:
    """A flag for each output, with what it holds, and those of the report. Gives their group."""
    outputs = parser.add_argument_group("outputs")
    add = outputs.add_argument
    for names, holds in flags.items():
        # The kept rows' place stays as typed, since a slash at its end makes it a folder.
        kind, metavar = (str, "KEPT") if "--output" in names else (destination, "FILE")
        add(*names.split(), type=kind, metavar=metavar, help=holds)
    add("--report", type=destination, metavar="FILE.html", help="a page to explore the result in")
    add("--template", type=Path, metavar="FILE", help="your own Jinja layout for the report")
    return outputs


class Job:
    """Checked flags. If none names an output, the first goes to standard output, or nowhere."""

    def __init__(self, flags: dict[str, Any], outputs: Sequence[str]) -> None:
        self.inputs, self._template = flags.pop("inputs") or None, flags.pop("template")
        self._kept, named = (
            flags["output"],
            {name: flags.pop(name) for name in (*outputs, "report")},
        )
        self.paths = {name: destination(path) for name, path in named.items() if path is not None}
        if not self.paths and not sys.stdout.isatty():
            self.paths[outputs[0]] = Path("-")
        if flags.get("against"):
            flags["against"] = [location(path) for path in flags["against"]]
        self.settings = Settings().update(flags)
        if self._template and "report" not in self.paths:
            raise SettingError("--template lays out the report. Pass --report FILE.html.")
        limit_threads(self.settings)
        if self.settings.dask:  # It would log pages on a lost scheduler, which gets one line.
            os.environ.setdefault("DASK_LOGGING__DISTRIBUTED", "critical")

    def outputs(self, untabled: Sequence[str] = ()) -> Outputs:
        """The named outputs are tables, but for these and the report."""
        from twinsift.io import Outputs

        if self._template:
            from twinsift.report import Layout

            Layout(self._template)  # A fault in it is better found before the work.
        read = [*(self.inputs or ()), *(self.settings.against or ())]
        read += [location(path) for path in (self.settings.decisions, self._template) if path]
        untabled = [*untabled, "report"]
        tables = [path for name, path in self.paths.items() if name not in untabled]
        others = [self.paths[name] for name in untabled if name in self.paths]
        return Outputs(tables, read, others, kept=self._kept, kept_from=self.inputs or ())

    def write(self, outputs: Outputs, result: Result) -> None:
        """The views that any result has."""
        result.write_into(outputs, self.paths)
        if path := self.paths.get("report"):
            outputs.write_bytes(path, result.html(self._template).encode())

"""Flags made from the declared settings."""

from __future__ import annotations

import argparse
from dataclasses import fields
from typing import Any, NoReturn

from twinsift.errors import SettingError
from twinsift.settings import Settings

_SECTIONS = {
    None: "matching and keeping",
    "words": "reading words",
    "models": "models",
    "columns": "column names, in any letter case",
    "run": "running",
}


class Parser(argparse.ArgumentParser):
    """Reports a bad command line as one line, like any other fault."""

    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when a flag is added.
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise SettingError(f"{message}. See {self.prog} --help.")


class Version(argparse.Action):
    """Looks the version up only when it is asked for."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"twinsift {version('twinsift')}")
        parser.exit()


def add_settings(parser: argparse.ArgumentParser) -> None:
    """One flag for each setting. A flag that is not given is None, so a config file can set it."""
    groups = {section: parser.add_argument_group(title) for section, title in _SECTIONS.items()}
    for setting in fields(Settings):
        about = setting.metadata
        options: dict[str, Any] = {"action": "store_const", "const": True}
        if about["metavar"]:
            options = {
                "action": "append" if "repeat" in about else "store",
                "metavar": about["metavar"],
            }
        flag = f"--{setting.name.replace('_', '-')}"
        groups[about.get("section")].add_argument(flag, help=about["help"], **options)
    groups["run"].add_argument(
        "--config", metavar="FILE.toml", help="settings; flags override them"
    )

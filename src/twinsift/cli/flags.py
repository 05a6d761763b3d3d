"""Flags made from the declared settings."""

from __future__ import annotations

import argparse
import os
from collections.abc import Container
from dataclasses import fields
from typing import Any, NoReturn

from twinsift.errors import SettingError
from twinsift.settings import Settings

_SECTIONS = {
    "index": "the index",
    "stories": "stories",
    None: "matching and keeping",
    "words": "reading words",
    "models": "models",
    "web": "sites and web pages",
    "columns": "column names, in any letter case",
    "scale": "large inputs",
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


class _Threshold(argparse.Action):
    """The flag that most people try first."""

    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        raise SettingError(
            "--threshold is not a setting. A threshold goes with its rule, as in --match near=0.7."
        )


def add_settings(parser: argparse.ArgumentParser, only: Container[str] | None = None) -> None:
    """One flag for each setting. A flag that is not given is None, so a config file can set it."""
    groups = {section: parser.add_argument_group(title) for section, title in _SECTIONS.items()}
    for setting in fields(Settings):
        if only is not None and setting.name not in only:
            continue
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
    hidden = argparse.SUPPRESS
    parser.add_argument("--threshold", action=_Threshold, nargs="?", default=hidden, help=hidden)


def settings_but(*left_out: str) -> set[str]:
    """The names of all settings but these, and those in these sections."""
    return {
        s.name for s in fields(Settings) if not {s.name, s.metadata.get("section")} & {*left_out}
    }


def limit_threads(settings: Settings) -> None:
    """Call this before polars is imported, for it sizes its pool only once."""
    if settings.threads:
        os.environ["POLARS_MAX_THREADS"] = str(settings.threads)

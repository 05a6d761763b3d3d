"""Take out of a text what the user asked to disregard."""

from __future__ import annotations

import polars as pl

from twinsift.errors import SettingError
from twinsift.settings import Settings
from twinsift.text.lexicon import word_lists

LINK = r"""(?i:(?-u:\b)(?:(?:https?|ftp)://|www\.)[[!-~\p{Latin}\p{Cyrillic}]--[<>"]]+)"""
_NUMBER = r"(?:(?-u:\B)[-+−])?(?:(?-u:\B)\.)?\d+(?:[.,]\d+)*"
_AGENCY = r"(?i:reuters?|ap|afp|upi|dpa|bloomberg)"
_NAME = r"(?:\p{Lu}[\w.&'’!-]*|\w+\.\w+)"
_DASH = r"\s(?:[|–—]|--?)\s+"
_PUBLISHER = rf"{_DASH}{_NAME}(?: (?:of |the |& )?{_NAME}){{0,3}}"


def _tag_patterns() -> list[tuple[str, str]]:
    lists = word_lists()
    tag = "|".join(lists["tags"].split())
    correction = "|".join([*lists["corrections"].split(), *lists["correction_tags"].split()])
    # At the end of a title a correction's mark looks like a publisher.
    signed = rf"(?:({_DASH}(?i:{correction})(?: \w+){{0,2}})|{_PUBLISHER})"
    end = r"(?: ?\d+)?(?:-|\s*:|\s+[-–—]\s)\s*"
    # In lower case a bare hyphen makes a compound, such as "feature-length".
    tags = rf"(?:(?:{tag.upper()}){end}|(?i:{tag})(?:(?: \d+)-|(?: \d+)?(?:\s*:|\s+[-–—]\s))\s*)*"
    return [
        # A correction's mark stays, or the correction would be dropped for what it corrects.
        (rf"^\s*{tags}((?i:{correction}){end})?{tags}", "$1"),
        (rf"^(\s*(?:\S+ +){{2}}.*?\S)\s*{signed}[ \t]*(\r?\n|$)", "$1$2$3"),
        (rf"(?:\(\s*{_AGENCY}\s*\)|\n\s*{_AGENCY})\W*$", ""),
    ]


def replacements(settings: Settings) -> list[tuple[str, str]]:
    """The patterns to replace, in order, each with what takes its place."""
    for pattern in settings.ignore_pattern:
        try:
            pl.Series([""]).str.replace_all(pattern, "")
        except pl.exceptions.PolarsError as fault:
            lines = str(fault).strip().splitlines()
            why = next((line for line in lines if line.startswith("error: ")), lines[0])
            raise SettingError(
                f"ignore_pattern {pattern!r} is not a usable regular expression: "
                f"{why.removeprefix('error: ')}."
            ) from None
    found = [(pattern, " ") for pattern in settings.ignore_pattern]
    if "tags" in settings.ignore:
        found += _tag_patterns()
    if "links" in settings.ignore:
        found.append((LINK, " "))
    if "numbers" in settings.ignore:
        # The numbers in a link are part of the link.
        found.append((f"({LINK})|{_NUMBER}", "$1"))
    return found

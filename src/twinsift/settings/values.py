"""Checks of single values. Each raises ValueError with what follows the setting's name."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import timedelta
from numbers import Integral
from pathlib import Path
from typing import Any

from twinsift.locations import S3, URL, location
from twinsift.settings.rules import THRESHOLDS

KEEP_RULES = ("first", "last", "longest", "fewest", "most")
IGNORABLE = ("links", "numbers", "tags")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_UNIT = r"(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?|rs?)?|d(?:ays?)?|w(?:eeks?)?)"
_SPAN = re.compile(rf"\s*(\d+(?:\.\d+)?)\s*{_UNIT}\s*")
_SIZE = re.compile(r"\s*(\d+(?:\.\d+)?)\s*([kmgt])(i?)b?\s*")


def one_of(*choices: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        if not isinstance(value, str) or value.strip().lower() not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}, not {value!r}")
        return value.strip().lower()

    return parse


def several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _listed(value: Any) -> list[str]:
    """The names in "a,b", ["a", "b"] or ["a,b"]."""
    return [name for entry in several(value) for name in str(entry).split(",") if name.strip()]


def _threshold(rule: str, value: Any) -> float:
    if value is None:
        return THRESHOLDS[rule]
    try:
        if not isinstance(value, bool) and 0 < float(value) <= 1:
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(
        f"needs a threshold above 0 and at most 1 for {rule}, not {value}; "
        f"try {rule}={THRESHOLDS[rule]:g}"
    )


def as_rules(value: Any) -> dict[str, float]:
    if isinstance(value, Mapping):
        given = list(value.items())
    else:
        parts = (entry.partition("=") for entry in _listed(value))
        given = [(name, threshold if equals else None) for name, equals, threshold in parts]
    rules: dict[str, float] = {}
    for name, threshold in given:
        rule = one_of(*THRESHOLDS)(name)
        if rule in rules:
            raise ValueError(f"names {rule} twice; give each rule once")
        rules[rule] = _threshold(rule, threshold)
    if not rules:
        raise ValueError(f"needs at least one of {', '.join(THRESHOLDS)}")
    return rules


def as_keep_rule(value: Any) -> str:
    end, _, column = str(value).partition(":")
    if end.lower() in ("max", "min") and column:
        return f"{end.lower()}:{column}"
    if str(value).lower() in KEEP_RULES:
        return str(value).lower()
    raise ValueError(f"must be {', '.join(KEEP_RULES)}, max:COLUMN or min:COLUMN, not {value!r}")


def as_switch(value: Any) -> bool:
    if isinstance(value, str):
        return one_of("on", "off", "true", "false")(value) in ("on", "true")
    if value not in (True, False):
        raise ValueError(f"must be on or off, not {value!r}")
    return bool(value)


def as_count(most: int) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        whole = value.isdecimal() if isinstance(value, str) else isinstance(value, Integral)
        if not whole or isinstance(value, bool) or not 1 <= int(value) <= most:
            raise ValueError(f"must be a whole number from 1 to {most:,}, not {value!r}")
        return int(value)

    return parse


def as_number(most: float) -> Callable[[Any], float]:
    def parse(value: Any) -> float:
        with suppress(TypeError, ValueError, OverflowError):
            if not isinstance(value, bool) and 0 <= float(value) <= most:
                return float(value)
        raise ValueError(f"must be a number from 0 to {most:g}, not {value!r}")

    return parse


def as_name(value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise ValueError(f"must be a name, not {value!r}")
    return value


def as_address(value: Any) -> str:
    if not isinstance(value, str | URL) or not isinstance(location(value), URL):
        raise ValueError(f"must be an address such as https://example.com/, not {value!r}")
    return str(value)


def as_folder(value: Any) -> Path:
    is_path = isinstance(value, str | os.PathLike) and os.fspath(value)
    if not is_path or "://" in str(value) or "\0" in str(value):
        raise ValueError(f"must be the path of a folder, not {value!r}")
    try:
        if (folder := Path(value).expanduser()).is_file():
            raise ValueError(f"must be a folder, and {value} is a file")
    except (OSError, RuntimeError) as fault:
        reason = str(getattr(fault, "strerror", fault)).rstrip(".")
        raise ValueError(f"must be the path of a folder, not {value!r} ({reason})") from None
    return folder


def as_store(value: Any) -> str:
    return str(location(value)) if isinstance(value, os.PathLike | S3) else as_name(value)


def as_model(value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        return as_name(os.fspath(value))
    if not callable(getattr(value, "encode", None)):
        raise ValueError(f"must be a name, a folder or an object with encode, not {value!r}")
    return value


def as_duration(value: Any) -> timedelta:
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
    elif isinstance(value, str) and not (_SPAN.sub("", value.lower()) or value.endswith("M")):
        # A capital M may mean months.
        seconds = sum(float(n) * _SECONDS[unit[0]] for n, unit in _SPAN.findall(value.lower()))
    else:
        seconds = 0
    if not 1e-6 <= seconds <= 1000 * 365 * _SECONDS["d"]:
        raise ValueError(f"must be a length of time such as 90s, 30m, 6h, 3d or 2w, not {value!r}")
    return timedelta(seconds=seconds)


def as_size(value: Any) -> int:
    """In bytes. A bare number under a million is more likely a unit left out."""
    if isinstance(value, str) and (found := _SIZE.fullmatch(value.lower())):
        number, unit, binary = found.groups()
        size = float(number) * (1024 if binary else 1000) ** ("kmgt".index(unit) + 1)
    else:
        size = float(str(value)) if str(value).removesuffix(".0").isdecimal() else 0
    if not 1e6 <= size <= 1e18:
        raise ValueError(f"must be a size such as 800MB, 2GB or 1.5GiB, not {value!r}")
    return int(size)


def as_marks(value: Any) -> Any:
    """A result reads them again to regroup, which an iterator would not allow."""
    return list(value) if isinstance(value, Iterator) else value


def as_cluster(value: Any) -> Any:
    if not (value if isinstance(value, str) else callable(getattr(value, "submit", None))):
        raise ValueError(f"must be an address such as tcp://host:8786, or a Client, not {value!r}")
    return value


def as_ignorable(value: Any) -> frozenset[str]:
    return frozenset(map(one_of(*IGNORABLE), _listed(value)))


def as_patterns(value: Any) -> tuple[str, ...]:
    return tuple(as_name(getattr(entry, "pattern", entry)) for entry in several(value))

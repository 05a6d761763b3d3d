"""Which settings bear on a pair's score, and so on a calibration."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from twinsift.errors import SettingError
from twinsift.settings import Settings

PRECISION = 0.94
RULE = "semantic"
CONTENT = ("text", "title", "url", "image")
SCORING = frozenset(
    {"match", "conflicts", *CONTENT}
    | {s.name for s in fields(Settings) if s.metadata.get("section") in ("words", "models", "run")}
) - {"screen"}  # Every pair is scored in full.
_OTHERS = frozenset(setting.name for setting in fields(Settings)) - SCORING


def scoring_settings(given: Mapping[str, Any]) -> Settings:
    """Checked settings with one rule. A config file may hold others, so it can serve dedupe too."""
    given = {name: value for name, value in given.items() if value is not None}
    if idle := sorted(_OTHERS & given.keys()):
        raise SettingError(f"{idle[0]} has no bearing on a pair's score. Leave it out.")
    settings = Settings().update({"match": RULE}).update(given).update(dict.fromkeys(_OTHERS))
    if len(settings.match) > 1:
        raise SettingError(
            f"calibrate takes one rule at a time, not {' and '.join(settings.match)}. "
            f"Pass --match {next(iter(settings.match))}."
        )
    if not isinstance(settings.vectors, str | None):
        raise SettingError(
            'vectors must be a name here: vectors="vector" reads the columns vector_a and vector_b.'
        )
    return settings


def wanted_precision(value: Any) -> float:
    """The precision to reach, checked."""
    try:
        if not isinstance(value, bool) and 0 < float(value) <= 1:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise SettingError(f"precision must be above 0 and at most 1, such as 0.94, not {value!r}.")

"""The settings that an index is made with, and holds to."""

from __future__ import annotations

import os
import uuid
from collections.abc import Mapping
from dataclasses import fields, replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from twinsift.errors import SettingError
from twinsift.live import story_store
from twinsift.live.store import Store
from twinsift.settings import Settings

FIXED = (
    *("match", "require", "conflicts", "keep", "groups", "within", "window", "representatives"),
    *("ignore", "ignore_pattern", "stem", "min_words", "shingle_size"),
    *("model", "vectors", "image_model", "stories", "breadth"),
)
"""Other values would make the stored verdicts wrong."""
CARRIED = (
    *("id", "text", "title", "url", "image", "time", "source", "html", "content", "corpus"),
    *("freshness", "half_life", "penalty"),
)
"""Those of the first opening hold wherever a later one gives none."""
_AN_OBJECT = "<an object>"
_NOT_FOR_AN_INDEX = ("against", "cross_only", "method", "height", "search", "dask")


def settled(store: Store, given: Mapping[str, Any]) -> Settings:
    """The store's settings, with those given that may differ. A new store gets its own."""
    stored = {} if store.is_new else store.get("settings")
    before = Settings().update({k: v for k, v in stored.items() if v != _AN_OBJECT})
    settings = before.update({name: value for name, value in given.items() if value is not None})
    _check(settings)
    now = {name: _plain(getattr(settings, name)) for name in (*FIXED, *CARRIED)}
    now["keep"] = settings.keep_rule
    for name in FIXED if stored else ():
        # The order of the rules names the one that matched.
        if repr(now[name]) != repr(stored[name]) and (name != "model" or embeds(settings)):
            raise SettingError(
                f"{store.path} was made with {name} {_shown(stored[name])}, not "
                f"{_shown(now[name])}. Leave the setting out, or use another file."
            )
    model = _identity(settings)
    if not stored:
        store.create(window=settings.window is not None, more=story_store.TABLES * settings.stories)
        store.put("token", uuid.uuid4().hex)  # Keeps its Atom ids from those of another index.
        store.put("settings", now)
        store.put("model", model)
    elif store.get("model") != model:
        raise SettingError(
            f"{store.path} was made with another version of the model {_shown(now['model'])}. Pass "
            "that one, or use another file."
        )
    # A quick pass would only slow the few texts that are compared, and boilerplate is not learnt.
    return replace(settings, keep=settings.keep_rule, screen=False, boilerplate=False)


def embeds(settings: Settings) -> bool:
    """Whether the index runs the text model."""
    words_alone = isinstance(settings.model, str) and settings.model.lower() == "none"
    wanted = "semantic" in settings.match or (settings.stories and not words_alone)
    return wanted and settings.vectors is None


def _check(settings: Settings) -> None:
    for setting in fields(Settings):
        if setting.name in _NOT_FOR_AN_INDEX and getattr(settings, setting.name) != setting.default:
            raise SettingError(f"An index has no setting {setting.name}. Leave it out.")
    if settings.groups == "connected" and settings.representatives == "sticky":
        raise SettingError(
            "Connected groups would have to drop kept items. Pass --representatives replace."
        )
    if not isinstance(settings.vectors, str | None):
        raise SettingError("An index takes vectors from a column of its items. Pass its name.")


def _identity(settings: Settings) -> str | None:
    from twinsift.encoders.loading import load

    if not embeds(settings):
        return None
    model = load(settings.model)
    try:
        return model.identity
    except SettingError:  # An object of the user's own, which only the user can vouch for.
        return _AN_OBJECT


def _plain(value: Any) -> Any:
    """As JSON, and as `Settings.update` takes it."""
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
        units = (("d", 86400), ("h", 3600), ("m", 60))
        exact = (f"{seconds / size:.0f}{unit}" for unit, size in units if not seconds % size)
        return next(exact, f"{seconds:.6f}".rstrip("0").rstrip(".") + "s")
    if isinstance(value, frozenset | tuple):
        return sorted(value) if isinstance(value, frozenset) else [*value]
    if isinstance(value, Path):
        return os.fspath(value)
    return value if isinstance(value, str | int | float | dict | None) else _AN_OBJECT


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return ",".join(f"{name}={threshold:g}" for name, threshold in value.items())
    if isinstance(value, bool):
        return "on" if value else "off"
    return (",".join(value) if isinstance(value, list) else value and str(value)) or "unset"

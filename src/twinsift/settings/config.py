"""Settings in a TOML file."""

from __future__ import annotations

import os
import tomllib
from pathlib import Path
from typing import Any

from twinsift.errors import SettingError
from twinsift.locations import Location, location
from twinsift.settings.values import several


def read_config(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The file's keys, unchecked. The inputs that it names lie relative to it."""
    try:
        keys = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as fault:
        raise SettingError(f"Cannot read the config file {path}: {fault.strerror}.") from None
    except (TypeError, ValueError, RecursionError) as fault:
        raise SettingError(f"The config file {path} is not TOML in UTF-8: {fault}.") from None
    keys = {name.lower().replace("-", "_"): value for name, value in keys.items()}

    def beside(entry: Any) -> Location:
        place = location(str(entry))
        return Path(path).parent / place if isinstance(place, Path) else place

    if "against" in keys:
        keys["against"] = list(map(beside, several(keys["against"])))
    if "decisions" in keys:
        keys["decisions"] = beside(keys["decisions"])
    return keys

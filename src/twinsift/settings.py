"""Every setting, declared once for Python keywords, command-line flags and config files."""

from __future__ import annotations

import difflib
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import timedelta
from numbers import Integral
from pathlib import Path
from typing import Any

from twinsift.errors import SettingError

THRESHOLDS = {
    "exact": 1.0,
    "near": 0.8,
    "contained": 0.9,
    "title": 0.8,
    "url": 1.0,
    "letters": 0.8,
    "semantic": 0.92,
    "image": 0.65,
}
KEEP_RULES = ("first", "last", "longest", "fewest", "most")
IGNORABLE = ("links", "numbers", "tags")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_UNIT = r"(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?|rs?)?|d(?:ays?)?|w(?:eeks?)?)"
_SPAN = re.compile(rf"\s*(\d+(?:\.\d+)?)\s*{_UNIT}\s*")


def _one_of(*choices: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        if not isinstance(value, str) or value.strip().lower() not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}, not {value!r}")
        return value.strip().lower()

    return parse


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _listed(value: Any) -> list[str]:
    """The names in "a,b", ["a", "b"] or ["a,b"]."""
    return [name for entry in _several(value) for name in str(entry).split(",") if name.strip()]


def _threshold(rule: str, value: Any) -> float:
    if value is None:
        return THRESHOLDS[rule]
    try:
        if not isinstance(value, bool) and 0 < float(value) <= 1:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise ValueError(
        f"needs a threshold above 0 and at most 1 for {rule}, not {value}; "
        f"try {rule}={THRESHOLDS[rule]:g}"
    )


def _rules(value: Any) -> dict[str, float]:
    if isinstance(value, Mapping):
        given = list(value.items())
    else:
        parts = (entry.partition("=") for entry in _listed(value))
        given = [(name, threshold if equals else None) for name, equals, threshold in parts]
    rules: dict[str, float] = {}
    for name, threshold in given:
        rule = _one_of(*THRESHOLDS)(name)
        if rule in rules:
            raise ValueError(f"names {rule} twice; give each rule once")
        rules[rule] = _threshold(rule, threshold)
    if not rules:
        raise ValueError(f"needs at least one of {', '.join(THRESHOLDS)}")
    return rules


def _keep_rule(value: Any) -> str:
    end, _, column = str(value).partition(":")
    if end.lower() in ("max", "min") and column:
        return f"{end.lower()}:{column}"
    if str(value).lower() in KEEP_RULES:
        return str(value).lower()
    raise ValueError(f"must be {', '.join(KEEP_RULES)}, max:COLUMN or min:COLUMN, not {value!r}")


def _switch(value: Any) -> bool:
    if isinstance(value, str):
        return _one_of("on", "off", "true", "false")(value) in ("on", "true")
    if value not in (True, False):
        raise ValueError(f"must be on or off, not {value!r}")
    return bool(value)


def _count(most: int) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        whole = value.isdecimal() if isinstance(value, str) else isinstance(value, Integral)
        if not whole or isinstance(value, bool) or not 1 <= int(value) <= most:
            raise ValueError(f"must be a whole number from 1 to {most:,}, not {value!r}")
        return int(value)

    return parse


def _name(value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise ValueError(f"must be a name, not {value!r}")
    return value


def _path(value: Any) -> Path:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise ValueError(f"must be the path of a folder, not {value!r}")
    if Path(value).expanduser().is_file():
        raise ValueError(f"must be a folder, and {value} is a file")
    return Path(value).expanduser()


def _model(value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        return _name(os.fspath(value))
    if not callable(getattr(value, "encode", None)):
        raise ValueError(f"must be a name, a folder or an object with encode, not {value!r}")
    return value


def _duration(value: Any) -> timedelta:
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


def _ignorable(value: Any) -> frozenset[str]:
    return frozenset(map(_one_of(*IGNORABLE), _listed(value)))


def _patterns(value: Any) -> tuple[str, ...]:
    return tuple(_name(getattr(entry, "pattern", entry)) for entry in _several(value))


def _about(parse: Callable[[Any], Any], metavar: str | None, help: str, **more: Any) -> Any:
    """A setting's parser and its line in `--help`. A metavar of None makes a bare flag."""
    return {"parse": parse, "metavar": metavar, "help": help, **more}


def _column(holds: str, usual: str) -> Any:
    about = _about(_name, "COLUMN", f"the column of {holds} (default: {usual})", section="columns")
    return field(default=None, metadata=about)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Checked settings. Make one with `Settings().update(given)`."""

    match: Mapping[str, float] = field(
        default_factory=lambda: _rules("near"),
        metadata=_about(
            _rules,
            "NAME[=THRESHOLD]",
            f"a match rule, repeatable: {', '.join(THRESHOLDS)} (default: near=0.8)",
            repeat=True,
        ),
    )
    require: str = field(
        default="any",
        metadata=_about(
            _one_of("any", "all"), "any|all", "how many rules must match (default: any)"
        ),
    )
    conflicts: bool = field(
        default=True,
        metadata=_about(
            _switch, "on|off", "keep texts apart that state different facts (default: on)"
        ),
    )
    keep: str | None = field(
        default=None,
        metadata=_about(
            _keep_rule,
            "RULE",
            f"which item stays: {', '.join(KEEP_RULES)}, max:COLUMN or min:COLUMN "
            "(default: first; longest with contained)",
        ),
    )
    groups: str = field(
        default="direct",
        metadata=_about(
            _one_of("direct", "connected"),
            "direct|connected",
            "drop only what matches the kept item, or whole chains (default: direct)",
        ),
    )
    against: Any = field(
        default=None,
        metadata=_about(
            lambda data: data, "INPUT", "a reference set whose items count as kept", repeat=True
        ),
    )
    cross_only: bool = field(
        default=False,
        metadata=_about(
            _switch, None, "compare the input with the reference only, not with itself"
        ),
    )
    within: str | None = field(
        default=None,
        metadata=_about(_name, "COLUMN", "compare only rows with the same value in this column"),
    )
    window: timedelta | None = field(
        default=None,
        metadata=_about(_duration, "SPAN", "compare only items at most this far apart, such as 6h"),
    )
    ignore: frozenset[str] = field(
        default=frozenset(),
        metadata=_about(
            _ignorable, ",".join(IGNORABLE), "disregard these", repeat=True, section="words"
        ),
    )
    ignore_pattern: tuple[str, ...] = field(
        default=(),
        metadata=_about(
            _patterns, "REGEX", "disregard what this matches", repeat=True, section="words"
        ),
    )
    stem: str | None = field(
        default=None,
        metadata=_about(_name, "LANGUAGE", "disregard word endings", section="words"),
    )
    min_words: int = field(
        default=1,
        metadata=_about(_count(10**6), "N", "skip shorter texts (default: 1)", section="words"),
    )
    shingle_size: int = field(
        default=5,
        metadata=_about(_count(1000), "N", "words in a shingle (default: 5)", section="words"),
    )
    model: Any = field(
        default="all-MiniLM-L6-v2",
        metadata=_about(
            _model, "NAME|FOLDER", "the text model (default: all-MiniLM-L6-v2)", section="models"
        ),
    )
    vectors: Any = field(
        default=None,
        metadata=_about(
            lambda given: given, "COLUMN", "embeddings that you have already", section="models"
        ),
    )
    cache: Path | None = field(
        default=None,
        metadata=_about(_path, "DIR", "keep embeddings here, for later runs", section="models"),
    )
    screen: bool = field(
        default=True,
        metadata=_about(
            _switch,
            "on|off",
            "rule texts out with a low-precision pass first (default: on)",
            section="models",
        ),
    )
    image_model: str | None = field(
        default=None,
        metadata=_about(
            _name,
            "NAME|FOLDER",
            "also compare pictures by a model, such as dinov2-small",
            section="models",
        ),
    )
    id: str | None = _column("ids", "id, or the row number")
    text: str | None = _column("texts", "text")
    title: str | None = _column("titles", "title")
    url: str | None = _column("URLs", "url")
    image: str | None = _column("pictures", "image")
    time: str | None = _column("dates", "published")
    threads: int | None = field(
        default=None,
        metadata=_about(_count(1024), "N", "how many threads (default: all cores)", section="run"),
    )
    progress: bool = field(
        default=True,
        metadata=_about(
            _switch, "on|off", "show progress on a terminal (default: on)", section="run"
        ),
    )

    def update(self, given: Mapping[str, Any]) -> Settings:
        """These settings, changed by a `config` file and then by the keys. None is the default."""
        usual = vars(Settings())
        reset = {name: usual[name] for name in usual if name in given and given[name] is None}
        given = {name: value for name, value in given.items() if value is not None}
        config = given.pop("config", None)
        parsed = _read_config(config) if config is not None else {}
        settings = replace(self, **(reset | parsed | _parse(given)))
        if settings.cross_only and settings.against is None:
            raise SettingError("cross_only needs a reference set. Pass --against INPUT.")
        return settings

    @property
    def keep_rule(self) -> str:
        """The keep rule in force."""
        return self.keep or ("longest" if "contained" in self.match else "first")

    @property
    def rank_column(self) -> str | None:
        """The column that `max:` or `min:` names."""
        return self.keep_rule.partition(":")[2] or None


def _parse(given: Mapping[str, Any], where: str = "") -> dict[str, Any]:
    parsers = {setting.name: setting.metadata["parse"] for setting in fields(Settings)}
    parsed = {}
    for name, value in given.items():
        if name not in parsers:
            close = difflib.get_close_matches(name, parsers, n=1)
            mend = f"Did you mean {close[0]}?" if close else f"There are: {', '.join(parsers)}."
            if name == "threshold":
                mend = 'A threshold goes with its rule, as in match="near=0.7".'
            raise SettingError(f"{where}{name} is not a setting. {mend}")
        try:
            parsed[name] = parsers[name](value)
        except ValueError as fault:
            raise SettingError(f"{where}{name} {fault}.") from None
    return parsed


def _read_config(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        keys = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as fault:
        raise SettingError(f"Cannot read the config file {path}: {fault.strerror}.") from None
    except (TypeError, ValueError) as fault:
        raise SettingError(f"The config file {path} is not TOML in UTF-8: {fault}.") from None
    keys = {name.lower().replace("-", "_"): value for name, value in keys.items()}
    if "against" in keys:
        keys["against"] = [Path(path).parent / str(entry) for entry in _several(keys["against"])]
    return _parse(keys, f"{path}: ")

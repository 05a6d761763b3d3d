"""Every setting, declared once for Python keywords, command-line flags and config files."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from twinsift.errors import SettingError
from twinsift.settings import values
from twinsift.settings.config import read_config
from twinsift.settings.rules import THRESHOLDS
from twinsift.settings.values import IGNORABLE, KEEP_RULES

__all__ = ["KEEP_RULES", "READING", "THRESHOLDS", "Settings", "reading_settings"]

READING = (
    *("id", "text", "title", "time", "html", "content", "crawl", "max_pages", "max_megabytes"),
    *("max_time", "timeout", "connections", "allow_private", "threads", "progress"),
)
"""The settings that say how texts and dates are read, and not how they are compared."""


def _about(parse: Callable[[Any], Any], metavar: str | None, help: str, **more: Any) -> Any:
    """A setting's parser and its line in `--help`. A metavar of None makes a bare flag."""
    return {"parse": parse, "metavar": metavar, "help": help, **more}


def _column(holds: str, usual: str) -> Any:
    about = _about(
        values.as_name, "COLUMN", f"the column of {holds} (default: {usual})", section="columns"
    )
    return field(default=None, metadata=about)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Checked settings. Make one with `Settings().update(given)`."""

    match: Mapping[str, float] = field(
        default_factory=lambda: values.as_rules("near"),
        metadata=_about(
            values.as_rules,
            "NAME[=THRESHOLD]",
            f"a match rule, repeatable: {', '.join(THRESHOLDS)} (default: near=0.8)",
            repeat=True,
        ),
    )
    require: str = field(
        default="any",
        metadata=_about(
            values.one_of("any", "all"), "any|all", "how many rules must match (default: any)"
        ),
    )
    conflicts: bool = field(
        default=True,
        metadata=_about(
            values.as_switch, "on|off", "keep texts apart that state different facts (default: on)"
        ),
    )
    keep: str | None = field(
        default=None,
        metadata=_about(
            values.as_keep_rule,
            "RULE",
            f"which item stays: {', '.join(KEEP_RULES)}, max:COLUMN or min:COLUMN "
            "(default: first; longest with contained)",
        ),
    )
    groups: str = field(
        default="direct",
        metadata=_about(
            values.one_of("direct", "connected"),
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
            values.as_switch, None, "compare the input with the reference only, not with itself"
        ),
    )
    within: str | None = field(
        default=None,
        metadata=_about(
            values.as_name, "COLUMN", "compare only rows with the same value in this column"
        ),
    )
    window: timedelta | None = field(
        default=None,
        metadata=_about(
            values.as_duration, "SPAN", "compare only items at most this far apart, such as 6h"
        ),
    )
    decisions: Any = field(
        default=None,
        metadata=_about(
            values.as_marks, "FILE", 'pairs marked "not duplicates", as a report saves them'
        ),
    )
    ignore: frozenset[str] = field(
        default=frozenset(),
        metadata=_about(
            values.as_ignorable,
            ",".join(IGNORABLE),
            "disregard these",
            repeat=True,
            section="words",
        ),
    )
    ignore_pattern: tuple[str, ...] = field(
        default=(),
        metadata=_about(
            values.as_patterns, "REGEX", "disregard what this matches", repeat=True, section="words"
        ),
    )
    boilerplate: bool = field(
        default=True,
        metadata=_about(
            values.as_switch,
            "on|off",
            "disregard what a site or source repeats on most of its items (default: on)",
            section="web",
        ),
    )
    stem: str | None = field(
        default=None,
        metadata=_about(values.as_name, "LANGUAGE", "disregard word endings", section="words"),
    )
    min_words: int = field(
        default=1,
        metadata=_about(
            values.as_count(10**6), "N", "skip shorter texts (default: 1)", section="words"
        ),
    )
    shingle_size: int = field(
        default=5,
        metadata=_about(
            values.as_count(1000), "N", "words in a shingle (default: 5)", section="words"
        ),
    )
    model: Any = field(
        default="all-MiniLM-L6-v2",
        metadata=_about(
            values.as_model,
            "NAME|FOLDER",
            "the text model; for stories, also none (default: all-MiniLM-L6-v2)",
            section="models",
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
        metadata=_about(
            values.as_folder, "DIR", "keep embeddings here, for later runs", section="models"
        ),
    )
    screen: bool = field(
        default=True,
        metadata=_about(
            values.as_switch,
            "on|off",
            "rule texts out with a low-precision pass first (default: on)",
            section="models",
        ),
    )
    image_model: str | None = field(
        default=None,
        metadata=_about(
            values.as_name,
            "NAME|FOLDER",
            "also compare pictures by a model, such as dinov2-small",
            section="models",
        ),
    )
    corpus: str | None = field(
        default=None,
        metadata=_about(
            values.as_store,
            "STORE",
            "weigh words by a corpus store (default: by the input)",
            section="models",
        ),
    )
    breadth: float = field(
        default=0.5,
        metadata=_about(
            values.as_number(1),
            "0..1",
            "lower for narrower stories, higher for broader (default: 0.5)",
            section="stories",
        ),
    )
    method: str = field(
        default="graph",
        metadata=_about(
            values.one_of("graph", "ward"),
            "graph|ward",
            "how stories are found (default: graph)",
            section="stories",
        ),
    )
    height: float | None = field(
        default=None,
        metadata=_about(
            values.as_number(100),
            "H",
            "where ward cuts its tree (default: set by breadth)",
            section="stories",
        ),
    )
    representatives: str = field(
        default="sticky",
        metadata=_about(
            values.one_of("sticky", "replace"),
            "sticky|replace",
            "whether a kept item stays kept while it lives (default: sticky)",
            section="index",
        ),
    )
    stories: bool = field(
        default=False,
        metadata=_about(values.as_switch, None, "also group into stories", section="index"),
    )
    freshness: float = field(
        default=1.0,
        metadata=_about(
            values.as_number(1000),
            "BONUS",
            "a new item's extra weight (default: 1)",
            section="index",
        ),
    )
    half_life: timedelta = field(
        default=timedelta(hours=6),
        metadata=_about(
            values.as_duration, "SPAN", "how soon that bonus halves (default: 6h)", section="index"
        ),
    )
    penalty: float = field(
        default=0.8,
        metadata=_about(
            values.as_number(1),
            "0..1",
            "the share of its weight that a duplicate loses (default: 0.8)",
            section="index",
        ),
    )
    crawl: str | None = field(
        default=None,
        metadata=_about(
            values.as_address, "URL", "read a site by following its links", section="web"
        ),
    )
    max_pages: int = field(
        default=10_000,
        metadata=_about(
            values.as_count(10**7),
            "N",
            "the most addresses of a crawl or sitemap (default: 10000)",
            section="web",
        ),
    )
    max_megabytes: int = field(
        default=10,
        metadata=_about(
            values.as_count(1000),
            "N",
            "the largest page, feed or picture to fetch (default: 10)",
            section="web",
        ),
    )
    max_time: timedelta = field(
        default=timedelta(hours=1),
        metadata=_about(
            values.as_duration,
            "SPAN",
            "the time for a crawl, a sitemap or all pictures (default: 1h)",
            section="web",
        ),
    )
    timeout: timedelta = field(
        default=timedelta(seconds=30),
        metadata=_about(
            values.as_duration, "SPAN", "the time for one request (default: 30s)", section="web"
        ),
    )
    connections: int = field(
        default=4,
        metadata=_about(
            values.as_count(64), "N", "requests at once to one host (default: 4)", section="web"
        ),
    )
    allow_private: bool = field(
        default=False,
        metadata=_about(
            values.as_switch,
            None,
            "let URLs in pages and feeds lead to private addresses",
            section="web",
        ),
    )
    content: str | None = field(
        default=None,
        metadata=_about(
            values.as_name, "SELECTOR", "the content area, in CSS (default: found)", section="web"
        ),
    )
    id: str | None = _column("ids", "id, or the row number")
    text: str | None = _column("texts", "text")
    title: str | None = _column("titles", "title")
    url: str | None = _column("URLs", "url")
    image: str | None = _column("pictures", "image")
    time: str | None = _column("dates", "published")
    source: str | None = _column("publishers or sites", "source")
    html: str | None = _column("web pages", "html")
    search: str = field(
        default="exact",
        metadata=_about(
            values.one_of("exact", "approximate"),
            "exact|approximate",
            "find every pair, or nearly all by MinHash and vector cells (default: exact)",
            section="scale",
        ),
    )
    memory: int | None = field(
        default=None,
        metadata=_about(
            values.as_size,
            "SIZE",
            "stay under this, such as 2GB, by spilling to disk (default: what the machine has)",
            section="scale",
        ),
    )
    dask: Any = field(
        default=None,
        metadata=_about(
            values.as_cluster, "ADDRESS", "run on the Dask scheduler there", section="scale"
        ),
    )
    scratch: Path | None = field(
        default=None,
        metadata=_about(
            values.as_folder,
            "DIR",
            "where to spill; every worker must reach it (default: TMPDIR or /var/tmp)",
            section="scale",
        ),
    )
    threads: int | None = field(
        default=None,
        metadata=_about(
            values.as_count(1024), "N", "how many threads (default: all cores)", section="run"
        ),
    )
    progress: bool = field(
        default=True,
        metadata=_about(
            values.as_switch, "on|off", "show progress on a terminal (default: on)", section="run"
        ),
    )

    def update(self, given: Mapping[str, Any]) -> Settings:
        """These settings, changed by a `config` file and then by the keys. None is the default."""
        usual = vars(Settings())
        reset = {name: usual[name] for name in usual if name in given and given[name] is None}
        given = {name: value for name, value in given.items() if value is not None}
        config = given.pop("config", None)
        parsed = _parse(read_config(config), f"{config}: ") if config is not None else {}
        settings = replace(self, **(reset | parsed | _parse(given)))
        if settings.cross_only and settings.against is None:
            raise SettingError("cross_only needs a reference set. Pass --against INPUT.")
        return settings

    def column(self, role: str) -> str:
        """The name of the column that plays this part, such as "time"."""
        return getattr(self, role, None) or ("published" if role == "time" else role)

    @property
    def keep_rule(self) -> str:
        """The keep rule in force."""
        return self.keep or ("longest" if "contained" in self.match else "first")

    @property
    def rank_column(self) -> str | None:
        """The column that `max:` or `min:` names."""
        return self.keep_rule.partition(":")[2] or None


def reading_settings(given: Mapping[str, Any]) -> Settings:
    """Only those in `READING`. A config file may hold others too, for other commands."""
    parsed = Settings().update(given)
    if others := [name for name in given if name not in (*READING, "config")]:
        raise SettingError(f"{others[0]} does not apply to a corpus store. Leave it out.")
    return Settings(**{name: getattr(parsed, name) for name in READING})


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

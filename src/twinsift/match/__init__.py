"""Match rules, and the search for the pairs that they accept."""

from functools import partial
from pkgutil import resolve_name

from twinsift.items import Items
from twinsift.match.rule import Rule
from twinsift.settings import Settings
from twinsift.settings.rules import DECLARED
from twinsift.work import Work


def _make(maker: str, items: Items, settings: Settings, work: Work) -> Rule:
    """A run imports only its own rules, and so no model that it does not need."""
    return resolve_name(f"{__name__}.{maker}")(items, settings, work)


RULES = {name: partial(_make, rule.maker) for name, rule in DECLARED.items()}

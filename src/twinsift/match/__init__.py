"""Match rules, and the search for the pairs that they accept."""

from collections.abc import Callable

from twinsift.items import Items
from twinsift.match.rule import Rule
from twinsift.match.url import Url
from twinsift.match.words import Contained, Exact, Letters, Near, Title
from twinsift.settings import Settings
from twinsift.work import Work


def _image(items: Items, settings: Settings, work: Work) -> Rule:
    from twinsift.match.image import Image

    return Image(items, settings, work)


def _semantic(items: Items, settings: Settings, work: Work) -> Rule:
    from twinsift.match.semantic import Embedded, Given  # Other runs need not import the models.

    return (Embedded if items.vectors is None else Given)(items, settings, work)


def _tfidf(items: Items, settings: Settings, work: Work) -> Rule:
    from twinsift.match.tfidf import TfIdf

    return TfIdf(items, settings, work)


# Those that find their pairs most cheaply come first: with `require all`, one searches for all.
RULES: dict[str, Callable[[Items, Settings, Work], Rule]] = {
    "url": Url,
    "exact": Exact,
    "near": Near,
    "title": Title,
    "contained": Contained,
    "letters": Letters,
    "tfidf": _tfidf,
    "image": _image,
    "semantic": _semantic,
}

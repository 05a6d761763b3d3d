"""The match rules. This names them without importing them, so `--help` stays quick."""

from typing import NamedTuple


class Declared(NamedTuple):
    maker: str
    """The class or function in `twinsift.match` that makes it, given items, settings and work."""
    threshold: float


# Those that find their pairs most cheaply come first: with `require all`, one searches for all.
DECLARED = {
    "exact": Declared("words:Exact", 1.0),
    "url": Declared("url:Url", 1.0),
    "near": Declared("words:Near", 0.8),
    "title": Declared("words:Title", 0.8),
    "contained": Declared("words:Contained", 0.9),
    "letters": Declared("words:Letters", 0.8),
    "tfidf": Declared("tfidf:TfIdf", 0.9),
    "image": Declared("image:Image", 0.65),
    "semantic": Declared("semantic:semantic", 0.92),
}
THRESHOLDS = {name: rule.threshold for name, rule in DECLARED.items()}

"""Find duplicate content exactly and fast, and keep the right copy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from twinsift.errors import Error, InputError, SettingError
from twinsift.locations import S3, URL

if TYPE_CHECKING:
    from twinsift.batch import dedupe
    from twinsift.calibration.pipeline import calibrate
    from twinsift.calibration.result import Calibration
    from twinsift.corpus import Corpus
    from twinsift.evaluation import Evaluation, evaluate
    from twinsift.live import Index
    from twinsift.mintr import find_duplicate_texts
    from twinsift.news import Stories, stories
    from twinsift.result import Explanation, Result

__all__ = [
    "S3",
    "URL",
    "Calibration",
    "Corpus",
    "Error",
    "Evaluation",
    "Explanation",
    "Index",
    "InputError",
    "Result",
    "SettingError",
    "Stories",
    "calibrate",
    "dedupe",
    "evaluate",
    "find_duplicate_texts",
    "stories",
]

# These load on first use, so that `twinsift --help` needs neither polars nor numba.
_HOMES = {
    "calibrate": "calibration.pipeline",
    "Calibration": "calibration.result",
    "Corpus": "corpus",
    "dedupe": "batch",
    "find_duplicate_texts": "mintr",
    "Explanation": "result",
    "Result": "result",
    "Index": "live",
    "stories": "news",
    "Stories": "news",
    "evaluate": "evaluation",
    "Evaluation": "evaluation",
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

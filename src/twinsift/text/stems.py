"""Give the forms of a word one hash."""

from __future__ import annotations

import threading

import numpy as np

from twinsift.arrays import Hashes
from twinsift.errors import SettingError, import_extra
from twinsift.kernels.characters import DIGIT, LINK, fold
from twinsift.kernels.words import Words, split_strings


class Stems:
    """Snowball stems, worked out once for each distinct word."""

    def __init__(self, language: str) -> None:
        snowball = import_extra("Stemmer", "stem", "stem")
        try:
            self._stemmer = snowball.Stemmer(language.lower(), 0)
        except (KeyError, UnicodeError):
            known = ", ".join(snowball.algorithms())
            raise SettingError(f"stem must be one of {known}, not {language!r}.") from None
        self._known: dict[int, int] = {}
        self._lock = threading.Lock()  # A stemmer serves one thread at a time.

    def __call__(self, words: Words) -> Hashes:
        """The hash of each word's stem."""
        distinct, inverse = np.unique(words.hashes, return_inverse=True)
        example = np.empty(len(distinct), np.int64)
        example[inverse] = np.arange(len(inverse))
        hashes = distinct.tolist()
        with self._lock:
            new = example[[k for k, word in enumerate(hashes) if word not in self._known]]
            self._learn(words, new[words.marks[new] & (DIGIT | LINK) == 0].tolist())
            stems = np.array([self._known.get(word, word) for word in hashes], np.uint64)
        return stems[inverse]

    def _learn(self, words: Words, places: list[int]) -> None:
        folded = [fold(words.spelling(at)) for at in places]
        split_stems = split_strings(self._stemmer.stemWords(folded))
        whole = np.flatnonzero(np.diff(split_stems.offsets) == 1)
        found = split_stems.hashes[split_stems.offsets[whole]]
        self._known.update(zip(words.hashes[places][whole].tolist(), found.tolist(), strict=True))

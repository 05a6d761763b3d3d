"""Splitting texts as a model does, and judging how much of each the model can read."""

from __future__ import annotations

import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from twinsift.arrays import Ints32

_UNREADABLE_SHARE = 0.2
# English vocabularies hold a few hundred pieces of another script at most, enough to spell it.
_PIECES_TO_KNOW_A_SCRIPT = 500
_CHARACTERS_A_TOKEN = 5
# Cutting a text can change the tokens of its last word, and of nothing before it.
_LONGEST_WORD = 101
# Scripts without spaces, from Thai to Han, count a word for each character.
_USUAL_REACH = re.compile(r"(?:\s*+(?>[^\s\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]++|\S)){150}\s*")
_NO_IDS = np.zeros(0, np.int32)


class Tokens(NamedTuple):
    """What a model makes of one text."""

    ids: Ints32
    readable: bool
    unknown: int
    stop: int


def assume(text: str) -> Tokens:
    """A cautious guess for a model that does not show its tokenizer."""
    read = _USUAL_REACH.match(text)
    return Tokens(_NO_IDS, bool(text.strip()), 0, read.end() if read else len(text))


@cache
def _script(character: str) -> str | None:
    """The script of a letter that is not Latin."""
    plain = unicodedata.normalize("NFKC", character)[0]
    script = unicodedata.name(plain, "").partition(" ")[0]
    return script if plain.isalpha() and script != "LATIN" else None


def _digest(stretches: Sequence[str]) -> int:
    digest = hashlib.blake2b("\0".join(stretches).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") | 1


class Splitter:
    """A `tokenizer.json` that stops after `limit` tokens, special ones included."""

    def __init__(self, description: str, limit: int) -> None:
        from tokenizers import Tokenizer

        tokenizer: Any = Tokenizer.from_str(description)
        self._tokenizer = tokenizer
        tokenizer.no_padding()
        tokenizer.no_truncation()
        sample = tokenizer.encode("a")
        own = [at for at, special in enumerate(sample.special_tokens_mask) if not special]
        self._before, self._after = sample.ids[: own[0]], sample.ids[own[-1] + 1 :]
        self._room = limit - len(self._before) - len(self._after)
        name = getattr(tokenizer.model, "unk_token", None)
        self._unknown = (
            tokenizer.token_to_id(name) if name else json.loads(description)["model"].get("unk_id")
        )

    def __call__(self, text: str) -> Tokens:
        """Tokenise a head of the text, and a longer one only if that leaves room."""
        size = self._room * _CHARACTERS_A_TOKEN + _LONGEST_WORD
        while True:
            found = self._tokenizer.encode(text[:size], add_special_tokens=False)
            stop = found.token_to_chars(self._room)[0] if len(found) > self._room else len(text)
            if size >= len(text) or stop + _LONGEST_WORD <= size:
                break
            size += size // 2
        ids = found.ids[: self._room]
        spans = []
        if self._unknown in ids:
            spans = [found.token_to_chars(at) for at, id in enumerate(ids) if id == self._unknown]
        return Tokens(
            np.array(self._before + ids + self._after, np.int32),
            bool(ids) and self._can_read(text[:stop], spans),
            _digest([text[start:end] for start, end in spans]) if spans else 0,
            stop,
        )

    def _can_read(self, text: str, unknown: Sequence[tuple[int, int]]) -> bool:
        if not unknown and text.isascii():
            return True
        edges = [0, *(edge for span in unknown for edge in span), len(text)]
        known = "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
        spelt = sum(known.count(each) for each in set(known) if self._only_spells(each))
        lost = len(text) - len(known) + spelt
        return lost <= _UNREADABLE_SHARE * len("".join(text.split()))

    def _only_spells(self, character: str) -> bool:
        script = _script(character)
        return script is not None and self._pieces[script] < _PIECES_TO_KNOW_A_SCRIPT

    @cached_property
    def _pieces(self) -> Counter[str | None]:
        """How many distinct pieces the vocabulary has in each script."""
        ids = range(self._tokenizer.get_vocab_size())
        pieces = {self._tokenizer.decode([id]).strip("# ") for id in ids}
        return Counter(_script(piece[0]) for piece in pieces if piece)

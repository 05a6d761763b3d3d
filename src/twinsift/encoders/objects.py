"""Text models that are Python objects with an `encode` method."""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from twinsift.arrays import Ints32
from twinsift.encoders.model import Vectors, unit
from twinsift.encoders.tokens import Splitter, Tokens, assume
from twinsift.errors import SettingError
from twinsift.work import Work

TEXTS_A_CALL = 256


def _prompt(model: Any) -> str:
    """What a SentenceTransformer puts before every text."""
    return model.prompts.get(model.default_prompt_name) or ""


class ObjectModel:
    """Any object with `encode`. It is called from one thread, and may use threads of its own."""

    margin: float | None = None

    def __init__(self, encoder: Any) -> None:
        self._encoder = encoder
        self._width: int | None = None
        library = sys.modules.get("sentence_transformers")
        self._known = library is not None and isinstance(encoder, library.SentenceTransformer)
        self.split: Callable[[str], Tokens] = assume
        if self._known:
            backend = getattr(getattr(encoder, "tokenizer", None), "backend_tokenizer", None)
            if backend is not None and encoder.max_seq_length:
                prompt = encoder.tokenizer.tokenize(_prompt(encoder))
                self.split = Splitter(backend.to_str(), encoder.max_seq_length - len(prompt))

    @cached_property
    def identity(self) -> str:
        """A digest of a SentenceTransformer's weights, modules, prompt and vocabulary."""
        model = self._encoder
        if not self._known or getattr(model, "backend", "torch") != "torch":
            raise SettingError(
                f"cache cannot tell one {type(model).__name__} from another. "
                "Give the model as a name or a folder, or leave cache out."
            )
        # The tokenizer's own description changes as it is used, so only its vocabulary counts.
        vocabulary = sorted(model.tokenizer.get_vocab().items())
        setup = (model, model.max_seq_length, model.truncate_dim, _prompt(model), vocabulary)
        digest = hashlib.sha256(repr(setup).encode())
        for weights in model.state_dict().values():
            digest.update(weights.float().cpu().contiguous().numpy())
        return digest.hexdigest()

    def embed(
        self, texts: Sequence[str], ids: Sequence[Ints32], quick: bool, work: Work
    ) -> Vectors:
        """Unit vectors, from calls that hold texts of like length, so that little is padded."""
        order = sorted(range(len(texts)), key=lambda at: (len(ids[at]), len(texts[at]), texts[at]))
        parts = []
        with work.bar("Embedding", len(order)) as advance:
            for start in range(0, len(order), TEXTS_A_CALL):
                rows = order[start : start + TEXTS_A_CALL]
                parts.append(self._encode([texts[at] for at in rows]))
                advance(len(parts[-1]))
        return np.concatenate(parts)[np.argsort(order)]

    def _encode(self, texts: list[str]) -> Vectors:
        answer = self._encoder.encode(
            texts, **({"show_progress_bar": False} if self._known else {})
        )
        if hasattr(answer, "detach"):
            answer = answer.detach().float().cpu()
        try:
            vectors = np.asarray(answer, np.float64)
        except (TypeError, ValueError):
            fault = "something other than a table of numbers"
        else:
            if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
                fault = f"the shape {vectors.shape} for {len(texts)} texts"
            elif self._width not in (None, vectors.shape[1]):
                fault = f"vectors of {self._width} numbers and then of {vectors.shape[1]}"
            elif not np.isfinite(vectors).all():
                fault = "NaN or infinity"
            else:
                self._width = vectors.shape[1]
                return unit(vectors)
        raise SettingError(
            f"{type(self._encoder).__name__}.encode returned {fault}. "
            "It must return one row of finite numbers for each text, all of one length."
        )

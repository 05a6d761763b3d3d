"""Text models that run on onnxruntime."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from twinsift.arrays import Ints, Ints32
from twinsift.encoders.model import Vectors, first_line, unit
from twinsift.encoders.session import open_session
from twinsift.encoders.tokens import Splitter
from twinsift.errors import SettingError
from twinsift.work import Work

# Few enough for a layer's activations to stay in a core's cache.
_TOKENS_A_BATCH = 256
_PLAIN = {"Transformer", "Pooling"}
_FLAGS = {
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
}
_POOLINGS = {
    "mean": lambda states: states.mean(axis=1),
    "cls": lambda states: states[:, 0],
    "max": lambda states: states.max(axis=1),
}


@dataclass(frozen=True)
class Recipe:
    """How to make a vector with an ONNX export of a transformer."""

    graph: Path
    tokenizer: Path
    limit: int
    pooling: str = "mean"
    margin: float | None = None


def digest(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def find_recipe(folder: Path) -> Recipe | None:
    """The recipe in a sentence-transformers folder, if it asks for nothing but plain pooling."""

    def read(name: str) -> Any:
        return json.loads((folder / name).read_bytes()) if (folder / name).is_file() else {}

    graph, tokenizer = find_graph(folder), folder / "tokenizer.json"
    modules = {each["type"].rpartition(".")[2]: each["path"] for each in read("modules.json")}
    if not graph or not tokenizer.is_file() or set(modules) - {"Normalize"} != _PLAIN:
        return None
    pooling, options = read(f"{modules['Pooling']}/config.json"), read("sentence_bert_config.json")
    flags = [key for key, on in pooling.items() if key.startswith("pooling_mode_") and on]
    mode = pooling.get("pooling_mode") or (_FLAGS.get(flags[0]) if len(flags) == 1 else None)
    prompt = read("config_sentence_transformers.json").get("default_prompt_name")
    limit = options.get("max_seq_length") or min(
        read("tokenizer_config.json").get("model_max_length", 512),
        read("config.json").get("max_position_embeddings", 512),
    )
    if str(mode) not in _POOLINGS or prompt or options.get("do_lower_case"):
        return None
    return Recipe(graph, tokenizer, limit, str(mode))


def find_graph(folder: Path) -> Path | None:
    """The folder's ONNX file."""
    places = (folder / "onnx" / "model.onnx", folder / "model.onnx")
    return next((path for path in places if path.is_file()), None)


def _equal_lengths(ids: Sequence[Ints32]) -> list[Ints]:
    """Batches that need no padding, which would cost time and change the last bits."""
    lengths = np.fromiter(map(len, ids), np.int64, len(ids))
    order = np.argsort(-lengths, kind="stable")
    batches = []
    for same in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1):
        size = max(1, _TOKENS_A_BATCH // max(1, lengths[same[0]]))
        batches += [same[start : start + size] for start in range(0, len(same), size)]
    return batches


class OnnxModel:
    """A transformer and its pooling. Each graph loads when it is first needed."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self.margin = recipe.margin
        self.split = Splitter(recipe.tokenizer.read_text(encoding="utf-8"), recipe.limit)

    @cached_property
    def identity(self) -> str:
        """A digest of everything that decides its vectors."""
        recipe = self._recipe
        # Large graphs keep their weights beside them, in model.onnx_data.
        files = [*sorted(recipe.graph.parent.glob(f"{recipe.graph.name}*")), recipe.tokenizer]
        return " ".join([*map(digest, files), str(recipe.limit), recipe.pooling])

    def embed(
        self, texts: Sequence[str], ids: Sequence[Ints32], quick: bool, work: Work
    ) -> Vectors:
        """Unit vectors, each the same to the bit whatever it is embedded with."""
        batches = _equal_lengths(ids)
        try:
            run = partial(self._run, self._quick if quick else self._full, ids)
            parts = work.map(run, batches, "Screening" if quick else "Embedding")
        except Exception as fault:  # The errors of onnxruntime and protobuf share no other base.
            raise SettingError(
                f"Cannot run the model {self._recipe.graph}: {first_line(fault)}. "
                "Delete it and fetch it again, or pass another --model."
            ) from fault
        vectors = np.empty((len(ids), parts[0].shape[1]), np.float32)
        for rows, part in zip(batches, parts, strict=True):
            vectors[rows] = part
        return vectors

    @cached_property
    def _full(self) -> Any:
        return open_session(self._recipe.graph)

    @cached_property
    def _quick(self) -> Any:
        from twinsift.encoders.quick import quick_session

        return quick_session(self._recipe.graph)

    def _run(self, session: Any, ids: Sequence[Ints32], rows: Ints) -> Vectors:
        tokens = np.array([ids[row] for row in rows], np.int64)
        known = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
        }
        states = session.run(None, {each.name: known[each.name] for each in session.get_inputs()})
        return unit(_POOLINGS[self._recipe.pooling](states[0]))

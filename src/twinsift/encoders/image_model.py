"""Embeddings of pictures, from a vision model that transformers can load."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from twinsift.arrays import Singles
from twinsift.errors import SettingError, import_extra
from twinsift.io.pictures import Cell, decode
from twinsift.work import Work

_NAMES = {"dinov2-small": "facebook/dinov2-small"}
_SIDE = 224
_MEAN, _SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's, as in DINOv2.
_BATCH = 32


@cache
def load(name: str) -> Any:
    """The model, on a GPU if there is one."""
    torch = import_extra("torch", "torch", "image_model")
    transformers = import_extra("transformers", "torch", "image_model")
    try:
        model = transformers.AutoModel.from_pretrained(
            _NAMES.get(name.lower(), name), trust_remote_code=False, dtype=torch.float32
        )
    except (OSError, ValueError) as fault:
        reason = str(fault).strip().partition("\n")[0].rstrip(".")
        raise SettingError(
            f"Cannot load the image model {name} ({reason}). Check the name, connect once to "
            "download it, or name a folder that holds it."
        ) from None
    if model.main_input_name != "pixel_values":
        raise SettingError(f"{name} is not a model of pictures alone. Try dinov2-small.")
    return model.to("cuda" if torch.cuda.is_available() else "cpu").eval()


def embed(name: str, cells: Sequence[Cell], work: Work) -> list[Singles]:
    """A unit vector for each picture. All of them must be readable."""
    model, torch = load(name), import_extra("torch", "torch", "image_model")
    vectors = []
    with work.bar("Embedding pictures", len(cells)) as advance, torch.inference_mode():
        for first in range(0, len(cells), _BATCH):
            # One at a time, for in a batch a vector's last digits depend on the batch's size.
            for pixels in work.map(_pixels, cells[first : first + _BATCH]):
                output = model(pixel_values=torch.from_numpy(pixels).to(model.device))
                vector = output.pooler_output.flatten().cpu().numpy()
                vectors.append(vector / np.linalg.norm(vector))
                advance(1)
    return vectors


def _pixels(cell: Cell) -> Singles:
    """The whole picture, squeezed to a square: cropping it would hide its ends."""
    image = decode(cell, "RGB", _SIDE)[0].resize((_SIDE, _SIDE))
    scaled = (np.asarray(image) / 255 - _MEAN) / _SPREAD
    return np.ascontiguousarray(scaled.transpose(2, 0, 1)[None], np.float32)

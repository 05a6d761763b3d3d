"""The descriptor of a picture that needs no model: small grey copies, and codes of its windows."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from twinsift.arrays import Bytes, Flags, Hashes
from twinsift.io.pictures import Cell, Unreadable, decode
from twinsift.kernels.picture_align import CELLS, SIDE, SIDES, Singles
from twinsift.kernels.picture_join import SURE_BITS, WINDOWS, Pictures

_DECODED = 2 * SIDE
_ONE_TONE = 10  # Grey levels this close count as the same.
_CENTRE = 0.9  # Of the short side. The rest is where logos and a rotation's corners lie.
# A crop's short side as a share of the picture's, and its places along and across the picture.
_SCALES = ((1.0, 9, 1), (0.89, 7, 3), (0.79, 9, 3), (0.7, 7, 5), (0.62, 9, 5), (0.55, 11, 5))
_WAVES = 8
_BITS = (26, 20, 18)  # Of each word, from each of the `_layers`.


def _places(count: int) -> Singles:
    return np.linspace(-1, 1, count, dtype=np.float32) if count > 1 else np.zeros(1, np.float32)


CROPS = np.array(
    [(s, x, y) for s, along, across in _SCALES for y in _places(across) for x in _places(along)],
    np.float64,
)
"""For each window, the crop whose centre it is: its scale, and its two places from -1 to 1."""

_DOWN, _ACROSS = np.divmod(np.arange(_WAVES**2), _WAVES)
_FREQUENCY = np.hypot(_DOWN, _ACROSS)
_LOWEST = np.argsort(_FREQUENCY, kind="stable")[1:]
# Mirroring negates the waves that are odd from left to right, and keeps the others.
_WAVE = np.concatenate([_LOWEST[_ACROSS[_LOWEST] % 2 == odd][:n] for odd in (0, 1) for n in _BITS])
_LAYER = np.tile(np.repeat(np.arange(len(_BITS)), _BITS), 2)


def blank(count: int) -> Pictures:
    """Room for this many descriptors."""
    even, odd, views = (np.zeros((count, width), np.uint64) for width in (WINDOWS, WINDOWS, 8))
    grey = np.zeros((count, CELLS), np.uint8)
    return Pictures(even, odd, views, grey, np.ones((count, 2)), np.zeros(count))


def describe(cell: Cell, into: Pictures, row: int) -> int:
    """Fill in a row, and say how many pixels the picture has. Raises `Unreadable`."""
    from PIL.Image import Resampling

    image, pixels = decode(cell, "L", _DECODED)
    grey = np.asarray(image)
    top, bottom = _between_borders(grey)
    left, right = _between_borders(grey[top:bottom].T)
    image = image.crop((left, top, right, bottom))
    small = image.resize((SIDE, SIDE), Resampling.BILINEAR)
    sizes = [np.asarray(small.reduce(SIDE // side)) for side in SIDES]
    if np.ptp(sizes[0]) <= _ONE_TONE:
        raise Unreadable("blank image")
    # Rounding lets pictures of about one shape share their waves.
    short = max(round(64 * min(image.size) / max(image.size)), 1) / 64
    wide = image.width >= image.height or short == 1
    spectra = _spectra(_layers(sizes[0]), short, wide)
    codes = _words(spectra > 0)
    into.even[row], into.odd[row] = codes[:WINDOWS].T
    into.views[row] = np.hstack([codes[WINDOWS:], _words(_surest(spectra[WINDOWS:]))]).ravel()
    into.grey[row] = np.concatenate(sizes, axis=None)
    into.shape[row] = (short, 1) if wide else (1, short)
    into.flat[row] = np.convolve(image.histogram(), np.ones(3)).max() / (image.width * image.height)
    return pixels


def _between_borders(grey: Bytes) -> tuple[int, int]:
    """The rows that are left without those of one tone at either end."""
    low, high = grey.min(axis=1), grey.max(axis=1)
    spreads = (
        np.maximum.accumulate(high[::way]) - np.minimum.accumulate(low[::way]) for way in (1, -1)
    )
    first, last = (int(np.argmax(spread > _ONE_TONE)) for spread in spreads)
    return (first, len(grey) - last) if len(grey) - first - last >= 8 else (0, len(grey))


def _layers(cells: Bytes) -> Singles:
    """Brightness, how much detail there is, and whether the detail stands or lies.

    Low frequencies survive a shift, and three layers have more of those than brightness alone.
    """
    grey = cells.astype(np.float32)
    down, across = np.square(np.gradient(grey))
    energy = across + down
    strength = np.sqrt(energy)
    usual = strength.mean()
    slant = (across - down) / (energy + 0.3 * usual**2 + 1)
    return np.stack([grey, np.log(strength + usual / 2 + 0.5), slant])


def _waves(centres: Singles, half: float) -> Singles:
    """For windows about these places, the weights of the cells in each of the lowest cosines."""
    offsets = ((2 * np.arange(SIDE) + 1) / SIDE - 1 - centres[:, None])[:, None]
    cover = np.clip((half - np.abs(offsets)) * SIDE / 2 + 0.5, 0, 1)
    waves = np.cos(np.pi * np.arange(_WAVES)[:, None] * np.clip(offsets / half / 2 + 0.5, 0, 1))
    # Only the first wave may answer to plain brightness.
    waves[:, 1:] -= (waves * cover).sum(2, keepdims=True)[:, 1:] / cover.sum(2, keepdims=True)
    return (waves * cover).reshape(-1, SIDE).astype(np.float32)


@lru_cache(64)
def _bases(short: float) -> list[tuple[Singles, Singles]]:
    """The waves along and across a picture: for each scale of crop, its centre, and its whole."""
    crops = [
        (
            _waves(_places(along) * (1 - scale * short), _CENTRE * scale * short),
            _waves(_places(across) * (1 - scale), _CENTRE * scale),
        )
        for scale, along, across in (*_SCALES, (1.0, 1, 1))
    ]
    return [*crops, (_waves(_places(1), 1), _waves(_places(1), 1))]


def _spectra(layers: Singles, short: float, wide: bool) -> Singles:
    """For each window and then each view, the 128 amplitudes whose signs are its code."""
    lying = layers if wide else layers.transpose(0, 2, 1)
    first, second = (_DOWN[_WAVE], _ACROSS[_WAVE])[:: 1 if wide else -1]
    parts = []
    for along, across in _bases(short):
        every = (across @ lying @ along.T).reshape(
            len(layers), len(across) // _WAVES, _WAVES, -1, _WAVES
        )
        parts.append(every[_LAYER, :, first, :, second].reshape(len(_WAVE), -1))
    return np.hstack(parts).T


def _surest(spectra: Singles) -> Flags:
    """The bits of each word whose amplitudes are large for their layer and frequency."""
    strength = np.abs(spectra) * _FREQUENCY[_WAVE] ** 0.7
    peers = _LAYER[:, None] == _LAYER
    strength /= strength @ peers / peers.sum(axis=0) + 1e-9
    return np.argsort(np.argsort(-strength.reshape(-1, 64), kind="stable")) < SURE_BITS


def _words(bits: Flags) -> Hashes:
    return np.packbits(bits).view(np.uint64).reshape(-1, 2)

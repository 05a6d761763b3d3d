"""The descriptor of a picture that needs no model: small grey copies, and codes of its windows."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from twinsift.arrays import Bytes, Flags, Floats, Hashes, Singles
from twinsift.io.pictures import Cell, Unreadable, decode
from twinsift.kernels.picture_align import CELLS, DRAWN, SIDE, SIDES
from twinsift.kernels.picture_join import SURE_BITS, WINDOWS, Pictures

if TYPE_CHECKING:
    from PIL.Image import Image

_DECODED = 2 * SIDE
_ONE_TONE = 10  # Grey levels this close count as the same.
_NO_EDGE = 5  # Grey levels from one cell to the next, as in a gradient.
_NO_COLOUR = 15
_CENTRE = 0.9  # Of the short side. The rest is where logos and a rotation's corners lie.
# A crop's short side as a share of the picture's, and its places along and across the picture.
_SCALES = ((1.0, 9, 1), (0.89, 7, 3), (0.79, 9, 3), (0.7, 7, 5), (0.62, 9, 5), (0.55, 11, 5))
_RIPPLE = 0.18  # Of the range of tones, where a cell is one pixel. Larger cells average it away.
_NUDGE = 0.25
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
    even, odd, views = (_aligned(count, width) for width in (WINDOWS, WINDOWS, 8))
    grey = np.zeros((count, CELLS), np.uint8)
    return Pictures(
        even, odd, views, grey, np.ones((count, 2)), np.zeros(count), np.zeros((count, 2))
    )


def _aligned(count: int, width: int) -> Hashes:
    """Rows that start on cache lines, which wide loads read twice as fast."""
    words = np.zeros(count * width + 8, np.uint64)
    return words[-words.ctypes.data // 8 % 8 :][: count * width].reshape(count, width)


def describe(cell: Cell, into: Pictures, row: int) -> int:
    """Fill in a row, and say how many pixels the picture has. Raises `Unreadable`."""
    from PIL.Image import Resampling

    image, pixels = decode(cell, "L", _DECODED)
    shrunk = np.sqrt(pixels / (image.width * image.height))
    image = _trimmed(image, _ONE_TONE)
    flat = _flatness(np.asarray(image))
    if flat >= DRAWN:  # Compression leaves ripples beside a drawing's sharp edges.
        image = _trimmed(image, max(_ONE_TONE, np.ptp(np.asarray(image)) // 5))
        image = _calmed(image, _RIPPLE * min(1, SIDE / (shrunk * max(image.size))))
        into.hue[row] = _hue(cell)
    small = image.resize((SIDE, SIDE), Resampling.BILINEAR)
    sizes = [np.asarray(small.reduce(SIDE // side)) for side in SIDES]
    if max(np.abs(np.diff(sizes[0].astype(np.int16), axis=k)).max() for k in (0, 1)) <= _NO_EDGE:
        raise Unreadable("blank image")
    # Rounding lets pictures of about one shape share their waves.
    short = max(round(64 * min(image.size) / max(image.size)), 1) / 64
    wide = image.width >= image.height or short == 1
    spectra = _spectra(_layers(sizes[0]), short, wide)
    # In a symmetric drawing most amplitudes are 0, and noise must not pick their signs.
    spectra += np.interp(flat, [DRAWN, 2 * DRAWN], [0, _NUDGE]) * _layer_means(np.abs(spectra))
    codes = _words(spectra > 0)
    into.even[row], into.odd[row] = codes[:WINDOWS].T
    into.views[row] = np.hstack([codes[WINDOWS:], _words(_surest(spectra[WINDOWS:]))]).ravel()
    into.grey[row] = np.concatenate(sizes, axis=None)
    into.shape[row] = (short, 1) if wide else (1, short)
    into.flat[row] = flat
    return pixels


def _trimmed(image: Image, tolerance: int) -> Image:
    """The picture without its borders, unless they are all there is."""
    grey = np.asarray(image)
    top, bottom = _between_borders(grey, tolerance)
    left, right = _between_borders(grey[top:bottom].T, tolerance)
    inner = grey[top + 3 : bottom - 3, left + 3 : right - 3]  # Past a border's own blurred edge.
    is_left = inner.size and np.ptp(inner) > tolerance
    return image.crop((left, top, right, bottom)) if is_left else image


def _between_borders(grey: Bytes, tolerance: int) -> tuple[int, int]:
    """The rows that are left without those of one tone at either end."""
    low, high = grey.min(axis=1), grey.max(axis=1)
    spreads = (
        np.maximum.accumulate(high[::way]) - np.minimum.accumulate(low[::way]) for way in (1, -1)
    )
    first, last = (int(np.argmax(spread > tolerance)) for spread in spreads)
    return (first, len(grey) - last) if len(grey) - first - last >= 8 else (0, len(grey))


def _calmed(image: Image, share: float) -> Image:
    """Tones within this share of the darkest or the lightest become it."""
    grey = np.asarray(image)
    low, high = float(grey.min()), float(grey.max())
    margin = share * (high - low)
    return image.point(np.interp(range(256), [low + margin, high - margin], [low, high]).tolist())


def _flatness(grey: Bytes) -> float:
    """The share that has the commonest tone, or half the share that is even, as on a gradient."""
    commonest = np.convolve(np.bincount(grey.ravel()), np.ones(3)).max()
    even = np.count_nonzero(grey[:, 1:] == grey[:, :-1]), np.count_nonzero(grey[1:] == grey[:-1])
    return float(max(commonest, max(even) / 2) / grey.size)


def _hue(cell: Cell) -> Floats:
    """Red and green can be one grey. Photos go without this, for colour is slower to decode."""
    colours = np.asarray(decode(cell, "RGB", SIDE)[0].convert("YCbCr"))
    chroma = colours[..., 1:].reshape(-1, 2) - 128.0
    mean = np.average(chroma, axis=0, weights=np.square(chroma).sum(axis=1) + 1e-9)
    length = np.hypot(*mean)
    return mean / length if length > _NO_COLOUR else np.zeros(2)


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


def _layer_means(values: Singles) -> Singles:
    """Not a matrix product: at this size, BLAS would start threads that fight with ours."""
    return np.stack([values[:, k == _LAYER].mean(axis=1) for k in range(len(_BITS))], 1)[:, _LAYER]


def _surest(spectra: Singles) -> Flags:
    """The bits of each word whose amplitudes are large for their layer and frequency."""
    strength = np.abs(spectra) * _FREQUENCY[_WAVE] ** 0.7
    strength /= _layer_means(strength) + 1e-9
    return np.argsort(np.argsort(-strength.reshape(-1, 64), kind="stable")) < SURE_BITS


def _words(bits: Flags) -> Hashes:
    return np.packbits(bits).view(np.uint64).reshape(-1, 2)

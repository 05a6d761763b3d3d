"""The thresholds that the slider stops at."""

from __future__ import annotations

from collections.abc import Mapping

Thresholds = Mapping[str, float]

# The lowest stop and the step, in hundredths. By letters or by meaning, unrelated texts reach 0.5.
_USUAL = (50, 5)
_SCALES = {"exact": (100, 5), "url": (100, 5), "letters": (70, 5), "semantic": (72, 4)}
_SCALES["tfidf"] = (60, 5)  # Below that, texts share a subject and little wording.


def floors(own: Thresholds) -> dict[str, float]:
    """The loosest threshold of each rule."""
    return {name: min(at, _SCALES.get(name, _USUAL)[0] / 100) for name, at in own.items()}


def leading_rule(own: Thresholds) -> str:
    """The rule whose thresholds label the slider: the first that can be loosened, if any."""
    floor = floors(own)
    return min(own, key=lambda name: (floor[name] == own[name], floor[name] == 1))


def stops(own: Thresholds) -> list[dict[str, float]]:
    """Loosest first. Each rule goes the same share of its way to its floor, or to 1."""
    lead, floor = leading_rule(own), floors(own)
    lowest, step = _SCALES.get(lead, _USUAL)
    found = []
    for at in sorted({own[lead], *(hundredths / 100 for hundredths in range(lowest, 101, step))}):
        ends = floor if at < own[lead] else dict.fromkeys(own, 1.0)
        share = 0 if at == own[lead] else (at - own[lead]) / (ends[lead] - own[lead])
        stop = {}
        for name, start in own.items():
            moved = round(start + share * (ends[name] - start), 2) if share else start
            stop[name] = sorted((start, moved, ends[name]))[1]  # Rounding must not overshoot.
        found.append(stop)
    return found

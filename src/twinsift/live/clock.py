"""How far a stream has got, by its items' own dates, of which some are wrong."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from twinsift.arrays import Ints

DAY = 86_400_000_000
NEVER = 2**62
"""As a step, that of a row which does not leave. Minus this, a clock that has not started."""
_WITNESSES, _WITNESSES_OF_THE_FUTURE = 2, 20


@dataclass
class Clock:
    """It follows the latest date, but a leap of more than the window needs a second item's word."""

    time: int = -NEVER
    leap: int = NEVER
    """The earliest date of the latest run of items that all leap."""
    witnesses: int = 0

    def advance(self, dates: list[int | None], window: int, now: int) -> Ints:
        """The time as each of these items arrives."""
        times, tomorrow = [], now + DAY
        dated = [date for date in dates if date is not None] if self.time > tomorrow else []
        if dated and max(dated) < min(now, self.time - window) and self.time > now + 30 * DAY:
            self.time = -NEVER  # Several wrong dates in a row have misled it.
        for date in dates:
            if date is not None and date > self.time + window:
                self.leap, self.witnesses = min(self.leap, date), self.witnesses + 1
                doubtful = -NEVER < self.time <= tomorrow < self.leap
                if self.witnesses >= (_WITNESSES_OF_THE_FUTURE if doubtful else _WITNESSES):
                    self.time, self.leap, self.witnesses = self.leap, date, 1
            if date is not None and date <= self.time + window:
                self.time, self.leap, self.witnesses = max(self.time, date), NEVER, 0
            times.append(self.time)
        return np.array(times, np.int64)


def stretches(dates: list[int | None], window: int) -> list[int]:
    """Where to cut a run of rows so that only late ones expire before their stretch ends."""
    cuts, earliest, latest = list[int](), NEVER, -NEVER
    for at, date in enumerate(dates):
        if date is not None and date >= latest - window:
            if date > earliest + window:
                cuts, earliest = [*cuts, at], date
            earliest, latest = min(earliest, date), max(latest, date)
    return cuts


def expiry(rows: pl.DataFrame, times: Ints, window: int, now: int) -> Ints:
    """For each row, the first step at whose time it is out of the window, or `NEVER`.

    An undated row goes by its arrival. One that stays far ahead goes by the time that it came at.
    """
    date, seen = (rows[name].fill_null(NEVER).to_numpy() for name in ("published", "seen"))
    old, stray = (np.searchsorted(times, since + window, "right") for since in (date, seen))
    step = np.where(np.append(times, NEVER)[stray] < date - window, stray, old)
    overdue = rows["arrived"].to_numpy() + window < now
    step = np.where(date == NEVER, np.where(overdue, 0, NEVER), step)
    return np.where(step < len(times), step, NEVER)

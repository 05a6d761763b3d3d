"""How far a stream has got, by its items' own dates, of which some are wrong."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from twinsift.arrays import Ints
from twinsift.live.rows import numbers

DAY = 86_400_000_000
NEVER = 2**62
"""As a step, that of a row which does not leave. Minus this, a clock that has not started."""
TOO_LATE = "older than the window"
_WITNESSES, _WITNESSES_OF_THE_FAR_FUTURE = 2, 20
_SLACK = 300_000_000  # Two machines' clocks may differ by five minutes.


@dataclass
class Clock:
    """It follows the latest date, but wants more than one item's word for a leap or the future."""

    time: int = -NEVER
    start: int = NEVER
    """Its first time, which stands for that of the items that came before it had one."""
    leap: int = NEVER
    """The earliest date of the latest run of items that are all over a window ahead."""
    witnesses: int = 0
    future: int = NEVER
    """The earliest date of the latest run of items that are all in the future."""

    def advance(self, dates: list[int | None], window: int, now: int) -> Ints:
        """The time as each of these items arrives. It goes back only from the future."""
        times, present = [], now + _SLACK
        for date in dates:
            if date is None:
                pass
            elif date <= present:
                if self.time > present:
                    self.time = date if date >= now - window else -NEVER
                self.future = NEVER
                self._follow(date, window, now)
            elif self.time > present:
                self._follow(date, window, now)
            else:
                # Items from a wrong time zone lie close together, but a simulated stream moves on.
                self.future = min(self.future, date)
                if date - self.future >= window / 2:
                    self._follow(self.future, window, now)
                    self._follow(date, window, now)
            times.append(self.time)
        return np.array(times, np.int64)

    def _follow(self, date: int, window: int, now: int) -> None:
        if date > self.time + window:
            self.leap, self.witnesses = min(self.leap, date), self.witnesses + 1
            is_far = -NEVER < self.time <= now + DAY < self.leap
            if self.witnesses < (_WITNESSES_OF_THE_FAR_FUTURE if is_far else _WITNESSES):
                return
            self.start = self.leap if self.time == -NEVER else self.start
            self.time, self.leap, self.witnesses = self.leap, date, 1
        if date <= self.time + window:
            self.time, self.leap, self.witnesses = max(self.time, date), NEVER, 0


def stretches(dates: list[int | None], window: int) -> list[int]:
    """Where to cut a run of rows so that only late ones expire before their stretch ends."""
    cuts, earliest, latest = list[int](), NEVER, -NEVER
    for at, date in enumerate(dates):
        if date is not None and date >= latest - window:
            if date > earliest + window:
                cuts, earliest = [*cuts, at], date
            earliest, latest = min(earliest, date), max(latest, date)
    return cuts


def expiry(rows: pl.DataFrame, times: Ints, start: int, window: int, now: int) -> Ints:
    """For each row, the first step at whose time it is out of the window, or `NEVER`.

    An undated row goes by its arrival. One that stays far ahead goes by the time that it came at.
    """
    date, seen = numbers(rows["published"], NEVER), numbers(rows["seen"], start)
    old, stray = (np.searchsorted(times, since + window, "right") for since in (date, seen))
    step = np.where(np.append(times, NEVER)[stray] < date - window, stray, old)
    overdue = rows["arrived"].to_numpy() + window < now
    step = np.where(date == NEVER, np.where(overdue, 0, NEVER), step)
    return np.where(step < len(times), step, NEVER)

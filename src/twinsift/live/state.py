"""What an index counts."""

from __future__ import annotations

from dataclasses import dataclass, field

from twinsift.live.clock import Clock
from twinsift.live.store import Store


@dataclass
class State:
    """The counters of an index. They are written with every change."""

    next_seq: int = 1
    next_id: int = 0
    live: int = 0
    cursor: int = 0
    clock: Clock = field(default_factory=Clock)

    @staticmethod
    def of(store: Store) -> State:
        stored = store.get("state") or {"clock": {}}
        return State(**stored | {"clock": Clock(**stored["clock"])})

    def spare_seq(self) -> int:
        self.next_seq += 1
        return self.next_seq - 1

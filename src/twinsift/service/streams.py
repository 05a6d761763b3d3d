"""Items from a Redis Stream, and events to another."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from twinsift.errors import Error, InputError, SettingError
from twinsift.io.table import fold
from twinsift.live import CursorError, Index, StoreError
from twinsift.service.bodies import Item, checked, values_in
from twinsift.service.buffer import Buffer
from twinsift.service.chores import log
from twinsift.service.options import Options

Message = tuple[bytes, dict[bytes, bytes]]
_GROUP = "twinsift"
_WAIT_MILLISECONDS = 500
_MOST_EVENTS = 1_000_000


def connect(url: str) -> Any:
    """A client, which connects when it is first used."""
    try:
        # A read that the client repeated by itself would leave the first one's messages pending.
        return redis.from_url(url, protocol=2, retry=Retry(NoBackoff(), 0), socket_timeout=5)
    except ValueError:  # Its message may hold the password.
        raise SettingError("--redis must be a URL such as redis://localhost:6379/0.") from None


@contextmanager
def _faults() -> Iterator[None]:
    try:
        yield
    except redis.RedisError as fault:
        raise Error(f"{str(fault).rstrip('.')}. Trying again.") from None


def _transaction(client: Any, stream: str) -> Any:
    """One that adds to this stream. Redis would run its other commands though the adds fail."""
    if client.type(stream) not in (b"stream", b"none"):
        raise Error(f"The key {stream} is no stream. Delete it, or pass --redis-prefix.")
    return client.pipeline(transaction=True)


def _tell_deleted(count: int) -> None:
    if count:
        log.warning("redis: Messages deleted before they were acknowledged: %d.", count)


class Consumer:
    """A message is acknowledged once its item is on disk, or once it is set aside."""

    def __init__(self, client: Any, index: Index, buffer: Buffer, options: Options) -> None:
        self._redis, self._index, self._buffer = client, index, buffer
        self._items, self._rejected = (f"{options.redis_prefix}:{n}" for n in ("items", "rejected"))
        self._count, self._in_step = options.buffer_size, False

    @_faults()
    def step(self) -> None:
        in_step, self._in_step = self._in_step, False
        if not in_step:
            self._recover()
        for _, messages in self._redis.xreadgroup(
            _GROUP, _GROUP, {self._items: ">"}, self._count, _WAIT_MILLISECONDS
        ):
            self._take(messages)
        self._in_step = True

    def _recover(self) -> None:
        """After a start or any failure, the group may be gone, and messages may be pending."""
        try:
            self._redis.xgroup_create(self._items, _GROUP, "0", mkstream=True)
        except redis.ResponseError as fault:
            if "BUSYGROUP" not in str(fault):
                raise
        start = None
        while start != b"0-0":
            start, _, *deleted = self._redis.xautoclaim(
                self._items, _GROUP, _GROUP, 0, start or "0-0", self._count
            )
            _tell_deleted(sum(map(len, deleted)))
        # Before Redis 7, a deleted message stays pending, and only this read gives its id.
        while own := self._redis.xreadgroup(_GROUP, _GROUP, {self._items: "0"}, self._count)[0][1]:
            if gone := [name for name, fields in own if not fields]:
                _tell_deleted(self._redis.xack(self._items, _GROUP, *gone))
            if found := [message for message in own if message[1]]:
                self._take(found)

    def _take(self, messages: list[Message]) -> None:
        try:
            self._buffer.put(checked(self._index, [*map(self._item, messages)])).result()
        except StoreError:
            raise
        except Exception as fault:
            if len(messages) == 1:
                self._set_aside(messages[0], fault)
            else:  # Halving finds the bad ones, and keeps two versions of an item in order.
                self._take(messages[: len(messages) // 2])
                self._take(messages[len(messages) // 2 :])
        else:
            self._redis.xack(self._items, _GROUP, *(name for name, _ in messages))

    def _item(self, message: Message) -> Item:
        name, fields = message
        if fields.keys() == {b"item"}:
            values = values_in(fields[b"item"], 'The field "item"')
            if len(values) != 1 or not isinstance(item := values[0], dict):
                raise InputError('The field "item" must be one JSON object.')
        else:
            item = {key.decode(): value.decode() for key, value in fields.items()}
        key = self._index.settings.column("id")
        given = [item.pop(each) for each in [*item] if fold(each) == fold(key)]
        given = [each for each in given if each is not None and str(each).strip()]
        # A message keeps its own id when it is delivered again; a number from the index would not.
        return item | {key: given[0] if given else f"redis:{name.decode()}"}

    def _set_aside(self, message: Message, fault: Exception) -> None:
        name, fields = message
        why = {b"twinsift:message": name, b"twinsift:error": str(fault).encode(errors="replace")}
        both = _transaction(self._redis, self._rejected)
        both.xadd(self._rejected, fields | why).xack(self._items, _GROUP, name).execute()


class Publisher:
    """Its cursor is in Redis and moves with the stream, so the two agree after any restart."""

    def __init__(self, client: Any, index: Index, options: Options) -> None:
        self._redis, self._index = client, index
        self._events, self._cursor = (f"{options.redis_prefix}:{n}" for n in ("events", "cursor"))

    @_faults()
    def step(self) -> None:
        newest, after = self._index.cursor, int(self._redis.get(self._cursor) or 0)
        after = after if after <= newest else 0  # Else it was another index's.
        while after < newest and (events := self._after(after)):
            after, together = events[-1]["cursor"], _transaction(self._redis, self._events)
            for event in events:
                together.xadd(self._events, event, maxlen=_MOST_EVENTS)
            together.set(self._cursor, after).execute()

    def _after(self, cursor: int) -> list[dict[str, Any]]:
        with suppress(CursorError):
            return self._index.events(cursor)
        events = self._index.events()
        return [{"cursor": events[0]["cursor"] - 1, "type": "gap"}, *events]

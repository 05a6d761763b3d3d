"""The service from its start to its last write."""

from __future__ import annotations

import logging
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import Any

import uvicorn

from twinsift.errors import InputError, SettingError
from twinsift.live import Index
from twinsift.service import streams
from twinsift.service.archive import Archive
from twinsift.service.bodies import checked
from twinsift.service.buffer import Buffer
from twinsift.service.chores import Chore, Chores, log
from twinsift.service.guard import is_loopback, read_token
from twinsift.service.metrics import Metrics
from twinsift.service.notes import Notes
from twinsift.service.options import TOKEN, Options
from twinsift.service.poller import Feed
from twinsift.service.routes import application
from twinsift.service.subscriptions import read_subscriptions
from twinsift.settings import Settings

_DRAIN_SECONDS = 30


def serve(db: Path, options: Options, settings: dict[str, Any]) -> None:
    """Until SIGTERM or Ctrl-C, which drain the buffer. `settings` are the index's."""
    logging.basicConfig(format="twinsift: %(message)s")
    log.setLevel(logging.INFO)
    # All that can be refused comes before the index, so that a wrong flag leaves no file behind.
    given, token = Settings().update(settings), read_token(options)
    if given.crawl:
        raise SettingError("crawl does not apply to the service. Leave it out.")
    feeds = read_subscriptions(options.feeds) if options.feeds else []
    redis = streams.connect(options.redis) if options.redis else None
    notes, metrics, is_new = Notes(db), Metrics(), not db.exists() or not db.stat().st_size
    settings = settings | {"progress": False} | ({"stories": True} if feeds and is_new else {})
    with _bound(options, token) as port, Index(db, **settings) as index:
        archive = Archive(index, notes, given.corpus) if given.corpus else None
        buffer = Buffer(metrics.counting((archive or index).add_all), options)
        if feeds and not index.cursor:  # The notes may be those of an index that was deleted.
            notes.run("DELETE FROM feeds")
        every, polled = options.feeds_every, (Feed(url, index, buffer, notes) for url in feeds)
        jobs = [Chore("feeds", feed.poll, every, every, rest=feed.rest) for feed in polled]
        if window := index.settings.window:
            jobs += [Chore("expiry", index.expire, min(max(window.total_seconds() / 20, 0.1), 60))]
        if archive:
            every = options.corpus_every
            jobs += [Chore("corpus", archive.write, every, min(every, 30), at_exit=True)]
        if redis:
            jobs += [Chore("redis", streams.Consumer(redis, index, buffer, options).step, 0)]
            publish = streams.Publisher(redis, index, options).step
            jobs += [Chore("events", publish, 0.1, at_exit=True)]
        chores = Chores(jobs)
        metrics.watch(index, buffer, chores)
        app = application(index, buffer, chores, metrics, options, token)
        server = _Server(app, options.host, [chores.stop, buffer.hurry])
        _warm(index)
        # uvicorn puts the former handlers back once it has stopped, before the last writes.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, server.handle_exit)
        with buffer, chores:
            server.run([port])
    log.info("Stopped.")


class _Server(uvicorn.Server):
    def __init__(self, app: Any, host: str, on_stop: list[Callable[[], None]]) -> None:
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )
        super().__init__(config)
        self._host, self._on_stop = f"[{host}]" if ":" in host else host, on_stop

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        for each in sockets or ():
            log.info("Serving at http://%s:%d/", self._host, each.getsockname()[1])

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """At a second Ctrl-C, uvicorn would answer 500 to writes that are stored all the same."""
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for call in self._on_stop:
            call()
        await super().shutdown(sockets)


@contextmanager
def _bound(options: Options, token: bytes | None) -> Iterator[socket.socket]:
    """It does not listen yet, so callers are refused and not kept waiting while the index loads."""
    host, port = options.host, None
    try:
        found = socket.getaddrinfo(host, options.port, type=socket.SOCK_STREAM)
        family, kind, protocol, _, address = min(found, key=lambda each: each[0])  # IPv4 first.
        if not token and not is_loopback(str(address[0])):
            raise SettingError(
                f"--host {host} is open to other machines. Set {TOKEN}, or pass --token-file FILE."
            )
        port = socket.socket(family, kind, protocol)
        port.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        port.bind(address)
    except (OSError, UnicodeError) as fault:
        if port:
            port.close()
        raise SettingError(
            f"Cannot listen on {host} port {options.port}: {getattr(fault, 'strerror', fault)}. "
            "Pass another --host or --port."
        ) from None
    with port:
        yield port


def _warm(index: Index) -> None:
    """Read the store, the model and the kernels now, so that the first request is quick."""
    index.reload()
    with suppress(InputError):  # The rules may read no text.
        index.query(checked(index, ["The same few words, twice over"] * 2))

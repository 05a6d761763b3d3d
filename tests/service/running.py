"""`twinsift serve` and Redis as real processes on loopback."""

import os
import re
import resource
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import httpx2
import redis


def until(condition):
    """Its first true value. The limit only keeps a failing test from hanging."""
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


class Service(httpx2.Client):
    """Runs on the index in this folder inside a `with`, and is a client of it."""

    def __init__(self, folder, *flags, **environment):
        self.db, self._log = folder / "news.db", folder / "log"
        command = [sys.executable, "-m", "twinsift", "serve", self.db, "--port", "0", *flags]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(command, stderr=log, env=os.environ | environment)
        try:
            until(lambda: "Serving at" in self.log or self.process.poll() is not None)
            assert self.process.poll() is None, self.log
        except BaseException:
            self.process.kill()
            raise
        url = re.search(r"Serving at (\S+)", self.log)[1]
        super().__init__(base_url=url, timeout=120, trust_env=False)

    def __exit__(self, *fault):
        super().__exit__(*fault)
        self.kill()
        assert "Traceback" not in self.log, self.log

    @property
    def log(self):
        return self._log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait()

    @contextmanager
    def on_a_full_disk(self):
        """No file may be written past its first page, in which the log still has room."""
        usual = resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (4096, usual[1]))
        yield
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, usual)

    def add(self, *items):
        answer = self.post("/items", json=items)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def has(self, item_id):
        return self.get(f"/items/{item_id}").status_code == 200

    def metric(self, name):
        lines = self.get("/metrics").text.splitlines()
        return next(float(line.split()[-1]) for line in lines if line.startswith(f"{name} "))


class Redis:
    """A server whose data outlives a kill."""

    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._folder, self._port = folder, free.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self._port}"
        self.client = redis.from_url(self.url, protocol=2, decode_responses=True)

    def start(self):
        flags = f"--bind 127.0.0.1 --port {self._port} --appendonly yes --appendfsync always"
        command = ["redis-server", *flags.split()]
        self._process = subprocess.Popen(command, cwd=self._folder, stdout=subprocess.DEVNULL)
        until(self._answers)

    def _answers(self):
        with suppress(redis.ConnectionError):
            return self.client.ping()

    def kill(self):
        self._process.kill()
        self._process.wait()

    def stream(self, name):
        return [fields for _, fields in self.client.xrange(f"twinsift:{name}")]

    def is_done(self):
        """Whether every message was delivered and acknowledged."""
        [group] = self.client.xinfo_groups("twinsift:items")
        last = self.client.xinfo_stream("twinsift:items")["last-generated-id"]
        return group["last-delivered-id"] == last and not group["pending"]

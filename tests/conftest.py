"""What every folder of tests shares: saved files, and a real S3 server on loopback."""

import json
import os
import shutil
import socket
import subprocess
import time
import urllib.request
import uuid
from contextlib import ExitStack

import pytest

LOOPBACK = "127.0.0.1"
# Each key is its own secret.
RIGHTS = {"writer": ["Admin", "Read", "Write", "List"], "reader": ["Read", "List"]}


def refusing_skips(report):
    """With TWINSIFT_NO_SKIPS set, as in .ci/run, a skipped test or module fails."""
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("TWINSIFT_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"No test may skip here. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return refusing_skips((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return refusing_skips((yield))


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


@pytest.fixture(scope="session")
def seaweed(tmp_path_factory):
    """The endpoint of a server with the bucket `news`."""
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS (weed) is not on the PATH. It is in conda-forge.")
    from obstore.store import S3Store

    folder = tmp_path_factory.mktemp("seaweed")
    identities = [
        {"name": key, "credentials": [{"accessKey": key, "secretKey": key}], "actions": actions}
        for key, actions in RIGHTS.items()
    ]
    (folder / "keys.json").write_text(json.dumps({"identities": identities}))
    parts = ("master", "volume", "filer", "s3")
    names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = f"""weed server -dir=. -ip={LOOPBACK} -ip.bind={LOOPBACK} -master.telemetry=false
        -master.peers=none -master.volumeSizeLimitMB=64 -volume.max=32 -volume.minFreeSpace=0
        -filer.localSocket=filer.sock -s3.localSocket=s3.sock
        -s3 -s3.ip.bind={LOOPBACK} -s3.config=keys.json -s3.port.iceberg=0""".split()
    command += [f"-{name}={port}" for name, port in ports.items()]
    endpoint = f"http://{LOOPBACK}:{ports['s3.port']}"
    client = S3Store(
        "news",
        aws_endpoint_url_s3=endpoint,
        access_key_id="writer",
        secret_access_key="writer",
        client_options={"allow_http": True},
    )
    make_bucket = urllib.request.Request(
        f"http://{LOOPBACK}:{ports['filer.port']}/buckets/news/", method="POST"
    )
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(
            command, cwd=folder, stdout=log, stderr=log, env={"PATH": os.environ["PATH"]}
        )
    try:
        for step in (lambda: direct.open(make_bucket).close(), lambda: client.put("ready", b"1")):
            once_it_answers(step, server, folder / "log")
        yield endpoint
    finally:
        server.kill()
        server.wait()


def once_it_answers(step, server, log):
    deadline = time.monotonic() + 120
    while True:
        try:
            return step()
        except Exception as fault:
            if server.poll() is not None or time.monotonic() > deadline:
                pytest.fail(f"SeaweedFS did not start: {fault}\n{log.read_text()[-2000:]}")
            time.sleep(0.2)


@pytest.fixture
def s3(seaweed, monkeypatch):
    """An empty prefix. The environment leads to it, and to no other server."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_ENDPOINT_URL", seaweed)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "writer")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "writer")
    monkeypatch.setenv("NO_PROXY", LOOPBACK)
    return f"s3://news/{uuid.uuid4().hex}"


class Objects:
    """The prefix as another client sees it."""

    def __init__(self, prefix):
        from obstore.store import S3Store

        self.client = S3Store.from_url(prefix, client_options={"allow_http": True})

    def put(self, name, content):
        self.client.put(name, content.encode() if isinstance(content, str) else content)

    def get(self, name):
        return bytes(self.client.get(name).bytes())

    def all(self):
        return {entry["path"]: self.get(entry["path"]) for entry in self.client.list().collect()}


@pytest.fixture
def objects(s3):
    return Objects(s3)

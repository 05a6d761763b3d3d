from contextlib import ExitStack

import numpy as np
import pytest
from sites import Site

from twinsift.errors import InputError
from twinsift.io import load
from twinsift.io.web import network
from twinsift.settings import Settings


@pytest.fixture(autouse=True)
def hosts(monkeypatch):
    """The only names that resolve, so that no test can reach past this machine."""
    known = {"127.0.0.1": ["127.0.0.1"], "127.0.0.2": ["127.0.0.2"]}

    def resolve(host):
        if host not in known:
            raise OSError
        return known[host]() if callable(known[host]) else known[host]

    monkeypatch.setattr(network, "resolve", resolve)
    return known


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda *args: stack.enter_context(Site(*args))


@pytest.fixture
def public(serve, monkeypatch):
    """A site on a second loopback address, which stands for the open internet."""
    monkeypatch.setattr(network, "is_public", lambda address: address == "127.0.0.2")
    try:
        return serve({}, "127.0.0.2")
    except OSError:
        pytest.skip("127.0.0.2 is not a loopback address here")


@pytest.fixture
def read():
    """An input's rows by id, without `under` before the ids, and its remarks."""

    def read(data=None, under="", **given):
        source = load(data, Settings().update(given))
        rows = source.rows(np.ones(len(source), bool)).to_dicts()
        by_id = {row["id"].removeprefix(under): row for row in rows}
        assert len(by_id) == len(rows)
        return by_id, [line for table in source.tables for line in table.remarks]

    return read


@pytest.fixture
def refusal(read):
    def refusal(data=None, **given):
        with pytest.raises(InputError) as caught:
            read(data, **given)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal

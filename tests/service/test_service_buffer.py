"""Writes that wait, fail or are cut off."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from running import Service, until
from samples import prose

import twinsift
from twinsift.service.buffer import Buffer
from twinsift.service.options import Options


def items(*ids):
    return [{"id": each, "text": prose(20, each)} for each in ids]


def test_writes_wait_for_the_size_or_for_sigterm(tmp_path):
    flags = "--buffer-interval 1h --buffer-size 3 --buffer-limit 4 --freshness 0.5".split()
    with ThreadPoolExecutor() as pool, Service(tmp_path, *flags) as service:

        def waiting(number):
            answer = pool.submit(service.add, *items(number))
            until(lambda: service.has(number))
            return answer

        first = waiting(1)
        row = service.get("/items/1").json()
        assert (row["id"], row["pending"], row["weight"], row["item"]) == (1, True, 1.5, None)
        assert service.metric("twinsift_buffered_items") == 1 and not first.done()
        refused = service.post("/items", json=items(10, 11, 12, 13))
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
        assert [row["id"] for row in service.add(*items(2, 3)) + first.result()] == [2, 3, 1]
        assert service.metric("twinsift_write_seconds_count") == 1

        assert len(service.add(*items(4, 5, 6, 7, 8))) == 5  # Alone, it may pass the limit.
        removed = waiting(20)
        assert service.delete("/items/20").status_code == 204 and removed.result()
        last = waiting(9)
        assert service.stop() == 0 and last.result()[0]["id"] == 9
    with twinsift.Index(service.db) as index:
        assert index.table()["id"].to_list() == [*range(1, 10)]


def test_a_batch_that_fails_spares_its_neighbours(tmp_path):
    with twinsift.Index(tmp_path / "news.db", match="semantic", vectors="v") as index:
        vectors = {"a": [1, 0], "b": [1, 0, 0], "c": [2, 0]}
        batches = [index.check([{"id": name, "v": v}]) for name, v in vectors.items()]
        with Buffer(index.add_all, Options(buffer_interval=3600)) as buffer:
            a, b, c = map(buffer.put, batches)
        assert a.result()["keep"].item() and c.result()["duplicate_of"].item() == "a"
        with pytest.raises(twinsift.InputError, match="2 and 3 numbers"):
            b.result()

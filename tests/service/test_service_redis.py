"""The consumer and the publisher, against a real Redis."""

import json
import shutil

import pytest
from running import Redis, Service, until

import twinsift
from twinsift.service.options import Options
from twinsift.service.streams import Publisher, connect

ITEMS = "twinsift:items"


@pytest.fixture
def redis(tmp_path):
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not on PATH")
    server = Redis(tmp_path)
    server.start()
    yield server
    server.kill()


def test_messages_are_stored_once_or_set_aside(redis, tmp_path):
    messages = [
        {"id": "a", "text": "red fox"},
        {"item": json.dumps({"id": 7, "text": "Red fox!"})},
        {"item": "{"},
        {"text": "blue owl"},
        {"id": "b", "text": "grey heron", "published": "soon"},
        {"id": "c", "text": "first draft"},
        {"id": "c", "text": "second draft"},
    ]
    names = [redis.client.xadd(ITEMS, each) for each in messages]
    # Another consumer took four of them, and died.
    redis.client.xgroup_create(ITEMS, "twinsift", "0")
    redis.client.xreadgroup("twinsift", "dead", {ITEMS: ">"}, 4)
    with Service(tmp_path, "--redis", redis.url) as service:
        until(redis.is_done)
        rejected = redis.stream("rejected")
        assert [each["twinsift:message"] for each in rejected] == [names[2], names[4]]
        assert rejected[1]["text"] == "grey heron" and "soon" in rejected[1]["twinsift:error"]
        assert service.get("/items/7").json()["duplicate_of"] == "a"
        assert service.get("/items/c").json()["item"]["text"] == "second draft"
        redis.client.xgroup_setid(ITEMS, "twinsift", "0")
        until(redis.is_done)
        assert service.metric("twinsift_live_items") == 4 and service.has(f"redis:{names[3]}")
        service.add({"id": "last", "text": "green finch"})
        assert service.stop() == 0
    with twinsift.Index(service.db) as index:
        events = [{name: str(value) for name, value in e.items()} for e in index.events()]
    assert redis.stream("events") == events and events[-1]["id"] == "last"


def test_nothing_is_lost_to_a_full_disk_or_a_restart_of_redis(redis, tmp_path):
    redis.client.xadd(ITEMS, {"id": "a", "text": "red fox"})
    redis.kill()
    with Service(tmp_path, "--redis", redis.url) as service:
        until(lambda: "redis" in service.get("/health").json()["failing"])
        with service.on_a_full_disk():
            assert service.post("/items", json=["refused"]).status_code == 503
            redis.start()
            until(lambda: "redis: Cannot use the index" in service.log)
            assert redis.client.xpending(ITEMS, "twinsift")["pending"] == 1
        until(lambda: redis.is_done() and redis.stream("events"))

        redis.kill()
        service.add({"id": "b", "text": "blue owl"})
        redis.start()
        redis.client.xadd(ITEMS, {"id": "c", "text": "red fox"})
        until(lambda: len(redis.stream("events")) >= 3)
        assert [event["id"] for event in redis.stream("events")] == ["a", "b", "c"]

        redis.client.flushall()  # As after a restart that kept nothing.
        redis.client.xadd(ITEMS, {"id": "d", "text": "grey heron"})
        until(lambda: len(redis.stream("events")) >= 4)
        assert [event["id"] for event in redis.stream("events")] == ["a", "b", "c", "d"]
        until(lambda: service.get("/health").json()["status"] == "ok")


def test_events_that_the_index_has_dropped_are_a_gap(redis, tmp_path):
    with twinsift.Index(tmp_path / "news.db") as index:
        for _ in range(2):
            index.remove(index.add([{"id": at, "text": "fox"} for at in range(1200)])["id"])
        oldest, newest = index.events()[0]["cursor"], index.cursor
        Publisher(connect(redis.url), index, Options()).step()
    events = redis.stream("events")
    assert events[0] == {"cursor": str(oldest - 1), "type": "gap"}
    assert [int(event["cursor"]) for event in events[1:]] == [*range(oldest, newest + 1)]


def test_a_deleted_message_is_told_and_a_key_of_another_type_loses_nothing(redis, tmp_path):
    names = [redis.client.xadd(ITEMS, each) for each in ({"text": "a"}, {"text": "b"}, {"c": "d"})]
    redis.client.xgroup_create(ITEMS, "twinsift", "0")
    redis.client.xreadgroup("twinsift", "dead", {ITEMS: ">"})
    redis.client.xdel(ITEMS, names[0])
    redis.client.mset({"twinsift:events": "taken", "twinsift:rejected": "taken"})
    with Service(tmp_path, "--redis", redis.url) as service:
        until(lambda: service.get("/health").json()["failing"] == ["redis", "events"])
        redis.client.delete("twinsift:events", "twinsift:rejected")
        until(lambda: redis.is_done() and redis.stream("events"))
        assert "deleted before they were acknowledged: 1." in service.log
    assert [each["twinsift:message"] for each in redis.stream("rejected")] == names[2:]
    assert [each["id"] for each in redis.stream("events")] == [f"redis:{names[1]}"]

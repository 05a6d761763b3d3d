"""The routes and the guard, on one running service."""

import base64
import io
import json
import shutil
import socket
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from running import Service
from samples import prose
from sites import Site, reply

from twinsift.cli import main
from twinsift.service import schemas

JSON = {"content-type": "application/json"}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    flags = "--match near --match image --max-body 1".split()
    with Service(tmp_path_factory.mktemp("service"), *flags) as running:
        yield running


def twins(seed, *ids):
    return [{"id": each, "text": prose(30, seed)} for each in ids]


def test_an_item_from_its_arrival_to_its_removal(service):
    first, second = twins(1, "https://a.example/x/related", 2**70)
    assert service.add(first | {"shelf": 7})[0]["keep"]
    [row] = service.post("/query", json=[second]).json()
    assert row["duplicate_of"] == first["id"] and not service.has(2**70)
    [row] = service.add(second)
    assert (row["id"], row["keep"], row["match"]) == (2**70, False, "near")
    members = service.get(f"/groups/{row['group']}").json()
    assert [each["id"] for each in members] == [first["id"], 2**70]
    path = "/items/https://a.example/x%2Frelated"
    found = service.get(path).json()
    assert (found["item"], found["pending"]) == (first | {"shelf": 7}, False)
    related = service.get(f"{path}/related").json()
    assert [each["id"] for each in related] == [first["id"], 2**70]
    assert service.get(f"/stories/{related[0]['story']}").json() == related

    cursor = service.get("/events").json()[-1]["cursor"]
    assert [service.delete(path).status_code for _ in "ab"] == [204, 404]
    events = service.get("/events", params={"after": cursor}).json()
    assert [(e["type"], e["id"]) for e in events] == [("removed", first["id"]), ("promoted", 2**70)]
    for gone in (path, f"{path}/related", f"/groups/{2**70}", "/stories/0"):
        assert service.get(gone).status_code == 404


def test_marks_part_a_group(service):
    assert not service.add(*twins(2, "m1", "m2"))[1]["keep"]
    assert service.post("/marks", json=[["m1", "m2"], "marks.csv"]).status_code == 422
    assert service.post("/marks", json=[["m1", "m2"]]).status_code == 204
    assert service.get("/items/m2").json()["keep"]


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        ({"id": "bad", "text": "owl", "published": "soon"}, '"soon" is not a readable date'),
        ({"id": "bad", "txet": "owl"}, "nothing to compare"),
        ({"id": "bad", "text": ["owl"]}, '"text" must be a string'),
        ({"id": [1], "text": "owl"}, '"id" must be a string or a whole number'),
        ({"id": "a\0b", "text": "owl"}, "NUL"),
        ({"text": "owl"}, "the id is missing"),
        (None, "is no item"),
    ],
)
def test_a_bad_item_is_named_and_its_request_is_not_stored(service, bad, said):
    answer = service.post("/items", json=[{"id": "good", "text": "fox"}, bad])
    assert (answer.status_code, answer.json()["item"]) == (422, 1)
    assert answer.json()["detail"].startswith("Item 1 ") and said in answer.json()["detail"]
    assert not service.has("good")


@pytest.mark.parametrize(
    "body",
    [
        *(b"", b"[", b"\xff", b'"news.csv"', b"{}", b"[] []", b"[" * 10**5),
        b"[%s]" % (b"9" * 5000),
        b'[{"text": "a", "b": %s}]' % (b"[" * 500 + b"]" * 500),
    ],
    ids=lambda body: repr(body[:12]),
)
def test_a_body_that_is_no_array_of_items(service, body):
    for path in ("/items", "/query", "/marks"):
        assert service.post(path, content=body, headers=JSON).status_code == 422


def test_odd_items_are_taken(service):
    assert service.add() == []
    nested = json.loads("[" * 190 + "]" * 190)
    body = json.dumps([{"id": "odd", "text": "cut \ud83d\n", "\udc00": "\ud800", "deep": nested}])
    assert service.post("/items", content=body, headers=JSON).json()[0]["keep"]
    item = service.get("/items/odd").json()["item"]
    assert (item["text"], item["deep"]) == ("cut \ufffd\n", nested)


def test_a_large_body_is_refused_with_or_without_a_length(service):
    body = json.dumps([{"id": "large", "text": "a " * 500_000}]).encode()
    for content in (body, iter([body[:600_000], body[600_000:]])):
        assert service.post("/items", content=content, headers=JSON).status_code == 413
    assert not service.has("large")


def test_a_request_reaches_no_file_and_no_private_address(service, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)
    Image.fromarray(pixels).resize((128, 128)).save(png := io.BytesIO(), "PNG")
    (file := tmp_path / "picture.png").write_bytes(png.getvalue())
    data = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    with Site({"/p.png": reply(png.getvalue(), content_type="image/png")}) as site:
        images = [data, data, str(file), file.as_uri(), {"path": str(file)}, f"{site.url}/p.png"]
        rows = service.add(*({"id": f"p{at}", "image": each} for at, each in enumerate(images)))
    assert [row["duplicate_of"] for row in rows] == [None, "p0", None, None, None, None]
    assert "private address" in rows[-1]["note"] and not site.asked
    (table := tmp_path / "table.csv").write_text("text\nsecret")
    [row] = service.add(str(table))
    assert service.get(f"/items/{row['id']}").json()["item"]["text"] == str(table)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"content-type": "text/plain"}, 415),
        ({}, 415),
        (JSON | {"origin": "https://other.example"}, 403),
        (JSON | {"origin": "null"}, 403),
        (JSON | {"host": "other.example"}, 400),
        (JSON | {"host": "localhost.other.example"}, 400),
        (JSON | {"host": "[::1]:8000", "origin": "http://[::1]:8000"}, 200),
    ],
)
def test_pages_of_other_origins_cannot_write(service, headers, status):
    answer = service.post("/items", content='[{"id": "own", "text": "wren"}]', headers=headers)
    assert (answer.status_code, service.has("own")) == (status, status == 200)
    service.delete("/items/own")


def test_the_feed_is_json_or_atom_and_can_be_revalidated(service):
    service.add(*twins(3, "f1", "f2"))
    assert len(service.get("/stories?limit=1").json()) == 1
    for accept in ("*/*", "application/atom+xml;q=0.5, application/json"):
        assert "f1" in [e["id"] for e in service.get("/feed", headers={"accept": accept}).json()]
    atom = service.get("/feed", headers={"accept": "application/atom+xml, */*;q=0.1"})
    assert atom.content == service.get("/feed?format=atom").content
    assert ElementTree.fromstring(atom.content).tag == "{http://www.w3.org/2005/Atom}feed"
    held = {"if-none-match": atom.headers["etag"]}
    assert service.get("/feed?format=atom", headers=held).status_code == 304
    service.add(*twins(4, "f3"))
    assert service.get("/feed?format=atom", headers=held).status_code == 200


def test_the_openapi_page_describes_what_is_answered(service):
    [row] = service.add(*twins(5, "o1"))
    described = service.get("/openapi.json").json()["components"]["schemas"]
    assert "published" in described["Item"]["properties"]
    assert service.get("/docs").status_code == 200
    for shape, answer in [
        (schemas.Row, row),
        (schemas.Found, service.get("/items/o1").json()),
        (schemas.Member, service.get("/items/o1/related").json()[0]),
        (schemas.Story, service.get("/stories").json()[0]),
        (schemas.Entry, service.get("/feed").json()[0]),
        (schemas.Event, service.get("/events").json()[0]),
    ]:
        assert shape.__name__ in described and not shape.model_validate(answer).model_extra


def test_metrics_count_items_and_requests(service):
    service.add(*twins(6, "c1"))
    names = ["twinsift_live_items", 'twinsift_items_total{verdict="duplicate"}']
    names += ['twinsift_requests_total{method="POST",route="/items",status="200"}']
    before = np.array([*map(service.metric, names)])
    service.add(*twins(6, "c2", "c3"), *twins(7, "c4"))
    assert [*([*map(service.metric, names)] - before)] == [3, 2, 1]


def test_the_report_says_when_it_is_out_of_date(service):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    service.add(*twins(8, "r1", "r2"))
    held = {"if-none-match": service.get("/").headers["etag"]}
    assert service.get("/", headers=held).status_code == 304
    with playwright.sync_playwright() as driver:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        page = driver.chromium.launch(executable_path=chromium, args=quiet).new_page()
        page.goto(str(service.base_url))
        page.wait_for_selector("#view")
        assert page.is_hidden("#outdated")
        service.add(*({"id": name, "text": "a latecomer"} for name in ("r3", "r4")))
        with page.expect_navigation():
            page.click("#outdated a")
        assert "latecomer" in page.text_content("#data") and page.is_hidden("#outdated")


def test_a_cursor_that_is_too_old_is_gone(service):
    for word in ("one", "two", "three", "four", "five"):
        service.add(*({"id": f"e{at}", "text": f"{word} {at}"} for at in range(600)))
    assert service.get("/events?after=0").status_code == 410


def test_a_token_writes_as_a_bearer_and_reads_as_a_password(tmp_path):
    with Service(tmp_path, TWINSIFT_TOKEN="open sesame") as service:
        assert service.get("/health").json() == {"status": "ok", "failing": []}
        for wrong in (b"", b"Bearer open", b"Bearer \xe9", b"Basic \xe9"):
            answer = service.get("/metrics", headers={"authorization": wrong})
            assert answer.status_code == 401 and "Basic" in answer.headers["www-authenticate"]
        password, bearer = ("me", "open sesame"), {"authorization": "Bearer open sesame"}
        assert service.get("/", auth=password).status_code == 200
        assert service.post("/items", json=["fox"], auth=password).status_code == 401
        behind_a_proxy = bearer | {"host": "news.example"}
        assert service.post("/items", json=["fox"], headers=behind_a_proxy).status_code == 200


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--host 0.0.0.0", "TWINSIFT_TOKEN"),
        ("--port {taken}", "Pass another --host or --port"),
        ("--port 70000", "--port: must be a whole number"),
        ("--token-file {folder}/empty", "must hold the token"),
        ("--feeds {folder}/empty", "lists no feeds"),
        ("--redis localhost", "must be a URL"),
    ],
)
def test_a_wrong_flag_leaves_no_index(flags, said, tmp_path, capsys, monkeypatch):
    monkeypatch.delenv("TWINSIFT_TOKEN", raising=False)
    (tmp_path / "empty").touch()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        flags = flags.format(taken=taken.getsockname()[1], folder=tmp_path).split()
        assert main(["serve", str(tmp_path / "news.db"), *flags]) == 2
    assert said in capsys.readouterr().err and not (tmp_path / "news.db").exists()


def test_the_flags_are_declared_without_heavy_imports():
    code = (
        "import sys, twinsift.cli as c; c.parser(); print({'fastapi', 'polars'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_wrong_parameter_or_method_is_named_in_one_line(service):
    for path, name in [("/feed?per_story=0", '"per_story"'), ("/groups/x", '"id"')]:
        answer = service.get(path)
        assert answer.status_code == 422 and answer.json()["detail"].startswith(name)
    answer = service.post("/items/a")
    assert (answer.status_code, answer.headers["allow"]) == (405, "DELETE, GET, HEAD")


def test_items_that_share_no_fields_cannot_fill_the_memory(service):
    answer = service.post("/items", json=[{"text": "a", f"k{at}": 1} for at in range(20_000)])
    assert answer.status_code == 422 and "20,001 different fields" in answer.json()["detail"]


def test_an_id_of_null_is_no_id(service):
    [row] = service.post("/query", json=[{"id": None, "text": "a nameless fox"}]).json()
    assert type(row["id"]) is int


def test_atom_dates_undated_items_by_their_arrival_and_escapes_links(service):
    service.add({"id": "iri", "title": "A lone stork", "url": "https://a.example/é|{5%}%20"})
    feed = ElementTree.fromstring(service.get("/feed?format=atom&limit=100000").content)
    [entry] = [e for e in feed.findall("{*}entry") if e.findtext("{*}title") == "A lone stork"]
    assert entry.find("{*}link").get("href") == "https://a.example/é%7C%7B5%25%7D%20"
    assert feed.findtext("{*}updated") >= entry.findtext("{*}updated") > "2020"

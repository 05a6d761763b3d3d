"""What the user is told when the hub, here a server on loopback, or its cache cannot serve."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from huggingface_hub import constants

import twinsift
from twinsift.encoders import loading

ANSWERS = {
    "gated": (401, {"X-Error-Code": "GatedRepo"}),
    "absent": (404, {"X-Error-Code": "RepoNotFound"}),
    "busy": (503, {}),
    "fine": (200, {"X-Repo-Commit": "a" * 40, "ETag": '"abc"'}),
}


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        status, headers = ANSWERS[self.path.split("/")[2]]
        self.send_response(status)
        for name, value in (headers | {"Content-Length": "0"}).items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "home" / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        yield
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "said"),
    [("gated", "Accept its terms"), ("absent", "Check the name"), ("busy", "503. Try again later")],
)
def test_each_refusal_has_its_own_mend(name, said):
    with pytest.raises(twinsift.Error, match=said):
        loading.load(f"acme/{name}")


def test_a_cache_that_cannot_be_written_is_not_blamed_on_the_connection(tmp_path):
    (tmp_path / "home").touch()
    with pytest.raises(twinsift.Error, match=r"home.hub: .* Set HF_HUB_CACHE"):
        loading.load("acme/fine")


def test_offline_mode_is_named_with_the_download_that_the_manual_gives(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    loading._load.cache_clear()
    with pytest.raises(twinsift.Error, match="HF_HUB_OFFLINE is set") as fault:
        loading.load("all-MiniLM-L6-v2")
    command = str(fault.value).split("`")[1].removesuffix("DIR")
    assert "--revision" in command
    assert command in (Path(__file__).parent.parent / "docs/reference/models.md").read_text()


def test_a_download_that_was_cut_short_goes_back_to_the_hub():
    commit, root = "a" * 40, Path(constants.HF_HUB_CACHE) / "models--acme--busy"
    modules = [{"type": name, "path": name} for name in ("Transformer", "Pooling")]
    there = {
        "modules.json": json.dumps(modules),
        "Pooling/config.json": '{"pooling_mode": "mean"}',
        "tokenizer.json": "",
        "onnx/model.onnx": "",
    }
    listed = {name: {"size": 1, "blob_id": commit} for name in [*there, "onnx/model.onnx_data"]}
    files = {f"snapshots/{commit}/{name}": content for name, content in there.items()}
    files["refs/main"] = commit
    files[f"trees/{commit}.json"] = json.dumps({"format_version": 1, "files": listed})
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)
    with pytest.raises(twinsift.Error, match="status 503"):
        loading.load("acme/busy")
    (root / f"snapshots/{commit}/onnx/model.onnx_data").touch()
    with pytest.raises(twinsift.Error, match="Cannot load"):  # Whole now, though not a model.
        loading.load("acme/busy")

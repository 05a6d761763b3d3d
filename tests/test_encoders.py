"""Text models: their vectors, what they can read, where they come from, and the caches."""

import json
import os
import random
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import twinsift
from twinsift.encoders.model import Vectors
from twinsift.encoders.runtime import OnnxModel
from twinsift.encoders.text import Reading, read
from twinsift.settings import Settings
from twinsift.work import Work

MULTILINGUAL = "paraphrase-multilingual-MiniLM-L12-v2"
THAI = "วันนี้อากาศดีมาก เราไปเที่ยวทะเลกันเถอะ"
RUSSIAN = "Центральный банк повысил ключевую ставку"
CHINESE = "中国人民大学的学生在北京"
TEXTS = [
    "The bridge is open",
    "Quake hits Port Alma, 12 dead",
    "  Café Zoë raises €3.5m \n in a first round 😀 ",
    "The committee met again on Tuesday and did not agree on anything. " * 60,
    THAI,
]
# How sentence-transformers' vectors for the first two begin.
KNOWN = [[0.007687, 0.024878, -0.008845], [0.026552, 0.008622, 0.034826]]


def reading(texts: list[str], memo: dict[Any, Any] | None = None, **given: Any) -> Reading:
    settings = Settings().update(given)
    return read(texts, settings, Work(settings.threads), {} if memo is None else memo)


def embed(texts: list[str], memo: dict[Any, Any] | None = None, **given: Any) -> Vectors:
    return reading(texts, memo, **given).embed(np.arange(len(texts)))


def headlines(count: int) -> list[str]:
    """Made-up headlines, many of them close in meaning."""
    rng = random.Random(0)
    slots = (
        ["", "UPDATE 2-", "Report: ", "Analysts say "],
        ["the central bank", "Norway's oil fund", "a Texas carmaker", "the city council"],
        [" cuts ", " lowers ", " raises ", " lifts ", " reviews "],
        ["its forecast", "its outlook", "wages", "spending"],
        ["", " again", " for 2031", " after a weak first quarter", " as prices climb"],
    )
    return ["".join(map(rng.choice, slots)) for _ in range(count)]


def reference(name: str) -> Any:
    library = pytest.importorskip("sentence_transformers")
    return library.SentenceTransformer(f"sentence-transformers/{name}", device="cpu")


def start(code: str, **environment: str) -> subprocess.Popen[str]:
    """Another process, in which `embed(texts, **settings)` is defined."""
    prelude = (
        "import sys, numpy, twinsift\n"
        "from twinsift.encoders.text import Settings, Work, read\n"
        "def embed(texts, **given):\n"
        "    try:\n"
        "        reading = read(texts, Settings().update(given), Work(), {})\n"
        "        return reading.embed(numpy.arange(len(texts)))\n"
        "    except twinsift.Error as fault:\n"
        "        sys.exit(str(fault))\n"
    )
    pipe, command = subprocess.PIPE, [sys.executable, "-c", prelude + code]
    return subprocess.Popen(
        command, env=os.environ | environment, stdout=pipe, stderr=pipe, text=True
    )


class Fixed:
    def __init__(self, answer: Any) -> None:
        self.encode = lambda texts: answer


@pytest.fixture
def embedded(monkeypatch: pytest.MonkeyPatch) -> list[str]:
    """Every text that reaches an ONNX model."""
    seen: list[str] = []
    real = OnnxModel.embed

    def spy(model: OnnxModel, texts: list[str], *rest: Any) -> Vectors:
        seen.extend(texts)
        return real(model, texts, *rest)

    monkeypatch.setattr(OnnxModel, "embed", spy)
    return seen


@pytest.fixture
def copy(tmp_path: Path) -> Path:
    """A folder with the default model's two files."""
    from huggingface_hub import hf_hub_download

    folder = tmp_path / "model"
    folder.mkdir()
    for name in ("onnx/model.onnx", "tokenizer.json"):
        (folder / Path(name).name).symlink_to(hf_hub_download("Xenova/all-MiniLM-L6-v2", name))
    return folder


def test_the_default_gives_the_vectors_of_sentence_transformers_without_torch() -> None:
    vectors = embed(TEXTS[:2])
    assert vectors.shape == (2, 384)
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors[:, :3], KNOWN, atol=1e-5)


@pytest.mark.parametrize("name", ["all-MiniLM-L6-v2", MULTILINGUAL])
def test_a_name_and_an_object_agree_with_sentence_transformers(name: str) -> None:
    model = reference(name)
    expected = model.encode(TEXTS, normalize_embeddings=True)
    for given in (name, model):
        assert ((embed(TEXTS, model=given) * expected).sum(axis=1) > 0.9999).all()
    named, passed = reading(TEXTS, model=name), reading(TEXTS, model=model)
    assert named.stops.tolist() == passed.stops.tolist()
    assert named.readable.tolist() == passed.readable.tolist()


def test_a_multilingual_model_reads_other_scripts() -> None:
    pytest.importorskip("sentence_transformers")
    texts = [
        RUSSIAN,
        "The central bank raised its key rate",
        THAI,
        CHINESE,
        "東京で地震がありました",
    ]
    found = reading(texts, model=MULTILINGUAL)
    assert found.readable.all()
    vectors = found.embed(np.arange(3))
    assert vectors[0] @ vectors[1] > 0.8 > 0.3 > vectors[0] @ vectors[2]


def test_an_english_model_cannot_read_what_it_does_not_know_or_only_spells() -> None:
    unreadable = [THAI, RUSSIAN, CHINESE, "Καλημέρα σε όλους", "😀🎉 🚀", "", " \n", "\u200b"]
    readable = [*TEXTS[:4], "Beijing (北京) opens a new airport", "Ærø ferry: 5 µg of β-carotene"]
    assert not reading(unreadable).readable.any()
    assert reading(readable).readable.all()


def test_unknown_stretches_are_hashed_apart_from_the_rest() -> None:
    plain, smile, again, frown = reading(["Won", "Won 😀", "😀 Lost it", "Won 😡"]).unknown
    assert plain == 0
    assert 0 != smile == again != frown != 0


@pytest.mark.parametrize("word", ["cat ", "telecommunications ", "cat" + " " * 300, "中"])
def test_the_model_stops_after_254_tokens(word: str) -> None:
    texts = [word * 254, word * 255, word * 254 + "and then 😀" * 100_000]
    found = reading(texts)
    assert found.stops.tolist() == [254 * len(word)] * 3
    assert not found.unknown.any()
    assert len(np.unique(found.embed(np.arange(3)), axis=0)) == 1


def test_no_texts() -> None:
    found = reading([])
    assert len(found.readable) == len(found.embed(np.arange(0))) == 0


@pytest.mark.parametrize("method", [Reading.embed, Reading.screen])
def test_a_vector_depends_on_neither_threads_nor_batch_mates(method: Any) -> None:
    texts = TEXTS + headlines(60)
    together = method(reading(texts, threads=3), np.arange(len(texts)))
    alone = [method(reading([text], threads=1), np.arange(1))[0] for text in texts]
    np.testing.assert_array_equal(together, alone)


@pytest.mark.parametrize("threshold", [0.8, 0.92])
def test_screening_keeps_the_pairs_of_full_precision(threshold: float) -> None:
    texts = sorted(set(headlines(600)))
    found, rows = reading(texts), np.arange(len(texts))
    full, quick = found.embed(rows), found.screen(rows)
    pairs = np.triu(full @ full.T >= threshold, 1)
    assert found.margin is not None
    assert pairs.sum() > 300
    assert ((quick @ quick.T)[pairs] >= threshold - found.margin).mean() >= 0.999
    assert not np.array_equal(full, quick)
    assert reading(texts, screen=False).margin is None


def test_a_memo_saves_embedding_again_and_keeps_precisions_apart(embedded: list[str]) -> None:
    memo: dict[Any, Any] = {}
    quick = reading(["a b"], memo).screen(np.arange(1))
    first, second = embed(["a b", "c", "a b"], memo), embed(["d", "a b"], memo)
    assert embedded == ["a b", "a b", "c", "d"]
    assert first[0].tolist() == first[2].tolist() == second[1].tolist() != quick[0].tolist()


def test_a_cache_saves_embedding_again(tmp_path: Path, embedded: list[str], copy: Path) -> None:
    cache = tmp_path / "new" / "cache"
    quick = reading(["a b"], cache=cache).screen(np.arange(1))
    first, second = embed(["a b"], cache=cache), embed(["c", "a b"], cache=cache, model=copy)
    assert embedded == ["a b", "a b", "c"]
    assert first[0].tolist() == second[1].tolist() != quick[0].tolist()


def test_a_cache_of_format_1_still_serves(tmp_path: Path, embedded: list[str]) -> None:
    """Never rewrite the sample: a new format adds its own."""
    with closing(sqlite3.connect(tmp_path / "vectors-1.sqlite")) as database:
        database.executescript(Path(__file__).with_name("vectors_1.sql").read_text())
    found, first = reading(TEXTS[:1], cache=tmp_path), np.arange(1)
    np.testing.assert_allclose(found.embed(first)[0, :3], KNOWN[0], atol=1e-5)
    assert found.screen(first)[0] @ found.embed(first)[0] > 0.99
    assert embedded == []


def test_a_cache_tells_models_apart_by_their_weights(tmp_path: Path) -> None:
    model = reference("all-MiniLM-L6-v2")
    before = embed(["a b"], model=model, cache=tmp_path)
    next(model.parameters()).data.neg_()
    assert before[0] @ embed(["a b"], model=model, cache=tmp_path)[0] < 0.9


def test_two_processes_share_a_cache(tmp_path: Path) -> None:
    code = f"for n in range(40): embed([f'text {{n}}'], cache={str(tmp_path)!r})"
    embed(["fetch the model first"])
    for process in [start(code), start(code)]:
        assert process.communicate() == ("", "")
    with closing(sqlite3.connect(tmp_path / "vectors-1.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM vectors").fetchone() == (40,)


def test_a_cache_that_cannot_serve_says_so(tmp_path: Path) -> None:
    (tmp_path / "vectors-1.sqlite").write_text("not a database" * 20)
    faults = {tmp_path: "Cannot use the cache", tmp_path / "vectors-1.sqlite": "must be a folder"}
    for cache, said in faults.items():
        with pytest.raises(twinsift.Error, match=said):
            embed(["a"], cache=cache)
    with pytest.raises(twinsift.Error, match="cannot tell one Fixed from another"):
        embed(["a"], cache=tmp_path, model=Fixed([[1]]))


def test_a_folder_is_pooled_as_it_says(copy: Path) -> None:
    modules = [{"type": "models.Transformer", "path": ""}, {"type": "models.Pooling", "path": "p"}]
    (copy / "p").mkdir()
    (copy / "modules.json").write_text(json.dumps(modules))
    (copy / "p" / "config.json").write_text('{"pooling_mode_cls_token": true}')
    (copy / "sentence_bert_config.json").write_text('{"max_seq_length": 8}')
    assert reading(["cat " * 9], model=copy).stops.tolist() == [24]
    model = reference("all-MiniLM-L6-v2")
    model.max_seq_length = 8
    first = np.array([each[0] for each in model.encode(TEXTS, output_value="token_embeddings")])
    expected = first / np.linalg.norm(first, axis=1, keepdims=True)
    np.testing.assert_allclose(embed(TEXTS, model=copy), expected, atol=1e-5)


def test_a_model_that_is_not_there_or_is_broken_is_named(copy: Path, tmp_path: Path) -> None:
    broken = shutil.copytree(copy, tmp_path / "broken", symlinks=True)
    (broken / "tokenizer.json").unlink()
    (broken / "tokenizer.json").write_text("{")
    faults = {
        "none": "needs a model",
        "two words": "Cannot load the model sentence-transformers/two words",
        tmp_path / "absent": "is not a folder",
        tmp_path: "holds no model",
        broken: "Cannot load the model",
    }
    for model, message in faults.items():
        with pytest.raises(twinsift.Error, match=message):
            embed(["a"], model=model)


def test_any_object_with_encode_serves() -> None:
    class Lengths:
        def encode(self, texts: list[str]) -> list[list[int]]:
            return [[len(text), 4 * bool(text)] for text in texts]

    found = reading(["abc", "", "word " * 200, "中" * 200], model=Lengths())
    assert found.margin is None
    assert found.readable.tolist() == [True, False, True, True]
    assert found.stops.tolist() == [3, 0, 750, 150]
    np.testing.assert_allclose(found.embed(np.arange(2)), [[0.6, 0.8], [0, 0]])


@pytest.mark.parametrize(
    "answer", [None, "ab", [1, 2], [[1]], [[], []], [[1], [1, 2]], [[1], [float("nan")]]]
)
def test_a_wrong_answer_from_encode_is_refused(answer: Any) -> None:
    with pytest.raises(twinsift.Error, match=r"Fixed\.encode returned"):
        embed(["a", "b"], model=Fixed(answer))


@pytest.mark.parametrize("model", ["all-MiniLM-L6-v2", MULTILINGUAL])
@pytest.mark.parametrize("offline", ["0", "1"])
def test_offline_without_the_model_is_one_quick_line(
    model: str, offline: str, tmp_path: Path
) -> None:
    began = time.monotonic()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        hub = {"HF_HUB_CACHE": str(tmp_path), "HF_ENDPOINT": endpoint, "HF_HUB_OFFLINE": offline}
        complaint = start(f"embed(['a'], model={model!r})", NO_PROXY="*", **hub).communicate()[1]
    assert complaint.count("\n") == 1
    assert "--model DIR" in complaint
    assert time.monotonic() - began < 15


def test_a_cached_model_needs_neither_the_network_nor_torch() -> None:
    embed(["fetch the model first"])
    code = (
        "sys.addaudithook(lambda event, _: event in ('socket.connect', 'socket.getaddrinfo')"
        " and sys.exit(event))\n"
        "print(embed(['a']).shape, 'torch' in sys.modules)"
    )
    assert start(code).communicate() == ("(1, 384) False\n", "")


def test_a_model_without_a_tokenizer_is_taken_to_read_all_of_a_short_text():
    from twinsift.encoders.tokens import assume

    text = "harbour " * 120
    assert assume(text).stop == len(text)
    assert assume(text * 2).stop == 8 * 150

import subprocess
import sys
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from twinsift.io import load
from twinsift.settings import Settings

TEXTS = ["red fox", None, "blue owl"]
COLUMNS = {"id": [5, 6, 7], "text": TEXTS}
MASK = np.array([True, False, True])


def dataset(columns):
    from datasets import Dataset

    reverse = Dataset.from_dict({name: cells[::-1] for name, cells in columns.items()})
    return reverse.select([2, 1, 0])


@pytest.mark.parametrize(
    "make", [list, tuple, pd.Series, pl.Series, pa.array, lambda t: pa.chunked_array([t]), np.array]
)
def test_bare_texts_come_back_in_their_type(read, make):
    data = make(TEXTS)
    kept = load(data, Settings()).take(MASK)
    assert read(data) == {"id": [0, 1, 2], "text": TEXTS}
    assert type(kept) is type(data)
    assert read(kept)["text"] == ["red fox", "blue owl"]


@pytest.mark.parametrize(
    "make", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, pa.record_batch, dataset]
)
def test_tables_come_back_in_their_type(read, make):
    data = make(COLUMNS)
    kept = load(data, Settings()).take(MASK)
    assert read(data) == COLUMNS
    assert type(kept) is type(data)
    assert read(kept) == {"id": [5, 7], "text": ["red fox", "blue owl"]}


def test_pandas_keeps_its_index_and_types():
    frame = pd.DataFrame({"text": TEXTS, 3: pd.Categorical(["a", "b", "a"])}, index=[10, 20, 30])
    pd.testing.assert_frame_equal(load(frame, Settings()).take(MASK), frame.loc[[10, 30]])


def test_pandas_needs_no_pyarrow():
    script = """
import sys
sys.modules["pyarrow"] = None
from twinsift.io import load
from twinsift.settings import Settings
assert not {"pandas", "chardet", "dateutil", "xlsxwriter"} & set(sys.modules)
import pandas as pd
when = pd.to_datetime(["2024-01-02 10:00+01:00", None])
frame = pd.DataFrame({"id": pd.array([1, 2], "Int64"), "text": ["a", None], "published": when})
settings = Settings().update({"window": "1h"})
items = load(frame, settings).items(settings)
assert (items.id.to_list(), items.text.to_list()) == ([1, 2], ["a", None])
assert items.time.dt.hour().to_list() == [9, None]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_dicts_come_back_as_the_same_objects():
    rows = [{"text": text} for text in TEXTS]
    kept = load(iter(rows), Settings()).take(MASK)
    assert [id(row) for row in kept] == [id(rows[0]), id(rows[2])]


@pytest.mark.parametrize("make", [list, lambda cells: pd.Series(cells, dtype=object)])
def test_any_cell_becomes_text(read, make):
    cells = ["a\ud800b", float("nan"), pd.NA, 12, 2.5, b"raw"]
    assert read(make(cells))["text"] == ["a\ufffdb", None, None, "12", "2.5", "raw"]


@pytest.mark.parametrize("ids", [[7, "007", "7"], [1, 2**63 + 1], [-1, 2**200], [(1, 2), (1, 3)]])
def test_ids_come_back_as_given(read, ids):
    assert repr(read([{"id": id, "text": "x"} for id in ids])["id"]) == repr(ids)


@pytest.mark.parametrize(
    ("ids", "words"),
    [
        (["a", "b", "c", "b"], 'row 3 (counting from 0), column "id": the id "b" is also on'),
        ([7, "x", 7], "the id 7 is also on the input row 0"),
        ([1, None], "the id is missing"),
    ],
)
def test_a_repeated_or_missing_id_is_named(refusal, ids, words):
    assert words in refusal([{"id": id, "text": "x"} for id in ids])


def test_only_the_fields_that_the_settings_read_are_built(read):
    rows = [{"Text": "a", " title": "b", "URL": "c", "published": "2024-01-02", "n": 1.0}]
    assert read(rows) == {"id": [0], "text": ["a"], "title": ["b"]}
    assert read(rows, match="url", within="n") == {"id": [0], "url": ["c"], "within": ["1"]}
    assert set(read(rows, match="url", keep="longest")) == {"id", "text", "title", "url"}
    assert read(rows, window="1h")["time"] == [datetime(2024, 1, 2, tzinfo=UTC)]
    assert "rank" not in read(rows, keep="max:absent", reference=True)


@pytest.mark.parametrize("rule", ["url", "title"])
def test_bare_strings_serve_the_only_rule(read, rule):
    assert read(["a"], match=rule) == {"id": [0], rule: ["a"]}


def test_bare_strings_serve_as_the_reference_for_named_columns(read):
    assert read(["a"], reference=True, text="body", id="key") == {"id": [0], "text": ["a"]}


def test_an_empty_list_has_every_field(read):
    found = read([], match=["near", "url"], window="1h", within="shop", keep="max:n")
    assert found == {name: [] for name in ("id", "text", "url", "time", "within", "rank")}


@pytest.mark.parametrize(
    ("data", "given", "words"),
    [
        ([{"title": "a"}], {"text": "body"}, 'no column "body"'),
        ([{"text": "a"}], {"match": "title"}, 'no column "title"'),
        ([{"text": "a", "date": 1}], {"window": "1h"}, "Pass --time date."),
        (["a"], {"match": ["near", "url"]}, 'no column "url"'),
        ([["a", "b"]], {}, "Make every row"),
        (["a", {"text": "b"}], {}, "row 1"),
        (5, {}, "of type int"),
    ],
)
def test_what_is_lacking_is_named(refusal, data, given, words):
    assert words in refusal(data, **given)

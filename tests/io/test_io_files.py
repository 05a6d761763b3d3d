import gzip
import io
import json
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from twinsift.io import formats, load
from twinsift.settings import Settings

RECORDS = [{"id": "a", "text": "red fox"}, {"id": "b", "text": "blue owl"}]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
@pytest.mark.parametrize(
    "content",
    [
        LINES,
        "\n" + LINES.replace("\n", "\r\n \r\n"),
        LINES.replace("\n", "\r"),
        LINES.encode("utf-16"),
        json.dumps(RECORDS, indent=2),
        json.dumps({"status": "ok", "tags": ["x"], "result": {"articles": RECORDS}}),
        json.dumps({"id": ["a", "b"], "text": ["red fox", "blue owl"]}),
        json.dumps({"id": {"0": "a", "1": "b"}, "text": {"0": "red fox", "1": "blue owl"}}),
        json.dumps({"a": {"text": "red fox"}, "b": {"text": "blue owl"}}),
        json.dumps({"columns": ["id", "text"], "data": [["a", "red fox"], ["b", "blue owl"]]}),
    ],
)
def test_json_reads_the_same_in_any_layout(save, read, name, content):
    assert read(save(name, content)) == {"id": ["a", "b"], "text": ["red fox", "blue owl"]}


@pytest.mark.parametrize("ids", [[7, "007", "7"], [1, 2**63 + 1], [1, 2**70], [1, 2.5], [2, True]])
def test_json_ids_keep_their_types(save, read, ids):
    path = save("a.jsonl", "".join(json.dumps({"id": id, "text": "x"}) + "\n" for id in ids))
    assert repr(read(path)["id"]) == repr(ids)


def test_a_key_counts_even_if_only_the_last_record_has_it(save, read):
    path = save("a.jsonl", '{"text": "x"}\n' * 2000 + '{"text": 5, "title": "late"}\n')
    found = read(path)
    assert (found["text"][-1], found["title"][-1]) == ("5", "late")


def test_keys_that_differ_in_case_between_records_are_not_passed_over(save, read):
    assert read(save("a.jsonl", '{"text": "a"}\n{"Text": "b"}\n'))["text"] == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.jsonl", LINES + '{"id": "c", "text": "cut"\n' + LINES, "line 3 is not valid JSON"),
        ("a.json", '[\n{"text": "a"},\n{"text": b}\n]', "line 3 is not valid JSON"),
        ("a.jsonl", LINES + "[1]\n", "row 2"),
        ("a.jsonl", LINES + '{"a":' + "[" * 100_000 + "]" * 100_000 + "}", "line 3 nests deeper"),
        ("a.jsonl", LINES + '{"a":' + "[" * 900 + "]" * 900 + "}", "line 3 nests deeper"),
        ("a.json", json.dumps({"train": RECORDS, "test": RECORDS}), '"train", "test"'),
        ("a.jsonl.gz", gzip.compress(LINES.encode())[:-12], "cut short"),
        ("a.csv.zst", b"not zstd", "damaged"),
        ("a.parquet", b"not parquet", "as Parquet"),
        ("a.xlsx", b"not a workbook", "not a readable workbook"),
        ("a.csv", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not text"),
        ("a.docx", b"", "no known format"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_file_is_named(save, refusal, name, content, words):
    message = refusal(save(name, content))
    assert name in message
    assert words in message


def test_a_file_that_unpacks_past_the_limit_is_refused(save, refusal, monkeypatch):
    monkeypatch.setattr(formats, "MOST_UNPACKED", 2**20)
    assert "limit" in refusal(save("a.txt.gz", gzip.compress(b"a" * 2**22)))


def test_a_missing_file_is_named(refusal):
    assert refusal("nowhere.csv").startswith("nowhere.csv does not exist")


def test_a_text_file_has_one_item_a_line(save, read):
    path = save("a.TXT", 'one, "two\r\n\r\nthree\u2028four\rfive\n\n')
    assert read(path) == {"id": [0, 1, 2, 3], "text": ['one, "two', "", "three\u2028four", "five"]}


def test_standard_input_is_json_lines(read, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(LINES.encode())))
    assert read([Path("-")])["id"] == ["a", "b"]


def test_a_folder_has_one_item_a_file(save, read, tmp_path):
    for name in ("b.txt", "a/c.md", "a.txt", ".hidden.txt", ".git/d.txt"):
        save(f"my [docs]/{name}", f"in\n{name}")
    assert read(tmp_path / "my [docs]") == {
        "id": ["a.txt", "a/c.md", "b.txt"],
        "text": ["in\na.txt", "in\na/c.md", "in\nb.txt"],
    }


def test_a_glob_names_items_from_its_fixed_part(save, read, tmp_path):
    for name in ("x/a.txt", "x/b.md", "y/a.txt"):
        save(name, name)
    assert read(f"{tmp_path}/**/*.txt")["id"] == ["x/a.txt", "y/a.txt"]


def test_shards_concatenate_whatever_their_columns(save, read, tmp_path):
    save("1.csv", "ID,Text\n007,red fox\n")
    save("2.jsonl", '{"id": 7, "text": "blue owl", "extra": 1}\n')
    save("_SUCCESS", "")
    assert read(tmp_path) == {"id": ["007", 7], "text": ["red fox", "blue owl"]}
    kept = load(tmp_path, Settings()).take(np.array([True, True]))
    assert kept.columns == ["ID", "Text", "extra"]
    assert kept.rows() == [("007", "red fox", None), (7, "blue owl", 1)]


def test_no_file_is_silently_left_out(save, refusal, tmp_path):
    paths = [save("1.csv", "text\na\n"), save("2.csv", "body\nb\n")]
    assert '2.csv has no column "text"' in refusal(paths)
    save("notes.txt", "c")
    assert "both tables (1.csv) and other files (notes.txt)" in refusal(tmp_path)


def test_a_workbook_is_read_from_every_sheet_that_has_the_table(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Title", "Notes on the data"])
    first, second = book.create_sheet(), book.create_sheet()
    for row in (
        [None, "My export"],
        [],
        [None, "ID", "Text", "Published"],
        [None, 7, 1e-12, datetime(2024, 1, 2)],
        [],
        [None, "007", "NA", datetime(2024, 1, 2, 9, 30)],
    ):
        first.append(row)
    second.append(["text", "id"])
    second.append([2024, 8])
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx", window="1h") == {
        "id": [7, "007", 8],
        "text": ["1e-12", "NA", "2024"],
        "time": [datetime(2024, 1, 2, tzinfo=UTC), datetime(2024, 1, 2, 9, 30, tzinfo=UTC), None],
    }


def test_a_sheet_with_a_far_off_cell_is_refused(refusal, tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["ZZ1000000"] = "text", "stray"
    book.save(tmp_path / "a.xlsx")
    assert "ZZ1000000" in refusal(tmp_path / "a.xlsx")

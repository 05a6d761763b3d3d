import json
import os
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest

from twinsift.errors import InputError
from twinsift.io import Outputs, excel, load
from twinsift.settings import Settings

FRAME = pl.DataFrame({"id": ["007", "8", "9"], "text": ['a, "b"\tc', "=1+1", " é\r\nf_x000D_"]})
NAMES = ["a.csv", "a.tsv", "a.jsonl", "a.json", "a.parquet", "a.xlsx", "a.csv.gz", "a.JSONL.zst"]


def write(path, frames):
    with Outputs([path], []) as outputs:
        outputs.write(path, frames)
    return path


def write_rows(path, data, mask):
    with Outputs([path], []) as outputs:
        outputs.write_rows(path, load(data, Settings()), np.array(mask, dtype=bool))
    return path


@pytest.mark.parametrize("name", NAMES)
def test_streamed_frames_come_back_with_the_same_bytes_each_time(tmp_path, read, name):
    parts = [FRAME.clear(), FRAME.head(1), FRAME.tail(2)]
    first = write(tmp_path / name, iter(parts)).read_bytes()
    assert write(tmp_path / name, iter(parts)).read_bytes() == first
    assert read(tmp_path / name) == FRAME.to_dict(as_series=False)
    assert list(tmp_path.iterdir()) == [tmp_path / name]


@pytest.mark.parametrize("name", [*NAMES, "a.txt"])
def test_no_rows_make_a_valid_file(tmp_path, read, save, name):
    assert read(write(tmp_path / name, FRAME.clear()))["text"] == []
    assert read(write_rows(tmp_path / name, save("empty.jsonl", ""), []))["text"] == []


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("a.jsonl", [7, "007"]),
        ("a.xlsx", [7, "007"]),
        ("a.csv", ["7", "007"]),
        ("a.parquet", ["7", "007"]),
    ],
)
def test_mixed_ids_are_written(tmp_path, read, name, ids):
    frame = pl.DataFrame({"id": pl.Series([7, "007"], dtype=pl.Object), "text": ["a", "b"]})
    assert read(write(tmp_path / name, frame.iter_slices(1)))["id"] == ids


@pytest.mark.parametrize("name", NAMES)
def test_a_big_id_is_never_rounded(tmp_path, read, save, name):
    source = save("in.jsonl", f'{{"id": {2**63 + 1}, "text": "a"}}\n{{"id": -1, "text": "b"}}\n')
    ids = read(write_rows(tmp_path / name, source, [1, 1]))["id"]
    assert list(map(str, ids)) == ["9223372036854775809", "-1"]


def test_json_records_stay_as_they_were(tmp_path, save):
    lines = ['{"text":"a","n":1,"m":{"x":[1,2]}}', '{"text":"b"}', '{"n":2.5,"text":"c"}']
    source = save("in.jsonl", "\n\n".join(lines))
    kept = [lines[0], lines[2]]
    assert write_rows(tmp_path / "a.jsonl", source, [1, 0, 1]).read_text().splitlines() == kept
    array = json.loads(write_rows(tmp_path / "a.json", source, [1, 0, 1]).read_text())
    assert array == [json.loads(line) for line in kept]
    table = write_rows(tmp_path / "a.csv", source, [1, 0, 1]).read_text()
    assert table == 'text,n,m\na,1,"{""x"":[1,2]}"\nc,2.5,\n'


def test_a_file_that_changed_since_it_was_read_is_not_written_back(save):
    source = load(save("in.jsonl", '{"text": "a"}\n' * 2), Settings())
    save("in.jsonl", '{"text": "b"}\n' * 2)
    with pytest.raises(InputError, match="changed"):
        source.take(np.array([True, True]))


def test_csv_values_stay_as_they_were(tmp_path, save):
    content = "text,price,when\na,1.50,01/02/24\nb,007,NA\n"
    assert write_rows(tmp_path / "a.csv", save("in.csv", content), [1, 1]).read_text() == content


def test_excel_text_stays_text(tmp_path):
    texts = ["=1+1", "007", "https://example.org", "{=A1}", "<r>x</r>"]
    frame = pl.DataFrame({"text": texts, "n": 5, "when": datetime(2024, 1, 2, tzinfo=UTC)})
    sheet = openpyxl.load_workbook(write(tmp_path / "a.xlsx", frame)).active
    assert [(c.value, c.data_type, c.hyperlink) for c in sheet["A"][1:]] == [
        (text, "s", None) for text in texts
    ]
    assert (sheet["B2"].value, sheet["C2"].value) == (5, "2024-01-02T00:00:00+00:00")


def test_a_text_file_has_the_text_column(tmp_path):
    assert write(tmp_path / "a.txt", FRAME.head(2)).read_text() == 'a, "b"\tc\n=1+1\n'


@pytest.mark.parametrize(
    ("name", "frame", "words"),
    [
        ("a.xlsx", pl.DataFrame({"text": ["x" * 32_768]}), "32,767 characters"),
        ("a.xlsx", pl.DataFrame({"n": range(10)}), "10 rows"),
        ("a.txt", FRAME, "line break"),
        ("a.txt", pl.DataFrame({"id": [1], "keep": [True]}), "only texts"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, monkeypatch, name, frame, words):
    monkeypatch.setattr(excel, "MOST_ROWS", 10)
    with pytest.raises(InputError, match=words):
        write(tmp_path / name, frame)
    assert not list(tmp_path.iterdir())


def test_a_failure_leaves_every_file_as_it_was(tmp_path, save, capsys):
    paths = [save("old.csv", "old"), Path("-"), tmp_path / "new.parquet"]

    def failing():
        yield from (FRAME, FRAME)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), Outputs(paths, []) as outputs:
        for path, frames in zip(paths, [FRAME, FRAME, failing()], strict=True):
            outputs.write(path, frames)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    assert capsys.readouterr().out == ""


def test_a_dash_is_json_lines_on_stdout(capsys):
    write(Path("-"), pl.DataFrame({"id": [1, 2]}))
    assert capsys.readouterr().out == '{"id":1}\n{"id":2}\n'


def test_a_file_gets_the_usual_permissions(tmp_path, save):
    assert write(tmp_path / "a.csv", FRAME).stat().st_mode == save("usual", "").stat().st_mode


@pytest.mark.parametrize(
    ("names", "inputs", "words"),
    [
        (["a.doc"], [], "no known format"),
        (["a.parquet.gz"], [], "no known format"),
        (["nowhere/a.csv"], [], "no folder"),
        (["a.csv", "data/../a.csv"], [], "two outputs"),
        (["data/in.csv"], ["data"], "also an input"),
        (["soft.csv"], ["data/*.csv"], "also an input"),
        (["hard.csv"], ["data/in.csv"], "also an input"),
    ],
)
def test_a_bad_output_path_is_refused_at_once(tmp_path, save, names, inputs, words):
    source = save("data/in.csv", "text\na\n")
    os.link(source, tmp_path / "hard.csv")
    (tmp_path / "soft.csv").symlink_to(source)
    with pytest.raises(InputError, match=words):
        Outputs([tmp_path / name for name in names], [tmp_path / name for name in inputs])

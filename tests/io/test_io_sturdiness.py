"""Files as people save them, and machines that fail."""

import errno
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import twinsift
from twinsift.io import load
from twinsift.io.parts import read_parts
from twinsift.io.writers import write_frames
from twinsift.settings import Settings

PLAIN = "plain words here " * 9 + "\n"
RUSSIAN = "Банк повысил ставку до восьми процентов"


def readings(path, size=2**18):
    """The texts and the remarks, read whole and then in parts."""
    for tables in (load(path, Settings()).tables, list(read_parts(path, Settings(), size))):
        texts = [text for table in tables for text in table.get("text")]
        yield texts, [remark for table in tables for remark in table.remarks]


@pytest.mark.parametrize("lines", [500, 30_000])
def test_a_code_page_is_told_and_named_however_late_it_shows(tmp_path, lines):
    (path := tmp_path / "a.txt").write_bytes((PLAIN * lines + RUSSIAN).encode("cp1251"))
    for texts, remarks in readings(path):
        assert (len(texts), texts[0], texts[-1]) == (lines + 1, PLAIN[:-1], RUSSIAN)
        assert (
            len(remarks) == 1 and "a.txt is not valid UTF-8, and was read as cp1251" in remarks[0]
        )


def test_a_stray_byte_in_utf8_is_never_passed_in_silence(tmp_path):
    start, stray = "Müller’s café\n".encode(), b"it\x92s\n"
    (path := tmp_path / "a.txt").write_bytes(start + stray)
    assert "a.txt is not valid UTF-8" in twinsift.dedupe(path).summary()
    path.write_bytes(start + PLAIN.encode() * 30_000 + stray)
    with pytest.raises(twinsift.InputError, match="not text in any one encoding"):
        twinsift.dedupe(path)


@pytest.mark.parametrize(
    ("name", "rows"),
    [("a.csv", "id,text\n1,a\n2,```\n"), ("a.tsv", "id\ttext\n1\ta\n2\t```\n")],
)
def test_a_markdown_fence_is_no_row(tmp_path, name, rows):
    (path := tmp_path / name).write_text(f"```csv\n{rows}```\n\n")
    assert [texts for texts, _ in readings(path, 4)] == [["a", "```"]] * 2


def test_a_fence_that_never_opened_is_a_text(tmp_path):
    (path := tmp_path / "a.csv").write_text("text\na\n```\n")
    assert [texts for texts, _ in readings(path)] == [["a", "```"]] * 2


def test_json_lines_whose_only_plain_values_are_mixed_ids_keep_their_rows(tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"id":"a","text":["x"]}\n{"id":7,"text":["y"]}\n')
    assert twinsift.dedupe(path).table["id"].to_list() == ["a", 7]
    assert [texts for texts, _ in readings(path)] == [[["x"], ["y"]]] * 2


def test_a_part_does_not_end_at_a_return_inside_a_line(tmp_path):
    (path := tmp_path / "a.tsv").write_bytes(b'id\ttext\n1\t5" of\rrain all day\n2\tb\n')
    assert [texts for texts, _ in readings(path, 4)] == [['5" of\rrain all day', "b"]] * 2


@pytest.mark.skipif(sys.platform != "linux", reason="It needs /dev/full.")
@pytest.mark.parametrize(("name", "frames"), [("a.parquet", 1), ("a.parquet", 2), ("a.xlsx", 1)])
def test_a_full_disk_is_called_that(tmp_path, name, frames):
    with Path("/dev/full").open("wb", buffering=0) as full, pytest.raises(OSError) as caught:
        write_frames(tmp_path / name, full, [pl.DataFrame({"a": [1]})] * frames, "text")
    assert caught.value.errno == errno.ENOSPC


@pytest.mark.skipif(sys.platform != "linux", reason="It needs /dev/full.")
def test_a_full_disk_under_standard_output_gets_one_line(tmp_path):
    (path := tmp_path / "a.txt").write_text("red fox\n")
    twinsift.dedupe(path)  # A first run also says that it compiles.
    with Path("/dev/full").open("wb") as full:
        command = [sys.executable, "-m", "twinsift", "dedupe", path]
        run = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (run.returncode, run.stderr) == (1, "twinsift: [Errno 28] No space left on device\n")


@pytest.mark.parametrize(
    "line",
    [
        'cache = "~no-such-user/x"',
        f'scratch = "{"x" * 5000}"',
        'scratch = "a\\u0000"',
        f"memory = {'9' * 400}",
        f"match = {{near = {'9' * 400}}}",
        "match = " + "[" * 5000,
    ],
    ids=lambda line: line[:16],
)
def test_an_odd_setting_is_refused(tmp_path, line):
    (path := tmp_path / "a.toml").write_text(line)
    with pytest.raises(twinsift.SettingError, match=r"a\.toml"):
        Settings().update({"config": path})


def test_a_decision_may_have_any_spaces():
    marks = [{"id_a": 0, "id_b": 1, "decision": "Not\xa0 duplicates"}]
    assert twinsift.dedupe(["red fox", "red fox"], decisions=marks).kept == ["red fox"] * 2


def test_a_small_run_imports_nothing_that_it_does_not_use(tmp_path):
    (path := tmp_path / "a.csv").write_text("text\nred fox\nblue owl\nred fox\n")
    code = "import sys, twinsift.cli as c; c.main(sys.argv[1:]); print(*sys.modules)"
    command = ["dedupe", str(path), "-o", str(tmp_path / "b.csv")]
    twinsift.dedupe(path)  # Compiling does import scipy.
    run = subprocess.run([sys.executable, "-c", code, *command], capture_output=True, text=True)
    assert (tmp_path / "b.csv").read_text() == "text\nred fox\nblue owl\n"
    assert not {"scipy.linalg", "pyarrow", "psutil", "chardet", "PIL"} & {*run.stdout.split()}

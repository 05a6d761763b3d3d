"""The command, as a user runs it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from samples import prose

from twinsift.cli import main

POSTS = "id,text,zip\n007,Red fox,01\n8,blue owl,02\n9,red fox!,03\n10,,04\n"


@pytest.fixture(autouse=True)
def posts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("posts.csv").write_text(POSTS)


def process(*arguments, given=None, **variables):
    command = [sys.executable, "-m", "twinsift", *arguments]
    return subprocess.run(command, input=given, env=os.environ | variables, capture_output=True)


def test_it_writes_each_output_and_a_summary(capsys):
    assert main("dedupe posts.csv -o kept.csv --table t.csv --pairs p.csv".split()) == 0
    assert Path("kept.csv").read_text() == POSTS.replace("9,red fox!,03\n", "")
    assert Path("t.csv").read_text().splitlines()[3] == "9,1,2,false,007,1.0,near,"
    assert Path("p.csv").read_text() == "id_a,id_b,match,similarity\n007,9,near,1.0\n"
    printed = capsys.readouterr()
    assert printed.out == ""
    assert printed.err.endswith(
        "Kept 3 of 4 items: 1 duplicate in 1 group.\n"
        "Largest groups:\n        2  Red fox\n"
        "Kept without comparing: 1 empty.\n"
    )


@pytest.mark.parametrize(
    "kind", ["csv", "tsv", "jsonl", "json", "parquet", "xlsx", "csv.gz", "jsonl.zst"]
)
def test_every_format_goes_out_and_comes_back(kind):
    assert main(f"dedupe posts.csv -o a.{kind} --table t.{kind} --pairs p.{kind}".split()) == 0
    assert main(f"dedupe a.{kind} -o back.csv".split()) == 0
    assert pl.read_csv("back.csv", infer_schema=False)["id"].to_list() == ["007", "8", "10"]


def test_a_sheet_that_is_passed_over_is_named(capsys):
    with xlsxwriter.Workbook("book.xlsx") as book:
        for name, header in ("Jan", "Text"), ("Feb", "Txt"):
            book.add_worksheet(name).write_column(0, 0, [header, "a text"])
    assert main("dedupe book.xlsx -o kept.csv".split()) == 0
    assert 'book.xlsx sheet "Feb"' in capsys.readouterr().err


def test_a_folder_is_read_with_paths_as_ids():
    Path("notes/old").mkdir(parents=True)
    for name in ("a.txt", "old/a.txt"):
        Path("notes", name).write_text(prose(50))
    assert main("dedupe notes --pairs p.csv".split()) == 0
    assert pl.read_csv("p.csv").rows() == [("a.txt", "old/a.txt", "near", 1.0)]


def test_leaked_reference_rows_are_written(capsys):
    Path("test.txt").write_text("green frog\nBlue owl\n")
    line = "dedupe posts.csv --against test.txt --cross-only --leaked leaked.txt -o kept.csv"
    assert main(line.split()) == 0
    assert Path("leaked.txt").read_text() == "Blue owl\n"
    assert Path("kept.csv").read_text() == POSTS.replace("8,blue owl,02\n", "")
    assert "Leaked: 1 of the reference's 2." in capsys.readouterr().err


def test_a_flag_overrides_the_config_file():
    Path("run.toml").write_text('keep = "last"\nmin-words = 3\n[match]\nnear = 0.7\n')
    assert main("dedupe posts.csv --config run.toml --min-words 1 -o kept.csv".split()) == 0
    assert Path("kept.csv").read_text() == POSTS.replace("007,Red fox,01\n", "")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("missing.csv", "missing.csv"),
        ("posts.csv --text body", '"body"'),
        ("broken.csv", "line 3"),
        ("posts.csv --match near=1.5", "1.5"),
        ("posts.csv --nonsense", "--nonsense"),
        ("posts.csv --pairs posts.csv", "also an input"),
        ("posts.csv --pairs p.doc", "p.doc"),
        ("posts.csv --leaked l.csv", "--against"),
        ("many.txt --pairs p.csv", "matching pairs"),
    ],
)
def test_a_fault_is_one_line_and_leaves_no_output(arguments, said, capsys):
    Path("broken.csv").write_text("id,text\n1,a\n2,b,c\n3,d\n")
    Path("many.txt").write_text("same\n" * 100_000)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(f"dedupe {arguments} -o kept.csv --table t.csv".split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert said in line
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_it_works_in_a_pipe():
    rows = [{"text": "a", "n": 2**63 + 1}, {"text": "A"}, {"text": "b", "more": [1]}]
    done = process("dedupe", "-", given="\n".join(map(json.dumps, rows)).encode())
    assert [json.loads(line) for line in done.stdout.splitlines()] == [rows[0], rows[2]]


def test_output_is_the_same_for_any_hash_seed_and_threads():
    Path("many.txt").write_text("\n".join(prose(30 + n % 7, n % 300) for n in range(20_000)))
    for n in "12":
        line = f"dedupe many.txt --keep fewest --threads {n} --table t{n}.csv --pairs p{n}.csv"
        assert process(*line.split(), PYTHONHASHSEED=n).returncode == 0
    for name in "tp":
        assert Path(f"{name}1.csv").read_bytes() == Path(f"{name}2.csv").read_bytes()


def test_help_imports_nothing_heavy():
    done = process("dedupe", "--help", PYTHONPROFILEIMPORTTIME="1")
    assert b"--shingle-size" in done.stdout
    imported = {line.split(b"|")[-1].strip() for line in done.stderr.splitlines()}
    assert b"twinsift.settings" in imported
    assert not imported & {b"numpy", b"polars", b"numba"}


def test_a_terminal_gets_progress_bars_with_a_time_estimate(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr("twinsift.work._DELAY", 0)
    main("dedupe posts.csv -o kept.csv".split())
    assert "Reading words:" in (shown := capsys.readouterr().err)
    assert "left" in shown
    main("dedupe posts.csv -o kept.csv --progress off".split())
    assert "Reading words" not in capsys.readouterr().err


def test_the_summary_passes_no_control_codes_to_the_terminal(capsys):
    Path("codes.txt").write_text("\x1b[2Jhello\n" * 2)
    main("dedupe codes.txt -o kept.txt".split())
    assert "\x1b" not in capsys.readouterr().err

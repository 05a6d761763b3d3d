"""Writing a report: the command, templates and size. None of this needs a browser."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import twinsift
from twinsift.cli import main
from twinsift.report import content

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copy(EXAMPLES / "news.csv", tmp_path)
    monkeypatch.chdir(tmp_path)


def test_the_command_writes_what_the_library_writes(capsys):
    assert main("dedupe news.csv --report command.html".split()) == 0
    assert capsys.readouterr().out == ""
    twinsift.dedupe(Path("news.csv")).report("library.html")
    assert Path("command.html").read_bytes() == Path("library.html").read_bytes()


def test_a_template_gets_the_documented_variables():
    Path("own.html").write_text(
        "{{ name }} {{ counts.total }} {{ counts.kept }} {{ rules.near }} {{ left_out }}"
        "{% for g in groups %}|{{ g.number }} {{ g.size }} {{ g.kept.source }}"
        "{% for d in g.duplicates %} {{ d.id }}:{{ d.match }}{% endfor %}{% endfor %}"
    )
    assert main("dedupe news.csv --report r.html --template own.html".split()) == 0
    written = Path("r.html").read_text()
    assert written == "news.csv 10 7 0.8 []|1 3 Alma Herald 3:near 6:near|2 2 Alma Herald 8:near"


@pytest.mark.parametrize(
    ("template", "flags", "message"),
    [
        ("\n{% for %}", "--report r.html --template t.html", "t.html, line 2: Expected"),
        ("\n\n{{ gruops }}", "--report r.html --template t.html", "line 3: 'gruops' is undefined"),
        ("{{ 1 / 0 }}", "--report r.html --template t.html", "division by zero"),
        ("{% extends 'x' %}", "--report r.html --template t.html", "there is no file x"),
        ("", "--report r.html --template none.html", "there is no file none.html"),
        ("", "--template t.html", "Pass --report"),
        ("", "--report t.html --template t.html", "also an input"),
        ("", "--report news.csv", "also an input"),
        ("", "--table marks.json --decisions marks.json", "also an input"),
        ("", "--pages pages.csv", "no web pages"),
    ],
)
def test_a_fault_is_one_line_and_writes_nothing(template, flags, message, capsys):
    Path("t.html").write_text(template)
    Path("marks.json").write_text("[]")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(f"dedupe news.csv -o kept.csv {flags}".split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_no_input_names_the_mend(capsys):
    assert main(["dedupe"]) == 2
    assert "--crawl URL" in capsys.readouterr().err


def test_the_library_does_not_replace_an_input():
    with pytest.raises(twinsift.Error, match="also an input"):
        twinsift.dedupe(Path("news.csv")).report("news.csv")


def test_pages_are_listed_with_a_verdict():
    Path("site").mkdir()
    for name in "ab":
        Path(f"site/{name}.html").write_text("<p>Hats for every head, and for all weathers.</p>")
    assert main("dedupe site --pages pages.csv".split()) == 0
    assert pl.read_csv("pages.csv")["verdict"].to_list() == ["needs action"] * 2


def test_texts_are_cut_to_fit_however_they_are_escaped(monkeypatch):
    monkeypatch.setattr(content, "MOST_BYTES", 300_000)
    page = twinsift.dedupe([f"{row // 2} " + '<\x01"語 ' * 2000 for row in range(100)]).html()
    assert 200_000 < len(page.encode()) < 360_000
    assert "Texts are shown up to" in page


def test_no_text_is_embedded_twice():
    embedded = []

    class Model:
        def encode(self, texts):
            embedded.extend(texts)
            return np.array([[len(text), 10 + text.count("o") ** 2] for text in texts], np.float32)

    texts = ["red fox", "a red fox", "old brown owl on a long low bough", "the cat sat on the mat"]
    result = twinsift.dedupe(texts, match="semantic=0.96", model=Model())
    assert "red fox" in result.html()
    assert sorted(embedded) == sorted(texts)


def test_a_notebook_shows_the_largest_groups():
    shown = twinsift.dedupe(Path("news.csv"))._repr_html_()
    assert "Kept 7 of 10 items" in shown and "<script" not in shown
    assert shown.index("Harbour bridge") < shown.index("Otters return")
    assert "no duplicates" in twinsift.dedupe([])._repr_html_()


def test_a_relative_input_is_named_without_its_folders():
    Path("clients/acme").mkdir(parents=True)
    Path("clients/acme/news.txt").write_text("one text\none text\n")
    page = twinsift.dedupe("clients/acme/news.txt").html()
    assert "news.txt" in page and "acme" not in page

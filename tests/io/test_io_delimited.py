import csv
import io
import random

import pytest

from twinsift.io import delimited

ROWS = {"id": ["007", "8"], "text": ["red, fox", 'a "blue" owl']}
BODY = 'id,text\n007,"red, fox"\n8,"a ""blue"" owl"\n'


@pytest.mark.parametrize(
    "content",
    [
        BODY,
        BODY.replace("\n", "\r\n"),
        BODY.replace("\n", "\r\r\n"),
        BODY.replace("\n", "\r"),
        BODY.rstrip(),
        "\ufeff" + BODY,
        "\n\n" + BODY + "\n  \n,\n",
        "My export\n\n" + BODY,
        'The 5" list\n' + BODY,
        "Title,My export\nMade,2024\n\n" + BODY,
        "Title,My export\n" + BODY,
        BODY.replace("id,text", " ID,Text "),
        BODY.replace("\n", ",\n"),
        'id,text\n007,"red, fox",\n8,a "blue" owl,\n',
        'id;text\n007;red, fox\n8;a "blue" owl\n',
        'id\ttext\n007\tred, fox\n8\ta "blue" owl\n',
        'sep=^\nid^text\n007^red, fox\n8^a "blue" owl\n',
        '"id", "text"\n"007", "red, fox"\n"8", "a ""blue"" owl"\n',
    ],
)
def test_a_csv_reads_the_same_however_it_was_saved(save, read, content):
    assert read(save("posts.CSV", content)) == ROWS


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("utf-16", "Müller’s café"),
        ("cp1252", "Müller zahlt 5 € für Bücher"),
        ("cp1251", "Банк повысил ставку"),
        ("gbk", "中国人民银行宣布降息"),
        ("cp932", "東京は今日も雨です"),
        ("utf-8", "a NUL\0 and \x1b[31mcolour\x1b[0m in a café"),
        ("utf-8", "x ~{<:Ky2;S{#,NpJ)l6HK!#~} and +AGEAYgBj- y"),
        ("utf-8", "<meta charset=iso-8859-1> café"),
        ("utf-8", "<?xml version='1.0' encoding='windows-1251'?> Привет"),
    ],
)
def test_the_encoding_is_recognised(save, read, encoding, text):
    assert read(save("a.tsv", f"id\ttext\n1\t{text}\n".encode(encoding)))["text"] == [text]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(save, read, encoding):
    content = "text\n" + "plain words here\n" * 30_000 + "Müller’s café\n"
    assert read(save("a.csv", content.encode(encoding)))["text"][-1] == "Müller’s café"


def test_one_column_keeps_its_commas_and_its_empty_texts(save, read):
    path = save("a.csv", 'text\none, two\nthree; four\n\n""\n  \n"five\nsix"\na\x1fb\n')
    assert read(path)["text"] == ["one, two", "three; four", "", "  ", "five\nsix", "a\x1fb"]


def test_quotes_that_wrap_no_field_stay_in_the_text(save, read):
    path = save("a.csv", 'id,text\n1,"this" and "that"\n2,plain\n')
    assert read(path)["text"] == ['"this" and "that"', "plain"]


def test_stray_quotes_in_tsv_join_no_lines(save, read):
    path = save("a.tsv", 'id\ttext\n1\t"opens\n2\tplain\n3\tcloses"\n4\t"whole"\n')
    assert read(path)["text"] == ['"opens', "plain", 'closes"', '"whole"']


def test_a_data_row_is_never_taken_for_the_header(save, refusal):
    message = refusal(save("posts.csv", "id,body\n1,text\n2,more\n"))
    assert message.endswith(
        'posts.csv has no column "text"; it has "id", "body". Pass --text body.'
    )


def test_a_huge_field_is_whole(save, read):
    text = "é, word\n" * 100_000
    assert read(save("a.csv", f'id,text\n1,"{text}"\n2,5" nail\n'))["text"] == [text, '5" nail']


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("id,text\n1,a,b\n2,c\n", "line 2 has 3 fields"),
        ('id,text\n1,"a\nb"\n2,c,d\n', "line 4 has 3 fields"),
        ('id,text\n1,a\n2,"open\n3,b\n', "line 3 opens a quote"),
        ('id,text\n1,"open\n2,"b"\n', "line 2 opens a quote"),
        ("text,text\na,b\n", '2 columns named "text"'),
    ],
)
def test_a_broken_row_is_named(save, refusal, content, words):
    assert words in refusal(save("a.csv", content))


@pytest.mark.parametrize("content", ["", "\n", "text", "id,text", "id,text\n"])
def test_a_file_without_rows_has_no_items(save, read, content):
    assert read(save("a.csv", content)) == {"id": [], "text": []}


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_what_the_csv_module_writes_comes_back(save, read, monkeypatch, separator):
    monkeypatch.setattr(delimited, "_BLOCK", 7)
    rng = random.Random(1)
    for _ in range(40):
        texts = ["".join(rng.choices('ab ,;\t"\r\né', k=rng.randint(1, 8))) for _ in range(5)]
        content = io.StringIO()
        csv.writer(content, delimiter=separator).writerows([("id", "text"), *enumerate(texts)])
        assert read(save("a.csv", content.getvalue()))["text"] == texts


@pytest.mark.parametrize("second", ["key,text", "key,text,title"])
def test_a_second_header_hides_no_rows(save, read, second):
    path = save("a.csv", f"key,text,\n1,a\n\n{second}\n2,b\n")
    assert read(path)["text"] == ["a", "text", "b"]

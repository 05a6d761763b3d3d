"""Stores of released formats open whole. Never rewrite one: a new format adds its own."""

import shutil
from pathlib import Path

import pytest
from gensim.corpora import Dictionary, MmCorpus

import twinsift

STORED = [
    {"id": "a", "title": "Red fox", "text": "The fox, the owl", "published": "2024-01-31T09:30Z"},
    {"text": "Café 4.25% 北", "published": "2024-02-01T00:30+02:00"},
    {"id": "7", "text": "Blue owl", "published": "2024-02-01"},
    {"id": "8", "text": "the end"},
]


@pytest.fixture
def corpus(tmp_path):
    return twinsift.Corpus(shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "old"))


def test_format_1_opens_whole_and_goes_on(corpus, tmp_path):
    added = corpus.add([*STORED, {"id": "b", "text": "Grey owl", "published": "2024-01-31"}])
    assert (added.articles, added.known) == (1, 4)
    files = corpus.export(tmp_path / "all.mm")
    words = Dictionary.load_from_text(files.dictionary)
    assert [{words[at]: count for at, count in row} for row in MmCorpus(files.matrix)] == [
        {"red": 1, "fox": 2, "the": 2, "owl": 1},
        {"café": 1, "4.25": 1, "%": 1, "北": 1},
        {"grey": 1, "owl": 1},
        {"blue": 1, "owl": 1},
        {"the": 1, "end": 1},
    ]
    assert (words.num_docs, words.dfs[words.token2id["owl"]], words[10]) == (5, 3, "grey")
    assert Path(files.ids).read_text().split()[1:] == [
        "a,2024-01-31", "1,2024-01-31", "b,2024-01-31", "7,2024-02-01", "8,"
    ]  # fmt: skip


def test_a_name_that_no_reader_would_decompress_is_refused(corpus, tmp_path):
    with pytest.raises(twinsift.Error, match=r"End it in \.mm or \.mm\.gz"):
        corpus.export(tmp_path / "ALL.MM.GZ")

"""What a store holds, as gensim and SciPy read it."""

import doctest
import json
import math
import random
from collections import Counter
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from gensim.corpora import Dictionary, MmCorpus
from scipy.io import mmread

import twinsift
from twinsift import Corpus, InputError, SettingError
from twinsift.cli import main
from twinsift.corpus import Added, word_frequencies
from twinsift.settings import Settings
from twinsift.text.counts import Frequencies, count_words
from twinsift.text.texts import Texts
from twinsift.work import Work

NEWS = [
    {"id": "a", "title": "Fox runs", "text": "The FOX ran.", "published": "2024-01-01T10:00Z"},
    {"id": 'b,\n"', "text": "Straße ist 4.25 €", "published": "2024-01-02T01:00+02:00"},
    {"id": "c", "text": "the owl 東京", "published": "2024-01-03"},
    {"id": "d", "text": "", "published": "2024-01-03"},
    {"id": "e", "text": "null nan owl", "published": None},
]
BAGS = [
    {"fox": 2, "runs": 1, "the": 1, "ran": 1},
    {"strasse": 1, "ist": 1, "4.25": 1, "€": 1},
    {"the": 1, "owl": 1, "東": 1, "京": 1},
    {},
    {"null": 1, "nan": 1, "owl": 1},
]


def bags_in(matrix, dictionary):
    words = Dictionary.load_from_text(str(dictionary))
    rows = list(MmCorpus(str(matrix)))
    by_scipy = mmread(matrix, spmatrix=False).toarray()
    assert [[(at, row[at]) for at in row.nonzero()[0]] for row in by_scipy] == rows
    return [{words[at]: count for at, count in row} for row in rows]


def test_gensim_and_scipy_read_the_store(store, files, tmp_path):
    assert Corpus(store).add(NEWS[:1]) == Added(1, 0, 0, 1, 4)
    assert Corpus(store).add(NEWS) == Added(4, 1, 1, 2, 9)
    found = files()
    manifest = json.loads(found["manifest.json"])
    assert [*manifest["days"]] == ["2024-01-01", "2024-01-03", "undated"]
    assert len(found) == 2 + 2 * 3
    (tmp_path / "words").write_bytes(found[manifest["dictionary"]])
    bags, ids = [], []
    for stem in manifest["days"].values():
        (tmp_path / "day.mm").write_bytes(found[f"{stem}.mm"])
        bags += bags_in(tmp_path / "day.mm", tmp_path / "words")
        ids += pl.read_csv(found[f"{stem}.ids.csv"])["id"].to_list()
    assert (bags, ids) == (BAGS, [item["id"] for item in NEWS])
    words = Dictionary.load_from_text(str(tmp_path / "words"))
    assert words.num_docs == 5
    assert {words[at]: n for at, n in words.dfs.items()} == Counter(w for bag in BAGS for w in bag)


@pytest.mark.parametrize(
    ("first", "last", "rows"),
    [
        (None, None, [0, 1, 2, 3, 4]),
        ("2024-01-01", "2024-01-01", [0, 1]),
        (date(2024, 1, 2), None, [2, 3]),
        (None, "2030-01-01", [0, 1, 2, 3]),
    ],
)
def test_an_export_is_a_range_of_days(store, tmp_path, first, last, rows):
    for item in (NEWS[2], NEWS[4], NEWS[0], NEWS[3], NEWS[1]):
        Corpus(store).add([item])
    done = Corpus(store).export(tmp_path / "some.mm.gz", first, last)
    assert bags_in(done.matrix, tmp_path / "some.dictionary.txt") == [BAGS[at] for at in rows]
    assert mmread(done.matrix, spmatrix=False).shape == (len(rows), 13)
    days = ["2024-01-01"] * 2 + ["2024-01-03"] * 2 + [None]
    expected = [(NEWS[at]["id"], days[at]) for at in rows]
    assert pl.read_csv(tmp_path / "some.ids.csv").rows() == expected


def test_articles_without_words(tmp_path):
    corpus = Corpus(tmp_path / "store")
    assert corpus.add([]) == Added(0, 0)
    corpus.add(["", "..."])
    assert bags_in(*[*vars(corpus.export(tmp_path / "a.mm")).values()][:2]) == [{}, {}]
    assert word_frequencies(str(tmp_path / "store"), lambda words: words.hashes).texts == 2
    corpus.add(["fox"])
    done = corpus.export(tmp_path / "a.mm")
    assert bags_in(done.matrix, done.dictionary) == [{}, {}, {"fox": 1}]


def test_adding_again_changes_no_byte(store, files):
    plain = ["one text", "another", "one text"]
    assert Corpus(store).add(plain) == Added(2, 1, 2, 0, 3)
    Corpus(store).add(NEWS)
    before = files()
    assert Corpus(store).add(NEWS[::-1] + NEWS) == Added(0, 10)
    assert Corpus(store).add(plain[1:]) == Added(0, 2)  # Their row numbers have changed.
    assert files() == before


def test_different_articles_may_share_an_id(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, text in (("a", "red fox"), ("b", "blue owl"), ("c", "old elk")):
        Path(f"{name}.csv").write_text(f"id,body,when\n0,{text},2024-01-01\n")
    for inputs in ("a.csv", "a.csv b.csv c.csv"):
        assert main(f"corpus add store {inputs} --text body --time when".split()) == 0
    assert main("corpus export store --from 2024-01-01 --to 2024-01-01 -o x.mm".split()) == 0
    assert [[*bag] for bag in bags_in("x.mm", "x.dictionary.txt")] == [
        ["red", "fox"],
        ["blue", "owl"],
        ["old", "elk"],
    ]
    assert capsys.readouterr().err.splitlines()[1:] == [
        "Added 2 articles to 1 day, with 4 new words.",
        "Stored already: 1.",
        "Wrote 3 articles by 6 words: x.mm, x.dictionary.txt, x.ids.csv.",
    ]


def test_adding_a_day_touches_no_other(tmp_path, monkeypatch):
    from twinsift.corpus.shelves import Folder

    corpus, touched = Corpus(tmp_path), []
    corpus.add([{"text": f"day {n}", "published": f"2024-01-{n:02}"} for n in range(1, 32)])
    for verb in ("read", "write"):
        real = getattr(Folder, verb)
        spy = lambda self, name, *more, real=real: touched.append(name) or real(self, name, *more)  # noqa: E731
        monkeypatch.setattr(Folder, verb, spy)
    corpus.add([{"text": "late", "published": "2024-01-07"}])
    assert {name.split("-", 2)[2] for name in touched if name.startswith("data/")} == {
        "2024-01-07.mm",
        "2024-01-07.ids.csv",
        "dictionary.txt",
    }


def test_a_store_of_format_1_opens(tmp_path):
    """These bytes are what users have. Never change them."""
    stamp = "data/0000000001-0123456789ab-"
    manifest = {"format": 1, "generation": 1, "dictionary": f"{stamp}dictionary.txt"}
    stored = {
        "manifest.json": json.dumps(manifest | {"days": {"2024-01-01": f"{stamp}2024-01-01"}}),
        f"{stamp}dictionary.txt": "2\n0\tred\t1\n1\tfox\t2\n",
        f"{stamp}2024-01-01.mm": "%%MatrixMarket matrix coordinate real general\n"
        "2 2 3\n1 1 1\n1 2 1\n2 2 1\n",
        f"{stamp}2024-01-01.ids.csv": "id,fingerprint\n7,31bb82a547bca1f43771928a38e3dd82\n"
        "0,431207b76464a1894a8dd130b218b2d0\n",
    }
    (tmp_path / "data").mkdir()
    for name, content in stored.items():
        (tmp_path / name).write_bytes(content.encode())
    day = {"published": "2024-01-01"}
    given = [{"id": 7, "text": "Red fox"}, {"text": "fox"}, {"id": 8, "text": "owl red"}]
    assert Corpus(tmp_path).add([item | day for item in given]) == Added(1, 2, 0, 1, 1)
    done = Corpus(tmp_path).export(tmp_path / "all.mm")
    assert Path(done.dictionary).read_text() == "3\n0\tred\t2\n1\tfox\t2\n2\towl\t1\n"
    assert list(MmCorpus(done.matrix)) == [[(0, 1), (1, 1)], [(1, 1)], [(0, 1), (2, 1)]]


@pytest.mark.parametrize(
    ("pattern", "content", "message"),
    [
        ("manifest.json", '{"format": 2}', "has format 2.*Upgrade twinsift"),
        ("manifest.json", '{"name": "a web app"}', "not a store's manifest"),
        (
            "manifest.json",
            '{"format": 1, "generation": 1, "dictionary": "../x", "days": {}}',
            "dam",
        ),
        ("data/*undated.mm", None, "undated.mm is missing"),
        ("data/*undated.mm", "%%MatrixMarket\n1 2 2\n1 1 1\n", "undated.mm cannot be read"),
        ("data/*.txt", "1\n1\tfox\t1\n", "dictionary.txt cannot be read"),
    ],
)
def test_a_newer_or_damaged_store_is_refused(tmp_path, pattern, content, message):
    corpus = Corpus(tmp_path)
    corpus.add(["red fox"])
    (file,) = tmp_path.glob(pattern)
    file.unlink() if content is None else file.write_text(content)
    for use in (lambda: corpus.add(["owl"]), lambda: corpus.export(tmp_path / "x.mm")):
        with pytest.raises(InputError, match=message):
            use()


def test_faults_name_the_mend(store, tmp_path):
    corpus, out = Corpus(store), tmp_path / "x.mm"
    with pytest.raises(InputError, match="no corpus store at"):
        twinsift.dedupe(["a", "b"], match="tfidf", corpus=store)
    corpus.add(NEWS)
    for given, message in [
        ((out, "2025-01-01"), "the days 2024-01-01 to 2024-01-03"),
        ((out, "yesterday"), "such as 2024-01-31"),
        ((tmp_path / "x.csv",), r"End it in \.mm"),
        ((f"{store}/data/x.mm",), "the store's own files"),
    ]:
        with pytest.raises(twinsift.Error, match=message):
            corpus.export(*given)
    with pytest.raises(SettingError, match="stem does not apply"):
        corpus.add(NEWS, stem="english")
    assert not [*tmp_path.glob("x.*")]


def test_stored_words_have_the_keys_of_the_words_in_texts(tmp_path):
    pieces = [*"aZ9 .,-+#$%'\"\t:/İßǅ東éΐ\u00ad\u200d\ufeff−½ﬁ👍한\x85\u2028", "BBB"]
    pieces += [" ", " ", "www.", "https://x.y/", "C#", "1,000", "e\u0301", "हिन्दी"]
    chance = random.Random(0)
    texts = [f"{n} " + "".join(chance.choices(pieces, k=12)) for n in range(3000)]
    Corpus(tmp_path).add(texts)
    counts = count_words(Texts([pl.Series(texts)], Settings()), np.arange(len(texts)), Work())
    stored = word_frequencies(str(tmp_path), lambda words: words.hashes)
    assert dict(zip(*stored[:2], strict=True)) == dict(
        zip(*Frequencies.among(counts)[:2], strict=True)
    )
    done = Corpus(tmp_path).export(tmp_path / "x.mm")
    assert len(Dictionary.load_from_text(done.dictionary)) == len(counts.keys)


@pytest.mark.parametrize(("stem", "foxes"), [(None, 1), ("english", 3)])
def test_tfidf_weighs_words_by_the_store(store, stem, foxes):
    Corpus(store).add(["the fox", "the foxes", "the red foxes", "the owl"])
    the, red, fox, new = (1 + math.log(5 / (1 + uses)) for uses in (4, 1, foxes, 0))
    cosine = (the**2 + fox**2) / math.hypot(the, red, fox) / math.hypot(the, fox, new)
    texts = ["the red fox", "the fox, elk"]
    found = twinsift.dedupe(texts, match="tfidf=0.1", corpus=store, conflicts=False, stem=stem)
    assert found.pairs()["similarity"].to_list() == pytest.approx([cosine], abs=2e-6)


def test_stories_run_on_a_store(store):
    texts = ["Quake hits Port Alma, 12 dead", "Cup final sold out", "12 killed in Port Alma quake"]
    Corpus(store).add(texts + [f"Market report number {n}" for n in range(50)])
    assert twinsift.stories(texts, corpus=Corpus(store), model="none").table["story"].to_list() == [
        1,
        2,
        1,
    ]


def test_the_example_in_the_docs(tmp_path, monkeypatch):
    page = Path(__file__).parents[2] / "docs/reference/corpus.md"
    monkeypatch.chdir(tmp_path)
    outcome = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert outcome.attempted and not outcome.failed

"""The `tfidf` rule, against brute force and scikit-learn."""

import random

import numpy as np
import pytest
from oracle import Brute, words
from random_rows import corpus
from sklearn.feature_extraction.text import TfidfVectorizer
from test_promises import outcome, room  # noqa: F401

import twinsift


def without_scores(rows):
    return [row[:-1] for row in rows]


@pytest.mark.parametrize("seed", range(20))
def test_every_pair_and_group_equals_brute_force(seed, room):  # noqa: F811
    rng = random.Random(seed)
    against = corpus(rng, 15, first_id=1000) if seed % 3 == 0 else []
    rows, match = corpus(rng, 60, seeds=against), {"tfidf": rng.choice([0.1, 0.5, 0.7, 0.9, 1])}
    hours, more = rng.choice([None, 4]), {"within": rng.choice([None, "shop"]), "min_words": 2}
    brute = Brute(rows, match, against=against, hours=hours, **more)
    given = {"against": against or None, "window": hours and f"{hours}h", **more}
    result = twinsift.dedupe(rows, match=match, conflicts=False, **given)
    pairs = result.pairs().select("id_a", "id_b", "match", "similarity").rows()
    assert without_scores(pairs) == without_scores(brute.pair_list())
    assert [p[-1] for p in pairs] == pytest.approx([p[-1] for p in brute.pair_list()], abs=1.1e-6)
    for keep in ("first", "longest", "most"):
        assert without_scores(outcome(result.regroup(keep=keep))) == without_scores(
            brute.table(keep)
        )
    for a, b, _, score in pairs[:3]:
        assert result.explain(a, b).scores == {"tfidf": score}


def test_scores_are_those_of_scikit_learn():
    texts = [row["text"] for row in corpus(random.Random(1), 40)]
    vectors = TfidfVectorizer(analyzer=words, sublinear_tf=True).fit_transform(texts)
    cosines = np.triu((vectors @ vectors.T).toarray(), 1)
    pairs = twinsift.dedupe(texts, match="tfidf=0.3", conflicts=False).pairs()
    assert pairs.select("id_a", "id_b").rows() == [*map(tuple, np.argwhere(cosines >= 0.3))]
    assert pairs["similarity"].to_numpy() == pytest.approx(cosines[cosines >= 0.3], abs=1e-6)


def test_reordered_words_match_but_another_figure_does_not():
    words = (
        "the harbour bridge will reopen to buses and bicycles after repairs that cost {} million"
    )
    texts = [words.format(12), " ".join(reversed(words.format(12).split())), words.format(15), ""]
    table = twinsift.dedupe(texts, match="tfidf=0.8").table
    assert table.select("duplicate_of", "note").rows() == [
        (None, None), (0, None), (None, None), (None, "empty")
    ]  # fmt: skip


@pytest.mark.parametrize("size", [20_000, 30_000, 50_000])
def test_rounding_does_not_hide_a_match_of_very_long_texts(size):
    rng = random.Random(size)
    words = ["".join(rng.choices("bcdfghklmnprtvaeiou", k=9)) for _ in range(size)]
    texts = [" ".join(words), " ".join(reversed(words))]
    assert twinsift.dedupe(texts, match="tfidf=1").table["keep"].to_list() == [True, False]

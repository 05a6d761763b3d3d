"""Pairs marked "not duplicates" never share a group."""

import itertools
import json
import random

import pytest
from oracle import Brute
from random_rows import corpus
from test_promises import room  # noqa: F401

import twinsift
from twinsift.cli import main

SAME = [{"id": name, "text": "the harbour bridge reopens on Monday"} for name in "abc"]


def fates(result):
    return result.table["duplicate_of"].to_list()


def test_a_third_item_like_both_does_not_bring_them_together():
    assert fates(twinsift.dedupe(SAME, decisions=[("a", "b")])) == [None, None, "a"]
    assert fates(twinsift.dedupe(SAME, decisions=[("b", "c")])) == [None, "a", None]


def test_marks_may_come_from_an_iterator_and_last_through_a_regroup():
    result = twinsift.dedupe(SAME, decisions=zip("a", "b", strict=True))
    assert fates(result) == fates(result.regroup(keep="first")) == [None, None, "a"]


def test_explain_and_pairs_know_the_mark():
    result = twinsift.dedupe(SAME, decisions=[("b", "a")])
    assert result.explain("a", "b").reason == 'they are marked "not duplicates"'
    assert result.pairs().select("id_a", "id_b").rows() == [("a", "c"), ("b", "c")]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("keep", ["first", "last", "fewest", "most"])
def test_marks_hold_under_every_keep_rule(keep, seed, room):  # noqa: F811
    rng = random.Random(seed)
    rows = corpus(rng, 40)
    pairs = set(Brute(rows, {"near": 0.5}, shingle_size=2).pairs)
    marks = rng.sample(sorted(pairs), min(8, len(pairs)))
    apart = {*marks, *((b, a) for a, b in marks)}
    pairs -= apart
    settings = {"match": "near=0.5", "shingle_size": 2, "conflicts": False, "keep": keep}
    result = twinsift.dedupe(rows, decisions=marks, **settings)
    owners = [i if owner is None else owner for i, owner in enumerate(fates(result))]
    assert all(owners[a] != owners[b] for a, b in marks)
    assert all(owner == i or (owner, i) in pairs for i, owner in enumerate(owners))

    def barred(item, kept):
        return any(owners[other] == kept for one, other in apart if one == item)

    for a, b in itertools.combinations(set(owners), 2):
        assert (a, b) not in pairs or barred(a, b) or barred(b, a)
    if keep in ("first", "last"):
        walked = {}
        for i in sorted(range(40), reverse=keep == "last"):
            closed = {walked.get(other) for one, other in apart if one == i}
            kept = (k for k in walked if walked[k] == k and (k, i) in pairs and k not in closed)
            walked[i] = next(kept, i)
        assert owners == [walked[i] for i in range(40)]

    chained = fates(result.regroup(groups="connected"))
    owners = [i if owner is None else owner for i, owner in enumerate(chained)]
    assert all(owners[a] != owners[b] for a, b in marks)
    split = {(owners[a], owners[b]) for a, b in apart}
    assert all(owners[a] == owners[b] or (owners[a], owners[b]) in split for a, b in pairs)


def test_a_mark_may_name_a_reference_item_with_the_id_of_an_input():
    marks = [{"id_a": 0, "id_b": 1, "in_reference": True}]
    result = twinsift.dedupe(["x", "x"], against=["x"], cross_only=True, decisions=marks)
    assert result.table["keep"].to_list() == [False, True]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("marks.json", json.dumps([{"id_a": "0", "id_b": "1", "decision": "not duplicates"}])),
        (
            "marks.csv",
            "My review\n\nID_A;ID_B;Decision\n0;1;Not duplicates\n0;2;\n1;2;duplicates\n",
        ),
        ("marks.csv", "id_a,id_b\n1,0\n0,99\n"),
    ],
)
def test_the_command_reads_marks_as_people_save_them(name, content, tmp_path, capsys):
    (tmp_path / name).write_text(content)
    (tmp_path / "in.txt").write_text("red fox\nRed fox\nRED FOX\n")
    command = f"dedupe {tmp_path}/in.txt --decisions {tmp_path / name} -o {tmp_path}/out.txt"
    assert main(command.split()) == 0
    assert (tmp_path / "out.txt").read_text() == "red fox\nRed fox\n"
    assert ("not in this run: 1." in capsys.readouterr().err) == ("99" in content)


@pytest.mark.parametrize(
    ("marks", "message"),
    [
        ([{"a": 1, "b": 2}], "lacks id_a or id_b"),
        ([{"id_a": 1, "id_b": 2, "decision": "no"}], 'has the decision "no"'),
        ([(1, 2, 3)], "two ids"),
    ],
)
def test_marks_that_cannot_be_understood_are_refused(marks, message):
    with pytest.raises(twinsift.InputError, match=message):
        twinsift.dedupe(SAME, decisions=marks)

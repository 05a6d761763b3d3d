"""Scores of a grouping, against their definitions and scikit-learn."""

import itertools
import json
import random
from statistics import harmonic_mean, mean

import pytest
from sklearn.metrics import adjusted_rand_score

import twinsift
from twinsift.cli import main


@pytest.mark.parametrize("seed", range(20))
def test_scores_equal_their_definitions(seed):
    rng = random.Random(seed)
    size = rng.randint(1, 40)
    given = rng.choices([None, *range(rng.randint(1, 6))], k=size)
    labels = rng.choices("abcde"[: rng.randint(1, 5)], k=size)
    found = twinsift.evaluate([{"story": each} for each in given], labels)
    clusters = [f"alone {at}" if each is None else str(each) for at, each in enumerate(given)]
    both = list(zip(clusters, labels, strict=True))
    precision = mean(both.count(each) / clusters.count(each[0]) for each in both)
    recall = mean(both.count(each) / labels.count(each[1]) for each in both)
    assert (found.bcubed_precision, found.bcubed_recall) == pytest.approx((precision, recall))
    assert found.bcubed_f1 == pytest.approx(harmonic_mean([precision, recall]))
    same, joined, true = (
        sum(a == b for a, b in itertools.combinations(each, 2)) for each in (both, clusters, labels)
    )
    assert found.pairwise_f1 == pytest.approx(2 * same / (joined + true) if joined + true else 1)
    assert found.ari == pytest.approx(adjusted_rand_score(labels, clusters))
    assert (found.clusters, found.labels) == (len(set(clusters)), len(set(labels)))


def test_the_command_joins_labels_by_id_and_leaves_out_the_unlabelled(tmp_path, capsys):
    (tmp_path / "table.csv").write_text("id,group\n1,7\n2,7\n3,\n4,\n5,7\n")
    (tmp_path / "truth.csv").write_text("Key;Event\n4;b\n3;b\n2;a\n1;a\n5;\n9;c\n")
    command = f"evaluate {tmp_path}/table.csv --truth {tmp_path}/truth.csv --label event --id key"
    assert main([*command.split(), "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert (scores["items"], scores["bcubed_precision"], scores["bcubed_recall"]) == (4, 1, 0.75)


def test_a_named_id_column_is_never_passed_over_for_row_order():
    table = [{"key": key, "story": story} for key, story in zip("wxyz", "aabb", strict=True)]
    truth = [{"key": key, "label": label} for key, label in zip("wyxz", "abab", strict=True)]
    assert twinsift.evaluate(table, truth, id="key").ari == 1
    with pytest.raises(twinsift.InputError, match='no column "kye"'):
        twinsift.evaluate(table, truth, id="kye")
    with pytest.raises(twinsift.InputError, match='no column "id"'):
        twinsift.evaluate([{"story": 1}] * 4, truth, id="key")


def test_a_result_is_scored_against_the_rows_that_it_came_from():
    rows = [{"text": text, "label": text.lower()} for text in ("red fox", "owl", "Red fox")]
    assert twinsift.evaluate(twinsift.dedupe(rows), rows).ari == 1


@pytest.mark.parametrize(
    ("table", "truth", "message"),
    [
        ([{"story": 1}], None, 'no column "label"'),
        ([{"cluster": 1, "label": 1}], None, "--column"),
        ([{"story": 1}], ["a", "b"], "1 rows and the labels 2"),
        ([{"id": 1, "story": 1}], [{"id": 1, "label": k} for k in "ab"], "two labels"),
        ([{"id": 1, "story": 1}], [{"id": 2, "label": "a"}], "No row"),
    ],
)
def test_what_cannot_be_scored_is_refused(table, truth, message):
    with pytest.raises(twinsift.InputError, match=message):
        twinsift.evaluate(table, truth)


def test_full_width_digits_are_the_same_label():
    found = twinsift.evaluate([{"story": each} for each in ("１", "1", "2")], ["12", "１２", "3"])
    assert (found.clusters, found.labels, found.ari) == (2, 2, 1)
